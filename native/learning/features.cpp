#include "learning/features.h"

namespace mm {
namespace {

// An assertion with fewer uses is known by its statement alone, as a new one is.
constexpr size_t USES_FOR_A_NAME = 5;

enum Kind : uint64_t { PATH = 1, OUTLINE, NEAR, SYMBOL, TWIN, GIVEN, COUNT, NAME, LINK, HIDDEN };

template <size_t N, class... Parts>
void add(Bag<N>& bag, Parts... parts) {
  Feature added = feature(parts...);
  for (Feature& slot : bag)
    if (slot == 0 || slot == added) {
      slot = added;
      return;
    }
}

struct Site {
  Term term;
  // `path` has the syntax axioms above it, `place` only the first, and `parent` only the last.
  uint64_t path, place, parent;
  // `outline` is its name with those of its constant children, such as an operation's sign.
  uint64_t name, outline;
  uint32_t depth, rank;
};

// From the root down. What is under the root's first child, often an antecedent, comes later.
std::vector<Site> sites_of(const UsageStats& stats, const Terms& terms, Term root, size_t most) {
  std::vector<Site> sites;
  sites.reserve(std::min<size_t>(2 * most, terms[root].size));
  sites.push_back({root, 0, 0, 0, 0, 0, 0, 0});
  for (size_t n = 0; n < sites.size(); ++n) {
    const Node& node = terms[sites[n].term];
    sites[n].outline = sites[n].name = name_of(stats, node);
    Site above = sites[n];
    for (uint32_t k = node.arity; k--;) {
      const Node& child = terms[node.children[k]];
      if (!child.arity && !child.is_work() && stats.library.db.statements[child.head].kind != 'f')
        sites[n].outline = key(sites[n].outline, k, name_of(stats, child));
      if (sites.size() < 2 * most)
        sites.push_back({node.children[k], key(above.path, above.name, k),
                         key(n ? above.place : above.name, k), key(above.name, k), 0, 0,
                         above.depth + 1, above.rank + 1 + (!n && !k)});
    }
  }
  std::stable_sort(sites.begin(), sites.end(), [](auto& a, auto& b) { return a.rank < b.rank; });
  sites.resize(std::min(most, sites.size()));
  return sites;
}

const Site* first_with(const std::vector<Site>& sites, Term term) {
  auto found = std::find_if(sites.begin(), sites.end(), [&](auto& s) { return s.term == term; });
  return found == sites.end() ? nullptr : &*found;
}

template <size_t N>
void add_site(Bag<N>& bag, const std::vector<Site>& sites, const Site& site) {
  if (site.depth <= 4) add(bag, PATH, site.path, site.name);
  if (site.outline != site.name) add(bag, OUTLINE, site.parent, site.outline);
  if (site.outline != site.name && site.depth <= 2) add(bag, OUTLINE, site.path, site.outline);
  if (site.depth > 1) add(bag, NEAR, site.parent, site.name);
  if (const Site* twin = first_with(sites, site.term); twin != &site && site.depth <= 4)
    add(bag, TWIN, twin->place, site.place);
}

}  // namespace

uint64_t name_of(const UsageStats& stats, const Node& node) {
  if (!node.is_work()) return stats.names[node.head];
  return key(WORK, stats.library.db.name(stats.library.grammar.typecodes[node.work_type()])[0]);
}

Signature signature_of(const UsageStats& stats, const Terms& terms, Term formula) {
  Signature signature{};
  auto set = [&](uint64_t hash) { signature[hash / 64 % 4] |= uint64_t(1) << hash % 64; };
  std::vector<Site> sites = sites_of(stats, terms, formula, 20);
  for (size_t n = 0; n < sites.size(); ++n) {
    const Node& node = terms[sites[n].term];
    if (!node.is_work()) set(key(PATH, sites[n].path, sites[n].name));
    if (!node.is_open && n < 12) set(key(TWIN, sites[n].path, node.hash));
  }
  return signature;
}

RuleFeatures features_of_rule(const UsageStats& stats, Id label) {
  RuleFeatures bag{};
  if (label == NONE || stats.library.rules[label].conclusion == NONE) return add(bag, GIVEN), bag;
  const Rule& rule = stats.library.rules[label];
  const Terms& terms = stats.library.terms;
  if (stats.users[label].size() >= USES_FOR_A_NAME)
    for (int copy : {0, 1, 2}) add(bag, NAME, copy, stats.names[label]);
  std::vector<Site> concluded = sites_of(stats, terms, rule.conclusion, 24);
  add(bag, COUNT, rule.premises.size(), rule.disjoint.empty());
  add(bag, COUNT, magnitude(terms[rule.conclusion].size), rule.premises.empty(), 0);
  for (size_t n = 0; n < concluded.size() && !bag[rule.premises.empty() ? 47 : 29]; ++n)
    add_site(bag, concluded, concluded[n]);
  // The last premise is most often the one that matters.
  for (size_t n = rule.premises.size(), back = 0; n-- && back < 4; ++back)
    for (const Site& site : sites_of(stats, terms, rule.premises[n], back ? 4 : 8)) {
      const Site* same = first_with(concluded, site.term);
      if (same) add(bag, LINK, back, site.path, same->place);
      else add(bag, HIDDEN, back, site.path, site.outline);
    }
  for (Id symbol : stats.symbols[label]) add(bag, SYMBOL, stats.names[symbol]);
  return bag;
}

Featurizer::Featurizer(const UsageStats& stats, const ProofState& state)
    : stats_(stats), state_(state) {
  add(theorem_, COUNT, magnitude(state.essentials.size()), 0, 0);
  std::vector<std::pair<Site, bool>> all;
  auto read = [&](Id statement, bool is_given) {
    for (const Site& site : sites_of(stats, state.terms, state.library.formulas[statement], 48))
      all.emplace_back(site, is_given);
  };
  for (Id hypothesis : state.essentials) read(hypothesis, true);
  read(state.theorem, false);
  std::stable_sort(all.begin(), all.end(),
                   [](auto& a, auto& b) { return a.first.depth < b.first.depth; });
  for (const auto& [site, is_given] : all) {
    uint64_t place = key(is_given, site.depth <= 2 ? site.path : 1);
    places_.emplace(site.term, place);
    if (parts_.size() < 200) parts_.emplace_back(site.term, place);
    if (site.depth <= 2 && !theorem_[39]) add(theorem_, GIVEN, place, site.outline);
  }
  for (Id symbol : stats.symbols[state.theorem]) add(theorem_, SYMBOL, stats.names[symbol], 0);
}

GoalFeatures Featurizer::features_of(const std::vector<Ref>& formulas, size_t focus) const {
  const Terms& terms = state_.terms;
  GoalFeatures features{{}, {}, theorem_, {}};
  std::vector<Site> sites = sites_of(stats_, terms, formulas[focus].term, 56);
  const Node& whole = terms[formulas[focus].term];
  add(features.focus, COUNT, magnitude(whole.size), whole.is_open);
  for (const Site& site : sites) {
    add_site(features.focus, sites, site);
    if (site.depth > 3 || terms[site.term].is_open) continue;
    auto found = places_.find(site.term);
    add(features.focus, GIVEN, site.place, found == places_.end() ? 0 : found->second);
  }
  add(features.others, COUNT, formulas.size(), std::min<size_t>(focus, 3), 0, 0);
  for (size_t away = 1; away < formulas.size() && !features.others.back(); ++away)
    for (size_t n : {focus - away, focus + away}) {
      if (n >= formulas.size()) continue;
      for (const Site& site : sites_of(stats_, terms, formulas[n].term, 9)) {
        const Site* same = first_with(sites, site.term);
        if (same) add(features.others, LINK, site.path, same->place, terms[site.term].is_open);
        else add(features.others, HIDDEN, site.path, site.outline);
      }
    }
  return features;
}

std::vector<Piece> Featurizer::pieces_for(Term focus, Id label, size_t variable,
                                          uint32_t type) const {
  const Terms& terms = state_.terms;
  if (type == NONE) type = terms[state_.library.rules[label].variables[variable]].work_type();
  uint64_t whose = key(stats_.names[label], variable);
  std::vector<Piece> pieces{{NONE, {}}};
  add(pieces[0].features, HIDDEN), add(pieces[0].features, HIDDEN, whose);
  auto offer = [&](Term term, uint64_t place) {
    const Node& node = terms[term];
    if (node.is_open || state_.library.grammar.type_of(state_.db.formula(node.head)[0]) != type)
      return;
    auto piece =
        std::find_if(pieces.begin(), pieces.end(), [&](auto& p) { return p.term == term; });
    if (piece == pieces.end()) {
      if (pieces.size() == PIECES) return;
      piece = pieces.insert(piece, Piece{term, {}});
      add(piece->features, NAME, whose, stats_.names[node.head]);
      add(piece->features, COUNT, stats_.names[node.head], magnitude(node.size));
    }
    add(piece->features, LINK, whose, place), add(piece->features, LINK, place);
  };
  std::vector<Site> sites = sites_of(stats_, terms, focus, 24);
  for (size_t n = 0; n < std::max(sites.size(), parts_.size()); ++n) {
    if (n < sites.size()) offer(sites[n].term, key(PATH, sites[n].path));
    if (n < parts_.size()) offer(parts_[n].first, parts_[n].second);
  }
  return pieces;
}

}  // namespace mm
