// Looks at a goal for the networks: which formula to work on, which steps there are, and what each
// would leave. Training and search see a goal through this alone, so they see the same.
#pragma once

#include "learning/prospects.h"

namespace mm {

// Values for some of a label's variables, by their numbers.
using Values = std::vector<std::pair<uint32_t, Term>>;

struct Candidate {
  // An assertion for the focus, or a hypothesis or forward fact for any formula.
  FactBase::Closer label;
  uint32_t position;
  // A place in `CandidateFinder::values`, or NONE.
  uint32_t values;
  // Whether it was only offered since the caller asked for it.
  bool is_aside;
  Marks marks;
};

struct Outcome {
  // Formulas that are still to be proved.
  uint32_t left;
  // What closes each formula after the step, or NONE.
  std::vector<FactBase::Closer> closers;
  // The prospects of those that are new or changed, and do not close.
  std::vector<uint32_t> changed;
};

class CandidateFinder {
 public:
  // Only the assertions before `horizon` are offered.
  CandidateFinder(const Network& network, const UsageStats& stats, Environment& environment,
                  Id horizon, int64_t forward_fuel);

  // Puts a goal on the proof state, and gives what closes it at once, or NONE.
  FactBase::Closer visit(Term goal);
  // Lists the steps whose labels are selected, voted for or on the focus's topic, and those others
  // that are wanted.
  void list(const std::function<bool(Id)>& is_wanted);
  GoalFeatures features() const;
  // Completes its marks. Nothing if it does not fit, or leads back to the focus.
  std::optional<Outcome> look(Candidate& candidate);
  // With no `outcome`, nothing is closed after it.
  std::string step_of(const Candidate& candidate, const Outcome* outcome) const;

  Environment& environment;
  ProofState& state;
  const UsageStats& stats;
  const Id horizon;
  Priors priors;
  Featurizer featurizer;
  PremiseSelection selection;
  FactBase fact_base;
  Analogy analogy;
  Prospects prospects;

  // Of the goal that was visited last.
  std::vector<Ref> formulas;
  std::vector<uint32_t> own_prospects;
  size_t focus = 0;
  std::vector<Candidate> candidates;
  std::vector<Values> values;

 private:
  Candidate& add(Id label);
  void mark_analog(Candidate& candidate, const Analogy::Analog& analog, float vote) const;
  void add_labels(const std::function<bool(Id)>& is_wanted);
  void add_values();
  Values values_by(const Analogy::Analog& analog);
  void add_joins();
  Values values_in(Term instance, Id label) const;
  void write_values(Id label, const Values& given, std::string& step) const;
  std::optional<Outcome> outcome_of(Candidate& candidate, uint32_t frame);

  std::vector<Id> labels_;
  std::vector<Analogy::Analog> analogs_;
  // By statement, and blank between calls: whether the focus has a symbol, and a label's analog.
  std::vector<uint8_t> is_in_focus_, analog_of_;
};

}  // namespace mm
