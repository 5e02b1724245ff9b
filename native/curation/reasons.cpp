#include "curation/reasons.h"

#include "terms/matcher.h"
#include "terms/proof_trees.h"

namespace mm {
namespace {

// Matches for one assertion at one step, and the reasons that it may give there.
constexpr int32_t RULE_FUEL = 300, MOST_REASONS = 4;
// With a fact, the other premises must be this near below the step. Others gain little.
constexpr uint32_t NEAR = 2;
constexpr size_t MOST_PREMISES = 64;

// Some of a proof's steps, by what their formulas have at each place.
class StepIndex {
 public:
  void fill(const Terms& terms, const std::vector<LogicalStep>& steps,
            const std::vector<uint32_t>& chosen) {
    all = chosen;
    entries_.clear();
    for (uint32_t step : chosen) add(terms, steps[step].formula, 0, 0, step);
    std::sort(entries_.begin(), entries_.end());
    size_t size = 64;
    while (size < 4 * entries_.size()) size *= 2;
    table_.assign(size, {});
    steps_.clear();
    for (auto [key, step] : entries_) {
      Slot& slot = table_[slot_of(key)];
      if (!slot.steps.size++) slot.key = key, slot.steps.start = uint32_t(steps_.size());
      steps_.push_back(step);
    }
  }

  View<uint32_t> having(uint64_t place, Term part) const {
    Span span = table_[slot_of(mix(place, part))].steps;
    return {steps_.data() + span.start, span.size};
  }

  std::vector<uint32_t> all;

 private:
  struct Slot {
    uint64_t key = 0;
    Span steps;
  };

  void add(const Terms& terms, Term part, uint64_t place, uint32_t depth, uint32_t step) {
    entries_.emplace_back(mix(place, part), step);
    const Node& node = terms[part];
    for (uint32_t n = 0; n < node.arity && depth < DEEPEST_PLACE; ++n)
      add(terms, node.children[n], place_below(place, node.head, n), depth + 1, step);
  }

  size_t slot_of(uint64_t key) const {
    size_t mask = table_.size() - 1, slot = key & mask;
    while (table_[slot].steps.size && table_[slot].key != key) slot = (slot + 1) & mask;
    return slot;
  }

  std::vector<std::pair<uint64_t, uint32_t>> entries_;
  std::vector<Slot> table_;
  std::vector<uint32_t> steps_;
};

class Finder {
 public:
  Finder(Rewriting& proof, const AssertionIndex& assertions,
         const Conventions::CitationFilter& filter)
      : proof_(proof),
        assertions_(assertions),
        library_(proof.library),
        terms_(proof.formulas),
        filter_(filter) {}

  std::vector<Reason> reasons(std::unordered_set<uint64_t>& examined) {
    std::unordered_map<Term, uint32_t> stating;
    std::vector<uint32_t> distinct;
    for (uint32_t place = 0; place < proof_.steps.size(); ++place) {
      auto [first, is_new] = stating.emplace(proof_.steps[place].formula, place);
      if (is_new) {
        distinct.push_back(place);
      } else {
        found_.push_back({first->second, proof_.steps[place]});
        found_.push_back({place, proof_.steps[first->second]});
      }
    }
    whole_.fill(terms_, proof_.steps, distinct);
    for (place_ = 0; place_ <= proof_.root; ++place_)
      if (library_.db.statements[proof_.steps[place_].label].kind != 'e') examine(examined);
    return std::move(found_);
  }

 private:
  void examine(std::unordered_set<uint64_t>& examined) {
    std::vector<uint32_t> near{place_};
    uint64_t signature = 0;
    for (size_t depth = 0, next = 0; depth < NEAR; ++depth)
      for (size_t end = near.size(); next < end; ++next) {
        const LogicalStep& step = proof_.steps[near[next]];
        signature = mix(mix(signature, step.label), terms_[step.formula].hash);
        for (uint32_t premise : step.premises)
          if (!std::count(near.begin(), near.end(), premise)) near.push_back(premise);
      }
    if (!examined.insert(signature).second) return;
    near.erase(near.begin());
    std::sort(near.begin(), near.end());
    near_.fill(terms_, proof_.steps, near);
    formula_ = proof_.steps[place_].formula;
    labels_.clear();
    for (const Trie* trie : {&assertions_.facts, &assertions_.inferences})
      trie->find(terms_, formula_, {}, labels_);
    for (Id label : labels_) {
      if (label >= proof_.theorem) continue;
      rule_ = &library_.rules[label_ = label];
      size_t count = rule_->premises.size();
      matcher_.start(rule_->variables.size());
      if (count > MOST_PREMISES || !matcher_.match(rule_->conclusion, formula_)) continue;
      premises_.assign(count, NONE);
      fuel_ = RULE_FUEL, wanted_ = MOST_REASONS, by_fact_ = NONE;
      settle(whole_);
      // A fact is a step more, which a step with no premises cannot make up for.
      for (by_fact_ = 0, fuel_ = RULE_FUEL; by_fact_ < count && !near.empty(); ++by_fact_)
        if (assertions_.premises[label][by_fact_].takes_facts) settle(near_);
    }
  }

