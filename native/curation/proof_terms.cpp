#include "curation/proof_terms.h"

#include <set>

#include "terms/proof_trees.h"

namespace mm {
namespace {

constexpr int64_t STEP_FUEL = 2'000'000;
constexpr uint32_t MAX_CITATION_DEPTH = 2000;

// Each distinct subtree that has a hole, children first.
std::vector<Term> open_parts(const Terms& terms, Term root) {
  return subtrees_where(terms, root, [&](Term term) { return terms[term].is_open; });
}

}  // namespace

Term ProofTerms::checked(Term term) const {
  if (term >= proofs.count()) throw std::out_of_range("not a term");
  return term;
}

Term ProofTerms::of_theorem(Id theorem) {
  std::vector<Term> made;
  for (const OutlineStep& step : outline_of(library, theorem)) {
    std::vector<Term> children;
    for (uint32_t premise : step.premises) children.push_back(made[premise]);
    made.push_back(proofs.make(step.label, children));
  }
  return made.back();
}

Term ProofTerms::filled(Term term, const std::vector<Term>& arguments) {
  std::unordered_map<Term, Term> made;
  auto after = [&](Term part) { return proofs[part].is_open ? made[part] : part; };
  std::vector<Term> children;
  for (Term part : open_parts(proofs, term)) {
    Node node = proofs[part];
    children.clear();
    for (Term child : node) children.push_back(after(child));
    made[part] =
        node.is_work() ? arguments.at(node.work_number()) : proofs.make(node.head, children);
  }
  return after(term);
}

Term ProofTerms::tidied(Term term) {
  std::vector<Term> premises = scheme_of(term).premises, arguments(premises.size(), NONE), kept;
  if (premises.empty()) return term;
  for (Term part : open_parts(proofs, term))
    if (proofs[part].is_work()) {
      uint32_t number = proofs[part].work_number();
      size_t place = std::find(kept.begin(), kept.end(), premises[number]) - kept.begin();
      if (place == kept.size()) kept.push_back(premises[number]);
      arguments[number] = hole(uint32_t(place));
    }
  return filled(term, arguments);
}

Term ProofTerms::expanded(Term term, uint32_t most, uint32_t depth) {
  std::unordered_map<Term, Term> made;
  for (Term part : subtrees(proofs, term)) {
    if (proofs.count() > most || depth > MAX_CITATION_DEPTH)
      throw Fault(Fault::too_large, "expanded, they have too many distinct steps");
    Node node = proofs[part];
    std::vector<Term> children;
    for (Term child : node) children.push_back(made[child]);
    if (node.is_work() || library.db.statements[node.head].kind != 'p') {
      made[part] = proofs.make(node.head, children);
      continue;
    }
    if (!expansions_.count(node.head)) {
      Term body = expanded(of_theorem(node.head), most, depth + 1);
      expansions_[node.head] = body;
    }
    made[part] = filled(expansions_[node.head], children);
  }
  return made[term];
}

const Scheme& ProofTerms::scheme_of(Term term) {
  for (Term part : subtrees_where(proofs, term, [&](Term one) { return !schemes_.count(one); })) {
    Scheme scheme;
    try {
      scheme = inferred(proofs[part]);
    } catch (OutOfFuel&) {
    }
    schemes_[part] = std::move(scheme);
  }
  return schemes_[term];
}

// Each child is used with fresh variables. Only the holes tie the children together.
Scheme ProofTerms::inferred(const Node& step) {
  Scheme scheme;
  if (step.is_work()) {
    scheme.conclusion = formulas.make(work_head(library.grammar.formula_type, 0));
    scheme.premises.assign(step.work_number(), NONE);
    scheme.premises.push_back(scheme.conclusion);
    scheme.variables.push_back({scheme.conclusion});
    return scheme;
  }
  const Rule& rule = library.rules[step.head];
  if (rule.conclusion == NONE || rule.premises.size() != step.arity) return {};
  unifier_.undo({});
  unifier_.fuel = STEP_FUEL;
  // One for each of the unifier's slots.
  std::vector<Scheme::Variable> slots;
  std::vector<uint32_t> frames(rule.variables.size(), unifier_.new_frame(rule.variables.size()));
  for (Id id : library.db.hypotheses(step.head))
    if (library.db.statements[id].kind == 'f')
      slots.push_back({rule.variables[slots.size()], step.head, id});
  std::vector<std::pair<uint32_t, uint32_t>> apart;
  each_disjoint_pair(rule, [&](uint32_t a, uint32_t b) { apart.emplace_back(a, b); });
  std::vector<Ref> holes;
  for (uint32_t n = 0; n < step.arity; ++n) {
    const Scheme& child = schemes_.at(step.children[n]);
    if (child.conclusion == NONE) return {};
    uint32_t frame = unifier_.new_frame(child.variables.size());
    slots.insert(slots.end(), child.variables.begin(), child.variables.end());
    frames.resize(slots.size(), frame);
    for (auto [type, count] : child.dummies)
      scheme.dummies[type] = std::max(scheme.dummies[type], count);
    for (auto [a, b] : child.apart) apart.emplace_back(frame + a, frame + b);
    if (!unifier_.unify({rule.premises[n], 0}, {child.conclusion, frame})) return {};
    holes.resize(std::max(holes.size(), child.premises.size()));
    for (size_t k = 0; k < child.premises.size(); ++k) {
      if (child.premises[k] == NONE) continue;
      if (holes[k].term == NONE) holes[k] = {child.premises[k], frame};
      else if (!unifier_.unify(holes[k], {child.premises[k], frame})) return {};
    }
  }

  std::vector<uint32_t> numbers(slots.size(), NONE);
  auto name = [&](Ref work) {
    uint32_t& number = numbers[unifier_.slot_of(work)];
    if (number == NONE) {
      number = uint32_t(scheme.variables.size());
      scheme.variables.push_back(
          {formulas.make(work_head(formulas[work.term].work_type(), number))});
    }
    return scheme.variables[number].work;
  };
  for (Ref hole : holes)
    scheme.premises.push_back(hole.term == NONE ? NONE : unifier_.build(hole, formulas, name));
  scheme.conclusion = unifier_.build({rule.conclusion, 0}, formulas, name);
  for (size_t slot = 0; slot < slots.size(); ++slot) {
    Ref value = unifier_.resolve({slots[slot].work, frames[slot]});
    uint32_t number = formulas[value.term].is_work() ? numbers[unifier_.slot_of(value)] : NONE;
    if (number == NONE && formulas[value.term].is_work())
      scheme.dummies.try_emplace(formulas[value.term].work_type());
    if (number != NONE && slots[slot].label > scheme.variables[number].label)
      scheme.variables[number] = {scheme.variables[number].work, slots[slot].label,
                                  slots[slot].floating};
  }

  std::vector<std::vector<uint32_t>> inside(apart.empty() ? 0 : slots.size());
  auto slots_in = [&](uint32_t slot) -> const std::vector<uint32_t>& {
    std::vector<uint32_t>& found = inside[slot];
    if (found.empty())
      unifier_.all_leaves({slots[slot].work, frames[slot]}, false, [&](Ref work) {
        uint32_t leaf = unifier_.slot_of(work);
        if (!std::count(found.begin(), found.end(), leaf)) found.push_back(leaf);
        return true;
      });
    return found;
  };
  std::set<uint32_t> restricted;
  for (auto [one, other] : apart)
    for (uint32_t a : slots_in(one))
      for (uint32_t b : slots_in(other)) {
        unifier_.burn(0);
        if (a == b) return {};
        for (uint32_t slot : {a, b})
          if (numbers[slot] == NONE && restricted.insert(slot).second)
            ++scheme.dummies[formulas[slots[slot].work].work_type()];
        if (numbers[a] != NONE && numbers[b] != NONE)
          scheme.apart.push_back(std::minmax(numbers[a], numbers[b]));
      }
  std::sort(scheme.apart.begin(), scheme.apart.end());
  scheme.apart.erase(std::unique(scheme.apart.begin(), scheme.apart.end()), scheme.apart.end());
  return scheme;
}

}  // namespace mm
