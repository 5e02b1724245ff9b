// Proofs as trees: read from text, and written as text. Nothing here recurses: proofs are deep.
#pragma once

#include <unordered_set>

#include "terms/terms.h"

namespace mm {

// Throws a `Fault` if the steps form no tree, or one is unknown. It does not verify.
Term proof_tree(const Database& db, Id theorem, std::string_view text, Terms& terms);

// Calls `leave` after the children of each tree for which `enter` holds.
template <class Enter, class Leave>
void walk(const Terms& terms, Term root, Enter enter, Leave leave) {
  std::vector<std::pair<Term, uint32_t>> path;
  if (enter(root)) path.emplace_back(root, 0);
  while (!path.empty()) {
    auto [term, done] = path.back();
    ++path.back().second;
    if (done == terms[term].arity) {
      leave(term);
      path.pop_back();
    } else if (Term child = terms[term].children[done]; enter(child)) {
      path.emplace_back(child, 0);
    }
  }
}

// Each distinct subtree once, children first. It does not enter one that is not `wanted`.
template <class Wanted>
std::vector<Term> subtrees_where(const Terms& terms, Term root, Wanted wanted) {
  std::vector<Term> order;
  std::unordered_set<Term> seen;
  walk(
      terms, root, [&](Term term) { return wanted(term) && seen.insert(term).second; },
      [&](Term term) { order.push_back(term); });
  return order;
}
std::vector<Term> subtrees(const Terms& terms, Term root);

// Throws a `Fault` if the tree is too large to be written out.
std::string normal_proof(const Database& db, const Terms& terms, Term root);
// With `room`, its labels are ordered to fill lines of so many characters.
std::string compressed_proof(const Database& db, View<Id> mandatory, const Terms& terms, Term root,
                             uint32_t room = 0);

// The length of a number in a compressed proof.
inline uint32_t letters_of(size_t from_zero) {
  uint32_t letters = 1;
  for (size_t rest = from_zero / 20; rest; rest = (rest - 1) / 5) ++letters;
  return letters;
}

}  // namespace mm
