#include "terms/index.h"

namespace mm {
namespace {

constexpr uint32_t DEPTH_INDEXED = 6;

uint64_t key_of(uint32_t path, uint32_t head) { return uint64_t(path) << 32 | head; }

}  // namespace

void Index::add(uint32_t key, const Terms& terms, Term term) {
  add_at(0, terms, term, 1);
  keys_.push_back(key);
}

void Index::add_at(uint32_t path, const Terms& terms, Term term, uint32_t depth) {
  const Node& node = terms[term];
  if (node.is_work()) return;
  auto [found, is_new] = heads_.try_emplace(key_of(path, node.head), Head{{}, NONE});
  Head& head = found->second;
  if (is_new && depth < DEPTH_INDEXED) {
    head.first_child = uint32_t(paths_.size());
    paths_.resize(paths_.size() + node.arity);
  }
  uint32_t place = uint32_t(keys_.size() / 64);
  for (Set* set : {&paths_[path], &head.trees}) {
    if (set->empty() || set->back().place != place) set->push_back({place, 0});
    set->back().bits |= uint64_t(1) << keys_.size() % 64;
  }
  for (uint32_t n = 0; n < node.arity && head.first_child != NONE; ++n)
    add_at(head.first_child + n, terms, node.children[n], depth + 1);
}

void Index::strike(uint32_t path, const Terms& terms, Unifier& unifier, Ref query,
                   std::vector<uint64_t>& alive, Set& kept) const {
  query = unifier.resolve(query);
  const Node& node = terms[query.term];
  if (node.is_work() || paths_[path].empty()) return;
  auto found = heads_.find(key_of(path, node.head));
  // Three passes with no branch are faster than one that merges the two sets.
  size_t left = 0, words = alive.size();
  uint64_t* bits = alive.data();
  if (found != heads_.end())
    for (Word word : found->second.trees) {
      if (word.place >= words) break;
      kept[left] = {word.place, bits[word.place] & word.bits};
      left += kept[left].bits != 0;
    }
  for (Word word : paths_[path]) {
    if (word.place >= words) break;
    bits[word.place] &= ~word.bits;
  }
  for (size_t n = 0; n < left; ++n) bits[kept[n].place] |= kept[n].bits;
  unifier.fuel -= int64_t(paths_[path].size() / 8);
  for (uint32_t n = 0; left && n < node.arity && found->second.first_child != NONE; ++n)
    strike(found->second.first_child + n, terms, unifier, {node.children[n], query.frame}, alive,
           kept);
}

size_t Index::find(const Terms& terms, Unifier& unifier, Ref query, uint32_t limit,
                   std::vector<uint32_t>& keys, const Choice* choice) const {
  size_t count = std::lower_bound(keys_.begin(), keys_.end(), limit) - keys_.begin();
  std::vector<uint64_t> alive((count + 63) / 64, ~uint64_t(0));
  if (count % 64) alive.back() >>= 64 - count % 64;
  thread_local Set kept;
  kept.resize(std::max(kept.size(), alive.size()));
  strike(0, terms, unifier, query, alive, kept);
  size_t found = 0;
  for (uint64_t bits : alive) found += size_t(__builtin_popcountll(bits));
  if (choice && found > choice->few)
    for (size_t place = 0; place < alive.size(); ++place) alive[place] &= choice->chosen[place];
  for (size_t place = 0; place < alive.size(); ++place)
    for (uint64_t bits = alive[place]; bits; bits &= bits - 1)
      keys.push_back(keys_[64 * place + __builtin_ctzll(bits)]);
  return found;
}

}  // namespace mm
