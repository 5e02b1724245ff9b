// Makes a whole proof of steps as people write them, with no syntax steps and no substitutions.
//
// It decides nothing: the verifier judges the proof that it gives.
#pragma once

#include "search/proof_state.h"

namespace mm {

struct WrittenStep {
  // As messages name it.
  std::string name;
  uint32_t line;
  // NONE if it is to be found.
  Id label;
  // With no typecode. Empty if it is to be worked out.
  std::vector<Symbol> formula;
  // Places of earlier steps. Those that are lacking are looked for.
  std::vector<uint32_t> premises;
};

// The last step proves the theorem. With `is_ordered`, each step lists all its premises in its
// label's order. Throws a `Fault` about the first step that does not follow.
std::string proof_of_steps(const Library& library, Id theorem,
                           const std::vector<WrittenStep>& steps, bool is_ordered);

}  // namespace mm
