// A path index: which of many trees may unify with a given one.
//
// For each path from the root, it keeps the set of trees that have a head there, and the set for
// each head. A query strikes out those that have another head than its own. Unlike a discrimination
// tree, that costs nothing more where the query has work variables, as most goals do.
#pragma once

#include <unordered_map>

#include "terms/unifier.h"

namespace mm {

class Index {
 public:
  // Where more than `few` trees are found, only the chosen ones are wanted.
  struct Choice {
    std::vector<uint64_t> chosen;
    size_t few;
  };

  // Keys must not fall.
  void add(uint32_t key, const Terms& terms, Term term);
  // Adds the keys below `limit` that are not struck out, in order, and gives their number, chosen
  // or not. Unification has the last word.
  size_t find(const Terms& terms, Unifier& unifier, Ref query, uint32_t limit,
              std::vector<uint32_t>& keys, const Choice* choice = nullptr) const;

  template <class IsChosen>
  Choice choose(size_t few, const IsChosen& is_chosen) const {
    Choice choice{std::vector<uint64_t>((keys_.size() + 63) / 64), few};
    for (size_t n = 0; n < keys_.size(); ++n)
      choice.chosen[n / 64] |= uint64_t(is_chosen(keys_[n])) << n % 64;
    return choice;
  }

 private:
  // The words of a bit set that are not zero.
  struct Word {
    uint32_t place;
    uint64_t bits;
  };
  using Set = std::vector<Word>;
  struct Head {
    Set trees;
    uint32_t first_child;
  };

  void add_at(uint32_t path, const Terms& terms, Term term, uint32_t depth);
  void strike(uint32_t path, const Terms& terms, Unifier& unifier, Ref query,
              std::vector<uint64_t>& alive, Set& kept) const;

  std::vector<uint32_t> keys_;
  std::vector<Set> paths_{1};
  std::unordered_map<uint64_t, Head> heads_;
};

}  // namespace mm
