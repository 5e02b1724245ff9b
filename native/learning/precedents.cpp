#include "learning/precedents.h"

#include "terms/proof_trees.h"

namespace mm {

Precedent::Precedent(const UsageStats& stats, Id theorem, std::string_view proof)
    : theorem(theorem), terms(&stats.library.terms) {
  try {
    steps = logical_steps(stats.library, theorem, proof, terms);
  } catch (Fault&) {
  }
  std::unordered_map<Term, uint8_t> roles;
  for (const LogicalStep& step : steps) {
    signatures.push_back(signature_of(stats, terms, step.formula));
    walk(
        terms, step.formula, [&](Term term) { return roles.try_emplace(term, INSIDE).second; },
        [](Term) {});
    roles[step.formula] |= WHOLE;
    if (const Node& root = terms[step.formula]; root.arity > 1)
      roles[root.children[0]] |= FIRST_SIDE, roles[root.end()[-1]] |= LAST_SIDE;
  }
  parts.reserve(roles.size());
  for (auto [term, role] : roles) parts.push_back(part_of(terms[term].hash) << 8 | role);
}

const Precedent& Precedents::of(Id theorem) const {
  Slot& slot = slots_.at(theorem);
  std::call_once(slot.is_read, [&] {
    slot.precedent =
        std::make_unique<Precedent>(stats_, theorem, stats_.library.db.statements[theorem].proof);
  });
  return *slot.precedent;
}

}  // namespace mm
