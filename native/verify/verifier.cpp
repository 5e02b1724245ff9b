// The stack machine of the specification, on strings of symbols. It knows no grammar.
//
// Its time goes into substitution. So a stack entry only points at its symbols, in the database or
// in an arena that never moves; a hypothesis is compared without being built; and variables are
// collected only where a `$d` asks for them.
#include "verify/verifier.h"

#include <algorithm>
#include <atomic>
#include <future>
#include <map>

#include "verify/proof_reading.h"
#include "verify/scanner.h"

namespace mm {
namespace {

// A few letters can double a formula again and again.
constexpr size_t MAX_SYMBOLS = 1 << 24, MAX_WORK = 1 << 27, WORK_PER_STEP = 512;
constexpr size_t MAX_DISJOINT_VARIABLES = 1 << 12, CHARACTERS_SHOWN = 2000;

// With no symbols it is unknown: a `?`, or what rests on one.
using Formula = View<Symbol>;

class Verifier {
 public:
  explicit Verifier(const Database& db) : db(db), variables(db.symbol_names.size()) {}

  // `extra` gets the conditions on dummy variables. Without it they must be declared.
  std::optional<Fault> run(Id id, std::string_view text,
                           std::set<std::pair<Symbol, Symbol>>* extra = nullptr) {
    theorem = id;
    extra_disjoint = extra;
    size_t place = SIZE_MAX;
    try {
      read_proof(db, theorem, text, steps);
      start();
      for (place = 0; place < steps.size(); ++place) take(steps[place]);
      finish();
      return std::nullopt;
    } catch (Fault& fault) {
      if (place < steps.size()) {
        std::vector<const char*> places;
        read_proof(db, theorem, text, steps, &places);
        fault.at = places[place];
        fault.step = uint32_t(place + 1 - std::count(steps.data(), steps.data() + place, SAVE));
      }
      fault.label = db.statements[theorem].label;
      return std::move(fault);
    }
  }

  std::vector<Step> steps;

 private:
  struct Variable {
    // What it stands for in the step at hand, without the typecode.
    Formula value;
    // The variables of that value in `collected`, if `collected_in` is this step.
    Span inside;
    size_t collected_in = 0, seen_in = 0;
    // Its row in `declared`, and whether it is mandatory, if `known_in` is this proof.
    size_t known_in = 0;
    uint32_t row = NONE;
    bool is_mandatory = false;
  };

  Variable& variable(Symbol symbol) { return variables[symbol >> 1]; }

  void start() {
    stack.clear();
    saved.clear();
    used = 0;
    work_left = MAX_WORK + WORK_PER_STEP * steps.size();
    has_declared = is_incomplete = false;
    keeps_all = std::find(steps.begin(), steps.end(), SAVE) != steps.end();
  }

  void take(Step step) {
    if (step < RECALL) {
      const Statement& cited = db.statements[step];
      if (cited.is_hypothesis()) stack.push_back(db.view(cited.formula));
      else apply(cited);
    } else if (step < SAVE) {
      stack.push_back(saved[step - RECALL]);
    } else if (step == SAVE) {
      saved.push_back(stack.back());
    } else {
      is_incomplete = true;
      stack.emplace_back();
    }
  }

  void finish() {
    if (stack.size() != 1)
      throw Fault(Fault::invalid,
                  "the proof leaves " + std::to_string(stack.size()) + " formulas, and not one");
    Formula wanted = db.formula(theorem);
    if (stack[0].size &&
        !std::equal(wanted.begin(), wanted.end(), stack[0].begin(), stack[0].end()))
      differ("the proof proves something else", wanted, stack[0]);
    if (is_incomplete) throw Fault(Fault::incomplete, "the proof is incomplete: it has a `?`");
  }

  void apply(const Statement& assertion) {
    View<Id> hypotheses = db.view(assertion.hypotheses);
    if (stack.size() < hypotheses.size)
      throw Fault(Fault::invalid, in_quotes(assertion.label) + " takes " +
                                      std::to_string(hypotheses.size) +
                                      " formulas, and there are " + std::to_string(stack.size()));
    const Formula* given = stack.data() + stack.size() - hypotheses.size;
    bool is_known = true;
    // A variable's `$f` comes before every `$e` that has the variable.
    for (size_t n = 0; n < hypotheses.size; ++n) {
      const Statement& hypothesis = db.statements[hypotheses[n]];
      Formula pattern = db.view(hypothesis.formula);
      if (!given[n].size) {
        is_known &= hypothesis.kind == 'e';
      } else if (hypothesis.kind == 'f') {
        if (pattern[0] != given[n][0]) mismatch(assertion, hypothesis, pattern, given[n]);
        variable(pattern[1]).value = {given[n].first + 1, given[n].size - 1};
      } else if (is_known && !matches(pattern, given[n])) {
        mismatch(assertion, hypothesis, substitute(pattern), given[n]);
      }
    }
    if (is_known && assertion.disjoint.size) require_disjoint(assertion);
    Formula result = is_known ? substitute(db.view(assertion.formula)) : Formula{};
    if (is_known && !keeps_all) result = moved_over({given, hypotheses.size}, result);
    stack.resize(stack.size() - hypotheses.size);
    stack.push_back(result);
  }

