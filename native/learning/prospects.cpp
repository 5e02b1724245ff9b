#include "learning/prospects.h"

namespace mm {
namespace {

// Where more facts fit, only the selected ones are looked at.
constexpr size_t FEW_FACTS = 200, SITES = 12;
constexpr uint32_t LARGEST_CONTEXT = 300;

enum ProspectFeature : uint64_t {
  EXTENT = 100,
  FITTING,
  BEST_OF_FACTS,
  BEST_OF_INFERENCES,
  FORWARD,
  PLACED,
  NESTED,
  KNOWN,
  UNBOUND
};

uint32_t spelled_out(const Terms& terms, Term pattern) {
  const Node& node = terms[pattern];
  uint32_t count = !node.is_work();
  for (Term child : node) count += spelled_out(terms, child);
  return count;
}

float merit_of_overlap(uint32_t shared) {
  static const std::array<float, 32> merits = [] {
    std::array<float, 32> all{};
    for (size_t n = 0; n < all.size(); ++n) all[n] = 2.5f * std::log2(float(1 + n));
    return all;
  }();
  return merits[std::min(shared, 31u)];
}

}  // namespace

Prospects::Prospects(const Network& network, const UsageStats& stats, ProofState& state, Id horizon,
                     Priors& priors, PremiseSelection& selection, FactBase& fact_base,
                     const Analogy& analogy)
    : network_(network),
      stats_(stats),
      state_(state),
      horizon_(horizon),
      priors_(priors),
      selection_(selection),
      fact_base_(fact_base),
      analogy_(analogy),
      facts_(state.library.facts.choose(FEW_FACTS, [&](Id id) { return selection.is_listed(id); })),
      // An inference that fits nearly all formulas says nothing of one.
      inferences_(state.library.inferences.choose(0, [&](Id id) {
        return selection.is_listed(id) &&
               spelled_out(state.terms, state.library.rules[id].conclusion) > 2;
      })) {
  for (Id hypothesis : state.essentials) note_stated(state.library.formulas[hypothesis], 1);
  note_stated(state.library.formulas[state.theorem], 2);
}

void Prospects::note_stated(Term term, uint8_t where) {
  uint8_t& places = stated_[state_.terms[term].hash];
  if (places & where) return;
  places |= where;
  for (Term child : state_.terms[term]) note_stated(child, where);
}

template <class... Parts>
void Prospects::add(Parts... parts) {
  if (filled_ < bag_.size()) bag_[filled_++] = feature(parts...);
}

uint32_t Prospects::number_of(Ref formula, const FactBase::Shape& shape) {
  if (auto found = numbers_.find(shape.hash); found != numbers_.end()) return found->second;
  Prospect made{shape, 0, 0, 0, 0, 0, {}, {}, {}};
  bag_ = {}, filled_ = 0;
  add(EXTENT, shape.is_open, magnitude(shape.size * shape.size) / 2);
  add(EXTENT, shape.is_open, magnitude(shape.novelty * shape.novelty), 0);
  if (shape.is_open) {
    found_.clear();
    made.facts = uint32_t(state_.find(state_.library.facts, formula, horizon_, found_, &facts_));
    Match fact = best_of(formula, made.facts <= FEW_FACTS ? &made.best_fact : nullptr);
    made.best_selected = level_of(fact.merit + 8);
    add(FITTING, magnitude(made.facts));
    add_match(BEST_OF_FACTS, fact);
    add_hypotheses(formula, made);
  }
  found_.clear();
  made.inferences =
      uint32_t(state_.find(state_.library.inferences, formula, horizon_, found_, &inferences_));
  add_match(key(BEST_OF_INFERENCES, shape.is_open), best_of(formula, nullptr));
  add_sites(formula);
  made.features = bag_;
  made.code = embed(made.features, network_.tables->formula_words);
  rectify(made.code);
  add_product(made.effect, made.code, network_.layers->formula_to_marks);
  all_.push_back(made);
  return numbers_[shape.hash] = uint32_t(all_.size() - 1);
}

bool Prospects::fits(Ref formula, Id label) {
  ProofState::Mark mark = state_.mark();
  bool holds = state_.fit(formula, label) != NONE;
  state_.undo(mark);
  return holds;
}

// Of those that were found last.
Prospects::Match Prospects::best_of(Ref formula, uint8_t* best_fact) {
  Match best;
  for (Id label : found_) {
    ProofState::Overlap overlap = state_.overlap(state_.library.rules[label].conclusion, formula);
    float merit = merit_of_overlap(overlap.shared), selected = merit + selection_.logit(label);
    uint8_t usual = best_fact ? level_of(merit + 0.7f * std::log2(1 + priors_[label].weight)) : 0;
    bool is_more_usual = best_fact && usual > *best_fact;
    if ((selected < best.merit - 2 && !is_more_usual) || !fits(formula, label)) continue;
    if (is_more_usual) *best_fact = usual;
    best.sum += std::exp(std::min(selected, 20.0f));
    if (selected > best.merit) best = {label, overlap, selected, best.sum};
  }
  return best;
}

void Prospects::add_match(uint64_t kind, const Match& match) {
  if (match.label == NONE) return add(kind);
  add(kind, 1, level_of(match.merit + 8));
  add(kind, 2, level_of(std::log(match.sum) + 8));
  add(kind, 3, selection_.level(match.label), magnitude(match.overlap.shared));
  add(kind, 4, capped(match.overlap.shared), magnitude(match.overlap.imposed));
  const Network::PriorMarks& marks = priors_[match.label].marks;
  add(kind, 5, marks[8] / 2, marks[10]);
}

void Prospects::add_hypotheses(Ref formula, Prospect& prospect) {
  fact_base_.find_derived(formula, found_);
  ProofState::Mark mark = state_.mark();
  uint8_t cheapest = LEVELS;
  for (size_t n = 0; n < std::min<size_t>(found_.size(), 32) && cheapest == LEVELS; ++n) {
    if (fact_base_.close(formula, found_[n]))
      cheapest = level_of(2 * fact_base_.cost_of(found_[n]));
    state_.undo(mark);
  }
  if (!cheapest) prospect.best_hypothesis = magnitude(prospect.shape.size + 1);
  add(FORWARD, cheapest, magnitude(prospect.shape.size));
  add(FORWARD, cheapest == 0, magnitude(found_.size()), 0);
}

// As `FactBase::Shape::hash`. A `context` gets those of all its trees.
uint64_t Prospects::hash_of(Ref formula, Context* context, uint32_t depth) {
  state_.unifier.burn(depth);
  formula = state_.unifier.resolve(formula);
  const Node& node = state_.terms[formula.term];
  if (node.is_work()) return hash_of_head(WORK);
  if (!node.is_open && (!context || node.size > LARGEST_CONTEXT)) return node.hash;
  uint64_t hash = hash_of_head(node.head);
  for (Term child : node) hash = mix(hash, hash_of({child, formula.frame}, context, depth + 1));
  if (context) (*context)[hash / 64 % 8] |= uint64_t(1) << hash % 64;
  return hash;
}

// From the root down. Its first side, which is often an antecedent, comes later.
void Prospects::add_sites(Ref formula) {
  struct Place {
    Ref tree;
    uint64_t path, parent;
    uint32_t depth;
    bool is_context;
  };
  const Terms& terms = state_.terms;
  Unifier& unifier = state_.unifier;
  formula = unifier.resolve(formula);
  const Node& root = terms[formula.term];
  Context context{};
  Ref first_side{root.arity == 2 ? root.children[0] : NONE, formula.frame};
  if (first_side.term != NONE) hash_of(first_side, &context);
  auto is_in_context = [&](uint64_t hash) { return context[hash / 64 % 8] >> hash % 64 & 1; };
  auto places_of = [&](uint64_t hash) {
    auto found = stated_.find(hash);
    return found == stated_.end() ? 0 : found->second;
  };

  Place sites[SITES] = {{formula, 0, 0, 0, false}};
  uint64_t root_outline = 0;
  for (size_t n = 0, count = 1; n < count; ++n) {
    Place site = sites[n];
    const Node& node = terms[site.tree.term];
    uint64_t name = name_of(stats_, node), outline = name;
    auto push = [&](Place below) {
      below.tree = unifier.resolve(below.tree);
      if (count < SITES) sites[count++] = below;
    };
    for (uint32_t k = 0; k < node.arity; ++k) {
      const Node& child = terms[unifier.resolve({node.children[k], site.tree.frame}).term];
      if (!child.arity && (child.is_work() || state_.db.statements[child.head].kind != 'f'))
        outline = key(outline, k, name_of(stats_, child));
    }
    if (!n) root_outline = outline;
    for (uint32_t k = node.arity; k-- > uint32_t(!n && first_side.term != NONE);) {
      Ref child = unifier.resolve({node.children[k], site.tree.frame});
      const Node& below = terms[child.term];
      // The outline has told of its constants and work variables.
      if (n && !below.arity && (below.is_work() || state_.db.statements[below.head].kind != 'f'))
        continue;
      push({child, key(site.path, name, k), key(outline, k), site.depth + 1, site.is_context});
    }
    if (n == 1 && first_side.term != NONE)
      push({first_side, key(0, name_of(stats_, root), 0), key(root_outline, 0), 1, true});
    if (node.arity || site.depth < 2) {
      if (site.depth <= 3) add(PLACED, site.path, outline);
      if (site.depth) add(NESTED, site.parent, outline);
    }
    if (node.is_work()) continue;
    uint64_t hash = hash_of(site.tree, nullptr);
    uint8_t roles = analogy_.roles_of(hash);
    uint32_t known = places_of(hash) << 1 | (!site.is_context && is_in_context(hash));
    if (site.depth < 2) add(KNOWN, site.depth, site.is_context, known, roles, node.arity > 0);
    add(KNOWN, site.parent, known, roles & (INSIDE | INSIDE << 4), node.arity > 0);
  }

  // Of variables that nothing is assumed of, little is true.
  uint32_t unbound = 0, foreign = 0, work = 0;
  Ref last_side = root.arity ? Ref{root.end()[-1], formula.frame} : formula;
  size_t leaves = 0;
  unifier.all_leaves(last_side, true, [&](Ref leaf) {
    const Node& node = terms[leaf.term];
    if (node.is_work()) ++work;
    else if (!is_in_context(node.hash)) {
      uint8_t places = places_of(node.hash);
      if (state_.db.statements[node.head].kind == 'f') unbound += !(places & 1);
      else foreign += !places && !(analogy_.roles_of(node.hash) & INSIDE << 4);
    }
    return ++leaves < 40;
  });
  filled_ = std::min(filled_, bag_.size() - 2);
  add(UNBOUND, name_of(stats_, root), std::min(unbound, 3u), std::min(work, 4u));
  add(UNBOUND, std::min(foreign, 4u));
}

}  // namespace mm
