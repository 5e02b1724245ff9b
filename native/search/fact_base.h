// What closes a formula at once: the theorem's hypotheses, what follows from them in a few steps,
// and the earlier assertions that have no premises.
#pragma once

#include <functional>

#include "search/proof_state.h"

namespace mm {

class FactBase {
 public:
  // A label, or DERIVED plus a place in `derived_`.
  using Closer = uint32_t;
  static constexpr Closer DERIVED = 1u << 31;

  struct Shape {
    // As `Node::hash`, with all work variables alike.
    uint64_t hash;
    // `novelty` counts the nodes whose trees the theorem's statement does not have.
    uint32_t size, novelty;
    bool is_open;
  };

  // What forward reasoning may cite, and at what further cost.
  struct Guide {
    Index::Choice facts, premises;
    std::function<float(Id)> cost_of;
  };

  // It knows the assertions before `horizon`. With a guide, it also reasons from the theorem's
  // antecedent.
  FactBase(ProofState& state, Id horizon, std::optional<Guide> guide = std::nullopt);

  // Reasons forward from the hypotheses, the plainest results first. It clears the proof state.
  void derive(int64_t fuel);

  Shape shape_of(Ref formula, uint32_t depth = 0);
  // Those that may unify with a formula that has work variables. Where too many do, only the
  // cheapest of those that come from the hypotheses.
  const std::vector<Closer>& candidates(Ref formula, const Shape& shape);
  // The hypotheses and what follows from them, as far as they may unify, the cheapest first.
  void find_derived(Ref formula, std::vector<Closer>& closers);
  Term formula_of(Closer derived) const { return derived_[derived - DERIVED].formula; }
  // The assertion with no premises that a derived formula is an instance of, or NONE.
  Id generalisation_of(Closer derived) const {
    const Derived& fact = derived_[derived - DERIVED];
    return fact.parts.empty() && state_.library.rules[fact.label].is_usable ? fact.label : NONE;
  }
  // For a formula with no work variable, or NONE.
  Closer closer_of(Ref formula, const Shape& shape);
  // After a failure, the caller undoes what was bound.
  bool close(Ref formula, Closer closer);
  float cost_of(Closer closer) const;
  // The lines of a step that close the open formula at `position`, which counts from 1.
  void write(Closer closer, size_t position, std::string& step) const;

 private:
  struct Derived {
    Term formula;
    Id label;
    std::vector<Closer> parts;
    float cost;
  };

  void learn(Term familiar);
  void assume_antecedent();
  void complete(Id label, uint32_t frame, std::vector<Closer>& parts);
  void conclude(Id label, uint32_t frame, const std::vector<Closer>& parts);
  const std::vector<Id>& facts_like(Ref formula, const Shape& shape);
  void activate(uint32_t number);

  ProofState& state_;
  Id horizon_;
  std::optional<Guide> guide_;
  std::unordered_set<uint64_t> familiar_;
  std::unordered_map<Term, uint32_t> novelties_;
  std::vector<Derived> derived_;
  // Places in `derived_`: the cheapest first in a heap, and in the order in which they left it.
  std::vector<std::pair<float, uint32_t>> waiting_;
  std::vector<uint32_t> active_;
  Index index_;
  // These go by the hash of a shape.
  std::unordered_map<uint64_t, Closer> closers_;
  std::unordered_map<uint64_t, std::vector<Id>> facts_;
  std::unordered_map<uint64_t, std::vector<Closer>> candidates_;
};

}  // namespace mm
