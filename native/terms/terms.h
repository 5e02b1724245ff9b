// Hash-consed trees: equal trees are one number.
//
// A head is a statement: a syntax axiom, or the `$f` of a variable. Children are in the order of
// its hypotheses. So a formula's tree is also its syntax proof, and whole proofs are trees too.
#pragma once

#include <algorithm>

#include "verify/database.h"

namespace mm {

using Term = uint32_t;

// Heads that are no statements. A work variable's has its type and its number.
constexpr uint32_t WORK = 1u << 31, MAX_WORK_VARIABLES = 1 << 20, MAX_TYPES = 1 << 10;
constexpr uint32_t work_head(uint32_t type, uint32_t number) { return WORK | type << 20 | number; }

inline uint64_t mix(uint64_t hash, uint64_t more) {
  hash = (hash ^ more) * 0x9E3779B97F4A7C15;
  return hash ^ hash >> 32;
}
inline uint64_t hash_of_head(uint32_t head) { return mix(0x243F6A8885A308D3, head); }

struct Node {
  uint32_t head, arity;
  const Term* children;
  uint64_t hash;
  // Of the whole tree. Both stop at their largest value.
  uint32_t size;
  uint16_t depth;
  // Whether it has a work variable.
  bool is_open;

  bool is_work() const { return head & WORK; }
  uint32_t work_number() const { return head % MAX_WORK_VARIABLES; }
  uint32_t work_type() const { return (head >> 20) % MAX_TYPES; }
  const Term* begin() const { return children; }
  const Term* end() const { return children + arity; }
};

// A store may lie over another, which must not change any more. Then threads can share that one.
class Terms {
 public:
  explicit Terms(const Terms* base = nullptr) : base_(base), first_(base ? base->count() : 0) {}

  // `make` invalidates the reference, but not the node's children.
  const Node& operator[](Term term) const {
    return term < first_ ? base_->nodes_[term] : nodes_[term - first_];
  }
  uint32_t count() const { return first_ + uint32_t(nodes_.size()); }

  Term make(uint32_t head, View<Term> children = {}) {
    Node node{head, children.size, children.first, hash_of_head(head), 1, 1, bool(head & WORK)};
    bool may_be_in_base = base_;
    for (Term child : children) {
      const Node& below = (*this)[child];
      node.hash = mix(node.hash, below.hash);
      node.size = uint32_t(std::min<uint64_t>(NONE, uint64_t(node.size) + below.size));
      node.depth = uint16_t(std::min(UINT16_MAX, std::max<int>(node.depth, below.depth + 1)));
      node.is_open |= below.is_open;
      may_be_in_base &= child < first_;
    }
    if (may_be_in_base)
      if (Term found = base_->table_[base_->place_of(node)]; found != NONE) return found;
    Term& slot = table_[place_of(node)];
    if (slot != NONE) return slot;
    slot = count();
    node.children = keep(children);
    nodes_.push_back(node);
    if (2 * nodes_.size() > table_.size()) {
      table_.assign(4 * table_.size(), NONE);
      for (Term term = first_; term < count(); ++term) table_[place_of((*this)[term])] = term;
    }
    return count() - 1;
  }

  Term make(uint32_t head, const std::vector<Term>& children) {
    return make(head, View<Term>{children.data(), uint32_t(children.size())});
  }

  // Makes a tree of the last `arity` terms of a stack, and takes them off.
  Term make_from(std::vector<Term>& stack, uint32_t head, uint32_t arity) {
    Term made = make(head, View<Term>{stack.data() + stack.size() - arity, arity});
    stack.resize(stack.size() - arity);
    return made;
  }

 private:
  size_t place_of(const Node& node) const {
    for (size_t mask = table_.size() - 1, place = node.hash & mask;; place = (place + 1) & mask) {
      if (table_[place] == NONE) return place;
      const Node& other = nodes_[table_[place] - first_];
      if (other.hash == node.hash && other.head == node.head &&
          std::equal(node.begin(), node.end(), other.begin(), other.end()))
        return place;
    }
  }

  const Term* keep(View<Term> children) {
    if (chunks_.empty() || chunks_.back().capacity() - chunks_.back().size() < children.size)
      chunks_.emplace_back().reserve(std::max<size_t>(children.size, 64 + nodes_.size()));
    std::vector<Term>& chunk = chunks_.back();
    chunk.insert(chunk.end(), children.begin(), children.end());
    return chunk.data() + chunk.size() - children.size;
  }

  const Terms* base_;
  uint32_t first_;
  std::vector<Node> nodes_;
  std::vector<Term> table_ = std::vector<Term>(256, NONE);
  std::vector<std::vector<Term>> chunks_;
};

// `leaf` gives what a node with no children becomes.
template <class Leaf>
Term rebuilt(Terms& terms, Term term, std::vector<Term>& stack, const Leaf& leaf) {
  Node node = terms[term];
  if (!node.arity) return leaf(term, node);
  for (Term child : node) {
    Term made = rebuilt(terms, child, stack, leaf);
    stack.push_back(made);
  }
  return terms.make_from(stack, node.head, node.arity);
}

}  // namespace mm
