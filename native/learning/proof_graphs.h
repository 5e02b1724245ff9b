// Proofs as REFACTOR's network reads them: each step a bag of hashed features, and its premises.
#pragma once

#include "terms/deduction.h"

namespace mm {

constexpr uint32_t STEP_FEATURES = 24, STEP_VOCABULARY = 1 << 15;

struct ProofGraph {
  // STEP_WORDS for each step, filled up with zeros.
  std::vector<uint16_t> features;
  // A premise's place and then its step's, for each.
  std::vector<int32_t> edges;
  std::vector<Id> labels;
  // For each step, whether it is of the inlined theorem's proof.
  std::vector<uint8_t> is_inlined;
};

// With the proof of the theorem that the step `inlined` cites in that step's place, unless it is
// NONE.
ProofGraph graph_of(const Library& library, Id theorem, uint32_t inlined);

}  // namespace mm
