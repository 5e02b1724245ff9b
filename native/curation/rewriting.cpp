#include "curation/rewriting.h"

#include "terms/matcher.h"
#include "terms/proof_trees.h"

namespace mm {

Rewriting::Rewriting(const Library& library, Id theorem, std::string_view proof)
    : library(library),
      theorem(theorem),
      formulas(&library.terms),
      steps(logical_steps(library, theorem, proof, formulas)),
      root(uint32_t(steps.size() - 1)) {
  const Database& db = library.db;
  if (db.formula(theorem)[0] != library.grammar.provable)
    throw Fault(Fault::invalid, "it is a theorem of syntax");
  // The steps come in the order of the tree's parts.
  auto step = steps.begin();
  for (Term part : subtrees(proofs, proof_tree(db, theorem, proof, proofs))) {
    const Node& node = proofs[part];
    if (db.formula(node.head)[0] != library.grammar.provable) continue;
    auto value = (step++)->values.begin();
    for (uint32_t n = 0; n < node.arity; ++n)
      if (db.statements[db.hypotheses(node.head)[n]].kind == 'f')
        spellings_.emplace(*value++, node.children[n]);
  }
  for (Id id : db.hypotheses(theorem)) {
    auto is_it = [&](const LogicalStep& one) { return one.label == id; };
    if (db.statements[id].kind == 'e' && db.formula(id)[0] == library.grammar.provable &&
        library.formulas[id] != NONE && std::none_of(steps.begin(), steps.end(), is_it))
      steps.push_back({id, library.formulas[id], {}, {}});
  }
  for (std::vector<std::pair<Term, Term>> waiting(spellings_.begin(), spellings_.end());
       !waiting.empty();) {
    auto [formula, spelling] = waiting.back();
    waiting.pop_back();
    const Node &meant = formulas[formula], &written = proofs[spelling];
    for (uint32_t n = 0; meant.head == written.head && n < meant.arity; ++n)
      if (spellings_.emplace(meant.children[n], written.children[n]).second)
        waiting.emplace_back(meant.children[n], written.children[n]);
  }
}

void Rewriting::replace(const Replacement& replacement) {
  const auto& [place, label, premises] = replacement;
  const Rule& rule = library.rules.at(label);
  Matcher matcher(formulas);
  matcher.start(rule.variables.size());
  bool fits = rule.is_usable && rule.premises.size() == premises.size() &&
              matcher.match(rule.conclusion, steps.at(place).formula);
  for (size_t n = 0; fits && n < premises.size(); ++n)
    fits = matcher.match(rule.premises[n], steps.at(premises[n]).formula);
  if (!fits)
    throw Fault(Fault::invalid, in_quotes(library.db.statements[label].label) + " does not fit");
  steps[place] = {label, steps[place].formula, matcher.values, premises};
}

Term Rewriting::spelled(Term formula) {
  if (auto found = spellings_.find(formula); found != spellings_.end()) return found->second;
  const Node& node = formulas[formula];
  for (Term child : node) {
    Term made = spelled(child);
    stack_.push_back(made);
  }
  return spellings_[formula] = proofs.make_from(stack_, node.head, node.arity);
}

Term Rewriting::tree() {
  constexpr Term UNDER_WAY = NONE - 1;
  std::vector<Term> made(steps.size(), NONE), values, premises;
  for (std::vector<uint32_t> waiting{root}; !waiting.empty();) {
    const LogicalStep& step = steps[waiting.back()];
    Term& own = made[waiting.back()];
    if (own == NONE) {
      own = UNDER_WAY;
      for (uint32_t premise : step.premises) {
        if (made[premise] == UNDER_WAY) return NONE;
        waiting.push_back(premise);
      }
      continue;
    }
    waiting.pop_back();
    if (own != UNDER_WAY) continue;
    values.clear(), premises.clear();
    for (Term value : step.values) values.push_back(spelled(value));
    for (uint32_t premise : step.premises) premises.push_back(made[premise]);
    own = applied(library.db, proofs, step.label, values, premises);
  }
  return made[root];
}

// It agrees with `compressed_proof`, which is too slow to be called for each trial.
Rewriting::Size Rewriting::size_of(Term tree) {
  if (tree == NONE) return {};
  const Database& db = library.db;
  uses_.resize(proofs.count());
  std::vector<Term> order;
  walk(
      proofs, tree, [&](Term term) { return !uses_[term]++; },
      [&](Term term) { order.push_back(term); });
  std::unordered_map<Id, uint32_t> counts;
  for (Term term : order) counts[proofs[term].head] += proofs[term].arity ? 1 : uses_[term];
  Size size{4, 0};
  uint32_t number = 0;
  for (Id hypothesis : db.hypotheses(theorem)) {
    size.bytes += counts[hypothesis] * letters_of(number++);
    counts.erase(hypothesis);
  }
  std::vector<uint32_t> listed;
  for (auto [label, count] : counts) {
    size.bytes += uint32_t(db.statements[label].label.size()) + 1;
    listed.push_back(count);
  }
  std::sort(listed.begin(), listed.end(), std::greater<>());
  for (uint32_t count : listed) size.bytes += count * letters_of(number++);
  for (Term term : order) {
    if (proofs[term].arity && uses_[term] > 1)
      size.bytes += 1 + (uses_[term] - 1) * letters_of(number++);
    size.steps += db.formula(proofs[term].head)[0] == library.grammar.provable;
    uses_[term] = 0;
  }
  return size;
}

std::string Rewriting::text() {
  Term made = tree();
  if (made == NONE) throw Fault(Fault::invalid, "a step rests on itself");
  return compressed_proof(library.db, library.db.hypotheses(theorem), proofs, made);
}

}  // namespace mm
