// Looks at a goal for the networks: which formula to work on, what may fit it, and what each step
// would leave. Training and search see a goal through this alone, so they see the same.
#pragma once

#include "learning/features.h"
#include "search/environment.h"
#include "search/fact_base.h"

namespace mm {

constexpr uint32_t MARKS = PRIOR_MARKS + 13;
using Marks = std::array<uint8_t, MARKS>;

class CandidateFinder {
 public:
  struct Outcome {
    Marks marks;
    // Formulas that are still to be proved.
    uint32_t left;
    // What closes each formula after the step, or NONE.
    std::vector<FactBase::Closer> closers;
  };

  // Only the assertions before `horizon` are offered.
  CandidateFinder(const UsageStats& stats, Environment& environment, Id horizon,
                  int64_t forward_fuel);

  // Puts a goal on the proof state, and gives the labels that may fit its focus.
  const std::vector<Id>& visit(Term goal);
  // Takes a formula as given, and gives the labels that may have it as a premise.
  const std::vector<Id>& visit_premise(Term formula);
  // What closes the goal at once, or NONE.
  FactBase::Closer closer();
  // Nothing if the label does not fit, or leads back to the focus.
  std::optional<Outcome> look(Id label);
  // The label's variables that stay unbound, and that one of its premises has.
  std::vector<size_t> open_variables(Id label);
  // With no `outcome`, nothing is closed after it.
  std::string step_of(Id label, const Outcome* outcome) const;

  Environment& environment;
  ProofState& state;
  const Id horizon;
  FactBase fact_base;
  Priors priors;
  Featurizer featurizer;
  std::vector<Ref> formulas;
  size_t focus = 0;

 private:
  // Of a formula with work variables.
  struct Prospect {
    uint32_t facts = 0, inferences = NONE;
    uint8_t best_fact = 0, best_hypothesis = 0;
  };

  Prospect& prospect_of(Ref formula, const FactBase::Shape& shape);
  void choose_focus();
  std::optional<Outcome> outcome_of(Id label, uint32_t frame);

  std::unordered_map<uint64_t, Prospect> prospects_;
  std::vector<FactBase::Shape> shapes_;
  std::vector<Id> labels_, found_;
};

}  // namespace mm
