// The steps of the search that has no training. It reads statements alone, and no proof.
//
// A step applies an assertion, and closes enough of its premises from the `FactBase` that the
// others have no work variable left. So it guesses no substitution.
#pragma once

#include "search/environment.h"
#include "search/fact_base.h"

namespace mm {

class Lookahead {
 public:
  Lookahead(Environment& environment, int64_t forward_fuel);

  // For a goal's first formula, with their costs, the cheapest first.
  std::vector<std::pair<std::string, float>> moves(Term goal, size_t most);
  // A step that closes a goal of one formula with no work variable, or nothing.
  std::optional<std::string> closing(Term goal);

 private:
  struct Move {
    float cost;
    Id label;
    // For each premise, what closes it, or OPEN.
    std::vector<FactBase::Closer> closers;
  };

  void settle(uint32_t left_open);
  void record();
  std::string text_of(const Move& move) const;

  Environment& environment_;
  ProofState& state_;
  FactBase fact_base_;
  FactBase::Shape goal_{};
  Move move_;
  uint32_t frame_ = 0;
  // The cheapest for each set of formulas that is left, by its hash.
  std::unordered_map<uint64_t, Move> found_;
};

}  // namespace mm