  bool matches(Formula pattern, Formula given) {
    spend(pattern.size + given.size);
    const Symbol* at = given.begin();
    for (Symbol symbol : pattern) {
      if (!is_variable(symbol)) {
        if (at == given.end() || *at++ != symbol) return false;
        continue;
      }
      Formula value = variable(symbol).value;
      if (value.size > size_t(given.end() - at) || !std::equal(value.begin(), value.end(), at))
        return false;
      at += value.size;
    }
    return at == given.end();
  }

  Formula substitute(Formula pattern) {
    Symbol *first = arena.get() + used, *out = first, *limit = arena.get() + MAX_SYMBOLS;
    for (const Symbol& symbol : pattern) {
      Formula part = is_variable(symbol) ? variable(symbol).value : Formula{&symbol, 1};
      if (part.size > size_t(limit - out))
        throw Fault(Fault::too_large, "the proof's formulas grow past 16 million symbols");
      if (part.size == 1) *out++ = part[0];
      else out = std::copy(part.begin(), part.end(), out);
    }
    used += out - first;
    spend(pattern.size + (out - first));
    return {first, uint32_t(out - first)};
  }

  // Where nothing is saved the arena is a stack too, so a long normal proof needs little of it.
  Formula moved_over(View<Formula> popped, Formula result) {
    std::less<const Symbol*> below;
    for (Formula entry : popped)
      if (entry.size && !below(entry.first, arena.get()) && below(entry.first, result.first)) {
        size_t start = entry.first - arena.get();
        used = std::copy(result.begin(), result.end(), arena.get() + start) - arena.get();
        return {entry.first, result.size};
      }
    return result;
  }

  void require_disjoint(const Statement& assertion) {
    ++step_count;
    collected.clear();
    View<Symbol> groups = db.view(assertion.disjoint);
    for (const Symbol* one = groups.begin(); one < groups.end(); ++one)
      for (const Symbol* other = one + 1; *one != NONE && *other != NONE; ++other) {
        Span left = variables_in(*one), right = variables_in(*other);
        spend(1 + size_t(left.size) * right.size);
        for (size_t i = left.start; i < left.start + left.size; ++i)
          for (size_t j = right.start; j < right.start + right.size; ++j)
            if (!are_disjoint(collected[i], collected[j]))
              not_disjoint(assertion, *one, *other, collected[i], collected[j]);
      }
  }

  Span variables_in(Symbol substituted) {
    Variable& outer = variable(substituted);
    if (outer.collected_in != step_count) {
      outer.collected_in = step_count;
      outer.inside.start = uint32_t(collected.size());
      spend(outer.value.size);
      ++visit;
      for (Symbol symbol : outer.value)
        if (is_variable(symbol) && variable(symbol).seen_in != visit) {
          variable(symbol).seen_in = visit;
          collected.push_back(symbol);
        }
      outer.inside.size = uint32_t(collected.size()) - outer.inside.start;
    }
    return outer.inside;
  }

  Variable& in_this_proof(Symbol symbol) {
    Variable& found = variable(symbol);
    if (found.known_in != proof_count) {
      found.known_in = proof_count;
      found.row = NONE;
      found.is_mandatory = false;
    }
    return found;
  }

  bool are_disjoint(Symbol a, Symbol b) {
    if (a == b) return false;
    if (!has_declared) gather_declared();
    const Variable &one = in_this_proof(a), &other = in_this_proof(b);
    if (extra_disjoint && !(one.is_mandatory && other.is_mandatory)) {
      extra_disjoint->insert(std::minmax(a, b));
      return true;
    }
    return one.row != NONE && other.row != NONE && declared[one.row * rows + other.row];
  }

  void gather_declared() {
    has_declared = true;
    ++proof_count;
    for (Id id : db.hypotheses(theorem))
      if (db.statements[id].kind == 'f') in_this_proof(db.formula(id)[1]).is_mandatory = true;
    uint32_t newest = db.statements[theorem].last_disjoint;
    rows = 0;
    for (uint32_t at = newest; at != NONE; at = db.disjoints[at].previous) {
      Span group = db.disjoints[at].variables;
      spend(size_t(group.size) * group.size);
      for (Symbol symbol : db.view(group))
        if (in_this_proof(symbol).row == NONE) variable(symbol).row = uint32_t(rows++);
    }
    if (rows > MAX_DISJOINT_VARIABLES)
      throw Fault(Fault::too_large, "the active `$d` statements have over 4,096 variables");
    declared.assign(rows * rows, false);
    for (uint32_t at = newest; at != NONE; at = db.disjoints[at].previous)
      for (Symbol a : db.view(db.disjoints[at].variables))
        for (Symbol b : db.view(db.disjoints[at].variables))
          declared[variable(a).row * rows + variable(b).row] = true;
  }

