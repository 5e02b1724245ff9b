// A proof as logical steps on formula trees.
#pragma once

#include "terms/library.h"

namespace mm {

struct LogicalStep {
  Id label;
  Term formula;
  // One for each of the label's variables.
  std::vector<Term> values;
  // Places of earlier steps.
  std::vector<uint32_t> premises;
};

// The distinct steps of a valid proof. The last one proves the theorem.
std::vector<LogicalStep> logical_steps(const Library& library, Id theorem, std::string_view proof,
                                       Terms& terms);

// A step with no formulas. A hypothesis is the work variable of its number.
struct OutlineStep {
  uint32_t label;
  std::vector<uint32_t> premises;
};

// The theorem's `logical_steps`, in the same order, and far faster. Throws a `Fault` if its proof
// cannot be read as formulas.
std::vector<OutlineStep> outline_of(const Library& library, Id theorem);

// The steps with the one at `place` replaced by those of its theorem's proof, which then start
// there. Throws a `Fault` if that proof has no step of its own.
std::vector<LogicalStep> with_inlined(const Library& library, std::vector<LogicalStep> steps,
                                      uint32_t place, Terms& terms);

// The proof tree of a label on its variables' values and its premises' proofs.
Term applied(const Database& db, Terms& terms, Id label, const std::vector<Term>& values,
             const std::vector<Term>& premises);

// A step with its formulas as text.
struct TracedStep {
  Id label;
  std::string formula;
  std::vector<std::pair<std::string_view, std::string>> substitutions;
  std::vector<uint32_t> premises;
};

std::vector<TracedStep> trace(const Library& library, Id theorem, std::string_view proof);

}  // namespace mm
