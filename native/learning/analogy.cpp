#include "learning/analogy.h"

#include <cmath>

namespace mm {
namespace {

constexpr size_t LATEST = 8, LIKEST = 4, MOST_ENTRIES = 4000, LONGEST_PROOF = 8000;
constexpr size_t COMPARED = 16, MOST_PAIRS = 48;
constexpr uint32_t LARGEST_VALUE = 200, MOST_VISITS = 200;
// The first side of a formula is often its antecedent, which matters less.
constexpr float FIRST_SIDE_WEIGHT = 0.3f, SHARPNESS = 8;

template <class Key, class Value>
Value partner_of(const std::vector<std::pair<Key, Value>>& pairs, Key key) {
  for (const auto& pair : pairs)
    if (pair.first == key) return pair.second;
  return NONE;
}

int common_bits(const Signature& a, const Signature& b) {
  int count = 0;
  for (size_t n = 0; n < a.size(); ++n) count += __builtin_popcountll(a[n] & b[n]);
  return count;
}

// Anti-unification: walks two trees side by side, and notes where they differ.
struct Aligner {
  const Database& db;
  const Terms &theirs, &ours;
  const Analogy::Alignment& known;
  Analogy::Alignment& made;
  uint32_t visits = 0;

  bool is_variable(const Node& node) const {
    return !node.arity && db.statements[node.head].kind == 'f';
  }

  bool take_the_same(Id one, Id other) const {
    View<Id> a = db.hypotheses(one), b = db.hypotheses(other);
    return std::equal(a.begin(), a.end(), b.begin(), b.end(),
                      [&](Id x, Id y) { return db.formula(x)[0] == db.formula(y)[0]; });
  }

  void note(const Node& their, Term our) {
    if (made.trees.size() < MOST_PAIRS) made.trees.emplace_back(their.hash, our);
  }

  void differ(const Node& their, Term term, float weight) {
    const Node& our = ours[term];
    Term earlier = partner_of(made.trees, their.hash);
    if (earlier == term || (earlier == NONE && partner_of(known.trees, their.hash) == term)) {
      made.shared += 0.7f * weight, made.lost += 0.1f * weight;
    } else if (is_variable(their)) {
      made.lost += weight * ((is_variable(our) ? 0.3f : 0.6f) + float(earlier != NONE));
    } else {
      made.lost += weight * (0.5f + 0.5f * std::log2(float(their.size + our.size)));
    }
    if (earlier == NONE && !our.is_open) note(their, term);
  }

