// The trained networks as a search's policy.
#pragma once

#include "learning/scorer.h"

namespace mm {

class NetworkPolicy {
 public:
  struct Proposal {
    // With their log-probabilities, the likeliest first.
    std::vector<std::pair<std::string, float>> steps;
    float payoff = 0;
    // The log-probability of the steps that were not looked at.
    float rest = -INFINITY;
  };

  NetworkPolicy(const Network& network, Environment& environment, int64_t forward_fuel);

  // It looks at the outcomes of `breadth` steps. Only a wide look is among all that fit.
  Proposal propose(Term goal, size_t breadth, bool is_wide);

 private:
  void add_steps(const Scorer::Summary& summary, float share, Proposal& proposal) const;

  Scorer scorer_;
  std::vector<std::pair<float, uint32_t>> ranked_;
};

}  // namespace mm
