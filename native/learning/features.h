// What the networks read: formulas as bags of hashed features.
//
// A feature stands for a path of syntax axioms, or for two places that hold the same tree. It is
// made of labels and not of places in the database, so a model outlives edits to that.
#pragma once

#include "learning/usage_stats.h"
#include "search/proof_state.h"

namespace mm {

// 0 fills the rest of a bag.
using Feature = uint16_t;
template <size_t N>
using Bag = std::array<Feature, N>;

constexpr size_t PIECES = 16;

template <class... More>
uint64_t key(uint64_t first, More... more) {
  uint64_t hash = mix(0x9E3779B9, first);
  ((hash = mix(hash, uint64_t(more))), ...);
  return hash;
}
template <class... Parts>
Feature feature(Parts... parts) {
  return Feature(1 + key(parts...) % UINT16_MAX);
}

// All work variables of a type have one name.
uint64_t name_of(const UsageStats& stats, const Node& node);

// A bit for each thing that a formula has near its root. Like formulas have many bits in common.
using Signature = std::array<uint64_t, 4>;
Signature signature_of(const UsageStats& stats, const Terms& terms, Term formula);

struct GoalFeatures {
  // The formula that a step is chosen for, the others of its goal, and the theorem.
  Bag<112> focus;
  Bag<40> others;
  Bag<56> theorem;
  // What like steps of earlier proofs did.
  Bag<16> hints;
};
using RuleFeatures = Bag<56>;

// A formula that may be put in for a variable.
struct Piece {
  Term term;
  Bag<6> features;
};

// NONE, and all else that is no assertion, has the features that stand for a hypothesis.
RuleFeatures features_of_rule(const UsageStats& stats, Id label);

class Featurizer {
 public:
  Featurizer(const UsageStats& stats, const ProofState& state);

  const Bag<56>& theorem() const { return theorem_; }
  GoalFeatures features_of(const std::vector<Ref>& formulas, size_t focus) const;
  // Parts of the focus and the theorem, for a rule's variable. The first is NONE: to leave it open.
  // With a `type`, they are for a work variable inside its value.
  std::vector<Piece> pieces_for(Term focus, Id label, size_t variable, uint32_t type = NONE) const;

 private:
  const UsageStats& stats_;
  const ProofState& state_;
  Bag<56> theorem_{};
  // Trees of the theorem's statement with their places, the shallowest first.
  std::vector<std::pair<Term, uint64_t>> parts_;
  std::unordered_map<Term, uint64_t> places_;
};

}  // namespace mm
