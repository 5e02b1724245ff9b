// What speaks for and against a formula that a step would leave: which facts fit it, and where
// its parts have been seen. It is worked out once for each formula of a search.
#pragma once

#include <deque>

#include "learning/analogy.h"
#include "learning/premise_selection.h"

namespace mm {

struct Prospect {
  FactBase::Shape shape;
  // How many may fit it.
  uint32_t facts, inferences;
  // Of the facts that fit, by their priors and by premise selection.
  uint8_t best_fact, best_selected, best_hypothesis;
  Bag<56> features;
  Network::Code code;
  // What it adds to the units that judge a step.
  Vector<MARK_WIDTH> effect;
};

class Prospects {
 public:
  Prospects(const Network& network, const UsageStats& stats, ProofState& state, Id horizon,
            Priors& priors, PremiseSelection& selection, FactBase& fact_base,
            const Analogy& analogy);

  uint32_t number_of(Ref formula, const FactBase::Shape& shape);
  const Prospect& operator[](uint32_t number) const { return all_[number]; }
  size_t size() const { return all_.size(); }
  // Numbers are given anew after it.
  void clear() { all_.clear(), numbers_.clear(); }

 private:
  // The assertion that fits best.
  struct Match {
    Id label = NONE;
    ProofState::Overlap overlap;
    float merit = -INFINITY, sum = 0;
  };
  // The trees of a formula's first side, as a Bloom filter.
  using Context = std::array<uint64_t, 8>;

  template <class... Parts>
  void add(Parts... parts);
  bool fits(Ref formula, Id label);
  Match best_of(Ref formula, uint8_t* best_fact);
  void add_match(uint64_t kind, const Match& match);
  void add_hypotheses(Ref formula, Prospect& prospect);
  void add_sites(Ref formula);
  uint64_t hash_of(Ref formula, Context* context, uint32_t depth = 0);
  void note_stated(Term term, uint8_t where);

  const Network& network_;
  const UsageStats& stats_;
  ProofState& state_;
  const Id horizon_;
  Priors& priors_;
  PremiseSelection& selection_;
  FactBase& fact_base_;
  const Analogy& analogy_;
  Index::Choice facts_, inferences_;
  // For the hash of each tree of the theorem: 1 if a hypothesis has it, and 2 if its conclusion
  // has.
  std::unordered_map<uint64_t, uint8_t> stated_;
  std::deque<Prospect> all_;
  std::unordered_map<uint64_t, uint32_t> numbers_;
  std::vector<Id> found_;
  Bag<56> bag_{};
  size_t filled_ = 0;
};

}  // namespace mm
