#include "bindings/bindings.h"
#include "learning/forward_synthesis.h"

using namespace mm;

namespace {

void require_one_library(const UsageStats& stats, const Environment& environment) {
  if (&stats.library != &environment.state.library) throw std::invalid_argument("another library");
}

}  // namespace

void bind_learning(nb::module_& module) {
  module.attr("EXAMPLE_BYTES") = sizeof(Example);
  nb::class_<UsageStats>(module, "UsageStats")
      .def(nb::init<const Library&, const UsageStats::Proofs&>(), nb::keep_alive<1, 2>())
      .def("rule_features", [](const UsageStats& stats) {
        std::vector<RuleFeatures> all;
        for (Id id = 0; id < stats.names.size(); ++id) all.push_back(features_of_rule(stats, id));
        return bytes_of(all);
      });
  nb::class_<Network>(module, "Network")
      .def(
          "__init__",
          [](Network* network, const UsageStats& stats, nb::bytes weights) {
            new (network) Network(stats, {weights.c_str(), weights.size()});
          },
          nb::keep_alive<1, 2>());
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
          [](NetworkPolicy& policy, Term goal, size_t breadth, float lowest, float piece_odds) {
            NetworkPolicy::Proposal proposal = policy.propose(goal, breadth, lowest, piece_odds);
            return std::pair(std::move(proposal.steps), proposal.payoff);
          },
          Unlocked());
  nb::class_<ExampleBuilder>(module, "ExampleBuilder")
      .def(
          "__init__",
          [](ExampleBuilder* builder, const UsageStats& stats, Environment& environment, Id horizon,
             uint32_t seed) {
            require_one_library(stats, environment);
            nb::gil_scoped_release unlocked;
            new (builder) ExampleBuilder(stats, environment,
                                         std::min(horizon, environment.state.theorem), seed);
          },
          nb::keep_alive<1, 2>(), nb::keep_alive<1, 3>())
      .def("add_proof", &ExampleBuilder::add_proof, Unlocked())
      .def("add_forward", &ExampleBuilder::add_forward, Unlocked())
      .def("add_payoff", &ExampleBuilder::add_payoff, Unlocked())
      .def("examples", [](const ExampleBuilder& builder) { return bytes_of(builder.examples); });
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