  void align(Term their_term, Term our_term, float weight, bool is_root = false) {
    const Node &their = theirs[their_term], &our = ours[our_term];
    if (our.is_work() || ++visits > MOST_VISITS) return;
    if (their.hash == our.hash && !is_root) {
      made.shared += weight * float(std::min(our.size, 24u));
      return note(their, our_term);
    }
    if (their.head == our.head) {
      made.shared += weight;
    } else if (their.arity && take_the_same(their.head, our.head)) {
      bool is_known = partner_of(made.heads, their.head) == our.head ||
                      partner_of(known.heads, their.head) == our.head;
      made.lost += weight * (is_known ? 0.2f : 1.5f);
      made.heads.emplace_back(their.head, our.head);
    } else {
      return differ(their, our_term, weight);
    }
    for (uint32_t n = our.arity; n--;)
      align(their.children[n], our.children[n],
            is_root && !n && our.arity == 2 ? FIRST_SIDE_WEIGHT : weight);
  }
};

}  // namespace

Analogy::Analogy(const UsageStats& stats, const Precedents& precedents, Environment& environment,
                 const Priors& priors, Id horizon)
    : stats_(stats),
      environment_(environment),
      state_(environment.state),
      roles_(1 << PART_BITS),
      fits_(stats.names.size()) {
  std::vector<Id> theorems = priors.neighbours;
  // The latest come after the likest, since the entries may not last for all.
  auto place = theorems.begin() + std::ptrdiff_t(std::min(2 * LIKEST, theorems.size()));
  size_t latest = 0;
  for (Id id = horizon; latest < LATEST && id--;)
    if (!stats.cited[id].empty() && ++latest && !std::count(theorems.begin(), theorems.end(), id))
      place = theorems.insert(place, id) + 1;
  std::unordered_map<uint64_t, uint32_t> places;
  places.reserve(MOST_ENTRIES);
  for (Id theorem : theorems)
    if (entries_.size() < MOST_ENTRIES && state_.library.rules[theorem].conclusion != NONE &&
        state_.db.statements[theorem].proof.size() < LONGEST_PROOF)
      add_source(precedents.of(theorem), priors.likeness(theorem), places);
}

// Equal steps are one entry.
void Analogy::add_source(const Precedent& precedent, float likeness,
                         std::unordered_map<uint64_t, uint32_t>& places) {
  uint32_t source = uint32_t(sources_.size());
  sources_.push_back({&precedent, likeness, std::nullopt});
  for (uint32_t part : precedent.parts)
    roles_[part >> 8] |= uint8_t(source < LIKEST ? part | part << 4 : part);
  for (uint32_t n = 0; n < precedent.steps.size(); ++n) {
    const LogicalStep& step = precedent.steps[n];
    if (!state_.library.rules[step.label].is_usable) continue;
    uint64_t hash = step.label;
    for (Term value : step.values) hash = mix(hash, precedent.terms[value].hash);
    auto [place, is_new] = places.try_emplace(hash, uint32_t(entries_.size()));
    if (is_new) {
      const Signature& signature = precedent.signatures[n];
      entries_.push_back({signature, source, n, 0, common_bits(signature, signature)});
      labels_.push_back(step.label);
    }
    entries_[place->second].weight += 0.05f + likeness * likeness;
  }
}

void Analogy::align_formulas(const Terms& theirs, Term their, Term our, const Alignment& known,
                             Alignment& made) const {
  Aligner{state_.db, theirs, state_.terms, known, made}.align(their, our, 1, true);
}

const Analogy::Alignment& Analogy::statement_of(uint32_t number) {
  Source& source = sources_[number];
  if (source.statement) return *source.statement;
  const Library& library = state_.library;
  Id theorem = source.precedent->theorem;
  Alignment whole, nothing;
  auto add = [&](Id their, Id our) {
    Alignment more{whole.trees, whole.heads};
    align_formulas(library.terms, library.formulas[their], library.formulas[our], nothing, more);
    if (more.shared > more.lost) whole = std::move(more);
  };
  add(theorem, state_.theorem);
  std::vector<Id> given = state_.db.essentials(theorem);
  for (size_t n = 0; n < std::min(given.size(), state_.essentials.size()); ++n)
    add(given[n], state_.essentials[n]);
  return *(source.statement = std::move(whole));
}

std::vector<Analogy::Analog> Analogy::find(Term formula, const std::vector<Id>& fitting) {
  Signature wanted = signature_of(stats_, state_.terms, formula);
  // Where we have a work variable, what the other has is no difference.
  float penalty = state_.terms[formula].is_open ? 0.1f : 0.3f;
  for (Id label : fitting) fits_[label] = true;
  std::vector<std::pair<float, uint32_t>> best;
  for (uint32_t n = 0; n < labels_.size(); ++n) {
    if (!fits_[labels_[n]]) continue;
    const Entry& entry = entries_[n];
    int common = common_bits(wanted, entry.signature);
    float cost =
        penalty * float(entry.bits - common) - float(common) - std::min(2 * entry.weight, 2.0f);
    if (best.size() == COMPARED) {
      if (cost >= best[0].first) continue;
      std::pop_heap(best.begin(), best.end());
      best.pop_back();
    }
    best.emplace_back(cost, n);
    std::push_heap(best.begin(), best.end());
  }
  for (Id label : fitting) fits_[label] = false;
  std::sort_heap(best.begin(), best.end());
  std::vector<Analog> analogs;
  analogs.reserve(best.size());
  float votes = 0;
  for (auto [cost, n] : best) {
    const Entry& entry = entries_[n];
    const Precedent& precedent = *sources_[entry.source].precedent;
    Analog& analog =
        analogs.emplace_back(Analog{&precedent.steps[entry.step], entry.source, {}, 0});
    analog.alignment.trees.reserve(16);
    align_formulas(precedent.terms, analog.step->formula, formula, statement_of(entry.source),
                   analog.alignment);
    votes += analog.vote = entry.weight * std::exp(SHARPNESS * analog.alignment.similarity());
  }
  for (Analog& analog : analogs) analog.vote /= votes;
  std::stable_sort(analogs.begin(), analogs.end(),
                   [](auto& a, auto& b) { return a.vote > b.vote; });
  return analogs;
}

Term Analogy::value_of(const Analog& analog, size_t variable) {
  Term their = analog.step->values[variable];
  if (sources_[analog.source].precedent->terms[their].size > LARGEST_VALUE) return NONE;
  Term value = carry_over(analog, their);
  return value == NONE || state_.terms[value].size > LARGEST_VALUE ? NONE : value;
}

Term Analogy::carry_over(const Analog& analog, Term their) {
  const Source& source = sources_[analog.source];
  const Node& node = source.precedent->terms[their];
  const Alignment* alignments[] = {&analog.alignment, &*source.statement};
  for (const Alignment* alignment : alignments)
    if (Term our = partner_of(alignment->trees, node.hash); our != NONE) return our;
  const Database& db = state_.db;
  if (db.statements[node.head].kind == 'f' && !state_.is_mandatory(node.head)) {
    // Its dummy variable can be ours too.
    View<Id> mandatory = db.hypotheses(source.precedent->theorem);
    auto [first, end] = environment_.foreign;
    if (std::binary_search(mandatory.begin(), mandatory.end(), node.head) ||
        !db.can_cite(state_.theorem, node.head) || (node.head >= first && node.head < end))
      return NONE;
  }
  Id head = node.head;
  for (const Alignment* alignment : {alignments[1], alignments[0]})
    if (Id our = partner_of(alignment->heads, node.head); our != NONE) head = our;
  std::vector<Term> children;
  children.reserve(node.arity);
  for (Term child : node)
    if (children.emplace_back(carry_over(analog, child)) == NONE) return NONE;
  return state_.terms.make(head, children);
}

}  // namespace mm
