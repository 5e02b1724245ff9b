// A proof of one theorem in the making: applies what the theorem may use, and enforces `$d`.
#pragma once

#include <optional>
#include <unordered_set>

#include "search/conventions.h"
#include "terms/library.h"

namespace mm {

class ProofState {
 public:
  struct Mark {
    Unifier::Mark bindings;
    size_t apart;
  };
  // Two formulas that may share no variable.
  using Apart = std::pair<Ref, Ref>;

  // Throws a `Fault` if the theorem has no trees.
  ProofState(const Library& library, Id theorem);

  Mark mark() const { return {unifier.mark(), apart.size()}; }
  void undo(Mark mark) {
    unifier.undo(mark.bindings);
    apart.resize(mark.apart);
  }
  void start(int64_t fuel) {
    undo({});
    unifier.fuel = fuel;
  }

  // Whether it is an earlier assertion that is usable, or one of the theorem's own `$e`.
  bool may_use(Id label) const;
  // As `Index::find` on one of the library's indexes, but it adds nothing that `filter` bars.
  size_t find(const Index& index, Ref formula, Id horizon, std::vector<Id>& labels,
              const Index::Choice* choice = nullptr);
  // Fresh work variables for a label's own, with its `$d` conditions on them.
  uint32_t open(Id label);
  // Unifies a formula with what a label states, and gives the label's frame, or NONE.
  uint32_t fit(Ref formula, Id label);

  // The nodes of a pattern that a formula has too, and those that fall on its work variables.
  struct Overlap {
    uint32_t shared = 0, imposed = 0;
  };
  Overlap overlap(Term pattern, Ref formula) const;

  // Whether the `$d` conditions, from the `first` on, can still hold. `pending` gets those that
  // wait for a work variable.
  bool respects_disjoint(std::vector<Apart>* pending = nullptr, size_t first = 0);

  // The theorem's `$e` that states this, or NONE.
  Id hypothesis_for(Term formula) const;
  bool is_mandatory(Id floating) const;

  const Library& library;
  const Database& db;
  const Id theorem;
  Terms terms;
  Unifier unifier{terms};
  std::vector<Apart> apart;
  std::vector<Id> essentials;
  // For a proof that is to replace the library's own.
  std::optional<Conventions::CitationFilter> filter;

 private:
  void impose(const Rule& rule, uint32_t frame);
  void variables_of(Ref formula, std::vector<Ref>& found);

  // The pairs of `$f` that the theorem's mandatory `$d` statements name.
  std::unordered_set<uint64_t> declared_;
  std::vector<Ref> left_, right_;
};

}  // namespace mm
