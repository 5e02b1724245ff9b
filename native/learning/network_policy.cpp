#include "learning/network_policy.h"

namespace mm {
namespace {

// They are forgotten then, so that a long search needs little memory.
constexpr size_t MOST_PROSPECTS = 30'000;
// The share of right steps that a look misses if it is not wide.
constexpr float ASIDE = 0.02f;

}  // namespace

NetworkPolicy::NetworkPolicy(const Network& network, Environment& environment, int64_t forward_fuel)
    : scorer_(network, network.stats, environment, environment.state.theorem, forward_fuel) {}

NetworkPolicy::Proposal NetworkPolicy::propose(Term goal, size_t breadth, bool is_wide) try {
  CandidateFinder& finder = scorer_.finder;
  if (finder.prospects.size() > MOST_PROSPECTS) finder.prospects.clear();
  if (FactBase::Closer closer = finder.visit(goal); closer != NONE) {
    std::string step;
    finder.fact_base.write(closer, 1, step);
    return {{{step, 0.0f}}, 1};
  }
  scorer_.take_first_look([&](Id) { return is_wide; });
  ranked_.clear();
  for (float score : scorer_.first_scores) ranked_.emplace_back(score, uint32_t(ranked_.size()));
  std::make_heap(ranked_.begin(), ranked_.end());
  float top = 0, looked_at = 0, passed_over = 0;
  for (; !ranked_.empty() && scorer_.looks.size() < breadth; ranked_.pop_back()) {
    std::pop_heap(ranked_.begin(), ranked_.end());
    auto [score, candidate] = ranked_.back();
    if (!scorer_.look(candidate)) continue;
    if (!scorer_.looks.back().outcome.left)
      return {{{scorer_.step_of(scorer_.looks.back()), 0.0f}}, 1};
    if (scorer_.looks.size() == 1) top = score;
    looked_at += std::exp(score - top);
  }
  if (scorer_.looks.empty()) return {{}, is_wide ? 0 : 0.5f, is_wide ? -INFINITY : std::log(ASIDE)};
  for (auto [score, candidate] : ranked_)
    if (score > top - 16) passed_over += std::exp(score - top);
  if (!is_wide) passed_over += ASIDE * looked_at;
  Scorer::Summary summary = scorer_.summary();
  Proposal proposal{{}, odds_of(summary.payoff), std::log(passed_over / (looked_at + passed_over))};
  add_steps(summary, looked_at / (looked_at + passed_over), proposal);
  return proposal;
} catch (OutOfFuel&) {
  return {};
}

// Steps that leave the same settled formulas are one, with the sum of their probabilities.
void NetworkPolicy::add_steps(const Scorer::Summary& summary, float share,
                              Proposal& proposal) const {
  const Prospects& prospects = scorer_.finder.prospects;
  std::unordered_map<uint64_t, size_t> places;
  for (size_t n = 0; n < scorer_.looks.size(); ++n) {
    const Outcome& outcome = scorer_.looks[n].outcome;
    bool is_settled = outcome.left == outcome.changed.size();
    uint64_t hash = 0;
    for (uint32_t number : outcome.changed)
      is_settled &= !prospects[number].shape.is_open, hash += prospects[number].shape.hash;
    size_t place = proposal.steps.size();
    if (is_settled) place = places.try_emplace(hash, place).first->second;
    if (place == proposal.steps.size())
      proposal.steps.emplace_back(scorer_.step_of(scorer_.looks[n]), 1e-30f);
    proposal.steps[place].second += share * std::exp(summary.log_probabilities[n]);
  }
  for (auto& step : proposal.steps) step.second = std::log(step.second);
  std::stable_sort(proposal.steps.begin(), proposal.steps.end(),
                   [](auto& a, auto& b) { return a.second > b.second; });
}

}  // namespace mm
