#include "search/fact_base.h"

namespace mm {

namespace {

// A pattern that more facts fit says too little to choose among them.
constexpr size_t MOST_FACTS = 200, MOST_DERIVED = 12, FEW_DERIVED = 4;
constexpr size_t MOST_ACTIVE = 3000, MOST_PREMISES = 6;
constexpr int64_t RULE_FUEL = 3000;
constexpr float GROWTH_COST = 0.4f, NOVELTY_COST = 0.4f, HIGHEST_COST = 12;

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

Known::Known(Workbench& bench, Id horizon) : bench_(bench), horizon_(horizon) {
  learn(bench.library.formulas[bench.theorem]);
  for (Id hypothesis : bench.essentials) {
    Term formula = bench.library.formulas[hypothesis];
    learn(formula);
    if (closers_.try_emplace(bench.terms[formula].hash, DERIVED + Closer(derived_.size())).second) {
      derived_.push_back({formula, hypothesis, {}, 0});
      activate(uint32_t(derived_.size() - 1));
    }
  }
}

void Known::learn(Term familiar) {
  if (familiar_.insert(bench_.terms[familiar].hash).second)
    for (Term child : bench_.terms[familiar]) learn(child);
}

void Known::activate(uint32_t number) {
  index_.add(uint32_t(active_.size()), bench_.terms, derived_[number].formula);
  active_.push_back(number);
}

Known::Shape Known::shape_of(Ref formula, uint32_t depth) {
  bench_.unifier.burn(depth);
  formula = bench_.unifier.resolve(formula);
  const Node& node = bench_.terms[formula.term];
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

const std::vector<Id>& Known::facts_like(Ref formula, const Shape& shape) {
  auto [found, is_new] = facts_.try_emplace(shape.hash);
  if (is_new) {
    bench_.find(bench_.library.facts, formula, horizon_, found->second);
    if (found->second.size() > MOST_FACTS) found->second = std::vector<Id>();
    // Those that spell out most of the formula come first, since the fuel may not last for all.
    std::vector<std::pair<int, Id>> order;
    for (Id fact : found->second)
      order.emplace_back(
          -int(bench_.overlap(bench_.library.rules[fact].conclusion, formula).shared), fact);
    std::sort(order.begin(), order.end());
    for (size_t n = 0; n < order.size(); ++n) found->second[n] = order[n].second;
  }
  return found->second;
}

const std::vector<Known::Closer>& Known::candidates(Ref formula, const Shape& shape) {
  auto [found, is_new] = candidates_.try_emplace(shape.hash);
  std::vector<Closer>& closers = found->second;
  if (!is_new) return closers;
  index_.find(bench_.terms, bench_.unifier, formula, NONE, closers);
  if (closers.size() > MOST_DERIVED)
    closers.resize(std::max(FEW_DERIVED, std::min(closers.size(), bench_.essentials.size())));
  for (Closer& closer : closers) closer = DERIVED + active_[closer];
  const std::vector<Id>& facts = facts_like(formula, shape);
  closers.insert(closers.end(), facts.begin(), facts.end());
  closers.shrink_to_fit();
  return closers;
}

Known::Closer Known::closer_of(Ref formula, const Shape& shape) {
  if (auto found = closers_.find(shape.hash); found != closers_.end()) return found->second;
  std::vector<Id> facts;
  bench_.find(bench_.library.facts, formula, horizon_, facts);
  Workbench::Mark mark = bench_.mark();
  for (Id fact : facts) {
    bool fits = bench_.fit(formula, fact) != NONE && bench_.respects_disjoint(nullptr, mark.apart);
    bench_.undo(mark);
    if (fits) return closers_[shape.hash] = fact;
  }
  return closers_[shape.hash] = NONE;
}

bool Known::close(Ref formula, Closer closer) {
  return closer < DERIVED ? bench_.fit(formula, closer) != NONE
                          : bench_.unifier.unify({derived_[closer - DERIVED].formula, 0}, formula);
}

float Known::cost_of(Closer closer) const {
  return closer < DERIVED ? 1 : derived_[closer - DERIVED].cost;
}

void Known::write(Closer closer, size_t position, std::string& step) const {
  Id label = closer < DERIVED ? closer : derived_[closer - DERIVED].label;
  if (!step.empty()) step += '\n';
  if (position > 1) step += '@' + std::to_string(position) + ' ';
  step += bench_.db.statements[label].label;
  if (closer >= DERIVED)
    for (Closer part : derived_[closer - DERIVED].parts) write(part, position, step);
}

void Known::derive(int64_t fuel) {
  auto take_cheapest = [&] {
    std::pop_heap(waiting_.begin(), waiting_.end(), std::greater<>());
    activate(waiting_.back().second);
    waiting_.pop_back();
  };
  std::vector<Id> labels;
  for (size_t next = 0; fuel > 0 && (next < active_.size() || !waiting_.empty()); ++next) {
    if (next == active_.size()) take_cheapest();
    candidates_.clear();
    Closer given = DERIVED + active_[next];
    Ref formula{derived_[active_[next]].formula, 0};
    bench_.start(RULE_FUEL);
    labels.clear();
    bench_.find(bench_.library.premises, formula, horizon_, labels);
    labels.erase(std::unique(labels.begin(), labels.end()), labels.end());
    for (Id label : labels) {
      const Rule& rule = bench_.library.rules[label];
      size_t count = rule.premises.size();
      if (count > MOST_PREMISES || (count > 1 && !hides_a_variable(bench_.terms, rule))) continue;
      for (size_t n = 0; n < count && fuel > 0; fuel -= RULE_FUEL - bench_.unifier.fuel, ++n) try {
          bench_.start(RULE_FUEL);
          std::vector<Closer> parts(count, NONE);
          uint32_t frame = bench_.open(label);
          if (close({rule.premises[n], frame}, parts[n] = given)) complete(label, frame, parts);
        } catch (OutOfFuel&) {
        }
    }
  }
  while (!waiting_.empty() && active_.size() < MOST_ACTIVE) take_cheapest();
  candidates_.clear();
}

void Known::complete(Id label, uint32_t frame, std::vector<Closer>& parts) {
  const Rule& rule = bench_.library.rules[label];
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
  Workbench::Mark mark = bench_.mark();
  for (Closer closer : *fewest) {
    if (close({rule.premises[chosen], frame}, parts[chosen] = closer))
      complete(label, frame, parts);
    bench_.undo(mark);
  }
  parts[chosen] = NONE;
}

void Known::conclude(Id label, uint32_t frame, const std::vector<Closer>& parts) {
  Ref conclusion{bench_.library.rules[label].conclusion, frame};
  Shape shape = shape_of(conclusion);
  if (shape.is_open) return;
  float cost = 1;
  uint32_t largest = 0;
  for (Closer part : parts) {
    cost += cost_of(part);
    if (part >= DERIVED)
      largest = std::max(largest, bench_.terms[derived_[part - DERIVED].formula].size);
  }
  if (shape.novelty > 1) cost += GROWTH_COST * float(shape.size - std::min(shape.size, largest));
  cost += NOVELTY_COST * float(shape.novelty);
  if (cost > HIGHEST_COST || closer_of(conclusion, shape) != NONE || !bench_.respects_disjoint())
    return;
  Term formula = bench_.unifier.build(conclusion, bench_.terms, [](Ref work) { return work.term; });
  closers_[shape.hash] = DERIVED + Closer(derived_.size());
  waiting_.emplace_back(cost, uint32_t(derived_.size()));
  std::push_heap(waiting_.begin(), waiting_.end(), std::greater<>());
  derived_.push_back({formula, label, parts, cost});
}

}  // namespace mm
