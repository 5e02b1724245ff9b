#include "learning/candidates.h"

#include <cmath>

namespace mm {
namespace {

constexpr int64_t GOAL_FUEL = 5'000'000, STEP_FUEL = 200'000;
constexpr size_t MOST_FACTS = 400;

}  // namespace

Scout::Scout(const Habits& habits, Environment& environment, Id horizon, int64_t forward_fuel)
    : environment(environment),
      bench(environment.bench),
      horizon(horizon),
      known(bench, horizon),
      outlook(habits, bench.theorem, horizon),
      describer(habits, bench) {
  known.derive(forward_fuel);
}

Scout::Prospect& Scout::prospect_of(Ref formula, const Known::Shape& shape) {
  auto [entry, is_new] = prospects_.try_emplace(shape.hash);
  Prospect& prospect = entry->second;
  if (!is_new) return prospect;
  Workbench::Mark mark = bench.mark();
  for (Id hypothesis : bench.essentials) {
    if (bench.fit(formula, hypothesis) != NONE)
      prospect.best_hypothesis = magnitude(shape.size + 1);
    bench.undo(mark);
  }
  found_.clear();
  bench.find(bench.library.facts, formula, horizon, found_);
  prospect.facts = uint32_t(found_.size());
  for (size_t n = 0; n < found_.size() && found_.size() <= MOST_FACTS; ++n) {
    uint32_t shared = bench.overlap(bench.library.rules[found_[n]].conclusion, formula).shared;
    float merit =
        0.7f * std::log2(1 + outlook[found_[n]].weight) + 2.5f * std::log2(float(1 + shared));
    if (capped(size_t(merit)) > prospect.best_fact && bench.fit(formula, found_[n]) != NONE)
      prospect.best_fact = capped(size_t(merit));
    bench.undo(mark);
  }
  return prospect;
}

// The formula that the fewest assertions fit.
void Scout::choose_focus() {
  focus = 0;
  uint32_t fewest = NONE;
  for (size_t n = 0; n < formulas.size() && formulas.size() > 1; ++n) {
    Prospect& prospect = prospect_of(formulas[n], shapes_[n]);
    if (prospect.inferences == NONE) {
      found_.clear();
      bench.find(bench.library.inferences, formulas[n], horizon, found_);
      prospect.inferences = uint32_t(found_.size());
    }
    if (uint32_t count = prospect.facts + prospect.inferences; count <= fewest)
      fewest = count, focus = n;
  }
}

const std::vector<Id>& Scout::visit(Term goal) {
  formulas = environment.load(goal, GOAL_FUEL);
  shapes_.clear();
  for (Ref formula : formulas) shapes_.push_back(known.shape_of(formula));
  choose_focus();
  labels_ = bench.essentials;
  for (const Index* index : {&bench.library.facts, &bench.library.inferences})
    bench.find(*index, formulas[focus], horizon, labels_);
  return labels_;
}

const std::vector<Id>& Scout::visit_premise(Term formula) {
  bench.start(GOAL_FUEL);
  formulas = {{formula, 0}};
  focus = 0;
  labels_.clear();
  bench.find(bench.library.premises, formulas[0], horizon, labels_);
  labels_.erase(std::unique(labels_.begin(), labels_.end()), labels_.end());
  return labels_;
}

Known::Closer Scout::closer() {
  return shapes_[0].is_open ? NONE : known.closer_of(formulas[0], shapes_[0]);
}

std::optional<Scout::Outcome> Scout::look(Id label) {
  Workbench::Mark mark = bench.mark();
  bench.unifier.fuel = STEP_FUEL;
  std::optional<Outcome> outcome;
  try {
    uint32_t frame = bench.fit(formulas[focus], label);
    if (frame != NONE && bench.respects_disjoint()) outcome = outcome_of(label, frame);
  } catch (OutOfFuel&) {
  }
  bench.undo(mark);
  if (outcome) {
    const Rule& rule = bench.library.rules[label];
    Term stated = rule.conclusion == NONE ? bench.library.formulas[label] : rule.conclusion;
    Workbench::Overlap overlap = bench.overlap(stated, formulas[focus]);
    std::copy_n(outlook[label].marks.begin(), STANDING_MARKS, outcome->marks.begin());
    outcome->marks[MARKS - 2] = capped(overlap.shared);
    outcome->marks[MARKS - 1] = magnitude(overlap.imposed * overlap.imposed);
  }
  return outcome;
}

std::optional<Scout::Outcome> Scout::outcome_of(Id label, uint32_t frame) {
  std::vector<Ref> after(formulas.begin(), formulas.begin() + std::ptrdiff_t(focus));
  for (Term premise : bench.library.rules[label].premises) after.push_back({premise, frame});
  after.insert(after.end(), formulas.begin() + std::ptrdiff_t(focus) + 1, formulas.end());
  Outcome outcome{{}, 0, std::vector<Known::Closer>(after.size(), NONE)};
  uint32_t by_hypothesis = 0, by_fact = 0, settled = 0, open = 0, like_hypothesis = 0;
  uint32_t novelty = 0, largest = 0, fewest_facts = NONE;
  uint32_t before = shapes_[focus].size, known_novelty = shapes_[focus].novelty;
  size_t added = after.size() + 1 - formulas.size();
  uint8_t best_fact = 0, worst_fact = LEVELS - 1, best_hypothesis = 0;
  for (size_t n = 0; n < after.size(); ++n) {
    Known::Shape shape = known.shape_of(after[n]);
    // The marks tell only of what the step changes.
    if (n < focus || n >= focus + added) {
      const Known::Shape& old = shapes_[n < focus ? n : n + 1 - added];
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
    } else if (Known::Closer closer = known.closer_of(after[n], shape); closer != NONE) {
      outcome.closers[n] = closer;
      ++(known.cost_of(closer) == 0 ? by_hypothesis : by_fact);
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
  static_assert(STANDING_MARKS + sizeof seen + 2 == MARKS);
  std::copy(std::begin(seen), std::end(seen), outcome.marks.begin() + STANDING_MARKS);
  return outcome;
}

std::vector<size_t> Scout::open_variables(Id label) {
  const Rule& rule = bench.library.rules[label];
  std::vector<size_t> open;
  if (rule.premises.empty()) return open;
  Workbench::Mark mark = bench.mark();
  bench.unifier.fuel = STEP_FUEL;
  uint32_t frame = bench.fit(formulas[focus], label);
  for (size_t n = 0; n < rule.premises.size() && frame != NONE; ++n)
    bench.unifier.all_leaves({rule.premises[n], frame}, false, [&](Ref work) {
      size_t number = bench.terms[work.term].work_number();
      if (work.frame == frame && !std::count(open.begin(), open.end(), number))
        open.push_back(number);
      return true;
    });
  bench.undo(mark);
  return open;
}

std::string Scout::step_of(Id label, const Outcome* outcome) const {
  std::string step;
  known.write(label, focus + 1, step);
  // From the last, so that the others keep their positions.
  for (size_t position = outcome ? outcome->closers.size() : 0; position; --position)
    if (Known::Closer closer = outcome->closers[position - 1]; closer != NONE)
      known.write(closer, position, step);
  return step;
}

}  // namespace mm
