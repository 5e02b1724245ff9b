#include "search/fact_base.h"

namespace mm {

namespace {

// A pattern that more facts fit says too little to choose among them.
constexpr size_t MOST_FACTS = 200, MOST_DERIVED = 12, FEW_DERIVED = 4;
constexpr size_t MOST_ACTIVE = 3000, MOST_PREMISES = 6;
constexpr int64_t RULE_FUEL = 3000;
constexpr float GROWTH_COST = 0.4f, NOVELTY_COST = 0.4f, HIGHEST_COST = 12, ANTECEDENT_COST = 0.5f;

// Backward search does well with a rule whose conclusion tells its premises.
bool hides_a_variable(const Terms& terms, const Rule& rule) {
  std::vector<bool> is_shown(rule.variables.size());
  for (std::vector<Term> stack{rule.conclusion}; !stack.empty();) {
    const Node& node = terms[stack.back()];
    stack.pop_back();
    if (node.is_work()) is_shown[node.work_number()] = true;
    stack.insert(stack.end(), node.begin(), node.end());
  }
  return std::count(is_shown.begin(), is_shown.end(), false);
}

}  // namespace

FactBase::FactBase(ProofState& state, Id horizon, std::optional<Guide> guide)
    : state_(state), horizon_(horizon), guide_(std::move(guide)) {
  learn(state.library.formulas[state.theorem]);
  for (Id hypothesis : state.essentials) {
    Term formula = state.library.formulas[hypothesis];
    learn(formula);
    if (closers_.try_emplace(state.terms[formula].hash, DERIVED + Closer(derived_.size())).second) {
      derived_.push_back({formula, hypothesis, {}, 0});
      activate(uint32_t(derived_.size() - 1));
    }
  }
}

void FactBase::learn(Term familiar) {
  if (familiar_.insert(state_.terms[familiar].hash).second)
    for (Term child : state_.terms[familiar]) learn(child);
}

// Of `( P -> Q )` it makes `( P -> P )`, and likewise for any other reflexive relation. What
// follows from that has the theorem's own left side.
void FactBase::assume_antecedent() try {
  const Node& stated = state_.terms[state_.library.formulas[state_.theorem]];
  auto type_of = [&](size_t n) {
    return state_.db.formula(state_.db.hypotheses(stated.head)[n])[0];
  };
  if (stated.arity != 2 || type_of(0) != type_of(1)) return;
  Ref trivial{state_.terms.make(stated.head, {stated.children[0], stated.children[0]}), 0};
  state_.start(RULE_FUEL);
  if (Closer closer = closer_of(trivial, shape_of(trivial)); closer < DERIVED) {
    closers_[state_.terms[trivial.term].hash] = DERIVED + Closer(derived_.size());
    derived_.push_back({trivial.term, closer, {}, ANTECEDENT_COST});
    activate(uint32_t(derived_.size() - 1));
  }
} catch (OutOfFuel&) {
}

void FactBase::activate(uint32_t number) {
  index_.add(uint32_t(active_.size()), state_.terms, derived_[number].formula);
  active_.push_back(number);
}

FactBase::Shape FactBase::shape_of(Ref formula, uint32_t depth) {
  state_.unifier.burn(depth);
  formula = state_.unifier.resolve(formula);
  const Node& node = state_.terms[formula.term];
  if (node.is_work()) return {hash_of_head(WORK), 1, 0, true};
  if (!node.is_open)
    if (auto found = novelties_.find(formula.term); found != novelties_.end())
      return {node.hash, node.size, found->second, false};
  Shape shape{hash_of_head(node.head), 1, 1, false};
  for (Term child : node) {
    Shape below = shape_of({child, formula.frame}, depth + 1);
    shape = {mix(shape.hash, below.hash), shape.size + below.size, shape.novelty + below.novelty,
             shape.is_open || below.is_open};
  }
  if (!shape.is_open && familiar_.count(shape.hash)) shape.novelty = 0;
  if (!node.is_open) novelties_[formula.term] = shape.novelty;
  return shape;
}

const std::vector<Id>& FactBase::facts_like(Ref formula, const Shape& shape) {
  auto [found, is_new] = facts_.try_emplace(shape.hash);
  if (is_new) {
    state_.find(state_.library.facts, formula, horizon_, found->second,
                guide_ ? &guide_->facts : nullptr);
    if (found->second.size() > MOST_FACTS) found->second = std::vector<Id>();
    // Those that spell out most of the formula come first, since the fuel may not last for all.
    std::vector<std::pair<int, Id>> order;
    for (Id fact : found->second)
      order.emplace_back(
          -int(state_.overlap(state_.library.rules[fact].conclusion, formula).shared), fact);
    std::sort(order.begin(), order.end());
    for (size_t n = 0; n < order.size(); ++n) found->second[n] = order[n].second;
  }
  return found->second;
}

void FactBase::find_derived(Ref formula, std::vector<Closer>& closers) {
  closers.clear();
  index_.find(state_.terms, state_.unifier, formula, NONE, closers);
  for (Closer& closer : closers) closer = DERIVED + active_[closer];
}

const std::vector<FactBase::Closer>& FactBase::candidates(Ref formula, const Shape& shape) {
  auto [found, is_new] = candidates_.try_emplace(shape.hash);
  std::vector<Closer>& closers = found->second;
  if (!is_new) return closers;
  find_derived(formula, closers);
  if (closers.size() > MOST_DERIVED)
    closers.resize(std::max(FEW_DERIVED, std::min(closers.size(), state_.essentials.size())));
  const std::vector<Id>& facts = facts_like(formula, shape);
  closers.insert(closers.end(), facts.begin(), facts.end());
  closers.shrink_to_fit();
  return closers;
}

FactBase::Closer FactBase::closer_of(Ref formula, const Shape& shape) {
  if (auto found = closers_.find(shape.hash); found != closers_.end()) return found->second;
  std::vector<Id> facts;
  state_.find(state_.library.facts, formula, horizon_, facts);
  ProofState::Mark mark = state_.mark();
  for (Id fact : facts) {
    bool fits = state_.fit(formula, fact) != NONE && state_.respects_disjoint(nullptr, mark.apart);
    state_.undo(mark);
    if (fits) return closers_[shape.hash] = fact;
  }
  return closers_[shape.hash] = NONE;
}

bool FactBase::close(Ref formula, Closer closer) {
  return closer < DERIVED ? state_.fit(formula, closer) != NONE
                          : state_.unifier.unify({derived_[closer - DERIVED].formula, 0}, formula);
}

float FactBase::cost_of(Closer closer) const {
  return closer < DERIVED ? 1 : derived_[closer - DERIVED].cost;
}

void FactBase::write(Closer closer, size_t position, std::string& step) const {
  Id label = closer < DERIVED ? closer : derived_[closer - DERIVED].label;
  if (!step.empty()) step += '\n';
  if (position > 1) step += '@' + std::to_string(position) + ' ';
  step += state_.db.statements[label].label;
  if (closer >= DERIVED)
    for (Closer part : derived_[closer - DERIVED].parts) write(part, position, step);
}

void FactBase::derive(int64_t fuel) {
  auto take_cheapest = [&] {
    std::pop_heap(waiting_.begin(), waiting_.end(), std::greater<>());
    activate(waiting_.back().second);
    waiting_.pop_back();
  };
  if (guide_) assume_antecedent();
  std::vector<Id> labels;
  for (size_t next = 0; fuel > 0 && (next < active_.size() || !waiting_.empty()); ++next) {
    if (next == active_.size()) take_cheapest();
    candidates_.clear();
    Closer given = DERIVED + active_[next];
    Ref formula{derived_[active_[next]].formula, 0};
    state_.start(RULE_FUEL);
    labels.clear();
    state_.find(state_.library.premises, formula, horizon_, labels,
                guide_ ? &guide_->premises : nullptr);
    labels.erase(std::unique(labels.begin(), labels.end()), labels.end());
    for (Id label : labels) {
      const Rule& rule = state_.library.rules[label];
      size_t count = rule.premises.size();
      if (count > MOST_PREMISES || (count > 1 && !hides_a_variable(state_.terms, rule))) continue;
      for (size_t n = 0; n < count && fuel > 0; fuel -= RULE_FUEL - state_.unifier.fuel, ++n) try {
          state_.start(RULE_FUEL);
          std::vector<Closer> parts(count, NONE);
          uint32_t frame = state_.open(label);
          if (close({rule.premises[n], frame}, parts[n] = given)) complete(label, frame, parts);
        } catch (OutOfFuel&) {
        }
    }
  }
  while (!waiting_.empty() && active_.size() < MOST_ACTIVE) take_cheapest();
  candidates_.clear();
}

void FactBase::complete(Id label, uint32_t frame, std::vector<Closer>& parts) {
  const Rule& rule = state_.library.rules[label];
  const std::vector<Closer>* fewest = nullptr;
  size_t chosen = 0;
  uint32_t largest = 0;
  for (size_t n = 0; n < parts.size(); ++n) {
    if (parts[n] != NONE) continue;
    Ref premise{rule.premises[n], frame};
    Shape shape = shape_of(premise);
    if (!shape.is_open) {
      if ((parts[n] = closer_of(premise, shape)) != NONE) complete(label, frame, parts);
      parts[n] = NONE;
      return;
    }
    if (shape.size > largest)
      largest = shape.size, chosen = n, fewest = &candidates(premise, shape);
  }
  if (!fewest) return conclude(label, frame, parts);
  ProofState::Mark mark = state_.mark();
  for (Closer closer : *fewest) {
    if (close({rule.premises[chosen], frame}, parts[chosen] = closer))
      complete(label, frame, parts);
    state_.undo(mark);
  }
  parts[chosen] = NONE;
}

void FactBase::conclude(Id label, uint32_t frame, const std::vector<Closer>& parts) {
  Ref conclusion{state_.library.rules[label].conclusion, frame};
  Shape shape = shape_of(conclusion);
  if (shape.is_open) return;
  float cost = 1 + (guide_ ? guide_->cost_of(label) : 0);
  uint32_t largest = 0;
  for (Closer part : parts) {
    cost += cost_of(part) + (guide_ && part < DERIVED ? guide_->cost_of(part) : 0);
    if (part >= DERIVED)
      largest = std::max(largest, state_.terms[derived_[part - DERIVED].formula].size);
  }
  if (shape.novelty > 1) cost += GROWTH_COST * float(shape.size - std::min(shape.size, largest));
  cost += NOVELTY_COST * float(shape.novelty);
  if (cost > HIGHEST_COST) return;
  // A fact gives each conjunct of the antecedent, but nothing follows from it unless it is kept.
  Closer known = closer_of(conclusion, shape);
  bool is_part = guide_ && known < DERIVED && shape.novelty <= 1;
  if ((known != NONE && !is_part) || !state_.respects_disjoint()) return;
  Term formula = state_.unifier.build(conclusion, state_.terms, [](Ref work) { return work.term; });
  closers_[shape.hash] = DERIVED + Closer(derived_.size());
  waiting_.emplace_back(is_part ? 1 : cost, uint32_t(derived_.size()));
  std::push_heap(waiting_.begin(), waiting_.end(), std::greater<>());
  derived_.push_back(is_part ? Derived{formula, known, {}, 1}
                             : Derived{formula, label, parts, cost});
}

}  // namespace mm
