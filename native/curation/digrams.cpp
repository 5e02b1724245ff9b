#include "curation/digrams.h"

#include <map>
#include <numeric>
#include <queue>
#include <unordered_set>

#include "terms/proof_trees.h"

namespace mm {
namespace {

class Compressor {
 public:
  Compressor(ProofTerms& terms, Bounds bounds)
      : terms_(terms), bounds_(bounds), first_made_(Id(terms.library.rules.size())) {}

  // Premises come first. Gives its number.
  uint32_t add(Id label, std::vector<uint32_t> premises, bool is_barred) {
    uint32_t number = uint32_t(steps_.size());
    for (uint32_t premise : premises) ++steps_[premise].parents, steps_[premise].parent = number;
    steps_.push_back({label, std::move(premises), is_barred || (label & WORK)});
    return number;
  }

  // Keeps a step from being merged into a parent.
  void hold(uint32_t step) { steps_[step].parents += 2; }

  // A label for a closed term of so many steps of its own.
  Id name(Term term, uint32_t uses, uint32_t steps) {
    made_.push_back({{term, uses, int64_t(uses) * (steps - 1) - steps, {}}, NONE, NONE, 0});
    return first_made_ + Id(made_.size() - 1);
  }

  Compression run(uint64_t before) {
    for (uint32_t step = 0; step < steps_.size(); ++step)
      for (uint32_t slot = 0; slot < steps_[step].premises.size(); ++slot) note(step, slot);
    for (enqueue(); !queue_.empty(); enqueue()) {
      auto [count, digram] = queue_.top();
      queue_.pop();
      std::vector<uint32_t> places = std::move(places_[digram]);
      auto is_gone = [&, digram = digram](uint32_t step) { return !holds(step, digram); };
      places.erase(std::remove_if(places.begin(), places.end(), is_gone), places.end());
      if (places.size() == count) replace(digram, places);
      else places_[digram] = std::move(places), fresh_.push_back(digram);
    }
    return pruned(before);
  }

 private:
  struct Step {
    // NONE once it is merged.
    Id label;
    std::vector<uint32_t> premises;
    bool is_barred;
    uint32_t parents = 0, parent = NONE;
  };
  struct Made {
    Production production;
    Id upper, lower;
    uint32_t holes;
  };
  // The upper label, the premise's number, and the lower label.
  using Digram = std::tuple<Id, uint32_t, Id>;
  struct Hash {
    size_t operator()(const Digram& d) const {
      return mix(mix(hash_of_head(std::get<0>(d)), std::get<1>(d)), std::get<2>(d));
    }
  };

  uint32_t size_of(Id label) const {
    return label < first_made_ || made_[label - first_made_].upper == NONE
               ? 1
               : terms_.proofs[made_[label - first_made_].production.term].size -
                     made_[label - first_made_].holes;
  }

  void note(uint32_t step, uint32_t slot) {
    const Step &upper = steps_[step], &lower = steps_[upper.premises[slot]];
    if (upper.is_barred || lower.is_barred || lower.parents != 1 ||
        upper.premises.size() + lower.premises.size() - 1 > bounds_.most_holes ||
        uint64_t(size_of(upper.label)) + size_of(lower.label) > bounds_.most_steps)
      return;
    Digram digram{upper.label, slot, lower.label};
    std::vector<uint32_t>& places = places_[digram];
    if (places.empty()) fresh_.push_back(digram);
    places.push_back(step);
  }

  void enqueue() {
    for (const Digram& digram : fresh_) {
      std::vector<uint32_t>& places = places_[digram];
      std::sort(places.begin(), places.end());
      places.erase(std::unique(places.begin(), places.end()), places.end());
      if (places.size() >= bounds_.least_uses) queue_.emplace(places.size(), digram);
      else places_.erase(digram);
    }
    fresh_.clear();
  }

  bool holds(uint32_t step, const Digram& digram) const {
    auto [upper, slot, lower] = digram;
    return steps_[step].label == upper && steps_[steps_[step].premises[slot]].label == lower;
  }

  Term term_of(Id label, const std::vector<Term>& arguments) {
    return label < first_made_
               ? terms_.proofs.make(label, arguments)
               : terms_.filled(made_[label - first_made_].production.term, arguments);
  }

  void replace(const Digram& digram, const std::vector<uint32_t>& places) {
    auto [upper, slot, lower] = digram;
    const Step& first = steps_[places[0]];
    uint32_t inner = uint32_t(steps_[first.premises[slot]].premises.size());
    uint32_t holes = uint32_t(first.premises.size()) + inner - 1;
    std::vector<Term> arguments;
    for (uint32_t n = 0; n < holes; ++n) arguments.push_back(terms_.hole(n));
    auto from = arguments.begin() + slot;
    Term below = term_of(lower, {from, from + inner});
    arguments.insert(arguments.erase(from, from + inner), below);
    Id label = first_made_ + Id(made_.size());
    Term term = term_of(upper, arguments);
    made_.push_back({{term, 0, 0, {}}, upper, lower, holes});

    std::vector<uint32_t> changed;
    std::map<std::vector<uint32_t>, uint32_t> sharings;
    for (uint32_t place : places) {
      // A chain of one label overlaps itself.
      if (!holds(place, digram)) continue;
      std::vector<uint32_t>& premises = steps_[place].premises;
      Step& merged = steps_[premises[slot]];
      for (uint32_t premise : merged.premises) steps_[premise].parent = place;
      premises.insert(premises.erase(premises.begin() + slot), merged.premises.begin(),
                      merged.premises.end());
      merged.label = NONE;
      steps_[place].label = label;
      changed.push_back(place);
      std::vector<uint32_t> sharing;
      for (uint32_t premise : premises)
        sharing.push_back(
            uint32_t(std::find(premises.begin(), premises.end(), premise) - premises.begin()));
      ++sharings[sharing];
    }
    for (const auto& [sharing, count] : sharings) {
      arguments.clear();
      for (uint32_t number : sharing) arguments.push_back(terms_.hole(number));
      if (Term variant = terms_.filled(term, arguments);
          variant != term && count >= bounds_.least_uses)
        made_.back().production.variants.push_back(variant);
    }
    for (uint32_t place : changed) {
      for (uint32_t n = 0; n < holes; ++n) note(place, n);
      if (steps_[place].parents != 1) continue;
      const std::vector<uint32_t>& above = steps_[steps_[place].parent].premises;
      note(steps_[place].parent,
           uint32_t(std::find(above.begin(), above.end(), place) - above.begin()));
    }
  }

