#include "search/steps.h"

#include "search/dummies.h"
#include "terms/proof_trees.h"

namespace mm {
namespace {

// About two seconds in all. No single step may take more than a tenth.
constexpr int64_t STEPS_FUEL = 400'000'000, FUEL_OF_ONE = STEPS_FUEL / 10;
constexpr size_t LONGEST_SHOWN = 2000;

class Elaborator {
 public:
  Elaborator(const Library& library, Id theorem, bool is_ordered)
      : state(library, theorem), is_ordered(is_ordered) {
    state.start(STEPS_FUEL);
    for (Id id : state.essentials) known.push_back({{library.formulas[id], 0}, id, 0, {}, 0});
  }

  std::string proof(const std::vector<WrittenStep>& written) {
    const WrittenStep* at = &written.back();
    try {
      for (const WrittenStep& step : written) take(*(at = &step), &step == &written.back());
      for (size_t n = 0; n < written.size(); ++n) require_disjoint(written[n], first() + n);
      Dummies dummies(state, {});
      std::vector<Term> proofs;
      for (const Known& one : known) {
        auto premise = one.premises.begin();
        proofs.push_back(dummies.applied(one.label, one.frame, [&] { return proofs[*premise++]; }));
      }
      return compressed_proof(db, db.hypotheses(state.theorem), state.terms, proofs.back());
    } catch (OutOfFuel&) {
      throw fault(*at, "it is too much work: give its label, its premises and its formula");
    }
  }

 private:
  // The theorem's hypotheses, and then the steps.
  struct Known {
    Ref formula;
    Id label;
    uint32_t frame;
    std::vector<uint32_t> premises;
    // Where the `$d` conditions of later steps begin.
    size_t apart_end;
  };

  uint32_t first() const { return uint32_t(state.essentials.size()); }
  std::string named(Id label) const { return in_quotes(db.statements[label].label); }

  Fault fault(const WrittenStep& step, const std::string& cause, Ref needed = {}, Ref given = {}) {
    Fault made(Fault::invalid, "step " + step.name + ": " + cause);
    made.line = step.line;
    if (given.term != NONE) made.expected = shown(needed), made.found = shown(given);
    return made;
  }

  std::string shown(Ref formula, bool is_whole = true) try {
    state.unifier.fuel = FUEL_OF_ONE / 10;
    Term built = state.unifier.build(formula, state.terms, [&](Ref work) {
      uint32_t number =
          numbers.try_emplace(state.unifier.slot_of(work), numbers.size()).first->second;
      return state.terms.make(
          work_head(state.terms[work.term].work_type(), number % MAX_WORK_VARIABLES));
    });
    std::string text(is_whole ? db.name(grammar.provable) : "");
    if (state.terms[built].size > 50 * LONGEST_SHOWN) throw OutOfFuel{};
    grammar.print(state.terms, built, text);
    return text.substr(!is_whole, LONGEST_SHOWN);
  } catch (OutOfFuel&) {
    return "(too large to show)";
  }

  Ref formula_of(const WrittenStep& step) {
    if (step.formula.empty())
      return {state.terms.make(work_head(grammar.formula_type, 0)), state.unifier.new_frame(1)};
    Term parsed = grammar.parse({step.formula.data(), uint32_t(step.formula.size())},
                                grammar.formula_type, state.theorem, state.theorem, state.terms);
    if (parsed == NONE) throw fault(step, "its formula is not well formed");
    return {parsed, 0};
  }

