#include "learning/scorer.h"

namespace mm {

Scorer::Scorer(const Network& network, const UsageStats& stats, Environment& environment,
               Id horizon, int64_t forward_fuel)
    : network(network), finder(network, stats, environment, horizon, forward_fuel), reading{} {}

void Scorer::take_first_look(const std::function<bool(Id)>& is_wanted) {
  finder.list(is_wanted);
  Network::Code codes[2] = {};
  for (size_t n = 0; n < finder.formulas.size(); ++n)
    add_scaled(codes[n != finder.focus], 1, finder.prospects[finder.own_prospects[n]].code);
  reading = network.read(finder.features(), codes[0], codes[1]);
  first_scores.clear(), looks.clear();
  for (const Candidate& candidate : finder.candidates)
    first_scores.push_back(network.first_score(reading, candidate.label, candidate.marks));
}

bool Scorer::look(uint32_t number) {
  Candidate& candidate = finder.candidates[number];
  std::optional<Outcome> outcome = finder.look(candidate);
  if (!outcome) return false;
  Id rule = network.rule_of(candidate.label);
  auto [known, is_new] = rule_effects_.try_emplace(rule);
  if (is_new) add_product(known->second, network.rules[rule], network.layers->rule_to_marks);
  Vector<MARK_WIDTH> effects = known->second;
  for (uint32_t prospect : outcome->changed)
    add_scaled(effects, 1, finder.prospects[prospect].effect);
  looks.push_back(
      {number, std::move(*outcome), network.judge(reading, candidate.marks, effects), 0});
  return true;
}

Scorer::Summary Scorer::summary() const {
  Summary made{};
  for (const Look& look : looks)
    made.log_probabilities.push_back(first_scores[look.candidate] + look.judgement.score +
                                     look.boost);
  made.total = normalise(made.log_probabilities);
  for (size_t n = 0; n < looks.size(); ++n)
    add_scaled(made.expected, std::exp(made.log_probabilities[n]), looks[n].judgement.units);
  made.payoff = network.payoff(reading, made.total, made.expected);
  return made;
}

std::string Scorer::step_of(const Look& look) const {
  return finder.step_of(finder.candidates[look.candidate], &look.outcome);
}

}  // namespace mm
