// One-way matching: only a pattern's work variables are bound. In a formula they are plain leaves.
#pragma once

#include "terms/unifier.h"

namespace mm {

class Matcher {
 public:
  explicit Matcher(const Terms& terms) : terms_(terms) {}

  void start(size_t variables) {
    values.assign(variables, NONE);
    trail_.clear();
  }
  size_t mark() const { return trail_.size(); }
  void undo(size_t mark) {
    for (; trail_.size() > mark; trail_.pop_back()) values[trail_.back()] = NONE;
  }

  // After a failure, the caller undoes what was bound.
  bool match(Term pattern, Term formula) {
    const Node& part = terms_[pattern];
    if (!part.is_open) return pattern == formula;
    if (part.is_work()) {
      Term& value = values[part.work_number()];
      if (value != NONE) return value == formula;
      trail_.push_back(part.work_number());
      value = formula;
      return true;
    }
    const Node& node = terms_[formula];
    if (node.head != part.head) return false;
    for (uint32_t n = 0; n < part.arity; ++n)
      if (!match(part.children[n], node.children[n])) return false;
    return true;
  }

  // Whether each pattern, from the `first` on, can match one of the formulas. It gives up, with
  // false, when the fuel is spent.
  bool match_among(const std::vector<Term>& patterns, const std::vector<Term>& formulas,
                   int64_t& fuel, size_t first = 0) {
    if (first == patterns.size()) return true;
    size_t before = mark();
    for (Term formula : formulas) {
      if (--fuel < 0 || first > Unifier::MAX_DEPTH) return false;
      if (match(patterns[first], formula) && match_among(patterns, formulas, fuel, first + 1))
        return true;
      undo(before);
    }
    return false;
  }

  std::vector<Term> values;

 private:
  const Terms& terms_;
  std::vector<uint32_t> trail_;
};

}  // namespace mm