  // Finds steps for the premises that have none, the one with the fewest candidates first.
  void settle(const StepIndex& index) {
    View<uint32_t> fewest{index.all.data(), uint32_t(index.all.size())};
    size_t chosen = NONE;
    for (size_t n = 0; n < premises_.size(); ++n) {
      if (premises_[n] != NONE || n == by_fact_) continue;
      if (chosen == NONE) chosen = n;
      for (const AssertionIndex::Probe& probe : assertions_.premises[label_][n].probes) {
        Term part = resolved(probe.leaf);
        if (part == NONE) continue;
        View<uint32_t> steps = index.having(probe.place, part);
        if (!steps.size || (steps.size == 1 && steps[0] == place_)) return;
        if (steps.size < fewest.size) fewest = steps, chosen = n;
      }
    }
    if (chosen == NONE) return by_fact_ == NONE ? record() : close_by_fact();
    // The latest steps before this one are the likeliest.
    size_t middle = std::lower_bound(fewest.begin(), fewest.end(), place_) - fewest.begin();
    for (size_t n = 0, before = matcher_.mark(); n < fewest.size && fuel_-- > 0 && wanted_ > 0;
         ++n) {
      Term formula =
          proof_.steps[premises_[chosen] = fewest[n < middle ? middle - 1 - n : n]].formula;
      if (formula != formula_ && matcher_.match(rule_->premises[chosen], formula)) settle(index);
      matcher_.undo(before);
    }
    premises_[chosen] = NONE;
  }

  Term resolved(Term part) const {
    return terms_[part].is_work() ? matcher_.values[terms_[part].work_number()] : part;
  }

  uint64_t hash_of(Term part) const {
    const Node& node = terms_[resolved(part)];
    if (!node.is_open) return node.hash;
    uint64_t hash = hash_of_head(node.head);
    for (Term child : node) hash = mix(hash, hash_of(child));
    return hash;
  }

  // Whether a fact matches a premise's instance, by hashes, since most fail and building is slow.
  bool seems_to_match(Term fact, Term part) {
    const Node &pattern = terms_[fact], &node = terms_[resolved(part)];
    if (pattern.is_work()) {
      uint64_t &known = hashes_[pattern.work_number()], hash = hash_of(part);
      return (known = known ? known : hash) == hash;
    }
    if (pattern.head != node.head) return false;
    for (uint32_t n = 0; n < node.arity; ++n)
      if (!seems_to_match(pattern.children[n], node.children[n])) return false;
    return true;
  }

  void close_by_fact() {
    const std::vector<uint32_t>& old = proof_.steps[place_].premises;
    auto is_kept = [&](uint32_t premise) {
      return std::count(premises_.begin(), premises_.end(), premise);
    };
    if (std::all_of(old.begin(), old.end(), is_kept) ||
        std::count(matcher_.values.begin(), matcher_.values.end(), NONE))
      return;
    Term pattern = rule_->premises[by_fact_];
    facts_.clear();
    assertions_.facts.find(terms_, pattern, matcher_.values, facts_);
    for (Id fact : facts_) {
      const Rule& rule = library_.rules[fact];
      if (fact >= proof_.theorem) continue;
      hashes_.assign(rule.variables.size(), 0);
      if (!seems_to_match(rule.conclusion, pattern)) continue;
      Term formula =
          rebuilt(terms_, pattern, stack_, [&](Term leaf, const Node&) { return resolved(leaf); });
      aside_.start(rule.variables.size());
      if (formula == formula_ || !aside_.match(rule.conclusion, formula) ||
          !may_use(fact, aside_.values))
        continue;
      auto [entry, is_new] = fact_steps_.try_emplace(formula, uint32_t(proof_.steps.size()));
      if (is_new) proof_.steps.push_back({fact, formula, aside_.values, {}});
      premises_[by_fact_] = entry->second;
      record();
      premises_[by_fact_] = NONE;
      return;
    }
  }

  void record() {
    const LogicalStep& old = proof_.steps[place_];
    if ((old.label == label_ && old.premises == premises_) || !may_use(label_, matcher_.values))
      return;
    found_.push_back({place_, {label_, formula_, matcher_.values, premises_}});
    --wanted_;
  }

  const std::vector<Symbol>& variables_in(Term formula) {
    auto [entry, is_new] = variables_.try_emplace(formula);
    if (is_new)
      for (Term part : subtrees(terms_, formula))
        if (Id head = terms_[part].head; library_.db.statements[head].kind == 'f')
          entry->second.push_back(library_.db.formula(head)[1]);
    return entry->second;
  }

  bool may_use(Id label, const std::vector<Term>& values) {
    bool holds = filter_.allows(label);
    each_disjoint_pair(library_.rules[label], [&](uint32_t one, uint32_t other) {
      for (Symbol a : variables_in(values[one]))
        for (Symbol b : variables_in(values[other]))
          holds = holds && a != b && library_.db.declares_disjoint(proof_.theorem, a, b);
    });
    return holds;
  }

  Rewriting& proof_;
  const AssertionIndex& assertions_;
  const Library& library_;
  Terms& terms_;
  const Conventions::CitationFilter& filter_;
  Matcher matcher_{terms_}, aside_{terms_};
  StepIndex whole_, near_;
  std::unordered_map<Term, uint32_t> fact_steps_;
  std::unordered_map<Term, std::vector<Symbol>> variables_;
  std::vector<Reason> found_;
  std::vector<Id> labels_, facts_;
  std::vector<Term> stack_;
  std::vector<uint64_t> hashes_;
  // The step and the assertion at hand, and the premise that a fact is to give.
  uint32_t place_ = 0, by_fact_ = NONE;
  Term formula_ = NONE;
  Id label_ = 0;
  const Rule* rule_ = nullptr;
  std::vector<uint32_t> premises_;
  int32_t fuel_ = 0, wanted_ = 0;
};

}  // namespace

std::vector<Reason> other_reasons(Rewriting& proof, const AssertionIndex& assertions,
                                  const Conventions::CitationFilter& filter,
                                  std::unordered_set<uint64_t>& examined) {
  return Finder(proof, assertions, filter).reasons(examined);
}

}  // namespace mm