  Compression pruned(uint64_t before) {
    std::vector<uint64_t> live(made_.size()), sizes(made_.size(), 1);
    Compression result{before, 0, {}};
    for (const Step& step : steps_)
      if (step.label < first_made_ || (step.label != NONE && (step.label & WORK))) ++result.after;
      else if (step.label != NONE) ++live[step.label - first_made_];
    std::vector<uint64_t> uses = live;
    auto cite = [&](const Made& made, uint64_t times) {
      for (Id label : {made.upper, made.lower})
        if (label >= first_made_ && label != NONE) uses[label - first_made_] += times;
    };
    for (const Made& made : made_) cite(made, 1);
    std::vector<bool> is_kept;
    for (size_t n = 0; n < made_.size(); ++n)
      is_kept.push_back(made_[n].upper == NONE || uses[n] > 1);
    auto written = [&](Id label) {
      return label < first_made_ || is_kept[label - first_made_] ? 1 : sizes[label - first_made_];
    };
    auto measure = [&] {
      for (size_t n = 0; n < made_.size(); ++n)
        if (made_[n].upper != NONE) sizes[n] = written(made_[n].upper) + written(made_[n].lower);
    };
    auto saving = [&](size_t n) {
      return int64_t(uses[n] * (sizes[n] - 1)) - int64_t(sizes[n] + made_[n].holes);
    };
    measure();
    uses = live;
    for (size_t n = made_.size(); n--;) {
      if (made_[n].upper != NONE && saving(n) <= 0) is_kept[n] = false;
      cite(made_[n], is_kept[n] ? 1 : uses[n]);
    }
    measure();
    for (size_t n = 0; n < made_.size(); ++n) {
      Production& production = result.productions.emplace_back(made_[n].production);
      result.after += live[n] * written(first_made_ + Id(n));
      if (made_[n].upper == NONE) continue;
      production.uses = uint32_t(uses[n]);
      production.saving = is_kept[n] ? saving(n) : 0;
      if (is_kept[n]) result.after += sizes[n] + made_[n].holes;
    }
    return result;
  }

  ProofTerms& terms_;
  Bounds bounds_;
  Id first_made_;
  std::vector<Step> steps_;
  std::vector<Made> made_;
  // The upper steps of each digram. Some may have changed since.
  std::unordered_map<Digram, std::vector<uint32_t>, Hash> places_;
  std::vector<Digram> fresh_;
  std::priority_queue<std::pair<size_t, Digram>> queue_;
};

}  // namespace

Compression compress_proofs(ProofTerms& terms, const std::vector<Id>& theorems,
                            const std::vector<Id>& barred, Bounds bounds) {
  std::unordered_set<Id> is_barred(barred.begin(), barred.end());
  Compressor compressor(terms, bounds);
  uint32_t count = 0;
  for (Id theorem : theorems) {
    uint32_t first = count;
    for (OutlineStep& step : outline_of(terms.library, theorem)) {
      for (uint32_t& premise : step.premises) premise += first;
      count = compressor.add(step.label, std::move(step.premises), is_barred.count(step.label)) + 1;
    }
  }
  return compressor.run(count);
}

Compression compress_terms(ProofTerms& terms, const std::vector<Term>& roots, Bounds bounds) {
  std::vector<Term> parts = subtrees(terms.proofs, terms.proofs.make(NONE, roots));
  std::unordered_map<Term, uint32_t> parents, steps, sizes;
  parts.pop_back();
  for (Term part : parts)
    for (Term child : terms.proofs[part]) ++parents[child];
  std::unordered_set<Term> is_root(roots.begin(), roots.end());
  std::unordered_map<Term, Id> names;
  Compressor compressor(terms, bounds);
  uint64_t count = 0;
  for (Term part : parts) {
    Node node = terms.proofs[part];
    if (!node.arity && !node.is_work()) names[part] = node.head;
    if (names.count(part) && !is_root.count(part)) continue;
    std::vector<uint32_t> premises;
    uint32_t size = 1;
    for (Term child : node) {
      bool is_named = names.count(child);
      premises.push_back(is_named ? compressor.add(names[child], {}, false) : steps[child]);
      size += is_named || parents[child] > 1 ? 1 : sizes[child];
      count += is_named;
    }
    steps[part] = compressor.add(node.head, std::move(premises), false);
    sizes[part] = size;
    ++count;
    if (is_root.count(part)) compressor.hold(steps[part]);
    if (node.arity && !node.is_open && parents[part] > 1)
      names[part] = compressor.name(part, parents[part], size);
  }
  return compressor.run(count);
}

}  // namespace mm