  void take(const WrittenStep& step, bool is_last) {
    Known made{formula_of(step), step.label, 0, {}, 0};
    Ref goal{state.library.formulas[state.theorem], 0};
    // A formula that is worked out is shown first as its label gives it.
    bool waits = step.formula.empty() && step.label != NONE && is_ordered;
    auto reach_goal = [&] {
      ProofState::Mark mark = state.mark();
      if (!is_last || state.unifier.unify(made.formula, goal)) return;
      state.undo(mark);
      throw fault(step, "the last step must give the theorem", goal, made.formula);
    };
    if (!waits) reach_goal();
    listed.clear();
    for (uint32_t premise : step.premises) {
      if (premise + first() >= known.size())
        throw std::out_of_range("a premise is no earlier step");
      listed.push_back(premise + first());
    }
    int64_t spare = std::max<int64_t>(0, state.unifier.fuel - FUEL_OF_ONE);
    state.unifier.fuel -= spare;
    if (step.label == NONE ? !find_label(made) : !justify(made)) throw explanation(step, made);
    state.unifier.fuel += spare;
    if (waits) reach_goal();
    made.apart_end = state.apart.size();
    known.push_back(std::move(made));
  }

  // It leaves nothing bound where it fails.
  bool justify(Known& made) {
    if (!state.may_use(made.label)) return false;
    size_t count = state.library.rules[made.label].premises.size();
    if (listed.size() > count) return false;
    ProofState::Mark mark = state.mark();
    first_apart = mark.apart;
    if ((made.frame = state.fit(made.formula, made.label)) == NONE) return state.undo(mark), false;
    ProofState::Mark fitted = state.mark();
    made.premises = listed;
    if (listed.size() == count && unfit_premise(made) == count) return true;
    state.undo(fitted);
    made.premises.assign(count, NONE);
    is_taken.assign(listed.size(), false);
    if (!is_ordered && assign(made, count, count - listed.size())) return true;
    return state.undo(mark), false;
  }

  size_t unfit_premise(const Known& made) {
    const std::vector<Term>& wanted = state.library.rules[made.label].premises;
    for (size_t n = 0; n < wanted.size(); ++n) {
      ProofState::Mark mark = state.mark();
      if (!state.unifier.unify({wanted[n], made.frame}, known[listed[n]].formula))
        return state.undo(mark), n;
    }
    return wanted.size();
  }

  // Finds the `left` premises: the listed steps in any order, and `unlisted` others. The premise
  // that the fewest steps fit goes first, or a label with ten would take ages to fail.
  bool assign(Known& made, size_t left, size_t unlisted) {
    if (!left) return state.respects_disjoint(nullptr, first_apart);
    state.unifier.burn(uint32_t(made.premises.size() - left));
    const std::vector<Term>& wanted = state.library.rules[made.label].premises;
    ProofState::Mark mark = state.mark();
    // A choice is a place in `listed`, or after those a place in `known`, counted from its end.
    auto step_of = [&](size_t choice) {
      return choice < listed.size() ? listed[choice]
                                    : uint32_t(known.size() - 1 - (choice - listed.size()));
    };
    auto fits = [&](size_t n, size_t choice) {
      return state.unifier.unify({wanted[n], made.frame}, known[step_of(choice)].formula);
    };
    std::vector<size_t> fewest, fit;
    size_t chosen = NONE, choices = listed.size() + (unlisted ? known.size() : 0);
    for (size_t n = 0; n < wanted.size(); ++n, fit.clear()) {
      if (made.premises[n] != NONE) continue;
      for (size_t choice = 0; choice < choices; ++choice, state.undo(mark))
        if ((choice >= listed.size() || !is_taken[choice]) && fits(n, choice))
          fit.push_back(choice);
      if (fit.empty()) return false;
      if (chosen == NONE || fit.size() < fewest.size()) fewest = fit, chosen = n;
    }
    for (size_t choice : fewest) {
      bool is_listed = choice < listed.size();
      fits(chosen, choice);
      made.premises[chosen] = step_of(choice);
      if (is_listed) is_taken[choice] = true;
      if (assign(made, left - 1, unlisted - !is_listed)) return true;
      if (is_listed) is_taken[choice] = false;
      state.undo(mark);
    }
    made.premises[chosen] = NONE;
    return false;
  }

