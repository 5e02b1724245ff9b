// The marks of a step, in the order of their weights.
#pragma once

#include "learning/usage_stats.h"

namespace mm {

// The first PRIOR_MARKS are its assertion's `Priors`.
enum Mark : uint32_t {
  // How the label overlaps the formula.
  SHARED = PRIOR_MARKS,
  IMPOSED,
  SELECTED,
  // A plain label, one with values, a hypothesis, or a forward fact by its cost.
  SORT,
  // Of the like steps of earlier proofs that have its label.
  VOTE,
  SIMILARITY,
  DIFFERENCE,
  SOURCE,
  // The rest take a look at what the step leaves.
  FIRST_LOOK_MARKS,
  BY_HYPOTHESIS = FIRST_LOOK_MARKS,
  BY_FACT,
  CHANGED,
  LIKE_HYPOTHESIS,
  NOVELTY,
  NOVELTY_CHANGE,
  SIZE_CHANGE,
  FEWEST_FACTS,
  BEST_FACT,
  WORST_FACT,
  BEST_HYPOTHESIS,
  BEST_SELECTED,
  WORST_SELECTED,
  LEFT,
  MARKS
};
using Marks = std::array<uint8_t, MARKS>;

}  // namespace mm
