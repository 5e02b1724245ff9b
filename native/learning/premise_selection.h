// How likely a theorem's proof is to cite each earlier assertion, whatever the goal.
#pragma once

#include "learning/network.h"
#include "search/fact_base.h"

namespace mm {

class PremiseSelection {
 public:
  PremiseSelection(const Network& network, Priors& priors, const Featurizer& featurizer,
                   const Library& library, Id horizon);

  float logit(Id label);
  uint8_t level(Id label) { return level_of(logit(label) + 13); }
  // Whether it is among the thousand or so likeliest.
  bool is_listed(Id label) const { return label < tiers_.size() && tiers_[label]; }
  // It keeps forward reasoning to the likeliest of those.
  FactBase::Guide guide();

  const Network::Request request;
  // The assertions that were ranked. Of the others few are ever cited.
  std::vector<Id> near;

 private:
  const Network& network_;
  Priors& priors_;
  const Library& library_;
  // NaN until it is worked out.
  std::vector<float> logits_;
  std::vector<uint8_t> tiers_;
};

}  // namespace mm
