// Scores a goal's steps: all of them at a first look, and some again by what they would leave.
#pragma once

#include "learning/candidates.h"

namespace mm {

class Scorer {
 public:
  struct Look {
    uint32_t candidate;
    Outcome outcome;
    Network::Judgement judgement;
    // In training, what its scores are raised by, to stand for steps that were not looked at.
    float boost;
  };
  // What all looks say together.
  struct Summary {
    std::vector<float> log_probabilities;
    float total, payoff;
    Vector<MARK_WIDTH> expected;
  };

  Scorer(const Network& network, const UsageStats& stats, Environment& environment, Id horizon,
         int64_t forward_fuel);

  // For the goal that the finder has visited. `is_wanted` is as for its `list`.
  void take_first_look(const std::function<bool(Id)>& is_wanted);
  // Adds to `looks`, unless the step does not fit.
  bool look(uint32_t candidate);
  // There must be a look.
  Summary summary() const;
  std::string step_of(const Look& look) const;

  const Network& network;
  CandidateFinder finder;
  Network::Reading reading;
  // One for each candidate.
  std::vector<float> first_scores;
  std::vector<Look> looks;

 private:
  std::unordered_map<Id, Vector<MARK_WIDTH>> rule_effects_;
};

}  // namespace mm
