#include "search/proof_state.h"

namespace mm {
namespace {

constexpr size_t MAX_DECLARED = 1 << 20;

uint64_t pair_of(Id a, Id b) { return uint64_t(std::min(a, b)) << 32 | std::max(a, b); }

}  // namespace

ProofState::ProofState(const Library& library, Id theorem)
    : library(library), db(library.db), theorem(theorem), terms(&library.terms) {
  if (library.rules.at(theorem).conclusion == NONE ||
      db.formula(theorem)[0] != library.grammar.provable)
    throw Fault(Fault::invalid, "the syntax axioms give " +
                                    in_quotes(db.statements[theorem].label) +
                                    " no single reading as a provable formula");
  essentials = db.essentials(theorem);
  View<Symbol> groups = db.view(db.statements[theorem].disjoint);
  for (const Symbol* one = groups.begin(); one < groups.end(); ++one) {
    for (const Symbol* other = one + 1; *one != NONE && *other != NONE; ++other)
      declared_.insert(pair_of(db.floating_of(*one, theorem), db.floating_of(*other, theorem)));
    if (declared_.size() > MAX_DECLARED)
      throw Fault(Fault::too_large, "it has too many `$d` pairs");
  }
}

bool ProofState::may_use(Id label) const {
  return label < theorem &&
         ((library.rules[label].is_usable && (!filter || filter->allows(label))) ||
          (db.statements[label].kind == 'e' && db.can_cite(theorem, label)));
}

void ProofState::impose(const Rule& rule, uint32_t frame) {
  each_disjoint_pair(rule, [&](uint32_t one, uint32_t other) {
    unifier.burn(0);
    apart.push_back({{rule.variables[one], frame}, {rule.variables[other], frame}});
  });
}

size_t ProofState::find(const Index& index, Ref formula, Id horizon, std::vector<Id>& labels,
                        const Index::Choice* choice) {
  std::ptrdiff_t first = std::ptrdiff_t(labels.size());
  size_t found = index.find(terms, unifier, formula, horizon, labels, choice);
  auto is_barred = [&](Id label) { return !filter->allows(label); };
  if (filter)
    labels.erase(std::remove_if(labels.begin() + first, labels.end(), is_barred), labels.end());
  return found;
}

uint32_t ProofState::open(Id label) {
  uint32_t frame = unifier.new_frame(library.rules[label].variables.size());
  impose(library.rules[label], frame);
  return frame;
}

uint32_t ProofState::fit(Ref formula, Id label) {
  const Rule& rule = library.rules[label];
  uint32_t frame = unifier.new_frame(rule.variables.size());
  Term stated = rule.conclusion == NONE ? library.formulas[label] : rule.conclusion;
  if (!unifier.unify({stated, frame}, formula)) return NONE;
  impose(rule, frame);
  return frame;
}

ProofState::Overlap ProofState::overlap(Term pattern, Ref formula) const {
  const Node &part = terms[pattern], &node = terms[(formula = unifier.resolve(formula)).term];
  if (part.is_work()) return {};
  if (node.head != part.head) return {0, part.size};
  Overlap sum{1, 0};
  for (uint32_t n = 0; n < part.arity; ++n) {
    Overlap below = overlap(part.children[n], {node.children[n], formula.frame});
    sum = {sum.shared + below.shared, sum.imposed + below.imposed};
  }
  return sum;
}

void ProofState::variables_of(Ref formula, std::vector<Ref>& found) {
  found.clear();
  unifier.all_leaves(formula, true, [&](Ref leaf) {
    const Node& node = terms[leaf.term];
    if (!node.is_work()) leaf.frame = 0;
    auto is_same = [&](Ref other) { return other.term == leaf.term && other.frame == leaf.frame; };
    if ((node.is_work() || db.statements[node.head].kind == 'f') &&
        std::none_of(found.begin(), found.end(), is_same))
      found.push_back(leaf);
    return true;
  });
}

bool ProofState::respects_disjoint(std::vector<Apart>* pending, size_t first) {
  for (size_t n = first; n < apart.size(); ++n) {
    auto [one, other] = apart[n];
    variables_of(one, left_);
    if (left_.empty()) continue;
    variables_of(other, right_);
    for (Ref a : left_)
      for (Ref b : right_) {
        unifier.burn(0);
        const Node &x = terms[a.term], &y = terms[b.term];
        if (a.term == b.term && a.frame == b.frame) return false;
        if (x.is_work() || y.is_work()) {
          if (pending) pending->emplace_back(a, b);
        } else if (!declared_.count(pair_of(x.head, y.head)) && is_mandatory(x.head) &&
                   is_mandatory(y.head)) {
          return false;
        }
      }
  }
  return true;
}

Id ProofState::hypothesis_for(Term formula) const {
  for (Id id : essentials)
    if (library.formulas[id] == formula) return id;
  return NONE;
}

bool ProofState::is_mandatory(Id floating) const {
  View<Id> hypotheses = db.hypotheses(theorem);
  return std::binary_search(hypotheses.begin(), hypotheses.end(), floating);
}

}  // namespace mm
