// The statements of proof terms: how they compare with a library's, and their text.
#pragma once

#include "curation/proof_terms.h"

namespace mm {

struct Stated {
  std::vector<std::string> hypotheses;
  std::string conclusion;
  std::vector<std::pair<std::string_view, std::string_view>> disjoint;
  // Where the database has too few variables, the others are written as `$wff1`.
  bool is_named = true;
  // Whether there are also the variables that only its proof needs.
  bool has_dummies = true;
  // The latest syntax axiom in it.
  Id last_syntax = 0;
};

class Statements {
 public:
  explicit Statements(const Library& library);

  // With variables that are declared at the outermost level before `place`, and in no `$d` there.
  // None is declared in the range `foreign`.
  Stated stated(ProofTerms& terms, const Scheme& scheme, Id place,
                std::pair<Id, Id> foreign = {}) const;
  // What the theorem's proof proves, if that is more than the theorem states.
  std::optional<Stated> more_general(Id theorem) const;

  const Library& library;

 private:
  // For each type, the `$f` to choose from, the most usual first.
  std::vector<std::vector<Id>> choices_;
};

// An assertion that gives a scheme in one step, and whether the two differ only in names and order.
struct Twin {
  Id label;
  bool is_same;
};
// `$d` conditions are not compared.
std::vector<Twin> twins_of(ProofTerms& terms, const Scheme& scheme);
// Terms that prove a hypothesis as it stands: a fact, or else one that an inference weakens.
std::vector<Term> proofs_of_hypothesis(ProofTerms& terms, const Scheme& scheme, uint32_t hole);
bool implies(const Terms& formulas, const Scheme& one, const Scheme& other);

}  // namespace mm
