#include "learning/candidates.h"

#include <cmath>

namespace mm {
namespace {

constexpr int64_t GOAL_FUEL = 5'000'000, STEP_FUEL = 200'000;
constexpr size_t MOST_FACTS = 400;

}  // namespace

CandidateFinder::CandidateFinder(const UsageStats& stats, Environment& environment, Id horizon,
                                 int64_t forward_fuel)
    : environment(environment),
      state(environment.state),
      horizon(horizon),
      fact_base(state, horizon),
      priors(stats, state.theorem, horizon),
      featurizer(stats, state) {
  fact_base.derive(forward_fuel);
}

CandidateFinder::Prospect& CandidateFinder::prospect_of(Ref formula, const FactBase::Shape& shape) {
  auto [entry, is_new] = prospects_.try_emplace(shape.hash);
  Prospect& prospect = entry->second;
  if (!is_new) return prospect;
  ProofState::Mark mark = state.mark();
  for (Id hypothesis : state.essentials) {
    if (state.fit(formula, hypothesis) != NONE)
      prospect.best_hypothesis = magnitude(shape.size + 1);
    state.undo(mark);
  }
  found_.clear();
  state.find(state.library.facts, formula, horizon, found_);
  prospect.facts = uint32_t(found_.size());
  for (size_t n = 0; n < found_.size() && found_.size() <= MOST_FACTS; ++n) {
    uint32_t shared = state.overlap(state.library.rules[found_[n]].conclusion, formula).shared;
    float merit =
        0.7f * std::log2(1 + priors[found_[n]].weight) + 2.5f * std::log2(float(1 + shared));
    if (capped(size_t(merit)) > prospect.best_fact && state.fit(formula, found_[n]) != NONE)
      prospect.best_fact = capped(size_t(merit));
    state.undo(mark);
  }
  return prospect;
}

// The formula that the fewest assertions fit.
void CandidateFinder::choose_focus() {
  focus = 0;
  uint32_t fewest = NONE;
  for (size_t n = 0; n < formulas.size() && formulas.size() > 1; ++n) {
    Prospect& prospect = prospect_of(formulas[n], shapes_[n]);
    if (prospect.inferences == NONE) {
      found_.clear();
      state.find(state.library.inferences, formulas[n], horizon, found_);
      prospect.inferences = uint32_t(found_.size());
    }
    if (uint32_t count = prospect.facts + prospect.inferences; count <= fewest)
      fewest = count, focus = n;
  }
}

const std::vector<Id>& CandidateFinder::visit(Term goal) {
  formulas = environment.load(goal, GOAL_FUEL);
  shapes_.clear();
  for (Ref formula : formulas) shapes_.push_back(fact_base.shape_of(formula));
  choose_focus();
  labels_ = state.essentials;
  for (const Index* index : {&state.library.facts, &state.library.inferences})
    state.find(*index, formulas[focus], horizon, labels_);
  return labels_;
}

const std::vector<Id>& CandidateFinder::visit_premise(Term formula) {
  state.start(GOAL_FUEL);
  formulas = {{formula, 0}};
  focus = 0;
  labels_.clear();
  state.find(state.library.premises, formulas[0], horizon, labels_);
  labels_.erase(std::unique(labels_.begin(), labels_.end()), labels_.end());
  return labels_;
}

FactBase::Closer CandidateFinder::closer() {
  return shapes_[0].is_open ? NONE : fact_base.closer_of(formulas[0], shapes_[0]);
}

std::optional<CandidateFinder::Outcome> CandidateFinder::look(Id label) {
  ProofState::Mark mark = state.mark();
  state.unifier.fuel = STEP_FUEL;
  std::optional<Outcome> outcome;
  try {
    uint32_t frame = state.fit(formulas[focus], label);
    if (frame != NONE && state.respects_disjoint()) outcome = outcome_of(label, frame);
  } catch (OutOfFuel&) {
  }
  state.undo(mark);
  if (outcome) {
    const Rule& rule = state.library.rules[label];
    Term stated = rule.conclusion == NONE ? state.library.formulas[label] : rule.conclusion;
    ProofState::Overlap overlap = state.overlap(stated, formulas[focus]);
    std::copy_n(priors[label].marks.begin(), PRIOR_MARKS, outcome->marks.begin());
    outcome->marks[MARKS - 2] = capped(overlap.shared);
    outcome->marks[MARKS - 1] = magnitude(overlap.imposed * overlap.imposed);
  }
  return outcome;
}

std::optional<CandidateFinder::Outcome> CandidateFinder::outcome_of(Id label, uint32_t frame) {
  std::vector<Ref> after(formulas.begin(), formulas.begin() + std::ptrdiff_t(focus));
  for (Term premise : state.library.rules[label].premises) after.push_back({premise, frame});
  after.insert(after.end(), formulas.begin() + std::ptrdiff_t(focus) + 1, formulas.end());
  Outcome outcome{{}, 0, std::vector<FactBase::Closer>(after.size(), NONE)};
  uint32_t by_hypothesis = 0, by_fact = 0, settled = 0, open = 0, like_hypothesis = 0;
  uint32_t novelty = 0, largest = 0, fewest_facts = NONE;
  uint32_t before = shapes_[focus].size, known_novelty = shapes_[focus].novelty;
  size_t added = after.size() + 1 - formulas.size();
  uint8_t best_fact = 0, worst_fact = LEVELS - 1, best_hypothesis = 0;
  for (size_t n = 0; n < after.size(); ++n) {
    FactBase::Shape shape = fact_base.shape_of(after[n]);
    // The marks tell only of what the step changes.
    if (n < focus || n >= focus + added) {
      const FactBase::Shape& old = shapes_[n < focus ? n : n + 1 - added];
      if (old.hash == shape.hash) {
        ++outcome.left;
        continue;
      }
      before = std::max(before, old.size), known_novelty += old.novelty;
    }
    if (shape.is_open) {
      const Prospect& prospect = prospect_of(after[n], shape);
      ++open;
      like_hypothesis += prospect.best_hypothesis > 0;
      best_hypothesis = std::max(best_hypothesis, prospect.best_hypothesis);
      best_fact = std::max(best_fact, prospect.best_fact);
      if (!prospect.best_hypothesis) worst_fact = std::min(worst_fact, prospect.best_fact);
      fewest_facts = std::min(fewest_facts, prospect.facts);
    } else if (shape.hash == shapes_[focus].hash) {
      return std::nullopt;
    } else if (FactBase::Closer closer = fact_base.closer_of(after[n], shape); closer != NONE) {
      outcome.closers[n] = closer;
      ++(fact_base.cost_of(closer) == 0 ? by_hypothesis : by_fact);
      continue;
    } else {
      ++settled;
    }
    novelty += shape.novelty;
    largest = std::max(largest, shape.size);
  }
  outcome.left += settled + open;
  auto change = [](uint32_t from, uint32_t to) {
    return uint8_t(to < from ? 7 - std::min<int>(7, magnitude(from - to))
                             : 7 + std::min<int>(8, magnitude(to - from)));
  };
  const uint8_t seen[] = {
      capped(by_hypothesis),
      capped(by_fact),
      uint8_t(4 * std::min(3u, settled) + std::min(3u, open)),
      uint8_t(4 * std::min(3u, like_hypothesis) + std::min(3u, open - like_hypothesis)),
      magnitude(novelty * novelty),
      change(known_novelty, novelty),
      change(before, largest),
      magnitude(fewest_facts),
      best_fact,
      worst_fact,
      best_hypothesis};
  static_assert(PRIOR_MARKS + sizeof seen + 2 == MARKS);
  std::copy(std::begin(seen), std::end(seen), outcome.marks.begin() + PRIOR_MARKS);
  return outcome;
}

std::vector<size_t> CandidateFinder::open_variables(Id label) {
  const Rule& rule = state.library.rules[label];
  std::vector<size_t> open;
  if (rule.premises.empty()) return open;
  ProofState::Mark mark = state.mark();
  state.unifier.fuel = STEP_FUEL;
  uint32_t frame = state.fit(formulas[focus], label);
  for (size_t n = 0; n < rule.premises.size() && frame != NONE; ++n)
    state.unifier.all_leaves({rule.premises[n], frame}, false, [&](Ref work) {
      size_t number = state.terms[work.term].work_number();
      if (work.frame == frame && !std::count(open.begin(), open.end(), number))
        open.push_back(number);
      return true;
    });
  state.undo(mark);
  return open;
}

std::string CandidateFinder::step_of(Id label, const Outcome* outcome) const {
  std::string step;
  fact_base.write(label, focus + 1, step);
  // From the last, so that the others keep their positions.
  for (size_t position = outcome ? outcome->closers.size() : 0; position; --position)
    if (FactBase::Closer closer = outcome->closers[position - 1]; closer != NONE)
      fact_base.write(closer, position, step);
  return step;
}

}  // namespace mm
