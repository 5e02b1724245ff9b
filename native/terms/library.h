// A database's statements as trees, and indexed. It reads no proof, and never changes.
#pragma once

#include "terms/grammar.h"
#include "terms/index.h"

namespace mm {

// An assertion, with work variables in place of its own. They are numbered as its `$f` are.
struct Rule {
  // NONE unless all its formulas have a tree.
  Term conclusion = NONE;
  std::vector<Term> premises, variables;
  // Its `$d` statements: numbers of variables, with NONE after each statement.
  std::vector<uint32_t> disjoint;
  // Whether a proof may take it as a logical step.
  bool is_usable = false;
};

template <class Visit>
void each_disjoint_pair(const Rule& rule, const Visit& visit) {
  const std::vector<uint32_t>& groups = rule.disjoint;
  for (size_t one = 0; one < groups.size(); ++one)
    for (size_t other = one + 1; groups[one] != NONE && groups[other] != NONE; ++other)
      visit(groups[one], groups[other]);
}

struct Library {
  // `barred` are assertions that no proof may use. Throws a `Fault` if there is no grammar.
  Library(const Database& db, const std::vector<Id>& barred);

  // With its typecode.
  std::string text_of(const Terms& store, Term formula) const;

  const Database& db;
  Grammar grammar;
  Terms terms;
  // For each statement, its tree, or NONE.
  std::vector<Term> formulas;
  std::vector<Rule> rules;
  // The conclusions of the usable rules that have no premises, and of those that have some.
  Index facts, inferences;
  // The premises of those, keyed by the rule.
  Index premises;
};

}  // namespace mm
