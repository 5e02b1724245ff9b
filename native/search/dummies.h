// Gives a value to the work variables that a finished proof has left unbound.
#pragma once

#include "search/proof_state.h"

namespace mm {

class Dummies {
 public:
  // No dummy variable is taken from the range `foreign` of statements. Those that a `$d` condition
  // waits for are bound at once.
  Dummies(ProofState& state, std::pair<Id, Id> foreign);

  // The proof tree of a label whose variables are those of `frame`. `premise` gives the next one's.
  template <class Premise>
  Term applied(Id label, uint32_t frame, Premise premise) {
    auto fill = [&](Ref work) {
      Term variable = any_variable(work, nullptr);
      state_.unifier.bind(state_.unifier.slot_of(work), {variable, 0});
      return variable;
    };
    auto variable = state_.library.rules[label].variables.begin();
    std::vector<Term> children;
    for (Id hypothesis : state_.db.hypotheses(label))
      children.push_back(state_.db.statements[hypothesis].kind == 'f'
                             ? state_.unifier.build({*variable++, frame}, state_.terms, fill)
                             : premise());
    return state_.terms.make(label, children);
  }

 private:
  Term any_variable(Ref work, const std::vector<Id>* unlike);

  ProofState& state_;
  std::pair<Id, Id> foreign_;
};

}  // namespace mm
