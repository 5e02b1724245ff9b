#include "learning/network.h"

#include <cmath>
#include <cstring>

namespace mm {
namespace {

template <size_t N>
void add_scaled(float* __restrict sum, float scale, const float (&row)[N]) {
  for (size_t n = 0; n < N; ++n) sum[n] += scale * row[n];
}

// In lanes, since the compiler may not reorder a sum of floats.
template <size_t N>
float dot(const float (&a)[N], const float* b) {
  float lanes[8] = {}, sum = 0;
  for (size_t n = 0; n < N; n += 8)
    for (size_t lane = 0; lane < 8; ++lane) lanes[lane] += a[n + lane] * b[n + lane];
  for (float lane : lanes) sum += lane;
  return sum;
}

template <size_t N, size_t WIDTH>
void add_bag(float* sum, const Bag<N>& bag, const float (&table)[FEATURES][WIDTH]) {
  size_t count = std::find(bag.begin(), bag.end(), 0) - bag.begin();
  for (size_t n = 0; n < count; ++n) add_scaled(sum, 1 / std::sqrt(float(count)), table[bag[n]]);
}

}  // namespace

Network::Network(const UsageStats& stats, std::string_view weights)
    : stats(stats), weights_(new Weights), rules_(stats.names.size()) {
  if (weights.size() != weight_bytes())
    throw std::invalid_argument("the weights have another size");
  std::memcpy(weights_.get(), weights.data(), weights.size());
  for (Id id = 0; id < rules_.size(); ++id)
    add_bag(rules_[id].data(), features_of_rule(stats, id), weights_->rule_words);
}

Network::Reading Network::read(const GoalFeatures& features) const {
  const Weights& w = *weights_;
  float input[3 * GOAL_WIDTH] = {}, hidden[HIDDEN_WIDTH] = {}, output[OUTPUTS] = {};
  add_bag(input, features.focus, w.goal_words);
  add_bag(input + GOAL_WIDTH, features.others, w.goal_words);
  add_bag(input + 2 * GOAL_WIDTH, features.theorem, w.goal_words);
  add_scaled(hidden, 1, w.inner_bias), add_scaled(output, 1, w.outer_bias);
  for (size_t n = 0; n < 3 * GOAL_WIDTH; ++n) add_scaled(hidden, input[n], w.inner[n]);
  for (size_t n = 0; n < HIDDEN_WIDTH; ++n)
    if (hidden[n] > 0) add_scaled(output, hidden[n], w.outer[n]);
  Reading reading;
  std::memcpy(&reading, output, sizeof reading);
  return reading;
}

float Network::coarse_score(const Reading& goal, Id label, const Priors::Prior& prior) const {
  float score = dot(goal.for_rules, rules_[label].data());
  for (size_t n = 0; n < PRIOR_MARKS; ++n) score += weights_->standings[n][prior.marks[n]];
  return score;
}

float Network::outcome_score(const Reading& goal, Id label, const Marks& marks) const {
  float hidden[MARK_WIDTH] = {};
  add_scaled(hidden, 1, goal.for_marks);
  for (size_t n = 0; n < MARKS; ++n) add_scaled(hidden, 1, weights_->marks[n][marks[n]]);
  for (size_t n = 0; n < RULE_WIDTH; ++n)
    add_scaled(hidden, rules_[label][n], weights_->rule_to_marks[n]);
  for (float& one : hidden) one = std::max(one, 0.0f);
  return dot(weights_->from_marks, hidden);
}

float Network::score_of(const Reading& goal, const Piece& piece) const {
  float sum[RULE_WIDTH] = {};
  add_bag(sum, piece.features, weights_->rule_words);
  return dot(goal.for_pieces, sum);
}

float Network::payoff(const Reading& goal, float total) const {
  return 1 / (1 + std::exp(-goal.payoff - weights_->total_to_payoff * total));
}

}  // namespace mm
