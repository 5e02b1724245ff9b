#include "bindings/bindings.h"
#include "learning/forward_synthesis.h"
#include "learning/network_policy.h"
#include "learning/trainer.h"

using namespace nb::literals;
using namespace mm;

namespace {

void require_one_library(const UsageStats& stats, const Environment& environment) {
  if (&stats.library != &environment.state.library) throw std::invalid_argument("another library");
}

// For each measure that had a case, its name and its mean.
std::vector<std::pair<std::string, double>> means_of(const Measures& measures) {
  const char* names[MEASURES] = {"relevance",    "first look", "selection",
                                 "substitution", "payoff",     "right first"};
  std::vector<std::pair<std::string, double>> means;
  for (size_t n = 0; n < MEASURES; ++n)
    if (measures.counts[n]) means.emplace_back(names[n], measures.sums[n] / measures.counts[n]);
  return means;
}

std::string_view view_of(const nb::bytes& bytes) { return {bytes.c_str(), bytes.size()}; }

void bind_training(nb::module_& module) {
  nb::class_<Lesson>(module, "Lesson")
      .def(
          "__init__",
          [](Lesson* lesson, const UsageStats& stats, Id theorem, Id horizon, uint32_t first,
             uint32_t end, uint32_t most, std::optional<std::string> proof,
             std::vector<Lesson::Target> targets) {
            if (stats.library.db.statements.at(theorem).kind != 'p' || first > end)
              throw std::invalid_argument("no steps of a theorem");
            new (lesson) Lesson{&stats, theorem, std::min(horizon, theorem), first,
                                end,    most,    std::move(proof),           std::move(targets)};
          },
          "stats"_a, "theorem"_a, "horizon"_a, "first"_a, "end"_a, "most"_a, "proof"_a = nb::none(),
          "targets"_a = nb::tuple(), nb::keep_alive<1, 2>());
  nb::enum_<Course>(module, "Course")
      .value("PROVER", Course::PROVER)
      .value("GENERATOR", Course::GENERATOR);
  nb::class_<Trainer>(module, "Trainer")
      .def(nb::init<Network&, Course, size_t>(), nb::keep_alive<1, 2>())
      .def(
          "update",
          [](Trainer& trainer, const std::vector<Lesson>& lessons, float rate, uint32_t seed) {
            return means_of(trainer.update(lessons, rate, seed));
          },
          Unlocked())
      .def(
          "measure",
          [](Trainer& trainer, const std::vector<Lesson>& lessons) {
            return means_of(trainer.measure(lessons));
          },
          Unlocked())
      .def("state",
           [](const Trainer& trainer) {
             std::string state = trainer.state();
             return nb::bytes(state.data(), state.size());
           })
      .def("restore", [](Trainer& trainer, nb::bytes state) { trainer.restore(view_of(state)); });
}

}  // namespace

void bind_learning(nb::module_& module) {
  nb::class_<UsageStats>(module, "UsageStats")
      .def(nb::init<const Library&, const UsageStats::Proofs&>(), nb::keep_alive<1, 2>());
  nb::class_<Network>(module, "Network")
      .def(
          "__init__",
          [](Network* network, const UsageStats& stats, nb::bytes weights) {
            new (network) Network(stats, view_of(weights));
          },
          nb::keep_alive<1, 2>())
      .def("load", [](Network& network, nb::bytes weights) { network.load(view_of(weights)); })
      .def("weights", [](const Network& network) {
        nb::bytes weights =
            nb::steal<nb::bytes>(PyBytes_FromStringAndSize(nullptr, Network::WEIGHT_BYTES));
        if (!weights.is_valid()) throw nb::python_error();
        char* start = PyBytes_AS_STRING(weights.ptr());
        std::memcpy(start, network.tables.get(), sizeof(Tables));
        std::memcpy(start + sizeof(Tables), network.layers.get(), sizeof(Layers));
        return weights;
      });
  nb::class_<NetworkPolicy>(module, "NetworkPolicy")
      .def(
          "__init__",
          [](NetworkPolicy* policy, const Network& network, Environment& environment,
             int64_t fuel) {
            require_one_library(network.stats, environment);
            nb::gil_scoped_release unlocked;
            new (policy) NetworkPolicy(network, environment, fuel);
          },
          nb::keep_alive<1, 2>(), nb::keep_alive<1, 3>())
      .def(
          "propose",
          [](NetworkPolicy& policy, Term goal, size_t breadth, bool is_wide) {
            NetworkPolicy::Proposal proposal = policy.propose(goal, breadth, is_wide);
            return std::tuple(std::move(proposal.steps), proposal.payoff, proposal.rest);
          },
          Unlocked());
  bind_training(module);
  nb::class_<SyntheticTheorem>(module, "SyntheticTheorem")
      .def_ro("hypotheses", &SyntheticTheorem::hypotheses)
      .def_ro("formula", &SyntheticTheorem::formula)
      .def_ro("proof", &SyntheticTheorem::proof)
      .def_ro("disjoint", &SyntheticTheorem::disjoint);
  nb::class_<Synthesizer>(module, "Synthesizer")
      .def(
          "__init__",
          [](Synthesizer* synthesizer, const UsageStats& stats, const Network* network,
             Environment& environment, nb::bytes barred, uint32_t seed) {
            require_one_library(stats, environment);
            new (synthesizer)
                Synthesizer(stats, network, environment, {barred.c_str(), barred.size()}, seed);
          },
          nb::arg(), nb::arg().none(), nb::arg(), nb::arg(), nb::arg(), nb::keep_alive<1, 2>(),
          nb::keep_alive<1, 3>(), nb::keep_alive<1, 4>())
      .def("grow", &Synthesizer::grow, Unlocked())
      .def("unfold", &Synthesizer::unfold, Unlocked());
}
