#include "learning/proof_graphs.h"

namespace mm {
namespace {

enum Aspect : uint64_t { LABEL = 1, ABOVE, SLOT, PARENTS, PREMISES, SIZE, GROWTH, BRANCH };
constexpr uint32_t DEEPEST_PATH = 3;

uint64_t log_size(uint64_t number) { return number ? 64 - __builtin_clzll(number * number) : 0; }

}  // namespace

ProofGraph graph_of(const Library& library, Id theorem, uint32_t inlined) {
  const Database& db = library.db;
  Terms terms(&library.terms);
  std::vector<LogicalStep> steps =
      logical_steps(library, theorem, db.statements[theorem].proof, terms);
  ProofGraph graph;
  size_t before = steps.size();
  if (inlined != NONE) steps = with_inlined(library, std::move(steps), inlined, terms);
  // By its name, so that a model outlives changes to its database. Hypotheses and variables are
  // alike.
  auto name_of = [&](Id id) {
    uint64_t hash = uint64_t(db.statements[id].kind == 'e');
    if (!db.statements[id].is_hypothesis())
      for (char letter : db.statements[id].label) hash = mix(hash, uint64_t(letter));
    return hash;
  };
  std::vector<std::vector<std::pair<uint32_t, uint32_t>>> parents(steps.size());
  for (uint32_t place = 0; place < steps.size(); ++place)
    for (uint32_t slot = 0; slot < steps[place].premises.size(); ++slot) {
      parents[steps[place].premises[slot]].emplace_back(place, slot);
      graph.edges.insert(graph.edges.end(), {int32_t(steps[place].premises[slot]), int32_t(place)});
    }
  for (uint32_t place = 0; place < steps.size(); ++place) {
    const LogicalStep& step = steps[place];
    size_t end = graph.features.size() + STEP_FEATURES;
    auto say = [&](Aspect kind, uint64_t value) {
      if (graph.features.size() < end)
        graph.features.push_back(
            uint16_t(1 + mix(hash_of_head(kind), value) % (STEP_VOCABULARY - 1)));
    };
    uint64_t size = terms[step.formula].size;
    say(LABEL, name_of(step.label));
    say(PARENTS, std::min<size_t>(parents[place].size(), 4));
    say(PREMISES, step.premises.size());
    say(SIZE, log_size(size));
    if (!parents[place].empty()) {
      auto [parent, slot] = parents[place][0];
      say(ABOVE, mix(name_of(steps[parent].label), slot));
      say(SLOT, mix(hash_of_head(slot), steps[parent].premises.size()));
      say(GROWTH, log_size(8 * size / terms[steps[parent].formula].size));
    }
    std::vector<std::tuple<Term, uint64_t, uint32_t>> waiting{{step.formula, 0, 0}};
    for (size_t next = 0; next < waiting.size() && graph.features.size() < end; ++next) {
      auto [part, path, depth] = waiting[next];
      const Node& node = terms[part];
      say(BRANCH, path = mix(path + 1, name_of(node.head)));
      for (uint32_t n = 0; n < node.arity && depth < DEEPEST_PATH; ++n)
        waiting.emplace_back(node.children[n], mix(path, n), depth + 1);
    }
    graph.features.resize(end);
    graph.labels.push_back(step.label);
    graph.is_inlined.push_back(inlined != NONE && place >= inlined &&
                               place + before <= inlined + steps.size());
  }
  return graph;
}

}  // namespace mm
