#include "learning/forward_synthesis.h"

#include <cmath>
#include <numeric>

#include "terms/proof_trees.h"

namespace mm {
namespace {

constexpr uint32_t LARGEST_FORMULA = 80, MOST_STEPS = 40, TRIES_FOR_A_THEOREM = 8, TRIES = 6;
constexpr int64_t FUEL = 100'000;

std::vector<Id> variables_in(const Database& db, const Terms& terms, Term term) {
  std::vector<Id> found;
  for (Term part : subtrees(terms, term))
    if (db.statements[terms[part].head].kind == 'f') found.push_back(terms[part].head);
  return found;
}

}  // namespace

Synthesizer::Synthesizer(const UsageStats& stats, const Network* network, Environment& environment,
                         std::string is_barred, uint32_t seed)
    : stats_(stats),
      network_(network),
      state_(environment.state),
      forward_(stats, state_),
      fact_base_(state_, state_.theorem),
      is_barred_(std::move(is_barred)),
      rng_(seed),
      steps_(logical_steps(state_.library, state_.theorem,
                           state_.db.statements[state_.theorem].proof, state_.terms)) {
  if (is_barred_.size() != state_.db.statements.size()) throw std::invalid_argument("one for each");
}

std::vector<Term> Synthesizer::proofs_of(const std::vector<LogicalStep>& steps) {
  std::vector<Term> proofs;
  for (const LogicalStep& step : steps) {
    std::vector<Term> premises;
    for (uint32_t premise : step.premises) premises.push_back(proofs[premise]);
    bool is_barred = is_barred_[step.label] || std::count(premises.begin(), premises.end(), NONE);
    proofs.push_back(
        is_barred ? NONE : applied(state_.db, state_.terms, step.label, step.values, premises));
  }
  return proofs;
}

std::vector<SyntheticTheorem> Synthesizer::grow(size_t count) {
  std::vector<Term> proofs = proofs_of(steps_);
  std::vector<uint32_t> sizes;
  std::unordered_set<Term> seen;
  for (const LogicalStep& step : steps_) {
    uint32_t size = state_.db.statements[step.label].kind != 'e';
    for (uint32_t premise : step.premises) size = std::min(size + sizes[premise], MOST_STEPS);
    seen.insert(step.formula);
    Term proof = proofs[sizes.size()];
    if (proof != NONE && size < MOST_STEPS / 2 && state_.terms[step.formula].size < LARGEST_FORMULA)
      pool_.push_back({step.formula, proof, size});
    sizes.push_back(size);
  }
  std::vector<SyntheticTheorem> made;
  bool goes_on = false;
  for (size_t n = 0; n < TRIES_FOR_A_THEOREM * count && made.size() < count && !pool_.empty(); ++n)
    try {
      Proved given = goes_on && rng_() % 4 ? pool_.back() : pool_[rng_() % pool_.size()];
      goes_on = false;
      std::vector<Id> labels;
      std::vector<float> scores;
      for (Id label : forward_.labels_for(given_ = given.formula))
        if (!is_barred_[label]) labels.push_back(label);
      if (network_) {
        Network::Reading reading = forward_.read(*network_, given_);
        wanted_ = network_->for_pieces(reading);
        for (Id label : labels)
          scores.push_back(network_->first_score(reading, label, forward_.marks_of(label)));
      }
      scores.resize(labels.size());
      for (size_t k = 0; k < TRIES && !goes_on && !labels.empty(); ++k) {
        std::optional<Proved> next = step_from(given, labels[draw(scores, rng_)]);
        if (!next || next->steps > MOST_STEPS || !seen.insert(next->formula).second) continue;
        std::optional<SyntheticTheorem> theorem = theorem_of(next->formula, next->proof);
        if (!(goes_on = theorem.has_value())) continue;
        pool_.push_back(*next);
        if (next->steps > 1) made.push_back(std::move(*theorem));
      }
    } catch (OutOfFuel&) {
    }
  return made;
}

std::optional<Synthesizer::Proved> Synthesizer::step_from(const Proved& given, Id label) {
  const Rule& rule = state_.library.rules[label];
  state_.start(FUEL);
  Use use{label, state_.open(label)};
  std::vector<size_t> order(rule.premises.size());
  std::iota(order.begin(), order.end(), 0);
  shuffle(order, rng_);
  std::vector<Proved> premises(order.size(), {NONE, NONE, 0});
  auto take = [&](size_t n, const Proved& proved) {
    ProofState::Mark mark = state_.mark();
    if (state_.unifier.unify({rule.premises[n], use.frame}, {proved.formula, 0}))
      premises[n] = proved;
    else state_.undo(mark);
    return premises[n].proof != NONE;
  };
  if (std::none_of(order.begin(), order.end(), [&](size_t n) { return take(n, given); }))
    return std::nullopt;
  std::vector<std::pair<size_t, Use>> by_facts;
  for (size_t n : order) {
    for (size_t k = 0, start = rng_(); k < pool_.size() && premises[n].proof == NONE; ++k)
      take(n, pool_[(start + k) % pool_.size()]);
    if (premises[n].proof != NONE) continue;
    Ref premise{rule.premises[n], use.frame};
    std::vector<Id> facts;
    std::vector<float> scores;
    state_.find(state_.library.facts, premise, state_.theorem, facts);
    if (facts.empty()) return std::nullopt;
    for (Id fact : facts) scores.push_back(network_ ? std::log(forward_.priors[fact].weight) : 0);
    Id fact = facts[draw(scores, rng_)];
    uint32_t frame = is_barred_[fact] ? NONE : state_.fit(premise, fact);
    if (frame == NONE) return std::nullopt;
    by_facts.push_back({n, {fact, frame}});
  }
  for (auto [n, fact] : by_facts) {
    std::optional<Proved> proved = finish(fact, {});
    if (!proved) return std::nullopt;
    premises[n] = *proved;
  }
  std::optional<Proved> next = finish(use, premises);
  if (!next || state_.terms[next->formula].size > LARGEST_FORMULA) return std::nullopt;
  Ref formula{next->formula, 0};
  return fact_base_.closer_of(formula, fact_base_.shape_of(formula)) == NONE ? next : std::nullopt;
}

// Variables that are still free get parts of the setting.
std::optional<Synthesizer::Proved> Synthesizer::finish(Use use,
                                                       const std::vector<Proved>& premises) {
  const Rule& rule = state_.library.rules[use.label];
  Unifier& unifier = state_.unifier;
  std::vector<Term> values, proofs;
  bool is_stuck = false;
  for (size_t n = 0; n < rule.variables.size() && !is_stuck; ++n) {
    auto fill = [&](Ref work) {
      std::vector<Term> choices;
      std::vector<float> scores;
      uint32_t type = state_.terms[work.term].work_type();
      for (const Piece& piece : forward_.featurizer.pieces_for(given_, use.label, n, type))
        if (piece.term != NONE) {
          choices.push_back(piece.term);
          scores.push_back(network_ ? dot(wanted_, network_->embed_piece(piece)) : 0);
        }
      if ((is_stuck |= choices.empty())) return work.term;
      Term chosen = choices[draw(scores, rng_)];
      unifier.bind(unifier.slot_of(work), {chosen, 0});
      return chosen;
    };
    values.push_back(unifier.build({rule.variables[n], use.frame}, state_.terms, fill));
  }
  if (is_stuck) return std::nullopt;
  uint32_t steps = 1;
  for (const Proved& premise : premises) proofs.push_back(premise.proof), steps += premise.steps;
  Term formula =
      unifier.build({rule.conclusion, use.frame}, state_.terms, [](Ref work) { return work.term; });
  return Proved{formula, applied(state_.db, state_.terms, use.label, values, proofs), steps};
}

std::optional<SyntheticTheorem> Synthesizer::unfold() {
  std::vector<uint32_t> places;
  for (uint32_t n = 0; n < steps_.size(); ++n)
    if (!stats_.cited[steps_[n].label].empty() && !is_barred_[steps_[n].label]) places.push_back(n);
  if (places.empty() || steps_.size() > 2 * MOST_STEPS) return std::nullopt;
  uint32_t place = places[rng_() % places.size()];
  std::vector<LogicalStep> steps = with_inlined(state_.library, steps_, place, state_.terms);
  if (steps.size() > steps_.size() + MOST_STEPS) return std::nullopt;
  Term proof = proofs_of(steps).back();
  return proof == NONE ? std::nullopt : theorem_of(steps_.back().formula, proof);
}

// Nothing if a `$d` cannot hold, or a variable is out of scope at the database's end.
std::optional<SyntheticTheorem> Synthesizer::theorem_of(Term formula, Term proof) {
  const Database& db = state_.db;
  const Terms& terms = state_.terms;
  SyntheticTheorem made{{}, state_.library.text_of(terms, formula), {}, {}};
  std::vector<Id> mandatory = variables_in(db, terms, formula);
  for (Term part : subtrees(terms, proof)) {
    const Node& node = terms[part];
    const Statement& cited = db.statements[node.head];
    if (cited.kind == 'f' && cited.scope_end != NONE) return std::nullopt;
    if (cited.kind == 'e') {
      made.hypotheses.push_back(node.head);
      for (Id id : variables_in(db, terms, state_.library.formulas[node.head]))
        mandatory.push_back(id);
    }
    const Rule& rule = state_.library.rules[node.head];
    std::vector<std::vector<Id>> inside;
    for (uint32_t n = 0; n < node.arity && !rule.disjoint.empty(); ++n)
      if (db.statements[db.hypotheses(node.head)[n]].kind == 'f')
        inside.push_back(variables_in(db, terms, node.children[n]));
    bool can_hold = true;
    each_disjoint_pair(rule, [&](uint32_t one, uint32_t other) {
      for (Id a : inside[one])
        for (Id b : inside[other]) {
          can_hold &= a != b;
          made.disjoint.emplace(db.name(db.formula(std::min(a, b))[1]),
                                db.name(db.formula(std::max(a, b))[1]));
        }
    });
    if (!can_hold) return std::nullopt;
  }
  std::sort(mandatory.begin(), mandatory.end());
  mandatory.erase(std::unique(mandatory.begin(), mandatory.end()), mandatory.end());
  for (Id id : mandatory)
    if (db.statements[id].scope_end != NONE) return std::nullopt;
  std::sort(made.hypotheses.begin(), made.hypotheses.end());
  mandatory.insert(mandatory.end(), made.hypotheses.begin(), made.hypotheses.end());
  made.proof = compressed_proof(db, {mandatory.data(), uint32_t(mandatory.size())}, terms, proof);
  return made;
}

}  // namespace mm
