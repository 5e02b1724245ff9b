#include "deduction.h"

#include "proof_trees.h"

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
