#include "learning/candidates.h"

namespace mm {
namespace {

constexpr int64_t GOAL_FUEL = 5'000'000, STEP_FUEL = 200'000;
// Analogs whose values are carried over, and forward facts that are offered for a formula.
constexpr size_t CARRIED_OVER = 8, JOINS = 8, JOINED_FORMULAS = 6;
constexpr float LEAST_SIMILARITY = 0.3f;
// The levels of the mark SORT.
enum Sort : uint8_t {
  PLAIN,
  SOME_VALUES,
  ALL_VALUES,
  GIVEN_AT_FOCUS,
  GIVEN_ELSEWHERE,
  DERIVED_FACT
};

uint8_t change_of(uint32_t from, uint32_t to) {
  return uint8_t(to < from ? 7 - std::min<int>(7, magnitude(from - to))
                           : 7 + std::min<int>(8, magnitude(to - from)));
}

void flag_symbols(const Terms& terms, Term term, std::vector<uint8_t>& flags, bool flag) {
  const Node& node = terms[term];
  if (!node.is_work()) flags[node.head] = flag;
  for (Term child : node) flag_symbols(terms, child, flags, flag);
}

}  // namespace

CandidateFinder::CandidateFinder(const Network& network, const UsageStats& stats,
                                 Environment& environment, Id horizon, int64_t forward_fuel)
    : environment(environment),
      state(environment.state),
      stats(stats),
      horizon(horizon),
      priors(stats, state.theorem, horizon),
      featurizer(stats, state),
      selection(network, priors, featurizer, state.library, horizon),
      fact_base(state, horizon, selection.guide()),
      analogy(stats, network.precedents, environment, priors, horizon),
      prospects(network, stats, state, horizon, priors, selection, fact_base, analogy),
      is_in_focus_(stats.names.size()),
      analog_of_(horizon) {
  fact_base.derive(forward_fuel);
}

// The focus is the formula that the fewest assertions fit.
FactBase::Closer CandidateFinder::visit(Term goal) {
  formulas = environment.load(goal, GOAL_FUEL);
  own_prospects.clear();
  focus = 0;
  uint32_t fewest = NONE;
  for (size_t n = 0; n < formulas.size(); ++n) {
    FactBase::Shape shape = fact_base.shape_of(formulas[n]);
    if (!shape.is_open)
      if (FactBase::Closer closer = fact_base.closer_of(formulas[n], shape); closer != NONE)
        return closer;
    const Prospect& prospect =
        prospects[own_prospects.emplace_back(prospects.number_of(formulas[n], shape))];
    if (uint32_t count = prospect.facts + prospect.inferences; count <= fewest)
      fewest = count, focus = n;
  }
  return NONE;
}

void CandidateFinder::list(const std::function<bool(Id)>& is_wanted) {
  candidates.clear(), values.clear(), labels_.clear();
  for (const Index* index : {&state.library.facts, &state.library.inferences})
    state.find(*index, formulas[focus], horizon, labels_);
  analogs_ = analogy.find(formulas[focus].term, labels_);
  add_labels(is_wanted);
  add_values();
  if (state.terms[formulas[focus].term].is_open) add_joins();
}

Candidate& CandidateFinder::add(Id label) {
  Candidate& made = candidates.emplace_back(Candidate{label, uint32_t(focus), NONE, false, {}});
  std::copy_n(priors[label].marks.begin(), PRIOR_MARKS, made.marks.begin());
  ProofState::Overlap overlap =
      state.overlap(state.library.rules[label].conclusion, formulas[focus]);
  made.marks[SHARED] = capped(overlap.shared);
  made.marks[IMPOSED] = magnitude(overlap.imposed * overlap.imposed);
  made.marks[SELECTED] = selection.level(label);
  return made;
}

void CandidateFinder::mark_analog(Candidate& candidate, const Analogy::Analog& analog,
                                  float vote) const {
  candidate.marks[VOTE] = level_of(1 + 15 * std::sqrt(vote));
  candidate.marks[SIMILARITY] = level_of(1 + 16 * analog.alignment.similarity());
  candidate.marks[DIFFERENCE] = level_of(1 + 4 * std::sqrt(analog.alignment.lost));
  candidate.marks[SOURCE] = level_of(1 + 15 * analogy.likeness(analog));
}

void CandidateFinder::add_labels(const std::function<bool(Id)>& is_wanted) {
  std::vector<float> votes(analogs_.size() + 1);
  for (size_t n = 0; n < analogs_.size(); ++n) {
    uint8_t& first = analog_of_[analogs_[n].step->label];
    if (!first) first = uint8_t(n + 1);
    votes[first] += analogs_[n].vote;
  }
  flag_symbols(state.terms, formulas[focus].term, is_in_focus_, true);
  for (Id label : labels_) {
    Id topic = stats.concluded_topics[label];
    uint8_t analog = analog_of_[label];
    bool is_aside =
        !analog && !selection.is_listed(label) && (topic == NONE || !is_in_focus_[topic]);
    if (is_aside && !is_wanted(label)) continue;
    Candidate& candidate = add(label);
    candidate.is_aside = is_aside;
    if (analog) mark_analog(candidate, analogs_[analog - 1], votes[analog]);
  }
  flag_symbols(state.terms, formulas[focus].term, is_in_focus_, false);
  for (const Analogy::Analog& analog : analogs_) analog_of_[analog.step->label] = 0;
}

// For the variables that the goal does not settle. It leaves its bindings.
Values CandidateFinder::values_by(const Analogy::Analog& analog) {
  const Rule& rule = state.library.rules[analog.step->label];
  Values found;
  uint32_t frame = state.fit(formulas[focus], analog.step->label);
  for (uint32_t n = 0; n < rule.variables.size() && frame != NONE; ++n) {
    Ref variable{rule.variables[n], frame};
    if (state.unifier.all_leaves(variable, false, [](Ref) { return false; })) continue;
    Term value = analogy.value_of(analog, n);
    ProofState::Mark mark = state.mark();
    if (value != NONE && state.unifier.unify(variable, {value, 0})) found.emplace_back(n, value);
    else state.undo(mark);
  }
  return found;
}

void CandidateFinder::add_values() {
  size_t first = candidates.size();
  std::vector<std::pair<const Analogy::Analog*, float>> voters;
  ProofState::Mark mark = state.mark();
  for (size_t n = 0; n < std::min(CARRIED_OVER, analogs_.size()); ++n) {
    const Analogy::Analog& analog = analogs_[n];
    if (analog.alignment.similarity() < LEAST_SIMILARITY) continue;
    Values found = values_by(analog);
    const Rule& rule = state.library.rules[analog.step->label];
    bool is_settled = std::all_of(rule.variables.begin(), rule.variables.end(), [&](Term variable) {
      return !found.empty() && state.unifier.all_leaves({variable, uint32_t(mark.bindings.slots)},
                                                        false, [](Ref) { return false; });
    });
    state.undo(mark);
    if (found.empty()) continue;
    size_t same = 0;
    while (same < voters.size() &&
           (voters[same].first->step->label != analog.step->label || values[same] != found))
      ++same;
    if (same == voters.size()) {
      voters.emplace_back(&analog, 0.0f);
      values.push_back(std::move(found));
      Candidate& candidate = add(analog.step->label);
      candidate.values = uint32_t(same);
      candidate.marks[SORT] = is_settled ? ALL_VALUES : SOME_VALUES;
    }
    voters[same].second += analog.vote;
  }
  for (size_t n = 0; n < voters.size(); ++n)
    mark_analog(candidates[first + n], *voters[n].first, voters[n].second);
}

// A hypothesis or forward fact that closes an open formula gives values to the others.
void CandidateFinder::add_joins() {
  std::vector<FactBase::Closer> closers;
  ProofState::Mark mark = state.mark();
  size_t first = focus - std::min(focus, JOINED_FORMULAS / 2);
  for (size_t position = first; position < std::min(formulas.size(), first + JOINED_FORMULAS);
       ++position) {
    fact_base.find_derived(formulas[position], closers);
    size_t before = candidates.size();
    for (FactBase::Closer closer : closers) {
      float cost = fact_base.cost_of(closer);
      if (cost > 0 && candidates.size() - before >= JOINS) break;
      bool fits = fact_base.close(formulas[position], closer);
      state.undo(mark);
      if (!fits) continue;
      Candidate& made =
          candidates.emplace_back(Candidate{closer, uint32_t(position), NONE, false, {}});
      std::copy_n(priors[NONE].marks.begin(), PRIOR_MARKS, made.marks.begin());
      ProofState::Overlap overlap = state.overlap(fact_base.formula_of(closer), formulas[position]);
      made.marks[SHARED] = capped(overlap.shared);
      made.marks[IMPOSED] = magnitude(overlap.imposed * overlap.imposed);
      made.marks[SELECTED] = LEVELS - 1 - std::min<uint8_t>(7, magnitude(closers.size()));
      made.marks[SORT] = cost > 0 ? level_of(DERIVED_FACT + cost)
                                  : uint8_t(position == focus ? GIVEN_AT_FOCUS : GIVEN_ELSEWHERE);
    }
  }
}

GoalFeatures CandidateFinder::features() const {
  GoalFeatures made = featurizer.features_of(formulas, focus);
  size_t count = 0;
  for (size_t n = 0; n < std::min<size_t>(4, analogs_.size()); ++n) {
    uint8_t level = level_of(5 * analogs_[n].alignment.similarity());
    made.hints[count++] = feature(VOTE, stats.names[analogs_[n].step->label], level > 2);
    made.hints[count++] = feature(SIMILARITY, n, level, level_of(4 * analogs_[n].vote));
  }
  return made;
}

std::optional<Outcome> CandidateFinder::look(Candidate& candidate) {
  ProofState::Mark mark = state.mark();
  state.unifier.fuel = STEP_FUEL;
  std::optional<Outcome> outcome;
  try {
    Ref formula = formulas[candidate.position];
    bool is_join = candidate.label >= FactBase::DERIVED;
    uint32_t frame = is_join ? 0 : state.fit(formula, candidate.label);
    bool fits = is_join ? fact_base.close(formula, candidate.label) : frame != NONE;
    if (candidate.values != NONE)
      for (auto [number, value] : values[candidate.values])
        fits = fits &&
               state.unifier.unify({state.library.rules[candidate.label].variables[number], frame},
                                   {value, 0});
    if (fits && state.respects_disjoint()) outcome = outcome_of(candidate, frame);
  } catch (OutOfFuel&) {
  }
  state.undo(mark);
  return outcome;
}

std::optional<Outcome> CandidateFinder::outcome_of(Candidate& candidate, uint32_t frame) {
  size_t position = candidate.position;
  std::vector<Ref> after(formulas.begin(), formulas.begin() + std::ptrdiff_t(position));
  if (candidate.label < FactBase::DERIVED)
    for (Term premise : state.library.rules[candidate.label].premises)
      after.push_back({premise, frame});
  after.insert(after.end(), formulas.begin() + std::ptrdiff_t(position) + 1, formulas.end());
  Outcome outcome{0, std::vector<FactBase::Closer>(after.size(), NONE), {}};
  const FactBase::Shape& own = prospects[own_prospects[position]].shape;
  uint32_t by_hypothesis = 0, by_fact = 0, settled = 0, open = 0, like_hypothesis = 0;
  uint32_t novelty = 0, largest = 0, fewest_facts = NONE, before = own.size,
           known_novelty = own.novelty;
  size_t added = after.size() + 1 - formulas.size();
  Marks& marks = candidate.marks;
  marks[WORST_FACT] = marks[WORST_SELECTED] = LEVELS - 1;
  for (size_t n = 0; n < after.size(); ++n) {
    FactBase::Shape shape = fact_base.shape_of(after[n]);
    // The marks tell only of what the step changes.
    if (n < position || n >= position + added) {
      const FactBase::Shape& old = prospects[own_prospects[n < position ? n : n + 1 - added]].shape;
      if (old.hash == shape.hash) {
        ++outcome.left;
        continue;
      }
      before = std::max(before, old.size), known_novelty += old.novelty;
    }
    if (!shape.is_open) {
      if (shape.hash == own.hash) return std::nullopt;
      if (FactBase::Closer closer = fact_base.closer_of(after[n], shape); closer != NONE) {
        outcome.closers[n] = closer;
        ++(fact_base.cost_of(closer) == 0 ? by_hypothesis : by_fact);
        continue;
      }
    }
    const Prospect& prospect =
        prospects[outcome.changed.emplace_back(prospects.number_of(after[n], shape))];
    ++(shape.is_open ? open : settled);
    novelty += shape.novelty;
    largest = std::max(largest, shape.size);
    if (!shape.is_open) continue;
    like_hypothesis += prospect.best_hypothesis > 0;
    marks[BEST_HYPOTHESIS] = std::max(marks[BEST_HYPOTHESIS], prospect.best_hypothesis);
    marks[BEST_FACT] = std::max(marks[BEST_FACT], prospect.best_fact);
    marks[BEST_SELECTED] = std::max(marks[BEST_SELECTED], prospect.best_selected);
    fewest_facts = std::min(fewest_facts, prospect.facts);
    if (prospect.best_hypothesis) continue;
    marks[WORST_FACT] = std::min(marks[WORST_FACT], prospect.best_fact);
    marks[WORST_SELECTED] = std::min(marks[WORST_SELECTED], prospect.best_selected);
  }
  marks[LEFT] = uint8_t(4 * std::min(3u, outcome.left) + std::min(3u, uint32_t(added)));
  outcome.left += settled + open;
  marks[BY_HYPOTHESIS] = capped(by_hypothesis);
  marks[BY_FACT] = capped(by_fact);
  marks[CHANGED] = uint8_t(4 * std::min(3u, settled) + std::min(3u, open));
  marks[LIKE_HYPOTHESIS] =
      uint8_t(4 * std::min(3u, like_hypothesis) + std::min(3u, open - like_hypothesis));
  marks[NOVELTY] = magnitude(novelty * novelty);
  marks[NOVELTY_CHANGE] = change_of(known_novelty, novelty);
  marks[SIZE_CHANGE] = change_of(before, largest);
  marks[FEWEST_FACTS] = magnitude(fewest_facts);
  return outcome;
}

Values CandidateFinder::values_in(Term instance, Id label) const {
  ProofState::Mark mark = state.mark();
  state.unifier.fuel = STEP_FUEL;
  uint32_t frame = state.fit({instance, 0}, label);
  const std::vector<Term>& variables = state.library.rules[label].variables;
  Values found;
  for (uint32_t n = 0; n < variables.size() && frame != NONE; ++n)
    found.emplace_back(n, state.unifier.resolve({variables[n], frame}).term);
  state.undo(mark);
  return found;
}

void CandidateFinder::write_values(Id label, const Values& given, std::string& step) const {
  std::vector<Symbol> names;
  for (Id id : state.db.hypotheses(label))
    if (state.db.statements[id].kind == 'f') names.push_back(state.db.formula(id)[1]);
  for (auto [number, value] : given) {
    ((step += " {{ ") += state.db.name(names[number])) += " :";
    state.library.grammar.print(state.terms, value, step);
    step += " }}";
  }
}

std::string CandidateFinder::step_of(const Candidate& candidate, const Outcome* outcome) const {
  std::string step;
  fact_base.write(candidate.label, candidate.position + 1, step);
  if (candidate.values != NONE) write_values(candidate.label, values[candidate.values], step);
  // Alone, that label would leave open what the join is to settle.
  if (candidate.label >= FactBase::DERIVED)
    if (Id label = fact_base.generalisation_of(candidate.label); label != NONE)
      write_values(label, values_in(fact_base.formula_of(candidate.label), label), step);
  // From the last, so that the others keep their positions.
  for (size_t position = outcome ? outcome->closers.size() : 0; position; --position)
    if (FactBase::Closer closer = outcome->closers[position - 1]; closer != NONE)
      fact_base.write(closer, position, step);
  return step;
}

}  // namespace mm
