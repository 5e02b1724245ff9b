// Goals and steps for a search.
//
// A goal is the formulas that share work variables, with the `$d` conditions that wait for those.
// Its work variables are numbered in order, so equal goals are one `Term`, and goals are
// independent of each other.
//
// A step is one or more lines `@2 label {{ variable : formula }} …`. Each applies a label to one
// of the open formulas, by default the first, and puts the label's premises in its place.
#pragma once

#include <optional>

#include "search/dummies.h"

namespace mm {

class Environment {
 public:
  // A step, and the places of the earlier nodes that prove the goals that it leaves.
  using ProofNode = std::pair<std::string, std::vector<uint32_t>>;

  Environment(const Library& library, Id theorem);

  // The goals that remain. One that is a hypothesis of the theorem does not.
  std::optional<std::vector<Term>> apply(Term goal, std::string_view step);
  // The same for a step of one line, and none if it fails. An origin counts through the goal's
  // formulas and then the label's premises.
  struct Part {
    Term goal;
    std::vector<uint32_t> origins;
  };
  std::vector<Part> parts_after(Term goal, std::string_view step);
  // For a formula with no work variable.
  Term goal_of(Term formula);
  // The labels that can be applied to one formula of a goal.
  std::vector<Id> fitting(Term goal, uint32_t position);
  std::string text_of(Term goal) const;
  // The compressed proof whose last node proves the root, with syntax steps and dummy variables.
  std::string assemble(const std::vector<ProofNode>& nodes);
  // An assertion that proves the theorem from its hypotheses in one step, or NONE.
  Id generalisation();

  // Clears the proof state, and puts a goal's formulas on it.
  std::vector<Ref> load(Term goal, int64_t fuel);

  ProofState state;
  Term root;
  // No dummy variable is taken from this range of statements.
  std::pair<Id, Id> foreign{};

 private:
  // A formula to prove, and its place in `uses_`, which is kept only while assembling.
  struct Open {
    Ref formula;
    uint32_t use = NONE;
  };
  // How a formula is proved: by a label, or as the other use `same_as` is.
  struct Use {
    Id label = NONE;
    uint32_t frame = 0, first_premise = 0, same_as = NONE;
  };
  struct Cluster {
    std::vector<Open> formulas;
    Term goal;
    std::vector<ProofState::Apart> conditions;
  };

  bool take(std::vector<Open>& open, std::string_view step);
  bool take_line(std::vector<Open>& open, std::string_view line);
  bool substitute(Id label, uint32_t frame, const std::vector<std::string_view>& words, size_t at);
  std::optional<std::vector<Cluster>> split(const std::vector<Open>& open);
  Term proof_of(uint32_t use, Dummies& dummies, std::vector<Term>& proofs, uint32_t depth);
  bool close_by_hypotheses(std::vector<Term> premises, uint32_t frame);

  std::vector<Use> uses_;
};

}  // namespace mm
