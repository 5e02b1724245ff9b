// Grammar compression in the manner of TreeRePair.
//
// A digram is a step with one of its premises' steps. The most frequent one becomes a production,
// and is replaced everywhere, until none is frequent. Then productions that do not pay are undone.
// A step that has several parents stays as it is, since it is written only once already.
#pragma once

#include "curation/proof_terms.h"

namespace mm {

struct Production {
  // In the library's own labels.
  Term term;
  uint32_t uses;
  // In steps. One that saves none is no part of the grammar.
  int64_t saving;
  // The same term with one hole for premises that are often one step.
  std::vector<Term> variants;
};

struct Compression {
  // In distinct steps, with hypotheses and the productions' own.
  uint64_t before = 0, after = 0;
  std::vector<Production> productions;
};

struct Bounds {
  uint32_t least_uses, most_holes, most_steps;
};

// On top of the theorems' own proofs. No production has a label that is `barred`.
Compression compress_proofs(ProofTerms& terms, const std::vector<Id>& theorems,
                            const std::vector<Id>& barred, Bounds bounds);
// Of terms that share their subterms. Each shared one with no hole becomes a production first.
Compression compress_terms(ProofTerms& terms, const std::vector<Term>& roots, Bounds bounds);

}  // namespace mm
