// Finds the steps of earlier training proofs that are most like a formula, and carries their
// substitutions over to it. The proofs are those of like theorems, and of the latest ones.
#pragma once

#include "learning/precedents.h"
#include "search/environment.h"

namespace mm {

class Analogy {
 public:
  // How an earlier formula becomes ours.
  struct Alignment {
    // Its trees, by their hashes, and its syntax axioms, with what stands in their places.
    std::vector<std::pair<uint64_t, Term>> trees;
    std::vector<std::pair<Id, Id>> heads;
    float shared = 0, lost = 0;

    // From 0 to 1.
    float similarity() const { return shared / (shared + 2 * lost + 1.5f); }
  };
  struct Analog {
    const LogicalStep* step;
    uint32_t source;
    Alignment alignment;
    // The votes of all analogs of a formula add up to 1.
    float vote;
  };

  Analogy(const UsageStats& stats, const Precedents& precedents, Environment& environment,
          const Priors& priors, Id horizon);

  // Among the steps whose labels fit, the likest first.
  std::vector<Analog> find(Term formula, const std::vector<Id>& fitting);
  // The value of one of its label's variables, in our terms. NONE if some variable has no match.
  Term value_of(const Analog& analog, size_t variable);
  // How like the two theorems are, from 0 to 1.
  float likeness(const Analog& analog) const { return sources_[analog.source].likeness; }
  // The `Role`s of a tree in those proofs, and four bits up, in the likest of them.
  uint8_t roles_of(uint64_t hash) const { return roles_[part_of(hash)]; }

 private:
  struct Source {
    const Precedent* precedent;
    float likeness;
    // That of the two theorems' statements.
    std::optional<Alignment> statement;
  };
  struct Entry {
    Signature signature;
    uint32_t source, step;
    float weight;
    int bits;
  };

  void add_source(const Precedent& precedent, float likeness,
                  std::unordered_map<uint64_t, uint32_t>& places);
  const Alignment& statement_of(uint32_t source);
  void align_formulas(const Terms& theirs, Term their, Term our, const Alignment& known,
                      Alignment& made) const;
  Term carry_over(const Analog& analog, Term their);

  const UsageStats& stats_;
  Environment& environment_;
  ProofState& state_;
  std::vector<Source> sources_;
  std::vector<Entry> entries_;
  // For each entry. They are apart since most entries are passed over by their label.
  std::vector<Id> labels_;
  std::vector<uint8_t> roles_, fits_;
};

}  // namespace mm
