#include "learning/lessons.h"
#include "learning/sampling.h"

namespace mm {
namespace {

constexpr size_t WRONG_PREMISES = 48;
constexpr float SELECTION_WEIGHT = 0.3f;

}  // namespace

void study_premises(Scorer& scorer, const Precedent& proof, float weight, std::mt19937& rng,
                    Gradient& gradient, Measures& measures) {
  CandidateFinder& finder = scorer.finder;
  PremiseSelection& selection = finder.selection;
  std::vector<Id> cited;
  for (const LogicalStep& step : proof.steps)
    if (step.label < finder.horizon && scorer.network.rule_of(step.label))
      cited.push_back(step.label);
  std::sort(cited.begin(), cited.end());
  cited.erase(std::unique(cited.begin(), cited.end()), cited.end());
  if (cited.empty()) return;
  Vector<RULE_WIDTH> of_request{};
  float loss = 0;
  auto learn = [&](Id label, float target, float times) {
    float logit = selection.logit(label);
    loss += times * cross_entropy(logit, target);
    gradient.of_selection(
        selection.request, label, finder.priors[label].marks,
        weight * SELECTION_WEIGHT * std::min(times * (odds_of(logit) - target), 2.0f), of_request);
  };
  for (Id label : cited) learn(label, 1, 1);

  // Each assertion that is not near stands for many.
  std::vector<Id> labels = selection.near;
  std::vector<float> log_times(labels.size()), log_weights;
  for (size_t n = 0; n < WRONG_PREMISES; ++n)
    if (Id label = Id(rng() % finder.horizon);
        scorer.network.rule_of(label) && !finder.priors.is_near(label))
      labels.push_back(label),
          log_times.push_back(std::log(float(finder.horizon) / WRONG_PREMISES));
  for (size_t n = 0; n < labels.size(); ++n)
    log_weights.push_back(std::min(selection.logit(labels[n]), 0.0f) + log_times[n]);
  std::vector<uint32_t> drawn;
  float sure = sample(log_weights, WRONG_PREMISES, rng, [&](uint32_t n) {
    bool is_wrong = !std::binary_search(cited.begin(), cited.end(), labels[n]);
    if (is_wrong) drawn.push_back(n);
    return is_wrong;
  });
  for (uint32_t n : drawn)
    learn(labels[n], 0,
          std::exp(std::min(log_times[n] + std::max(0.0f, sure - log_weights[n]), 30.0f)));
  gradient.of_request(finder.featurizer.theorem(), selection.request, of_request);
  measures.add(SELECTION, loss / float(cited.size()));
}

}  // namespace mm
