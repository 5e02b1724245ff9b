// What the generator of theorems sees of a formula that is given, in training and in use.
#pragma once

#include "learning/network.h"

namespace mm {

class ForwardSteps {
 public:
  ForwardSteps(const UsageStats& stats, ProofState& state)
      : priors(stats, state.theorem, state.theorem), featurizer(stats, state), state_(state) {}

  // The labels that may have it as a premise. It clears the proof state.
  std::vector<Id> labels_for(Term given) {
    state_.start(5'000'000);
    std::vector<Id> labels;
    state_.find(state_.library.premises, {given, 0}, state_.theorem, labels);
    labels.erase(std::unique(labels.begin(), labels.end()), labels.end());
    return labels;
  }

  Network::Reading read(const Network& network, Term given) const {
    return network.read(featurizer.features_of({{given, 0}}, 0));
  }

  Marks marks_of(Id label) {
    Marks marks{};
    std::copy_n(priors[label].marks.begin(), PRIOR_MARKS, marks.begin());
    return marks;
  }

  Priors priors;
  Featurizer featurizer;

 private:
  ProofState& state_;
};

}  // namespace mm
