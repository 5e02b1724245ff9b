#include "curation/assertion_index.h"

#include "terms/deduction.h"

namespace mm {
namespace {

// The rest of a longer pattern is left to the matcher.
constexpr size_t LONGEST_PATH = 64;
// Trying facts takes most of a shortener's time, so a large library is choosy about where.
constexpr size_t STEPS_FOR_A_USE = 50'000;

void add_probes(const Terms& terms, Term part, uint64_t place, uint32_t depth,
                std::vector<AssertionIndex::Probe>& probes) {
  const Node& node = terms[part];
  if (node.is_work() || !node.is_open) probes.push_back({place, part});
  else
    for (uint32_t n = 0; n < node.arity && depth < DEEPEST_PLACE; ++n)
      add_probes(terms, node.children[n], place_below(place, node.head, n), depth + 1, probes);
}

}  // namespace

void Trie::add(Id label, const Terms& terms, Term pattern) {
  uint32_t at = 0;
  std::vector<Term> waiting{pattern};
  for (size_t length = 0; !waiting.empty() && length < LONGEST_PATH; ++length) {
    const Node& node = terms[waiting.back()];
    waiting.pop_back();
    waiting.insert(waiting.end(), std::make_reverse_iterator(node.end()),
                   std::make_reverse_iterator(node.begin()));
    uint32_t* next = &branches_[at].any;
    if (!node.is_work()) {
      auto& heads = branches_[at].by_head;
      auto found = std::lower_bound(heads.begin(), heads.end(), std::pair(node.head, 0u));
      if (found == heads.end() || found->first != node.head)
        found = heads.insert(found, {node.head, NONE});
      next = &found->second;
    }
    if (*next == NONE) *next = uint32_t(branches_.size());
    if ((at = *next) == branches_.size()) branches_.emplace_back();
  }
  branches_[at].labels.push_back(label);
}

struct Trie::Query {
  const Terms& terms;
  const std::vector<Term>& values;
  std::vector<Id>& labels;
  std::vector<Term>& waiting;
};

void Trie::find(const Terms& terms, Term formula, const std::vector<Term>& values,
                std::vector<Id>& labels) const {
  thread_local std::vector<Term> waiting;
  waiting.assign(1, formula);
  Query query{terms, values, labels, waiting};
  descend(0, query);
}

void Trie::descend(uint32_t at, Query& query) const {
  const Branch& branch = branches_[at];
  query.labels.insert(query.labels.end(), branch.labels.begin(), branch.labels.end());
  if (query.waiting.empty()) return;
  Term part = query.waiting.back();
  query.waiting.pop_back();
  if (branch.any != NONE) descend(branch.any, query);
  const Node* node = &query.terms[part];
  if (node->is_work()) node = &query.terms[query.values[node->work_number()]];
  auto found =
      std::lower_bound(branch.by_head.begin(), branch.by_head.end(), std::pair(node->head, 0u));
  if (found != branch.by_head.end() && found->first == node->head) {
    for (uint32_t n = node->arity; n--;) query.waiting.push_back(node->children[n]);
    descend(found->second, query);
    query.waiting.resize(query.waiting.size() - node->arity);
  }
  query.waiting.push_back(part);
}

AssertionIndex::AssertionIndex(const Library& library)
    : library(library), premises(library.rules.size()) {
  // For each premise of each assertion, how often a fact gave it.
  std::vector<std::vector<uint32_t>> by_facts(library.rules.size());
  size_t all_steps = 0;
  for (Id id = 0; id < library.rules.size(); ++id) {
    const Rule& rule = library.rules[id];
    if (!rule.is_usable) continue;
    (rule.premises.empty() ? facts : inferences).add(id, library.terms, rule.conclusion);
    by_facts[id].resize(rule.premises.size());
    for (Term premise : rule.premises)
      add_probes(library.terms, premise, 0, 0, premises[id].emplace_back().probes);
    try {
      std::vector<OutlineStep> steps = outline_of(library, id);
      all_steps += steps.size();
      for (const OutlineStep& step : steps)
        for (size_t n = 0; n < step.premises.size(); ++n) {
          const OutlineStep& below = steps[step.premises[n]];
          by_facts[step.label][n] += below.premises.empty() && !(below.label & WORK);
        }
    } catch (Fault&) {
    }
  }
  for (Id id = 0; id < premises.size(); ++id)
    for (size_t n = 0; n < premises[id].size(); ++n)
      premises[id][n].takes_facts = by_facts[id][n] >= all_steps / STEPS_FOR_A_USE;
}

}  // namespace mm
