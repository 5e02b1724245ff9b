// The trained networks, for use alone. `metamath/learning/network.py` trains the same sums.
#pragma once

#include "learning/candidates.h"

namespace mm {

constexpr size_t FEATURES = 1 << 16, GOAL_WIDTH = 128, HIDDEN_WIDTH = 256, RULE_WIDTH = 64;
constexpr size_t MARK_WIDTH = 48;

class Network {
 public:
  // What is made of a goal once for all its steps.
  struct Reading {
    float for_rules[RULE_WIDTH], for_pieces[RULE_WIDTH], for_marks[MARK_WIDTH], payoff;
  };

  // The weights are one run of floats, in the order of the members below.
  Network(const UsageStats& stats, std::string_view weights);
  static size_t weight_bytes() { return sizeof(Weights); }

  Reading read(const GoalFeatures& features) const;
  // Cheap enough for every assertion that the index gives.
  float coarse_score(const Reading& goal, Id label, const Priors::Prior& prior) const;
  // What a look at the step's outcome adds to that.
  float outcome_score(const Reading& goal, Id label, const Marks& marks) const;
  float score_of(const Reading& goal, const Piece& piece) const;
  // The odds that a goal can be proved, from the log of its steps' summed exponentiated scores.
  float payoff(const Reading& goal, float total) const;

  const UsageStats& stats;

 private:
  static constexpr size_t OUTPUTS = sizeof(Reading) / sizeof(float);
  struct Weights {
    float goal_words[FEATURES][GOAL_WIDTH], rule_words[FEATURES][RULE_WIDTH];
    float inner[3 * GOAL_WIDTH][HIDDEN_WIDTH], inner_bias[HIDDEN_WIDTH];
    float outer[HIDDEN_WIDTH][OUTPUTS], outer_bias[OUTPUTS];
    float standings[PRIOR_MARKS][LEVELS], marks[MARKS][LEVELS][MARK_WIDTH];
    float rule_to_marks[RULE_WIDTH][MARK_WIDTH], from_marks[MARK_WIDTH], total_to_payoff;
  };

  std::unique_ptr<Weights> weights_;
  std::vector<std::array<float, RULE_WIDTH>> rules_;
};

}  // namespace mm
