// New theorems with proofs, made in the setting of a training theorem.
#pragma once

#include <set>

#include "learning/forward_steps.h"
#include "learning/sampling.h"
#include "search/environment.h"
#include "search/fact_base.h"

namespace mm {

struct SyntheticTheorem {
  // Those of the setting that the proof uses.
  std::vector<Id> hypotheses;
  std::string formula, proof;
  std::set<std::pair<std::string_view, std::string_view>> disjoint;
};

class Synthesizer {
 public:
  // It cites nothing that `is_barred`. With no `network`, its choices are even.
  Synthesizer(const UsageStats& stats, const Network* network, Environment& environment,
              std::string is_barred, uint32_t seed);

  // By forward steps from the hypotheses and the steps of the theorem's proof.
  std::vector<SyntheticTheorem> grow(size_t count);
  // The theorem again, with a lemma's own proof in place of its label.
  std::optional<SyntheticTheorem> unfold();

 private:
  struct Proved {
    Term formula, proof;
    uint32_t steps;
  };
  // A label in use, whose premises are proved by the pool or by facts.
  struct Use {
    Id label;
    uint32_t frame;
  };

  // NONE for each step that cites what is barred.
  std::vector<Term> proofs_of(const std::vector<LogicalStep>& steps);
  std::optional<Proved> step_from(const Proved& given, Id label);
  std::optional<Proved> finish(Use use, const std::vector<Proved>& premises);
  std::optional<SyntheticTheorem> theorem_of(Term formula, Term proof);

  const UsageStats& stats_;
  const Network* network_;
  ProofState& state_;
  ForwardSteps forward_;
  FactBase fact_base_;
  std::string is_barred_;
  std::mt19937 rng_;
  std::vector<LogicalStep> steps_;
  std::vector<Proved> pool_;
  // The formula that a step is taken from, and what the network wants for a variable there.
  Term given_ = NONE;
  Vector<RULE_WIDTH> wanted_{};
};

}  // namespace mm
