#include "learning/usage_stats.h"

#include <cmath>

namespace mm {
namespace {

constexpr size_t NEIGHBOURS = 32, COMMONEST_TRAIT = 4000;

uint64_t hash_of(std::string_view text) {
  uint64_t hash = text.size();
  for (char c : text) hash = mix(hash, uint8_t(c));
  return hash;
}

template <class T>
void keep_distinct(std::vector<T>& items) {
  std::sort(items.begin(), items.end());
  items.erase(std::unique(items.begin(), items.end()), items.end());
}

template <class Visit>
void each_node(const Library& library, Id assertion, const Visit& visit) {
  std::vector<std::pair<Term, bool>> stack{{library.formulas[assertion], true}};
  for (Id hypothesis : library.db.hypotheses(assertion))
    if (library.db.statements[hypothesis].kind == 'e')
      stack.emplace_back(library.formulas[hypothesis], false);
  while (!stack.empty()) {
    auto [term, is_concluded] = stack.back();
    stack.pop_back();
    const Node& node = library.terms[term];
    if (library.db.statements[node.head].kind != 'f') visit(node, is_concluded);
    for (Term child : node) stack.emplace_back(child, is_concluded);
  }
}

}  // namespace

UsageStats::UsageStats(const Library& library, const Proofs& proofs) : library(library) {
  const Database& db = library.db;
  size_t count = db.statements.size();
  cited.resize(count), users.resize(count), symbols.resize(count);
  spread.resize(count), lengths.resize(count);
  for (Id id = 0; id < count; ++id) {
    const Statement& statement = db.statements[id];
    names.push_back(hash_of(statement.kind == 'f' ? db.name(db.formula(id)[0]) : statement.label));
  }
  for (const auto& [theorem, assertions] : proofs)
    for (Id assertion : cited.at(theorem) = assertions) users.at(assertion).push_back(theorem);
  for (Id id = 0; id < count; ++id) {
    if (library.rules[id].conclusion == NONE) continue;
    each_node(library, id, [&](const Node& node, bool) { symbols[id].push_back(node.head); });
    keep_distinct(symbols[id]);
    for (Id symbol : symbols[id]) ++spread[symbol];
    for (uint64_t trait : traits_of(id)) having[trait].push_back(id);
  }
  for (const auto& [trait, assertions] : having)
    for (Id id : assertions) lengths[id] += std::pow(rarity(assertions.size()), 2.0f);
  for (float& length : lengths) length = std::sqrt(length + 1);
}

float UsageStats::rarity(size_t assertions) const {
  return std::log(float(names.size() + 1) / float(assertions + 1));
}

std::vector<uint64_t> UsageStats::traits_of(Id assertion) const {
  std::vector<uint64_t> traits;
  each_node(library, assertion, [&](const Node& node, bool is_concluded) {
    uint64_t outline = mix(1, names[node.head]);
    for (Term child : node) outline = mix(outline, names[library.terms[child].head]);
    traits.insert(traits.end(), {names[node.head], outline, node.hash, mix(outline, is_concluded)});
  });
  keep_distinct(traits);
  return traits;
}

Priors::Priors(const UsageStats& stats, Id theorem, Id horizon)
    : stats_(stats),
      horizon_(horizon),
      priors_(horizon),
      likeness_(horizon),
      votes_(horizon),
      is_own_symbol_(stats.names.size()) {
  for (Id symbol : stats.symbols[theorem]) is_own_symbol_[symbol] = true;
  std::vector<Id> alike;
  for (uint64_t trait : stats.traits_of(theorem)) {
    const std::vector<Id>& all = stats.having.at(trait);
    size_t count = std::lower_bound(all.begin(), all.end(), horizon) - all.begin();
    float weight = std::pow(stats.rarity(all.size()), 2.0f) / stats.lengths[theorem];
    // Of a common trait, only the nearest holders count.
    for (size_t n = count > COMMONEST_TRAIT ? count - COMMONEST_TRAIT / 8 : 0; n < count; ++n) {
      if (likeness_[all[n]] == 0 && !stats.cited[all[n]].empty()) alike.push_back(all[n]);
      likeness_[all[n]] += weight / stats.lengths[all[n]];
    }
  }
  auto end = alike.begin() + std::ptrdiff_t(std::min(NEIGHBOURS, alike.size()));
  std::partial_sort(alike.begin(), end, alike.end(), [&](Id a, Id b) {
    return std::pair(likeness_[a], a) > std::pair(likeness_[b], b);
  });
  for (auto one = alike.begin(); one != end; ++one) {
    const std::vector<Id>& used = stats.cited[*one];
    float vote = std::pow(likeness_[*one], 3.0f) / std::sqrt(1 + float(used.size()) / 16);
    for (Id label : used) votes_[label] += vote;
  }
}

const Priors::Prior& Priors::operator[](Id label) {
  static const Prior of_hypothesis{{15, 15, 15, 15, 15, 15, 15}, 1e9};
  if (label >= horizon_ || stats_.library.db.statements[label].kind == 'e') return of_hypothesis;
  Prior& prior = priors_[label];
  if (prior.weight > 0) return prior;
  const std::vector<Id>& users = stats_.users[label];
  size_t uses = std::lower_bound(users.begin(), users.end(), horizon_) - users.begin();
  size_t age = horizon_ - label, idle = uses ? horizon_ - users[uses - 1] : 0, foreign = 0;
  uint32_t rarest = NONE;
  for (Id symbol : stats_.symbols[label])
    if (is_own_symbol_[symbol]) rarest = std::min(rarest, stats_.spread[symbol]);
    else foreign += stats_.spread[symbol] * 16 < stats_.names.size() ? 3 : 1;
  float likeness = likeness_[label], votes = votes_[label];
  prior.marks = {magnitude(age / 2),
                 magnitude(uses),
                 uses ? magnitude(1 + idle / 2) : uint8_t(0),
                 magnitude(uint64_t(votes * 4096)),
                 capped(size_t(std::sqrt(likeness) * 16)),
                 capped(foreign),
                 magnitude(rarest)};
  float use = uses ? std::sqrt(float(uses)) * (0.2f + 10 / std::sqrt(float(idle) + 50)) : 0.1f;
  prior.weight = (use + 300 / float(age + 10) + 100 * votes + 100 * likeness * likeness) /
                 float(1 + foreign * foreign / 4);
  return prior;
}

}  // namespace mm