  // Labels that need no further premise go first.
  bool find_label(Known& made) {
    std::vector<Id> labels = state.essentials;
    for (const Index* index : {&state.library.facts, &state.library.inferences})
      state.find(*index, made.formula, state.theorem, labels);
    auto count = [&](Id label) { return state.library.rules[label].premises.size(); };
    std::stable_sort(labels.begin(), labels.end(), [&](Id a, Id b) { return count(a) < count(b); });
    ProofState::Mark mark = state.mark();
    for (Id label : labels) {
      made.label = label;
      if (justify(made) && state.respects_disjoint(nullptr, mark.apart)) return true;
      state.undo(mark);
    }
    return false;
  }

  Fault explanation(const WrittenStep& step, Known made) {
    state.unifier.fuel = FUEL_OF_ONE;
    if (step.label == NONE)
      return fault(step, listed.empty() ? "no assertion gives it from earlier steps"
                                        : "no assertion gives it from those steps");
    Fault found = mismatch(step, made);
    state.unifier.fuel = FUEL_OF_ONE / 10;
    try {
      if (!step.formula.empty() && find_label(made))
        found.cause += " (" + named(made.label) + " would give it)";
    } catch (OutOfFuel&) {
    }
    return found;
  }

  Fault mismatch(const WrittenStep& step, Known made) {
    std::string label = named(step.label);
    if (!state.may_use(step.label))
      return fault(step,
                   label + (db.can_cite(state.theorem, step.label)
                                ? " is no logical step, or rests on an unproved theorem"
                                : " cannot be cited here: it is later, or another's hypothesis"));
    const Rule& rule = state.library.rules[step.label];
    size_t count = rule.premises.size();
    std::string takes =
        label + " takes " + std::to_string(count) + (count == 1 ? " premise" : " premises");
    if (listed.size() > count) return fault(step, takes + ", not " + std::to_string(listed.size()));
    ProofState::Mark mark = state.mark();
    if ((made.frame = state.fit(made.formula, step.label)) == NONE) {
      state.undo(mark);
      Term stated = rule.conclusion == NONE ? state.library.formulas[step.label] : rule.conclusion;
      return fault(step, label + " gives a formula of another form",
                   {stated, state.open(step.label)}, made.formula);
    }
    if (size_t n = listed.size() == count ? unfit_premise(made) : count; n < count)
      return fault(step,
                   "premise " + std::to_string(n + 1) + " of " + label + " is not what was given",
                   {rule.premises[n], made.frame}, known[listed[n]].formula);
    std::string needed;
    for (Term premise : rule.premises) needed += "\n  needed: " + shown({premise, made.frame});
    return fault(step, takes + ", and the earlier steps do not give all that it needs" + needed);
  }

  void require_disjoint(const WrittenStep& step, size_t place) {
    std::vector<ProofState::Apart> all;
    all.swap(state.apart);
    for (size_t n = place ? known[place - 1].apart_end : 0; n < known[place].apart_end; ++n) {
      state.apart = {all[n]};
      if (!state.respects_disjoint())
        throw fault(step, named(known[place].label) +
                              " has a `$d` that the theorem's do not meet, between `" +
                              shown(all[n].first, false) + "` and `" + shown(all[n].second, false) +
                              "`");
    }
    all.swap(state.apart);
  }

  ProofState state;
  const Database& db = state.db;
  const Grammar& grammar = state.library.grammar;
  const bool is_ordered;
  std::vector<Known> known;
  // Of the step at hand.
  std::vector<uint32_t> listed;
  std::vector<bool> is_taken;
  size_t first_apart = 0;
  // What a message calls each work variable.
  std::map<uint32_t, uint32_t> numbers;
};

}  // namespace

std::string proof_of_steps(const Library& library, Id theorem,
                           const std::vector<WrittenStep>& steps, bool is_ordered) {
  if (steps.empty()) throw std::out_of_range("there is no step");
  return Elaborator(library, theorem, is_ordered).proof(steps);
}

}  // namespace mm