  void spend(size_t work) {
    if (work > work_left)
      throw Fault(Fault::too_large, "the proof's formulas are too long to check");
    work_left -= work;
  }

  [[noreturn]] void differ(std::string cause, Formula expected, Formula found) const {
    Fault fault(Fault::invalid, std::move(cause));
    fault.expected = db.text_of(expected, CHARACTERS_SHOWN);
    fault.found = db.text_of(found, CHARACTERS_SHOWN);
    throw fault;
  }

  [[noreturn]] void mismatch(const Statement& assertion, const Statement& hypothesis,
                             Formula expected, Formula found) const {
    differ("the hypothesis " + in_quotes(hypothesis.label) + " of " + in_quotes(assertion.label) +
               " does not match",
           expected, found);
  }

  [[noreturn]] void not_disjoint(const Statement& assertion, Symbol one, Symbol other, Symbol a,
                                 Symbol b) const {
    auto pair = [&](Symbol x, Symbol y) {
      return in_quotes("$d " + std::string(db.name(x)) + " " + std::string(db.name(y)));
    };
    throw Fault(Fault::invalid,
                in_quotes(assertion.label) + " has " + pair(one, other) + ", and " +
                    (a == b ? "both stand for formulas with " + in_quotes(db.name(a))
                            : "so the theorem needs " + pair(a, b)));
  }

  const Database& db;
  Id theorem = NONE;
  std::set<std::pair<Symbol, Symbol>>* extra_disjoint = nullptr;
  std::vector<Variable> variables;
  std::vector<Formula> stack, saved;
  // Pages that are never touched cost nothing.
  std::unique_ptr<Symbol[]> arena{new Symbol[MAX_SYMBOLS]};
  std::vector<Symbol> collected;
  // Which pairs of variables the theorem's active `$d` statements name.
  std::vector<char> declared;
  size_t used = 0, work_left = 0, rows = 0, visit = 0, step_count = 0, proof_count = 0;
  bool has_declared = false, is_incomplete = false, keeps_all = false;
};

}  // namespace

CheckResult check_answer(const Database& db, Id theorem, std::string_view text) {
  CheckResult result;
  try {
    require_characters(text);
    Verifier verifier(db);
    result.fault = verifier.run(theorem, text, &result.extra_disjoint);
    if (!result.fault) result.assertions = assertions_among(db, std::move(verifier.steps));
  } catch (Fault& fault) {
    result.fault = std::move(fault);
  }
  if (result.fault && result.fault->at) {
    result.fault->line = 1 + uint32_t(std::count(text.data(), result.fault->at, '\n'));
    result.fault->at = nullptr;
  }
  return result;
}

std::vector<Fault> verify_all(const Database& db, unsigned threads) {
  constexpr size_t SHARE = 128, MOST_OVER_LIMITS = 10;
  std::atomic<size_t> next{0}, over_limits{0};
  auto unchecked = [&](Id id) {
    Fault fault(Fault::too_large, "it is not checked, since ten proofs were too large");
    fault.label = db.statements[id].label;
    return fault;
  };
  auto work = [&] {
    Verifier verifier(db);
    std::map<Id, Fault> found;
    for (size_t first; (first = next.fetch_add(SHARE)) < db.statements.size();)
      for (Id id = Id(first); id < std::min(first + SHARE, db.statements.size()); ++id)
        if (db.statements[id].kind == 'p') {
          std::optional<Fault> fault = over_limits < MOST_OVER_LIMITS
                                           ? verifier.run(id, db.statements[id].proof)
                                           : unchecked(id);
          if (!fault) continue;
          over_limits += fault->kind == Fault::too_large;
          found.emplace(id, std::move(*fault));
        }
    return found;
  };
  std::vector<std::future<std::map<Id, Fault>>> others;
  for (size_t n = 1; n < threads && n * SHARE < db.statements.size(); ++n)
    others.push_back(std::async(std::launch::async, work));
  std::map<Id, Fault> found = work();
  for (auto& other : others) found.merge(other.get());
  std::vector<Fault> faults;
  for (auto& [id, fault] : found) {
    if (!fault.at) fault.at = db.statements[id].label.data();
    db.locate(fault);
    faults.push_back(std::move(fault));
  }
  return faults;
}

}  // namespace mm
