// Other ways to prove the steps of a proof, each in one step from its other steps.
//
// Every formula of a proof is known, so this is matching and not search. One premise that no step
// states may be a fact: an instance of an assertion that has no premises.
#pragma once

#include <unordered_set>

#include "curation/assertion_index.h"
#include "curation/rewriting.h"
#include "search/conventions.h"

namespace mm {

struct Reason {
  uint32_t place;
  LogicalStep step;
};

// The facts that they need are added to the proof's steps. A step is passed over if it was
// `examined` with the same steps below it.
std::vector<Reason> other_reasons(Rewriting& proof, const AssertionIndex& assertions,
                                  const Conventions::CitationFilter& filter,
                                  std::unordered_set<uint64_t>& examined);

}  // namespace mm
