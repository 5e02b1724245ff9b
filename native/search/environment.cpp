#include "search/environment.h"

#include <charconv>
#include <numeric>

namespace mm {
namespace {

constexpr int64_t STEP_FUEL = 2'000'000, SURVEY_FUEL = 50'000'000;
constexpr uint32_t MAX_GOAL_SIZE = 200'000, MAX_STEP_BYTES = 1 << 20;
// Heads above all statements. A goal's has the number of its work variables.
constexpr uint32_t GOAL = 1 << 30, APART = GOAL - 1;

std::vector<std::string_view> words_of(std::string_view line) {
  std::vector<std::string_view> words;
  for (size_t at = 0, end; at < line.size(); at = end + 1) {
    for (end = at; end < line.size() && uint8_t(line[end]) > ' ';) ++end;
    if (end > at) words.push_back(line.substr(at, end - at));
  }
  return words;
}

}  // namespace

Environment::Environment(const Library& library, Id theorem)
    : state(library, theorem), root(goal_of(library.formulas[theorem])) {}

Term Environment::goal_of(Term formula) { return state.terms.make(GOAL, {&formula, 1}); }

std::vector<Ref> Environment::load(Term goal, int64_t fuel) {
  if (goal >= state.terms.count() || (state.terms[goal].head & (GOAL | WORK)) != GOAL)
    throw std::out_of_range("no such goal");
  const Node& node = state.terms[goal];
  state.start(fuel);
  uses_.clear();
  state.unifier.new_frame(node.head - GOAL);
  std::vector<Ref> formulas;
  for (Term part : node) {
    const Node& inner = state.terms[part];
    if (inner.head == APART)
      state.apart.push_back({{inner.children[0], 0}, {inner.children[1], 0}});
    else formulas.push_back({part, 0});
  }
  return formulas;
}

std::string Environment::text_of(Term goal) const {
  std::string text;
  text.reserve(4 * state.terms[goal].size + 16);
  for (Term part : state.terms[goal]) {
    if (!text.empty()) text += '\n';
    bool is_condition = state.terms[part].head == APART;
    text += is_condition ? "$d" : state.db.name(state.library.grammar.provable);
    for (Term term :
         is_condition ? View<Term>{state.terms[part].children, 2} : View<Term>{&part, 1})
      state.library.grammar.print(state.terms, term, text);
  }
  return text;
}

std::optional<std::vector<Term>> Environment::apply(Term goal, std::string_view step) try {
  std::vector<Open> open;
  for (Ref formula : load(goal, STEP_FUEL)) open.push_back({formula});
  if (!take(open, step)) return std::nullopt;
  std::optional<std::vector<Cluster>> clusters = split(open);
  if (!clusters) return std::nullopt;
  std::vector<Term> goals;
  for (const Cluster& cluster : *clusters) goals.push_back(cluster.goal);
  return goals;
} catch (OutOfFuel&) {
  return std::nullopt;
}

std::vector<Environment::Part> Environment::parts_after(Term goal, std::string_view step) {
  std::vector<Open> open;
  for (Ref formula : load(goal, STEP_FUEL)) open.push_back({formula, uint32_t(open.size())});
  uses_.resize(open.size());
  std::vector<Part> parts;
  if (take(open, step))
    for (const Cluster& cluster : split(open).value_or(std::vector<Cluster>())) {
      parts.push_back({cluster.goal, {}});
      for (Open formula : cluster.formulas) parts.back().origins.push_back(formula.use);
    }
  return parts;
}

bool Environment::take(std::vector<Open>& open, std::string_view step) {
  if (step.size() > MAX_STEP_BYTES) return false;
  while (!step.empty() && uint8_t(step.back()) <= ' ') step.remove_suffix(1);
  for (size_t end; (end = step.find('\n')) != step.npos; step.remove_prefix(end + 1))
    if (end && !take_line(open, step.substr(0, end))) return false;
  return take_line(open, step);
}

bool Environment::take_line(std::vector<Open>& open, std::string_view line) {
  std::vector<std::string_view> words = words_of(line);
  size_t position = 1, at = 0;
  if (!words.empty() && words[0][0] == '@') {
    const char* end = words[0].data() + words[0].size();
    auto read = std::from_chars(words[at++].data() + 1, end, position);
    if (read.ptr != end || read.ec != std::errc()) return false;
  }
  if (at == words.size() || --position >= open.size()) return false;
  Id label = state.db.labels.find(words[at]);
  if (!state.may_use(label)) return false;
  Open target = open[position];
  uint32_t frame = state.fit(target.formula, label);
  if (frame == NONE || !substitute(label, frame, words, at + 1)) return false;
  const std::vector<Term>& premises = state.library.rules[label].premises;
  auto next = open.erase(open.begin() + std::ptrdiff_t(position));
  next = open.insert(next, premises.size(), Open{});
  if (target.use != NONE) uses_[target.use] = {label, frame, uint32_t(uses_.size())};
  for (Term premise : premises) {
    *next++ = {{premise, frame}, target.use == NONE ? NONE : uint32_t(uses_.size())};
    if (target.use != NONE) uses_.emplace_back();
  }
  return true;
}

bool Environment::substitute(Id label, uint32_t frame, const std::vector<std::string_view>& words,
                             size_t at) {
  const Database& db = state.db;
  std::vector<Symbol> symbols;
  for (; at < words.size(); ++at) {
    if (words.size() - at < 4 || words[at] != "{{" || words[at + 2] != ":") return false;
    Symbol name = db.symbols.find(words[at + 1]);
    Term variable = NONE;
    size_t number = 0;
    for (Id hypothesis : db.hypotheses(label))
      if (db.statements[hypothesis].kind == 'f') {
        if (db.formula(hypothesis)[1] == name)
          variable = state.library.rules[label].variables[number];
        ++number;
      }
    if (variable == NONE) return false;
    symbols.clear();
    // A database may have `}}` as a symbol.
    auto is_end = [&] {
      return words[at] == "}}" && (at + 1 == words.size() || words[at + 1] == "{{");
    };
    for (at += 3; at < words.size() && !is_end(); ++at)
      if (symbols.emplace_back(db.symbols.find(words[at])) == NONE) return false;
    if (at == words.size()) return false;
    Term value = state.library.grammar.parse({symbols.data(), uint32_t(symbols.size())},
                                             state.terms[variable].work_type(), state.theorem,
                                             state.theorem, state.terms);
    if (value == NONE || !state.unifier.unify({variable, frame}, {value, 0})) return false;
  }
  return true;
}

std::optional<std::vector<Environment::Cluster>> Environment::split(const std::vector<Open>& open) {
  Unifier& unifier = state.unifier;
  Terms& terms = state.terms;
  std::vector<ProofState::Apart> pending;
  if (!state.respects_disjoint(&pending)) return std::nullopt;

  // Formulas are joined by a work variable, or by a condition between two.
  std::vector<uint32_t> leaders(open.size());
  std::iota(leaders.begin(), leaders.end(), 0);
  auto leader = [&](uint32_t n) {
    while (leaders[n] != n) n = leaders[n] = leaders[leaders[n]];
    return n;
  };
  auto join = [&](uint32_t a, uint32_t b) {
    a = leader(a), b = leader(b);
    leaders[std::max(a, b)] = std::min(a, b);
  };
  struct Home {
    uint32_t formula;
    Term renamed = NONE;
  };
  std::unordered_map<uint32_t, Home> homes;
  for (uint32_t n = 0; n < open.size(); ++n)
    unifier.all_leaves(open[n].formula, false, [&](Ref work) {
      join(n, homes.try_emplace(unifier.slot_of(work), Home{n}).first->second.formula);
      return true;
    });
  // One that no formula has any more will be a fresh dummy, which meets every condition.
  auto is_gone = [&](Ref ref) {
    return terms[ref.term].is_work() && !homes.count(unifier.slot_of(ref));
  };
  auto is_idle = [&](auto pair) { return is_gone(pair.first) || is_gone(pair.second); };
  pending.erase(std::remove_if(pending.begin(), pending.end(), is_idle), pending.end());
  auto home_of = [&](Ref work) -> Home& { return homes.at(unifier.slot_of(work)); };
  for (auto& [a, b] : pending) {
    if (!terms[a.term].is_work()) std::swap(a, b);
    if (terms[b.term].is_work()) join(home_of(a).formula, home_of(b).formula);
  }

  std::vector<Cluster> clusters;
  std::vector<Term> parts;
  for (uint32_t first = 0; first < open.size(); ++first) {
    if (leader(first) != first) continue;
    uint32_t count = 0;
    auto rename = [&](Ref work) {
      Term& renamed = home_of(work).renamed;
      if (renamed == NONE) renamed = terms.make(work_head(terms[work.term].work_type(), count++));
      return renamed;
    };
    Cluster cluster;
    parts.clear();
    for (uint32_t n = first; n < open.size(); ++n) {
      unifier.burn(0);
      if (leader(n) != first) continue;
      cluster.formulas.push_back(open[n]);
      parts.push_back(unifier.build(open[n].formula, terms, rename));
    }
    if (Id hypothesis = count ? NONE : state.hypothesis_for(parts[0]); hypothesis != NONE) {
      if (open[first].use != NONE) uses_[open[first].use].label = hypothesis;
      continue;
    }
    for (auto [a, b] : pending)
      if (leader(home_of(a).formula) == first) {
        cluster.conditions.emplace_back(a, b);
        Term both[] = {rename(a), terms[b.term].is_work() ? rename(b) : b.term};
        if (terms[both[0]].head < terms[both[1]].head) std::swap(both[0], both[1]);
        parts.push_back(terms.make(APART, {both, 2}));
      }
    auto conditions = parts.begin() + std::ptrdiff_t(cluster.formulas.size());
    std::sort(conditions, parts.end(),
              [&](Term a, Term b) { return terms[a].hash < terms[b].hash; });
    parts.erase(std::unique(conditions, parts.end()), parts.end());
    cluster.goal = terms.make(GOAL + count, parts);
    const Node& made = terms[cluster.goal];
    if (made.size > MAX_GOAL_SIZE || made.depth > MAX_FORMULA_DEPTH) return std::nullopt;
    clusters.push_back(std::move(cluster));
  }
  return clusters;
}

std::vector<Id> Environment::fitting(Term goal, uint32_t position) {
  Ref formula = load(goal, SURVEY_FUEL).at(position);
  std::vector<Id> labels = state.essentials, found;
  for (const Index* index : {&state.library.facts, &state.library.inferences})
    state.find(*index, formula, state.theorem, labels);
  ProofState::Mark mark = state.mark();
  for (Id label : labels) {
    state.unifier.fuel = STEP_FUEL;
    try {
      if (state.fit(formula, label) != NONE && state.respects_disjoint()) found.push_back(label);
    } catch (OutOfFuel&) {
    }
    state.undo(mark);
  }
  return found;
}

// The premise that the fewest hypotheses fit goes first, or a rule with ten would take ages to
// fail.
bool Environment::close_by_hypotheses(std::vector<Term> premises, uint32_t frame) {
  if (premises.empty()) return state.respects_disjoint();
  state.unifier.burn(uint32_t(premises.size()));
  ProofState::Mark mark = state.mark();
  std::vector<Id> fewest, fit;
  size_t chosen = 0;
  for (size_t n = 0; n < premises.size(); ++n, fit.clear()) {
    for (Id hypothesis : state.essentials) {
      if (state.fit({premises[n], frame}, hypothesis) != NONE) fit.push_back(hypothesis);
      state.undo(mark);
    }
    if (fit.empty()) return false;
    if (!n || fit.size() < fewest.size()) fewest = fit, chosen = n;
  }
  Ref premise{premises[chosen], frame};
  premises.erase(premises.begin() + std::ptrdiff_t(chosen));
  for (Id hypothesis : fewest) {
    state.fit(premise, hypothesis);
    if (close_by_hypotheses(premises, frame)) return true;
    state.undo(mark);
  }
  return false;
}

Id Environment::generalisation() {
  for (Id label : fitting(root, 0)) try {
      uint32_t frame = state.fit(load(root, STEP_FUEL)[0], label);
      const Rule& rule = state.library.rules[label];
      if (rule.is_usable && close_by_hypotheses(rule.premises, frame)) return label;
    } catch (OutOfFuel&) {
    }
  return NONE;
}

}  // namespace mm
