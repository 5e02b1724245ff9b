// The trained networks as a search's policy.
#pragma once

#include "learning/network.h"

namespace mm {

class NetworkPolicy {
 public:
  struct Proposal {
    // With their log-probabilities, the likeliest first.
    std::vector<std::pair<std::string, float>> steps;
    float payoff = 0;
  };

  NetworkPolicy(const Network& network, Environment& environment, int64_t forward_fuel);

  // It looks at the outcomes of `breadth` steps, and gives those not far below the likeliest.
  Proposal propose(Term goal, size_t breadth, float lowest, float piece_odds);

 private:
  std::optional<std::pair<std::string, float>> substitution(const Network::Reading& reading,
                                                            Id label);

  const Network& network_;
  CandidateFinder finder_;
  std::vector<std::pair<float, Id>> ranked_;
};

// Turns scores into log-probabilities, and gives what it took off.
float normalise(std::vector<float>& scores);

}  // namespace mm
