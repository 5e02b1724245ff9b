// Proofs as terms: trees of labels, with no formula and no substitution.
//
// A hypothesis is a numbered hole. So a theorem is a production of a tree grammar, and a lemma that
// is still to be stated is a term, whose most general statement follows by unification.
#pragma once

#include <map>
#include <optional>

#include "terms/deduction.h"

namespace mm {

// The most general statement that a term proves.
struct Scheme {
  struct Variable {
    Term work;
    // The latest assertion in the term that has it as a variable, and its `$f` there.
    Id label = 0, floating = NONE;
  };

  // NONE if the term proves nothing, or nothing of a bearable size.
  Term conclusion = NONE;
  // For each hole, and NONE for one that the term lacks.
  std::vector<Term> premises;
  std::vector<Variable> variables;
  // Numbers of variables that need a `$d`.
  std::vector<std::pair<uint32_t, uint32_t>> apart;
  // The types of the variables that only its proof has. Each has a bound on how many of them a
  // `$d` keeps apart from the statement's.
  std::map<uint32_t, uint32_t> dummies;
};

class ProofTerms {
 public:
  explicit ProofTerms(const Library& library) : library(library), formulas(&library.terms) {}

  Term hole(uint32_t number) { return proofs.make(work_head(0, number)); }
  // Throws a `Fault` if the proof cannot be read as formulas.
  Term of_theorem(Id theorem);
  // The term with `arguments` in its holes.
  Term filled(Term term, const std::vector<Term>& arguments);
  // With its holes numbered as they come, and one hole for equal hypotheses.
  Term tidied(Term term);
  // With every theorem replaced by its proof. Throws a `Fault` past `most` steps in the store.
  Term expanded(Term term, uint32_t most, uint32_t depth = 0);
  const Scheme& scheme_of(Term term);
  // Throws `std::out_of_range` for a number that is no term.
  Term checked(Term term) const;

  const Library& library;
  Terms proofs, formulas;

 private:
  Scheme inferred(const Node& step);

  Unifier unifier_{formulas};
  std::unordered_map<Term, Scheme> schemes_;
  std::unordered_map<Id, Term> expansions_;
};

}  // namespace mm
