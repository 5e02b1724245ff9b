// Proofs as trees: read from text, and written as text. Nothing here recurses: proofs are deep.
#pragma once

#include "terms.h"

namespace mm {

// Throws a `Fault` if the steps form no tree, or one is unknown. It does not verify.
Term proof_tree(const Database& db, Id theorem, std::string_view text, Terms& terms);

// Each distinct subtree once, children first.
std::vector<Term> subtrees(const Terms& terms, Term root);

// Throws a `Fault` if the tree is too large to be written out.
std::string normal_proof(const Database& db, const Terms& terms, Term root);
std::string compressed_proof(const Database& db, View<Id> mandatory, const Terms& terms, Term root);

}  // namespace mm
