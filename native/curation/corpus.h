// The proofs that new lemmas may go into, as outlines that change as each lemma takes its places.
#pragma once

#include <map>

#include "curation/proof_terms.h"
#include "curation/rewriting.h"

namespace mm {

class Corpus {
 public:
  // A theorem, and the steps that one use of the lemma saves in it.
  using Use = std::pair<Id, uint32_t>;

  Corpus(const ProofTerms& terms, const std::vector<Id>& theorems);

  // Where a term could be replaced by one step, in the theorems from `first` to before `end` that
  // are `among` those, which are in order. With a `lemma`, any number of the caller's, it is.
  std::vector<Use> uses_of(Term term, Id first, Id end, const std::optional<std::vector<Id>>& among,
                           std::optional<uint32_t> lemma);
  // For each theorem that has changed. Their labels are the caller's numbers.
  std::map<Id, std::vector<Replacement>> replacements() const;

 private:
  struct Step {
    Id theorem, label;
    std::vector<uint32_t> premises;
    // The steps that still use it. A proof's last step has one.
    uint32_t parents = 0, lemma = NONE;
  };

  bool matches(Term term, uint32_t step, std::vector<uint32_t>& holes) const;
  uint32_t release(uint32_t step);
  void recount(uint32_t step, int change);

  const ProofTerms& terms_;
  std::vector<Step> steps_;
  std::unordered_map<Id, uint32_t> starts_;
  // The upper steps of each digram, by its hash.
  std::unordered_map<uint64_t, std::vector<uint32_t>> places_;
  std::vector<std::pair<uint32_t, int>> recounts_;
};

}  // namespace mm
