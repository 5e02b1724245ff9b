#include "terms/deduction.h"

#include "terms/proof_trees.h"

namespace mm {
namespace {

constexpr uint32_t MAX_FORMULA_SIZE = 1 << 20;

}  // namespace

std::vector<LogicalStep> logical_steps(const Library& library, Id theorem, std::string_view proof,
                                       Terms& terms) {
  const Database& db = library.db;
  std::vector<LogicalStep> steps;
  // For each part of the proof, the formula that it proves or builds, and its place in `steps`.
  std::unordered_map<Term, std::pair<Term, uint32_t>> known;
  std::vector<Term> stack;
  for (Term part : subtrees(terms, proof_tree(db, theorem, proof, terms))) {
    Node node = terms[part];
    LogicalStep step{node.head, NONE, {}, {}};
    for (uint32_t n = 0; n < node.arity; ++n) {
      auto [value, place] = known.at(node.children[n]);
      if (db.statements[db.hypotheses(node.head)[n]].kind == 'e') step.premises.push_back(place);
      else step.values.push_back(value);
    }
    const Statement& cited = db.statements[node.head];
    Term stated =
        cited.is_hypothesis() ? library.formulas[node.head] : library.rules[node.head].conclusion;
    if (stated == NONE)
      throw Fault(Fault::invalid, in_quotes(cited.label) + " has no single reading");
    step.formula = rebuilt(terms, stated, stack, [&](Term term, const Node& leaf) {
      return leaf.is_work() ? step.values[leaf.work_number()] : term;
    });
    const Node& made = terms[step.formula];
    if (made.size > MAX_FORMULA_SIZE || made.depth > Unifier::MAX_DEPTH)
      throw Fault(Fault::too_large, "a formula of the proof is too large");
    known[part] = {step.formula, uint32_t(steps.size())};
    if (db.formula(node.head)[0] == library.grammar.provable) steps.push_back(std::move(step));
  }
  return steps;
}

std::vector<OutlineStep> outline_of(const Library& library, Id theorem) {
  const Database& db = library.db;
  if (db.statements.at(theorem).kind != 'p' || !library.rules[theorem].is_usable)
    throw Fault(Fault::invalid, "it is no proved theorem with a single reading");
  std::vector<Id> essentials = db.essentials(theorem);
  Terms terms;
  Term root = proof_tree(db, theorem, db.statements[theorem].proof, terms);
  std::vector<uint32_t> places(terms.count(), NONE);
  std::vector<OutlineStep> steps;
  auto is_new = [&](Term term) {
    return places[term] == NONE && db.formula(terms[term].head)[0] == library.grammar.provable;
  };
  walk(terms, root, is_new, [&](Term term) {
    const Node& node = terms[term];
    size_t number = std::find(essentials.begin(), essentials.end(), node.head) - essentials.begin();
    if (number == essentials.size() && !library.rules[node.head].is_usable)
      throw Fault(Fault::invalid,
                  in_quotes(db.statements[node.head].label) + " has no single reading");
    OutlineStep step{number < essentials.size() ? work_head(0, uint32_t(number)) : node.head, {}};
    for (Term child : node)
      if (places[child] != NONE) step.premises.push_back(places[child]);
    places[term] = uint32_t(steps.size());
    steps.push_back(std::move(step));
  });
  return steps;
}

std::vector<LogicalStep> with_inlined(const Library& library, std::vector<LogicalStep> steps,
                                      uint32_t place, Terms& terms) {
  const Database& db = library.db;
  const LogicalStep call = steps.at(place);
  if (db.statements[call.label].kind != 'p') throw std::invalid_argument("not a theorem");
  // For each of the theorem's hypotheses, a variable's value or a premise's place.
  std::unordered_map<Id, uint32_t> given;
  auto value = call.values.begin(), premise = call.premises.begin();
  for (Id id : db.hypotheses(call.label))
    given[id] = db.statements[id].kind == 'f' ? *value++ : *premise++;
  std::vector<LogicalStep> made(steps.begin(), steps.begin() + place);
  std::vector<uint32_t> moved;
  std::vector<Term> stack;
  auto substitute = [&](Term& part) {
    part = rebuilt(terms, part, stack, [&](Term leaf, const Node& node) {
      return given.count(node.head) ? given[node.head] : leaf;
    });
  };
  for (LogicalStep& step :
       logical_steps(library, call.label, db.statements[call.label].proof, terms)) {
    bool is_given = given.count(step.label);
    moved.push_back(is_given ? given[step.label] : uint32_t(made.size()));
    if (is_given) continue;
    for (uint32_t& earlier : step.premises) earlier = moved[earlier];
    std::for_each(step.values.begin(), step.values.end(), substitute);
    substitute(step.formula);
    made.push_back(std::move(step));
  }
  if (made.size() == place) throw Fault(Fault::invalid, "its proof is one of its hypotheses");
  uint32_t shift = uint32_t(made.size()) - place - 1;
  for (size_t n = place + 1; n < steps.size(); ++n)
    for (uint32_t& earlier : made.emplace_back(std::move(steps[n])).premises)
      earlier += earlier < place ? 0 : shift;
  return made;
}

Term applied(const Database& db, Terms& terms, Id label, const std::vector<Term>& values,
             const std::vector<Term>& premises) {
  std::vector<Term> children;
  auto value = values.begin(), premise = premises.begin();
  for (Id hypothesis : db.hypotheses(label))
    children.push_back(db.statements[hypothesis].kind == 'f' ? *value++ : *premise++);
  return terms.make(label, children);
}

std::vector<TracedStep> trace(const Library& library, Id theorem, std::string_view proof) {
  const Database& db = library.db;
  Terms terms(&library.terms);
  std::vector<TracedStep> traced;
  for (LogicalStep& step : logical_steps(library, theorem, proof, terms)) {
    traced.push_back({step.label, library.text_of(terms, step.formula), {}, step.premises});
    auto value = step.values.begin();
    for (Id hypothesis : db.hypotheses(step.label))
      if (db.statements[hypothesis].kind == 'f') {
        std::string text;
        library.grammar.print(terms, *value++, text);
        traced.back().substitutions.emplace_back(db.name(db.formula(hypothesis)[1]),
                                                 text.substr(1));
      }
  }
  return traced;
}

}  // namespace mm
