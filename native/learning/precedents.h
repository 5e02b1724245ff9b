// The steps of training proofs, for a search to draw analogies from.
#pragma once

#include "learning/features.h"
#include "terms/deduction.h"

namespace mm {

// Where a tree stands in a step.
enum Role : uint8_t { INSIDE = 1, WHOLE = 2, FIRST_SIDE = 4, LAST_SIDE = 8 };
// A tree is known by so many bits of its hash.
constexpr uint32_t PART_BITS = 17;
inline uint32_t part_of(uint64_t hash) { return uint32_t(hash >> (64 - PART_BITS)); }

struct Precedent {
  // The proof must be valid. It has no steps if it cannot be read as formulas.
  Precedent(const UsageStats& stats, Id theorem, std::string_view proof);

  const Id theorem;
  Terms terms;
  std::vector<LogicalStep> steps;
  // One for each step.
  std::vector<Signature> signatures;
  // Each tree of its formulas, as its `part_of` and then a byte of roles.
  std::vector<uint32_t> parts;
};

// Each is read when it is first needed. Threads may share it.
class Precedents {
 public:
  explicit Precedents(const UsageStats& stats) : stats_(stats), slots_(stats.names.size()) {}

  const Precedent& of(Id theorem) const;

 private:
  struct Slot {
    std::once_flag is_read;
    std::unique_ptr<Precedent> precedent;
  };

  const UsageStats& stats_;
  mutable std::vector<Slot> slots_;
};

}  // namespace mm
