#include "terms/library.h"

namespace mm {
namespace {

Rule rule_of(Library& library, Id id) {
  const Database& db = library.db;
  Rule rule;
  std::vector<Id> floatings;
  for (Id hypothesis : db.hypotheses(id)) {
    if (library.formulas[hypothesis] == NONE || floatings.size() == MAX_WORK_VARIABLES) return {};
    Symbol typecode = db.formula(hypothesis)[0];
    if (db.statements[hypothesis].kind == 'e') {
      if (typecode != library.grammar.provable) return {};
      rule.premises.push_back(library.formulas[hypothesis]);
    } else {
      uint32_t head = work_head(library.grammar.type_of(typecode), uint32_t(floatings.size()));
      rule.variables.push_back(library.terms.make(head));
      floatings.push_back(hypothesis);
    }
  }
  auto number_of = [&](Id floating) {
    return uint32_t(std::lower_bound(floatings.begin(), floatings.end(), floating) -
                    floatings.begin());
  };
  auto as_work = [&](Term term, const Node& node) {
    return db.statements[node.head].kind == 'f' ? rule.variables[number_of(node.head)] : term;
  };
  std::vector<Term> stack;
  rule.conclusion = rebuilt(library.terms, library.formulas[id], stack, as_work);
  for (Term& premise : rule.premises) premise = rebuilt(library.terms, premise, stack, as_work);
  for (Symbol variable : db.view(db.statements[id].disjoint))
    rule.disjoint.push_back(variable == NONE ? NONE : number_of(db.floating_of(variable, id)));
  rule.is_usable = db.formula(id)[0] == library.grammar.provable;
  return rule;
}

}  // namespace

Library::Library(const Database& db, const std::vector<Id>& barred)
    : db(db), grammar(db), formulas(db.statements.size(), NONE), rules(db.statements.size()) {
  for (Id id = 0; id < db.statements.size(); ++id) {
    View<Symbol> whole = db.formula(id), body{whole.first + 1, whole.size - 1};
    uint32_t type = whole[0] == grammar.provable ? grammar.formula_type : grammar.type_of(whole[0]);
    Term& tree = formulas[id];
    tree = db.statements[id].kind == 'f' ? terms.make(id)
                                         : grammar.parse(body, type, id, id + 1, terms);
    // A database may state a formula before its syntax axiom.
    if (tree == NONE) tree = grammar.parse(body, type, id, NONE, terms);
    if (tree != NONE && !db.statements[id].is_hypothesis()) rules[id] = rule_of(*this, id);
  }
  for (Id id : barred) rules.at(id).is_usable = false;
  for (Id id = 0; id < rules.size(); ++id)
    if (rules[id].is_usable) {
      (rules[id].premises.empty() ? facts : inferences).add(id, terms, rules[id].conclusion);
      for (Term premise : rules[id].premises) premises.add(id, terms, premise);
    }
}

std::string Library::text_of(const Terms& store, Term formula) const {
  std::string text(db.name(grammar.provable));
  grammar.print(store, formula, text);
  return text;
}

}  // namespace mm
