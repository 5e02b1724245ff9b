// A valid proof whose steps can be given other reasons, and written again.
#pragma once

#include "terms/deduction.h"

namespace mm {

// A step's place, the label that is to prove it, and the places of that label's premises.
using Replacement = std::tuple<uint32_t, Id, std::vector<uint32_t>>;

class Rewriting {
 public:
  struct Size {
    // Of the compressed proof on one line, and its distinct logical steps.
    uint32_t bytes = NONE, steps = NONE;
  };

  // The theorem's hypotheses that the proof does not use come after its steps.
  Rewriting(const Library& library, Id theorem, std::string_view proof);

  // Throws a `Fault` if it does not fit.
  void replace(const Replacement& replacement);
  // The proof tree, in `proofs`. NONE if a step rests on itself.
  Term tree();
  Size size_of(Term tree);
  std::string text();

  const Library& library;
  const Id theorem;
  Terms formulas, proofs;
  std::vector<LogicalStep> steps;
  uint32_t root;

 private:
  Term spelled(Term formula);

  // For each formula, its syntax proof. The old proof's are kept, since they may cite theorems.
  std::unordered_map<Term, Term> spellings_;
  std::vector<Term> stack_;
  // For `size_of`, for each tree in `proofs`. All are zero between calls.
  std::vector<uint32_t> uses_;
};

}  // namespace mm
