#include "search/dummies.h"

namespace mm {

Dummies::Dummies(ProofState& state, std::pair<Id, Id> foreign) : state_(state), foreign_(foreign) {
  std::vector<ProofState::Apart> pending;
  state.respects_disjoint(&pending);
  Unifier& unifier = state.unifier;
  std::map<uint32_t, std::pair<Ref, std::vector<Ref>>> rivals;
  for (auto [a, b] : pending)
    for (auto [one, other] : {std::pair(a, b), std::pair(b, a)})
      if (state.terms[one.term].is_work()) {
        auto& [work, others] = rivals[unifier.slot_of(one)];
        work = one;
        others.push_back(other);
      }
  for (const auto& [slot, entry] : rivals) {
    std::vector<Id> taken;
    for (Ref other : entry.second) taken.push_back(state.terms[unifier.resolve(other).term].head);
    unifier.bind(slot, {any_variable(entry.first, &taken), 0});
  }
}

// With `unlike`, a dummy variable that is none of those.
Term Dummies::any_variable(Ref work, const std::vector<Id>* unlike) {
  const Database& db = state_.db;
  Symbol typecode = state_.library.grammar.typecodes[state_.terms[work.term].work_type()];
  if (!unlike)
    for (Id id : db.hypotheses(state_.theorem))
      if (db.formula(id)[0] == typecode) return state_.terms.make(id);
  Id constant = NONE;
  for (Id id = 0; id < state_.theorem; ++id) {
    if (db.formula(id)[0] != typecode || !db.can_cite(state_.theorem, id)) continue;
    if (id >= foreign_.first && id < foreign_.second) continue;
    if (state_.library.grammar.is_syntax_axiom(id) && !db.hypotheses(id).size) constant = id;
    if (db.statements[id].kind == 'f' && !state_.is_mandatory(id) &&
        !(unlike && std::count(unlike->begin(), unlike->end(), id)))
      return state_.terms.make(id);
  }
  if (constant != NONE) return state_.terms.make(constant);
  throw Fault(Fault::incomplete,
              "no variable of type " + in_quotes(db.name(typecode)) + " is left");
}

}  // namespace mm
