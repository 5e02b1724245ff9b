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

struct GoalFeatures {
  // The formula that a step is chosen for, the others of its goal, and the theorem.
  Bag<112> focus;
  Bag<40> others;
  Bag<56> theorem;
};
using RuleFeatures = Bag<56>;

// A formula that may be put in for a variable.
struct Piece {
  Term term;
  Bag<6> features;
};

// All that is no assertion has the same features, which stand for a hypothesis.
RuleFeatures features_of_rule(const UsageStats& stats, Id label);

class Featurizer {
 public:
  Featurizer(const UsageStats& stats, const ProofState& state);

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
