#include "learning/network_policy.h"

#include <cmath>

namespace mm {
namespace {

// The steps for which a substitution is sought.
constexpr size_t SUBSTITUTED = 2;

}  // namespace

float normalise(std::vector<float>& scores) {
  float top = *std::max_element(scores.begin(), scores.end()), sum = 0;
  for (float score : scores) sum += std::exp(score - top);
  float total = top + std::log(sum);
  for (float& score : scores) score -= total;
  return total;
}

NetworkPolicy::NetworkPolicy(const Network& network, Environment& environment, int64_t forward_fuel)
    : network_(network),
      finder_(network.stats, environment, environment.state.theorem, forward_fuel) {}

NetworkPolicy::Proposal NetworkPolicy::propose(Term goal, size_t breadth, float lowest,
                                               float piece_odds) try {
  const std::vector<Id>& labels = finder_.visit(goal);
  if (FactBase::Closer closer = finder_.closer(); closer != NONE)
    return {{{finder_.step_of(closer, nullptr), 0.0f}}, 1};
  Network::Reading reading =
      network_.read(finder_.featurizer.features_of(finder_.formulas, finder_.focus));
  ranked_.clear();
  for (Id label : labels)
    ranked_.emplace_back(network_.coarse_score(reading, label, finder_.priors[label]), label);
  std::make_heap(ranked_.begin(), ranked_.end());
  std::vector<std::pair<Id, CandidateFinder::Outcome>> seen;
  std::vector<float> scores;
  for (; !ranked_.empty() && seen.size() < breadth; ranked_.pop_back()) {
    std::pop_heap(ranked_.begin(), ranked_.end());
    auto [score, label] = ranked_.back();
    std::optional<CandidateFinder::Outcome> outcome = finder_.look(label);
    if (!outcome) continue;
    if (!outcome->left) return {{{finder_.step_of(label, &*outcome), 0.0f}}, 1};
    scores.push_back(score + network_.outcome_score(reading, label, outcome->marks));
    seen.emplace_back(label, std::move(*outcome));
  }
  if (seen.empty()) return {};
  Proposal proposal{{}, network_.payoff(reading, normalise(scores))};
  ranked_.clear();
  for (uint32_t n = 0; n < seen.size(); ++n)
    if (scores[n] > lowest) ranked_.emplace_back(scores[n], n);
  std::sort(ranked_.rbegin(), ranked_.rend());
  for (size_t rank = 0; rank < ranked_.size(); ++rank) {
    auto [score, n] = ranked_[rank];
    const auto& [label, outcome] = seen[n];
    proposal.steps.emplace_back(finder_.step_of(label, &outcome), score);
    if (rank >= SUBSTITUTED || piece_odds >= 1) continue;
    if (auto guess = substitution(reading, label); guess && std::exp(guess->second) > piece_odds)
      proposal.steps.emplace_back(finder_.step_of(label, nullptr) + guess->first,
                                  score + guess->second);
  }
  return proposal;
} catch (OutOfFuel&) {
  return {};
}

std::optional<std::pair<std::string, float>> NetworkPolicy::substitution(
    const Network::Reading& reading, Id label) {
  const ProofState& state = finder_.state;
  std::optional<std::pair<std::string, float>> best;
  for (size_t variable : finder_.open_variables(label)) {
    std::vector<Piece> pieces =
        finder_.featurizer.pieces_for(finder_.formulas[finder_.focus].term, label, variable);
    std::vector<float> scores;
    for (const Piece& piece : pieces) scores.push_back(network_.score_of(reading, piece));
    normalise(scores);
    size_t chosen = std::max_element(scores.begin(), scores.end()) - scores.begin();
    if (!chosen || (best && best->second >= scores[chosen])) continue;
    std::vector<Id> floatings;
    for (Id id : state.db.hypotheses(label))
      if (state.db.statements[id].kind == 'f') floatings.push_back(id);
    std::string text =
        " {{ " + std::string(state.db.name(state.db.formula(floatings[variable])[1])) + " :";
    state.library.grammar.print(state.terms, pieces[chosen].term, text);
    best = {text + " }}", scores[chosen]};
  }
  return best;
}

}  // namespace mm
