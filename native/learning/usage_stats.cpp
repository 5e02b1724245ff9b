#include "learning/usage_stats.h"

#include <cmath>

namespace mm {
namespace {

constexpr size_t NEIGHBOURS = 48, VOTERS = 32, COMMONEST_TRAIT = 4000;
constexpr size_t TOPICS = 3, HOLDERS = 48, RECENT = 1000;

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

// A node's head, with those of its constant children.
uint64_t phrase_of(const Library& library, const Node& node) {
  uint64_t phrase = mix(1, node.head);
  for (Term child : node) {
    const Node& below = library.terms[child];
    bool is_constant = !below.arity && library.db.statements[below.head].kind != 'f';
    phrase = mix(phrase, is_constant ? below.head : NONE);
  }
  return phrase;
}

void number_phrases(UsageStats& stats) {
  const Library& library = stats.library;
  std::unordered_map<uint64_t, uint32_t> numbers;
  std::vector<uint32_t> counts;
  for (Id id = 0; id < stats.phrases.size(); ++id) {
    if (library.rules[id].conclusion == NONE) continue;
    std::vector<uint32_t>& own = stats.phrases[id];
    auto add = [&](uint64_t phrase) {
      own.push_back(numbers.try_emplace(phrase, uint32_t(numbers.size())).first->second);
    };
    each_node(library, id, [&](const Node& node, bool) {
      uint64_t phrase = phrase_of(library, node);
      add(phrase);
      for (uint32_t n = 0; n < node.arity; ++n)
        if (const Node& below = library.terms[node.children[n]]; below.arity)
          add(mix(mix(phrase, n), phrase_of(library, below)));
    });
    keep_distinct(own);
    own.shrink_to_fit();
    counts.resize(numbers.size());
    for (uint32_t number : own) ++counts[number];
  }
  for (uint32_t count : counts) stats.phrase_rarities.push_back(stats.rarity(count));
}

void find_topics(UsageStats& stats) {
  for (Id id = 0; id < stats.topics.size(); ++id) {
    if (stats.library.rules[id].conclusion == NONE) continue;
    auto offer = [&](Id& topic, Id symbol) {
      if (topic == NONE || stats.spread[symbol] < stats.spread[topic]) topic = symbol;
    };
    each_node(stats.library, id, [&](const Node& node, bool is_concluded) {
      if (!stats.is_rare(node.head)) return;
      offer(stats.topics[id], node.head);
      if (is_concluded) offer(stats.concluded_topics[id], node.head);
    });
  }
}

}  // namespace

UsageStats::UsageStats(const Library& library, const Proofs& proofs) : library(library) {
  const Database& db = library.db;
  size_t count = db.statements.size();
  cited.resize(count), users.resize(count), symbols.resize(count);
  spread.resize(count), holders.resize(count), lengths.resize(count), phrases.resize(count);
  topics.resize(count, NONE), concluded_topics.resize(count, NONE);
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
    for (Id symbol : symbols[id]) {
      ++spread[symbol];
      if (!cited[id].empty()) holders[symbol].push_back(id);
    }
    for (uint64_t trait : traits_of(id)) having[trait].push_back(id);
  }
  for (const auto& [trait, assertions] : having)
    for (Id id : assertions) lengths[id] += std::pow(rarity(assertions.size()), 2.0f);
  for (float& length : lengths) length = std::sqrt(length + 1);
  number_phrases(*this);
  find_topics(*this);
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
      company_(horizon),
      is_own_symbol_(stats.names.size()),
      is_own_phrase_(stats.phrase_rarities.size()) {
  for (Id symbol : stats.symbols[theorem]) is_own_symbol_[symbol] = true;
  for (uint32_t phrase : stats.phrases[theorem]) is_own_phrase_[phrase] = true;
  for (Id id : stats.library.db.essentials(theorem)) given_.push_back(stats.library.formulas[id]);
  is_near_symbol_ = is_own_symbol_;
  find_neighbours(theorem);
  count_company(theorem);
}

void Priors::find_neighbours(Id theorem) {
  const UsageStats& stats = stats_;
  std::vector<Id>& alike = neighbours;
  for (uint64_t trait : stats.traits_of(theorem)) {
    const std::vector<Id>& all = stats.having.at(trait);
    size_t count = std::lower_bound(all.begin(), all.end(), horizon_) - all.begin();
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
  alike.erase(end, alike.end());
  for (size_t n = 0; n < std::min(VOTERS, alike.size()); ++n) {
    const std::vector<Id>& used = stats.cited[alike[n]];
    float vote = std::pow(likeness_[alike[n]], 3.0f) / std::sqrt(1 + float(used.size()) / 16);
    for (Id label : used) {
      votes_[label] += vote;
      if (n < VOTERS / 4 && stats.topics[label] != NONE)
        is_near_symbol_[stats.topics[label]] = true;
    }
  }
}

// How many of the latest proofs about its rarest symbols cite each assertion.
void Priors::count_company(Id theorem) {
  std::vector<Id> symbols = stats_.symbols[theorem];
  std::stable_sort(symbols.begin(), symbols.end(),
                   [&](Id a, Id b) { return stats_.spread[a] < stats_.spread[b]; });
  symbols.resize(std::min(TOPICS, symbols.size()));
  for (Id symbol : symbols) {
    const std::vector<Id>& all = stats_.holders[symbol];
    size_t end = std::lower_bound(all.begin(), all.end(), horizon_) - all.begin();
    size_t count = std::min(HOLDERS, end);
    for (size_t n = end - count; n < end; ++n)
      for (Id label : stats_.cited[all[n]])
        company_[label] += 1 / (float(count + 2) * (1 + float(stats_.cited[all[n]].size()) / 16));
  }
}

bool Priors::is_near(Id label) const {
  Id topic = stats_.topics[label];
  return topic == NONE || is_near_symbol_[topic] || horizon_ - label < RECENT ||
         votes_[label] > 0 || company_[label] > 0;
}

const Priors::Prior& Priors::operator[](Id label) {
  static const Prior of_hypothesis{{15, 15, 15, 15, 15, 15, 15, 15, 15, 15, 15}, 1e9};
  if (label >= horizon_ || stats_.library.rules[label].conclusion == NONE) return of_hypothesis;
  Prior& prior = priors_[label];
  if (prior.weight > 0) return prior;
  const std::vector<Id>& users = stats_.users[label];
  size_t uses = std::lower_bound(users.begin(), users.end(), horizon_) - users.begin();
  size_t age = horizon_ - label, idle = uses ? horizon_ - users[uses - 1] : 0, foreign = 0;
  uint32_t rarest = NONE;
  for (Id symbol : stats_.symbols[label])
    if (is_own_symbol_[symbol]) rarest = std::min(rarest, stats_.spread[symbol]);
    else foreign += stats_.is_rare(symbol) ? 3 : 1;
  float shared = 0, missing = 0;
  for (uint32_t phrase : stats_.phrases[label])
    (is_own_phrase_[phrase] ? shared : missing) += stats_.phrase_rarities[phrase];
  uint32_t given = 0, other = 0;
  if (!stats_.library.rules[label].premises.empty())
    for (Id id : stats_.library.db.hypotheses(label))
      if (stats_.library.db.statements[id].kind == 'e')
        ++(std::count(given_.begin(), given_.end(), stats_.library.formulas[id]) ? given : other);
  float likeness = likeness_[label], votes = votes_[label];
  prior.marks = {magnitude(age / 2),
                 magnitude(uses),
                 uses ? magnitude(1 + idle / 2) : uint8_t(0),
                 magnitude(uint64_t(votes * 4096)),
                 capped(size_t(std::sqrt(likeness) * 16)),
                 capped(foreign),
                 magnitude(rarest),
                 level_of(2 * std::sqrt(shared)),
                 level_of(2 * std::sqrt(missing)),
                 magnitude(uint64_t(company_[label] * 2048)),
                 uint8_t(4 * std::min(3u, given) + std::min(3u, other))};
  float use = uses ? std::sqrt(float(uses)) * (0.2f + 10 / std::sqrt(float(idle) + 50)) : 0.1f;
  prior.weight = (use + 300 / float(age + 10) + 100 * votes + 100 * likeness * likeness) /
                 float(1 + foreign * foreign / 4);
  return prior;
}

}  // namespace mm
