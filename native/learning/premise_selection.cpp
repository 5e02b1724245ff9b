#include "learning/premise_selection.h"

namespace mm {
namespace {

constexpr size_t LISTED = 1024, FOR_FORWARD = 300;

}  // namespace

PremiseSelection::PremiseSelection(const Network& network, Priors& priors,
                                   const Featurizer& featurizer, const Library& library, Id horizon)
    : request(network.request(featurizer.theorem())),
      network_(network),
      priors_(priors),
      library_(library),
      logits_(horizon, NAN),
      tiers_(horizon) {
  std::vector<std::pair<float, Id>> ranked;
  for (Id label = 0; label < horizon; ++label)
    if (network.rule_of(label) && priors.is_near(label)) {
      near.push_back(label);
      ranked.emplace_back(-logit(label), label);
    }
  for (size_t count : {LISTED, FOR_FORWARD}) {
    count = std::min(count, ranked.size());
    std::nth_element(ranked.begin(), ranked.begin() + std::ptrdiff_t(count), ranked.end());
    ranked.resize(count);
    for (auto [cost, label] : ranked) ++tiers_[label];
  }
}

float PremiseSelection::logit(Id label) {
  float& logit = logits_[label];
  if (std::isnan(logit)) logit = network_.selection(request, label, priors_[label].marks);
  return logit;
}

FactBase::Guide PremiseSelection::guide() {
  auto is_chosen = [&](Id label) { return label < tiers_.size() && tiers_[label] == 2; };
  return {library_.facts.choose(4, is_chosen), library_.premises.choose(0, is_chosen),
          [this](Id label) { return std::clamp(-0.3f * (logit(label) + 2), 0.0f, 2.0f); }};
}

}  // namespace mm
