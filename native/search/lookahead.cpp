#include "search/lookahead.h"

#include <cmath>

namespace mm {
namespace {

constexpr FactBase::Closer UNDECIDED = NONE, OPEN = NONE - 1;
constexpr int64_t GOAL_FUEL = 20'000'000, RULE_FUEL = 1500;
constexpr uint32_t MOST_OPEN = 4;
constexpr float STEP_COST = 1, OPEN_COST = 0.5f, NOVELTY_COST = 0.5f, GROWTH_COST = 0.3f;
constexpr float CLOSER_COST = 0.2f, DETAIL_GAIN = 12;

// How much of a formula a pattern spells out.
uint32_t detail_of(const Terms& terms, Term pattern) {
  const Node& node = terms[pattern];
  uint32_t count = node.is_work() ? 0 : 1;
  for (Term child : node) count += detail_of(terms, child);
  return count;
}

}  // namespace

Lookahead::Lookahead(Environment& environment, int64_t forward_fuel)
    : environment_(environment), state_(environment.state), fact_base_(state_, state_.theorem) {
  fact_base_.derive(forward_fuel);
}

std::optional<std::string> Lookahead::closing(Term goal) try {
  Ref formula = environment_.load(goal, GOAL_FUEL)[0];
  goal_ = fact_base_.shape_of(formula);
  FactBase::Closer closer = goal_.is_open ? NONE : fact_base_.closer_of(formula, goal_);
  if (closer == NONE) return std::nullopt;
  std::string step;
  fact_base_.write(closer, 1, step);
  return step;
} catch (OutOfFuel&) {
  return std::nullopt;
}

std::vector<std::pair<std::string, float>> Lookahead::moves(Term goal, size_t most) {
  if (std::optional<std::string> step = closing(goal)) return {{*step, 0.0f}};
  Ref formula = environment_.load(goal, GOAL_FUEL)[0];
  std::vector<Id> labels;
  state_.find(state_.library.inferences, formula, state_.theorem, labels);
  found_.clear();
  ProofState::Mark mark = state_.mark();
  int64_t fuel = GOAL_FUEL;
  // The empty set hashes to 0.
  for (size_t n = 0; n < labels.size() && fuel > 0 && !found_.count(0); ++n) {
    state_.unifier.fuel = RULE_FUEL;
    move_.label = labels[n];
    move_.closers.assign(state_.library.rules[labels[n]].premises.size(), UNDECIDED);
    try {
      if ((frame_ = state_.fit(formula, labels[n])) != NONE) settle(0);
    } catch (OutOfFuel&) {
    }
    state_.undo(mark);
    fuel -= RULE_FUEL - state_.unifier.fuel;
  }
  if (found_.count(0)) return {{text_of(found_[0]), 0.0f}};
  std::vector<std::pair<float, uint64_t>> order;
  for (const auto& [left, move] : found_) order.emplace_back(move.cost, left);
  std::sort(order.begin(), order.end());
  order.resize(std::min(most, order.size()));
  std::vector<std::pair<std::string, float>> steps;
  for (auto [cost, left] : order) steps.emplace_back(text_of(found_[left]), cost);
  return steps;
}

void Lookahead::settle(uint32_t left_open) {
  const std::vector<Term>& premises = state_.library.rules[move_.label].premises;
  state_.unifier.burn(uint32_t(premises.size()));
  const std::vector<FactBase::Closer>* candidates = nullptr;
  size_t chosen = 0, undecided = 0;
  uint32_t largest = 0;
  for (size_t n = 0; n < premises.size(); ++n) {
    if (move_.closers[n] != UNDECIDED) continue;
    Ref premise{premises[n], frame_};
    FactBase::Shape shape = fact_base_.shape_of(premise);
    if (!shape.is_open) {
      FactBase::Closer closer = fact_base_.closer_of(premise, shape);
      move_.closers[n] = closer == NONE ? OPEN : closer;
      if (closer != NONE || left_open < MOST_OPEN) settle(left_open + (closer == NONE));
      move_.closers[n] = UNDECIDED;
      return;
    }
    ++undecided;
    if (shape.size > largest)
      largest = shape.size, chosen = n, candidates = &fact_base_.candidates(premise, shape);
  }
  if (!candidates) return record();
  ProofState::Mark mark = state_.mark();
  for (FactBase::Closer closer : *candidates) {
    if (fact_base_.close({premises[chosen], frame_}, move_.closers[chosen] = closer))
      settle(left_open);
    state_.undo(mark);
  }
  // The other premises may yet fill in this one's work variables.
  move_.closers[chosen] = OPEN;
  if (undecided > 1 && left_open < 2) settle(left_open + 1);
  move_.closers[chosen] = UNDECIDED;
}

void Lookahead::record() {
  const Rule& rule = state_.library.rules[move_.label];
  Move move = move_;
  uint64_t left = 0;
  uint32_t size = 0, novelty = 0, detail = detail_of(state_.terms, rule.conclusion);
  move.cost = STEP_COST;
  for (size_t n = 0; n < move.closers.size(); ++n) {
    FactBase::Closer& closer = move.closers[n];
    if (closer == OPEN) {
      Ref premise{rule.premises[n], frame_};
      FactBase::Shape shape = fact_base_.shape_of(premise);
      if (shape.is_open || shape.hash == goal_.hash) return;
      if ((closer = fact_base_.closer_of(premise, shape)) == NONE) {
        closer = OPEN;
        left += shape.hash;
        size += shape.size;
        novelty += shape.novelty;
        move.cost += OPEN_COST;
        continue;
      }
    }
    move.cost += CLOSER_COST * fact_base_.cost_of(closer);
    detail += closer < FactBase::DERIVED
                  ? detail_of(state_.terms, state_.library.rules[closer].conclusion)
                  : 8;
  }
  move.cost +=
      NOVELTY_COST * float(novelty) + GROWTH_COST * float(size - std::min(size, goal_.size));
  move.cost += DETAIL_GAIN / std::sqrt(float(1 + detail));
  auto earlier = found_.find(left);
  if ((earlier == found_.end() || move.cost < earlier->second.cost) && state_.respects_disjoint())
    found_[left] = std::move(move);
}

std::string Lookahead::text_of(const Move& move) const {
  std::string step(state_.db.statements[move.label].label);
  // From the last, so that the others keep their positions.
  for (size_t position = move.closers.size(); position; --position)
    if (move.closers[position - 1] != OPEN)
      fact_base_.write(move.closers[position - 1], position, step);
  return step;
}

}  // namespace mm
