// A library's assertions, indexed for matching against formulas that have no work variables.
#pragma once

#include "terms/library.h"

namespace mm {

// A place in a formula is the hash of the heads and children's numbers on the way there.
inline uint64_t place_below(uint64_t place, uint32_t head, uint32_t child) {
  return mix(place + 1, uint64_t(head) << 8 ^ child);
}
constexpr uint32_t DEEPEST_PLACE = 6;

// A discrimination tree. For such formulas it is far faster than an `Index`.
class Trie {
 public:
  void add(Id label, const Terms& terms, Term pattern);
  // The labels whose patterns may match `formula`, once its work variables have their `values`.
  void find(const Terms& terms, Term formula, const std::vector<Term>& values,
            std::vector<Id>& labels) const;

 private:
  struct Branch {
    // The branch for any tree, and those for a head, in order.
    uint32_t any = NONE;
    std::vector<std::pair<uint32_t, uint32_t>> by_head;
    std::vector<Id> labels;
  };
  struct Query;

  void descend(uint32_t branch, Query& query) const;

  std::vector<Branch> branches_{1};
};

struct AssertionIndex {
  // A variable of a premise, or one of its leaves, and its place there.
  struct Probe {
    uint64_t place;
    Term leaf;
  };
  struct Premise {
    std::vector<Probe> probes;
    // Whether the library's proofs often give it by an assertion that has no premises.
    bool takes_facts = false;
  };

  explicit AssertionIndex(const Library& library);

  const Library& library;
  Trie facts, inferences;
  // For each statement.
  std::vector<std::vector<Premise>> premises;
};

}  // namespace mm
