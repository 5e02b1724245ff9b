// Makes a whole proof of a search's steps.
//
// The search saw each goal alone. Here all steps are taken again on one proof state, so that what a
// later step binds reaches the earlier ones. What is still unbound then becomes a variable.
#include "search/environment.h"
#include "terms/proof_trees.h"

namespace mm {
namespace {

constexpr int64_t ASSEMBLY_FUEL = 500'000'000;
constexpr uint32_t MAX_PROOF_DEPTH = 5000, MAX_USES = 1 << 21;

}  // namespace

std::string Environment::assemble(const std::vector<ProofNode>& nodes) try {
  struct Job {
    uint32_t node;
    Cluster cluster;
  };
  std::vector<Job> jobs{
      {uint32_t(nodes.size() - 1), {{{load(root, ASSEMBLY_FUEL)[0], 0}}, root, {}}}};
  uses_.resize(1);
  std::vector<ProofState::Apart> all_conditions;
  // A goal with no work variable needs each proof only once.
  std::map<std::pair<uint32_t, Term>, uint32_t> proved;
  while (!jobs.empty()) {
    Job job = std::move(jobs.back());
    jobs.pop_back();
    std::vector<Open>& open = job.cluster.formulas;
    if (!state.terms[job.cluster.goal].is_open) {
      auto [earlier, is_new] = proved.try_emplace({job.node, job.cluster.goal}, open[0].use);
      if (!is_new) {
        uses_[open[0].use].same_as = earlier->second;
        continue;
      }
    }
    const auto& [step, parts] = nodes.at(job.node);
    state.apart = std::move(job.cluster.conditions);
    size_t inherited = state.apart.size();
    std::optional<std::vector<Cluster>> clusters = take(open, step) ? split(open) : std::nullopt;
    if (!clusters || clusters->size() != parts.size())
      throw Fault(Fault::invalid, "the step " + in_quotes(step) + " does not fit its place");
    if (uses_.size() > MAX_USES) throw OutOfFuel{};
    all_conditions.insert(all_conditions.end(), state.apart.begin() + std::ptrdiff_t(inherited),
                          state.apart.end());
    for (size_t n = 0; n < parts.size(); ++n) {
      if (parts[n] >= job.node) throw std::out_of_range("a proof's parts must come before it");
      jobs.push_back({parts[n], std::move((*clusters)[n])});
    }
  }
  state.apart = std::move(all_conditions);
  Dummies dummies(state, foreign);
  std::vector<Term> proofs(uses_.size(), NONE);
  return compressed_proof(state.db, state.db.hypotheses(state.theorem), state.terms,
                          proof_of(0, dummies, proofs, 0));
} catch (OutOfFuel&) {
  throw Fault(Fault::too_large, "the proof is too large to be written");
}

Term Environment::proof_of(uint32_t number, Dummies& dummies, std::vector<Term>& proofs,
                           uint32_t depth) {
  if (depth > MAX_PROOF_DEPTH) throw OutOfFuel{};
  if (proofs[number] != NONE) return proofs[number];
  Use use = uses_[number];
  if (use.same_as != NONE)
    return proofs[number] = proof_of(use.same_as, dummies, proofs, depth + 1);
  auto premise = [&] { return proof_of(use.first_premise++, dummies, proofs, depth + 1); };
  return proofs[number] = dummies.applied(use.label, use.frame, premise);
}

}  // namespace mm
