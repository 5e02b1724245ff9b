#include "learning/features.h"

namespace mm {
namespace {

// An assertion with fewer uses is known by its statement alone, as a new one is.
constexpr size_t USES_FOR_A_NAME = 5;

enum Kind : uint64_t { PATH = 1, OUTLINE, NEAR, SYMBOL, TWIN, GIVEN, COUNT, NAME, LINK, HIDDEN };

template <class... More>
uint64_t key(uint64_t first, More... more) {
  uint64_t hash = mix(0x9E3779B9, first);
  ((hash = mix(hash, uint64_t(more))), ...);
  return hash;
}

template <size_t N, class... Parts>
void add(Bag<N>& bag, Parts... parts) {
  Word word = Word(1 + key(parts...) % UINT16_MAX);
  for (Word& slot : bag)
    if (slot == 0 || slot == word) {
      slot = word;
      return;
    }
}

struct Spot {
  Term term;
  // `path` has the syntax axioms above it, `place` only the first, and `parent` only the last.
  uint64_t path, place, parent;
  // `outline` is its name with those of its constant children, such as an operation's sign.
  uint64_t name, outline;
  uint32_t depth, rank;
};

// From the root down. What is under the root's first child, often an antecedent, comes later.
std::vector<Spot> spots_of(const Habits& habits, const Terms& terms, Term root, size_t most) {
  auto name_of = [&](const Node& node) {
    return node.is_work()
               ? key(WORK,
                     habits.library.db.name(habits.library.grammar.typecodes[node.work_type()])[0])
               : habits.names[node.head];
  };
  std::vector<Spot> spots{{root, 0, 0, 0, 0, 0, 0, 0}};
  for (size_t n = 0; n < spots.size(); ++n) {
    const Node& node = terms[spots[n].term];
    spots[n].outline = spots[n].name = name_of(node);
    Spot above = spots[n];
    for (uint32_t k = node.arity; k--;) {
      const Node& child = terms[node.children[k]];
      if (!child.arity && !child.is_work() && habits.library.db.statements[child.head].kind != 'f')
        spots[n].outline = key(spots[n].outline, k, name_of(child));
      if (spots.size() < 2 * most)
        spots.push_back({node.children[k], key(above.path, above.name, k),
                         key(n ? above.place : above.name, k), key(above.name, k), 0, 0,
                         above.depth + 1, above.rank + 1 + (!n && !k)});
    }
  }
  std::stable_sort(spots.begin(), spots.end(), [](auto& a, auto& b) { return a.rank < b.rank; });
  spots.resize(std::min(most, spots.size()));
  return spots;
}

const Spot* first_with(const std::vector<Spot>& spots, Term term) {
  auto found = std::find_if(spots.begin(), spots.end(), [&](auto& s) { return s.term == term; });
  return found == spots.end() ? nullptr : &*found;
}

template <size_t N>
void add_spot(Bag<N>& bag, const std::vector<Spot>& spots, const Spot& spot) {
  if (spot.depth <= 4) add(bag, PATH, spot.path, spot.name);
  if (spot.outline != spot.name) add(bag, OUTLINE, spot.parent, spot.outline);
  if (spot.outline != spot.name && spot.depth <= 2) add(bag, OUTLINE, spot.path, spot.outline);
  if (spot.depth > 1) add(bag, NEAR, spot.parent, spot.name);
  if (const Spot* twin = first_with(spots, spot.term); twin != &spot && spot.depth <= 4)
    add(bag, TWIN, twin->place, spot.place);
}

}  // namespace

RuleWords words_of_rule(const Habits& habits, Id label) {
  const Rule& rule = habits.library.rules[label];
  const Terms& terms = habits.library.terms;
  RuleWords bag{};
  if (rule.conclusion == NONE) return add(bag, GIVEN), bag;
  if (habits.users[label].size() >= USES_FOR_A_NAME)
    for (int copy : {0, 1, 2}) add(bag, NAME, copy, habits.names[label]);
  std::vector<Spot> concluded = spots_of(habits, terms, rule.conclusion, 24);
  add(bag, COUNT, rule.premises.size(), rule.disjoint.empty());
  add(bag, COUNT, magnitude(terms[rule.conclusion].size), rule.premises.empty(), 0);
  for (size_t n = 0; n < concluded.size() && !bag[rule.premises.empty() ? 47 : 29]; ++n)
    add_spot(bag, concluded, concluded[n]);
  // The last premise is most often the one that matters.
  for (size_t n = rule.premises.size(), back = 0; n-- && back < 4; ++back)
    for (const Spot& spot : spots_of(habits, terms, rule.premises[n], back ? 4 : 8)) {
      const Spot* same = first_with(concluded, spot.term);
      if (same) add(bag, LINK, back, spot.path, same->place);
      else add(bag, HIDDEN, back, spot.path, spot.outline);
    }
  for (Id symbol : habits.symbols[label]) add(bag, SYMBOL, habits.names[symbol]);
  return bag;
}

Describer::Describer(const Habits& habits, const Workbench& bench)
    : habits_(habits), bench_(bench) {
  add(theorem_, COUNT, magnitude(bench.essentials.size()), 0, 0);
  std::vector<std::pair<Spot, bool>> all;
  auto read = [&](Id statement, bool is_given) {
    for (const Spot& spot : spots_of(habits, bench.terms, bench.library.formulas[statement], 48))
      all.emplace_back(spot, is_given);
  };
  for (Id hypothesis : bench.essentials) read(hypothesis, true);
  read(bench.theorem, false);
  std::stable_sort(all.begin(), all.end(),
                   [](auto& a, auto& b) { return a.first.depth < b.first.depth; });
  for (const auto& [spot, is_given] : all) {
    uint64_t place = key(is_given, spot.depth <= 2 ? spot.path : 1);
    places_.emplace(spot.term, place);
    if (parts_.size() < 200) parts_.emplace_back(spot.term, place);
    if (spot.depth <= 2 && !theorem_[39]) add(theorem_, GIVEN, place, spot.outline);
  }
  for (Id symbol : habits.symbols[bench.theorem]) add(theorem_, SYMBOL, habits.names[symbol], 0);
}

GoalWords Describer::words_of(const std::vector<Ref>& formulas, size_t focus) const {
  const Terms& terms = bench_.terms;
  GoalWords words{{}, {}, theorem_};
  std::vector<Spot> spots = spots_of(habits_, terms, formulas[focus].term, 56);
  const Node& whole = terms[formulas[focus].term];
  add(words.focus, COUNT, magnitude(whole.size), whole.is_open);
  for (const Spot& spot : spots) {
    add_spot(words.focus, spots, spot);
    if (spot.depth > 3 || terms[spot.term].is_open) continue;
    auto found = places_.find(spot.term);
    add(words.focus, GIVEN, spot.place, found == places_.end() ? 0 : found->second);
  }
  add(words.others, COUNT, formulas.size(), std::min<size_t>(focus, 3), 0, 0);
  for (size_t away = 1; away < formulas.size() && !words.others.back(); ++away)
    for (size_t n : {focus - away, focus + away}) {
      if (n >= formulas.size()) continue;
      for (const Spot& spot : spots_of(habits_, terms, formulas[n].term, 9)) {
        const Spot* same = first_with(spots, spot.term);
        if (same) add(words.others, LINK, spot.path, same->place, terms[spot.term].is_open);
        else add(words.others, HIDDEN, spot.path, spot.outline);
      }
    }
  return words;
}

std::vector<Piece> Describer::pieces_for(Term focus, Id label, size_t variable,
                                         uint32_t type) const {
  const Terms& terms = bench_.terms;
  if (type == NONE) type = terms[bench_.library.rules[label].variables[variable]].work_type();
  uint64_t whose = key(habits_.names[label], variable);
  std::vector<Piece> pieces{{NONE, {}}};
  add(pieces[0].words, HIDDEN), add(pieces[0].words, HIDDEN, whose);
  auto offer = [&](Term term, uint64_t place) {
    const Node& node = terms[term];
    if (node.is_open || bench_.library.grammar.type_of(bench_.db.formula(node.head)[0]) != type)
      return;
    auto piece =
        std::find_if(pieces.begin(), pieces.end(), [&](auto& p) { return p.term == term; });
    if (piece == pieces.end()) {
      if (pieces.size() == PIECES) return;
      piece = pieces.insert(piece, Piece{term, {}});
      add(piece->words, NAME, whose, habits_.names[node.head]);
      add(piece->words, COUNT, habits_.names[node.head], magnitude(node.size));
    }
    add(piece->words, LINK, whose, place), add(piece->words, LINK, place);
  };
  std::vector<Spot> spots = spots_of(habits_, terms, focus, 24);
  for (size_t n = 0; n < std::max(spots.size(), parts_.size()); ++n) {
    if (n < spots.size()) offer(spots[n].term, key(PATH, spots[n].path));
    if (n < parts_.size()) offer(parts_[n].first, parts_[n].second);
  }
  return pieces;
}

}  // namespace mm
