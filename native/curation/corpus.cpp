#include "curation/corpus.h"

#include <utility>

namespace mm {
namespace {

constexpr uint32_t LARGEST_TERM = 1000;

uint64_t key_of(Id upper, uint32_t slot, Id lower) {
  return mix(mix(hash_of_head(upper), slot), lower);
}

}  // namespace

Corpus::Corpus(const ProofTerms& terms, const std::vector<Id>& theorems) : terms_(terms) {
  for (Id theorem : theorems) {
    uint32_t start = starts_[theorem] = uint32_t(steps_.size());
    for (OutlineStep& step : outline_of(terms.library, theorem)) {
      for (uint32_t slot = 0; slot < step.premises.size(); ++slot) {
        Step& lower = steps_[step.premises[slot] += start];
        ++lower.parents;
        if (!(lower.label & WORK))
          places_[key_of(step.label, slot, lower.label)].push_back(uint32_t(steps_.size()));
      }
      steps_.push_back({theorem, step.label, std::move(step.premises)});
    }
    steps_.back().parents = 1;
  }
}

bool Corpus::matches(Term term, uint32_t step, std::vector<uint32_t>& holes) const {
  const Node& node = terms_.proofs[term];
  if (node.is_work()) {
    holes.resize(std::max<size_t>(holes.size(), node.work_number() + 1), NONE);
    uint32_t& hole = holes[node.work_number()];
    return (hole = hole == NONE ? step : hole) == step;
  }
  if (steps_[step].label != node.head || steps_[step].lemma != NONE) return false;
  for (uint32_t n = 0; n < node.arity; ++n)
    if (!matches(node.children[n], steps_[step].premises.at(n), holes)) return false;
  return true;
}

void Corpus::recount(uint32_t step, int change) {
  steps_[step].parents += change;
  recounts_.emplace_back(step, change);
}

// Gives the number of steps that nothing uses any more.
uint32_t Corpus::release(uint32_t step) {
  recount(step, -1);
  if (steps_[step].parents) return 0;
  uint32_t freed = 1;
  for (uint32_t premise : steps_[step].premises) freed += release(premise);
  return freed;
}

std::vector<Corpus::Use> Corpus::uses_of(Term term, Id first, Id end,
                                         const std::optional<std::vector<Id>>& among,
                                         std::optional<uint32_t> lemma) {
  const Node& root = terms_.proofs[terms_.checked(term)];
  const std::vector<uint32_t>* fewest = nullptr;
  for (uint32_t slot = 0; slot < root.arity && root.size <= LARGEST_TERM; ++slot) {
    if (terms_.proofs[root.children[slot]].is_work()) continue;
    const std::vector<uint32_t>& places =
        places_[key_of(root.head, slot, terms_.proofs[root.children[slot]].head)];
    if (!fewest || places.size() < fewest->size()) fewest = &places;
  }
  if (!fewest) return {};
  auto take_back_to = [&](size_t count) {
    for (; recounts_.size() > count; recounts_.pop_back())
      steps_[recounts_.back().first].parents -= recounts_.back().second;
  };
  std::vector<Use> uses;
  std::vector<std::pair<uint32_t, std::vector<uint32_t>>> replaced;
  std::vector<uint32_t> holes;
  for (uint32_t place : *fewest) {
    Step& step = steps_[place];
    holes.clear();
    if (among && !std::binary_search(among->begin(), among->end(), step.theorem)) continue;
    if (step.theorem < first || step.theorem >= end || !step.parents ||
        !matches(term, place, holes) || std::count(holes.begin(), holes.end(), NONE))
      continue;
    size_t before = recounts_.size();
    uint32_t freed = 0;
    for (uint32_t hole : holes) recount(hole, 1);
    for (uint32_t premise : step.premises) freed += release(premise);
    if (!freed) {
      take_back_to(before);
      continue;
    }
    uses.emplace_back(step.theorem, freed);
    replaced.emplace_back(place, std::exchange(step.premises, holes));
    step.lemma = lemma.value_or(0);
  }
  if (!lemma) {
    take_back_to(0);
    for (auto& [place, premises] : replaced)
      steps_[place].premises = std::move(premises), steps_[place].lemma = NONE;
  }
  recounts_.clear();
  return uses;
}

std::map<Id, std::vector<Replacement>> Corpus::replacements() const {
  std::map<Id, std::vector<Replacement>> found;
  for (uint32_t place = 0; place < steps_.size(); ++place)
    if (const Step& step = steps_[place]; step.lemma != NONE) {
      uint32_t start = starts_.at(step.theorem);
      std::vector<uint32_t> premises;
      for (uint32_t premise : step.premises) premises.push_back(premise - start);
      found[step.theorem].emplace_back(place - start, step.lemma, premises);
    }
  return found;
}

}  // namespace mm
