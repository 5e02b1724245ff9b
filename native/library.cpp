#include "library.h"

#include "proof_trees.h"

namespace mm {
namespace {

constexpr uint32_t MAX_TRACED_SIZE = 1 << 20;

// `leaf` gives what a node with no children becomes.
template <class Leaf>
Term rebuilt(Terms& terms, Term term, std::vector<Term>& stack, const Leaf& leaf) {
  Node node = terms[term];
  if (!node.arity) return leaf(term, node);
  for (Term child : node) {
    Term made = rebuilt(terms, child, stack, leaf);
    stack.push_back(made);
  }
  return terms.make_from(stack, node.head, node.arity);
}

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

std::vector<TracedStep> trace(const Library& library, Id theorem) {
  const Database& db = library.db;
  Terms terms(&library.terms);
  std::vector<TracedStep> steps;
  // For each part of the proof, the formula that it proves or builds, and its place in `steps`.
  std::unordered_map<Term, std::pair<Term, uint32_t>> known;
  std::vector<Term> values, stack;
  for (Term part : subtrees(terms, proof_tree(db, theorem, db.statements[theorem].proof, terms))) {
    Node node = terms[part];
    bool is_logical = db.formula(node.head)[0] == library.grammar.provable;
    TracedStep step{node.head, {}, {}, {}};
    values.clear();
    for (uint32_t n = 0; n < node.arity; ++n) {
      auto [value, place] = known.at(node.children[n]);
      Id hypothesis = db.hypotheses(node.head)[n];
      if (db.statements[hypothesis].kind == 'e') {
        step.premises.push_back(place);
        continue;
      }
      values.push_back(value);
      if (!is_logical) continue;
      std::string text;
      library.grammar.print(terms, value, text);
      step.substitutions.emplace_back(db.name(db.formula(hypothesis)[1]), text.substr(1));
    }
    Term formula = db.statements[node.head].is_hypothesis() ? library.formulas[node.head]
                                                            : library.rules[node.head].conclusion;
    if (formula == NONE)
      throw Fault(Fault::invalid,
                  in_quotes(db.statements[node.head].label) + " has no single reading");
    formula = rebuilt(terms, formula, stack, [&](Term term, const Node& leaf) {
      return leaf.is_work() ? values[leaf.work_number()] : term;
    });
    if (terms[formula].size > MAX_TRACED_SIZE || terms[formula].depth > Unifier::MAX_DEPTH)
      throw Fault(Fault::too_large, "a formula of the proof is too large");
    known[part] = {formula, uint32_t(steps.size())};
    if (!is_logical) continue;
    step.formula = library.text_of(terms, formula);
    steps.push_back(std::move(step));
  }
  return steps;
}

}  // namespace mm
