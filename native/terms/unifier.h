// Unification with shared structure, as Prolog does it.
//
// A `Ref` is a tree whose work variables are numbered from some frame on. So an assertion is used
// with fresh variables without being copied, and trying one builds nothing.
#pragma once

#include "terms/terms.h"

namespace mm {

struct Ref {
  Term term = NONE;
  uint32_t frame = 0;
};

// Bindings can make a tree of exponential size, so every walk over them is paid for.
struct OutOfFuel {};

class Unifier {
 public:
  struct Mark {
    size_t slots, trail;
  };

  explicit Unifier(const Terms& terms) : terms_(terms) {}

  uint32_t new_frame(size_t variables) {
    bound_.resize(bound_.size() + variables);
    return uint32_t(bound_.size() - variables);
  }
  Mark mark() const { return {bound_.size(), trail_.size()}; }
  void undo(Mark mark) {
    for (; trail_.size() > mark.trail; trail_.pop_back()) bound_[trail_.back()] = {};
    bound_.resize(mark.slots);
  }
  void bind(uint32_t slot, Ref value) {
    bound_[slot] = value;
    trail_.push_back(slot);
  }

  // A work variable that it gives is unbound.
  Ref resolve(Ref ref) const {
    for (;;) {
      const Node& node = terms_[ref.term];
      if (!node.is_work()) return ref;
      Ref value = bound_[ref.frame + node.work_number()];
      if (value.term == NONE) return ref;
      ref = value;
    }
  }
  uint32_t slot_of(Ref work) const { return work.frame + terms_[work.term].work_number(); }

  // After a failure, the caller undoes what was bound.
  bool unify(Ref a, Ref b, uint32_t depth = 0) {
    burn(depth);
    a = resolve(a), b = resolve(b);
    const Node &left = terms_[a.term], &right = terms_[b.term];
    if (!left.is_open && !right.is_open) return a.term == b.term;
    if (a.term == b.term && a.frame == b.frame) return true;
    if (left.is_work()) return bind_unless_inside(slot_of(a), b, depth);
    if (right.is_work()) return bind_unless_inside(slot_of(b), a, depth);
    if (left.head != right.head) return false;
    for (uint32_t n = 0; n < left.arity; ++n)
      if (!unify({left.children[n], a.frame}, {right.children[n], b.frame}, depth + 1))
        return false;
    return true;
  }

  // Visits unbound work variables, and with `closed_too` all other leaves, until `visit` is false.
  template <class Visit>
  bool all_leaves(Ref ref, bool closed_too, const Visit& visit, uint32_t depth = 0) {
    burn(depth);
    ref = resolve(ref);
    const Node& node = terms_[ref.term];
    if (!node.is_open && !closed_too) return true;
    if (!node.arity) return visit(ref);
    for (Term child : node)
      if (!all_leaves({child, ref.frame}, closed_too, visit, depth + 1)) return false;
    return true;
  }

  // The tree that a `Ref` stands for. `name` gives what an unbound work variable becomes.
  template <class Name>
  Term build(Ref ref, Terms& terms, const Name& name, uint32_t depth = 0) {
    burn(depth);
    if (!depth) stack_.clear();
    ref = resolve(ref);
    Node node = terms[ref.term];
    if (!node.is_open) return ref.term;
    if (node.is_work()) return name(ref);
    for (Term child : node) {
      Term built = build({child, ref.frame}, terms, name, depth + 1);
      stack_.push_back(built);
    }
    return terms.make_from(stack_, node.head, node.arity);
  }

  void burn(uint32_t depth) {
    if (--fuel < 0 || depth > MAX_DEPTH) throw OutOfFuel{};
  }

  static constexpr uint32_t MAX_DEPTH = 1000;
  int64_t fuel = 0;

 private:
  bool bind_unless_inside(uint32_t slot, Ref value, uint32_t depth) {
    auto is_other = [&](Ref work) { return slot_of(work) != slot; };
    if (terms_[value.term].is_open && !all_leaves(value, false, is_other, depth)) return false;
    bind(slot, value);
    return true;
  }

  const Terms& terms_;
  std::vector<Ref> bound_;
  std::vector<uint32_t> trail_;
  std::vector<Term> stack_;
};

}  // namespace mm
