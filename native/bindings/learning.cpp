#include "bindings/bindings.h"
#include "learning/forward_synthesis.h"

using namespace mm;

namespace {

void require_one_library(const Habits& habits, const Environment& environment) {
  if (&habits.library != &environment.bench.library) throw std::invalid_argument("another library");
}

}  // namespace

void bind_learning(nb::module_& module) {
  module.attr("EXAMPLE_BYTES") = sizeof(Example);
  nb::class_<Habits>(module, "Habits")
      .def(nb::init<const Library&, const Habits::Proofs&>(), nb::keep_alive<1, 2>())
      .def("rule_words", [](const Habits& habits) {
        std::vector<RuleWords> all;
        for (Id id = 0; id < habits.names.size(); ++id) all.push_back(words_of_rule(habits, id));
        return bytes_of(all);
      });
  nb::class_<Network>(module, "Network")
      .def(
          "__init__",
          [](Network* network, const Habits& habits, nb::bytes weights) {
            new (network) Network(habits, {weights.c_str(), weights.size()});
          },
          nb::keep_alive<1, 2>());
  nb::class_<Guide>(module, "Guide")
      .def(
          "__init__",
          [](Guide* guide, const Network& network, Environment& environment, int64_t fuel) {
            require_one_library(network.habits, environment);
            nb::gil_scoped_release unlocked;
            new (guide) Guide(network, environment, fuel);
          },
          nb::keep_alive<1, 2>(), nb::keep_alive<1, 3>())
      .def(
          "advise",
          [](Guide& guide, Term goal, size_t breadth, float lowest, float piece_odds) {
            Guide::Advice advice = guide.advise(goal, breadth, lowest, piece_odds);
            return std::pair(std::move(advice.steps), advice.payoff);
          },
          Unlocked());
  nb::class_<Teacher>(module, "Teacher")
      .def(
          "__init__",
          [](Teacher* teacher, const Habits& habits, Environment& environment, Id horizon,
             uint32_t seed) {
            require_one_library(habits, environment);
            nb::gil_scoped_release unlocked;
            new (teacher)
                Teacher(habits, environment, std::min(horizon, environment.bench.theorem), seed);
          },
          nb::keep_alive<1, 2>(), nb::keep_alive<1, 3>())
      .def("teach_proof", &Teacher::teach_proof, Unlocked())
      .def("teach_forward", &Teacher::teach_forward, Unlocked())
      .def("teach_payoff", &Teacher::teach_payoff, Unlocked())
      .def("examples", [](const Teacher& teacher) { return bytes_of(teacher.examples); });
  nb::class_<Made>(module, "Made")
      .def_ro("hypotheses", &Made::hypotheses)
      .def_ro("formula", &Made::formula)
      .def_ro("proof", &Made::proof)
      .def_ro("disjoint", &Made::disjoint);
  nb::class_<Forge>(module, "Forge")
      .def(
          "__init__",
          [](Forge* forge, const Habits& habits, const Network* network, Environment& environment,
             nb::bytes barred, uint32_t seed) {
            require_one_library(habits, environment);
            new (forge) Forge(habits, network, environment, {barred.c_str(), barred.size()}, seed);
          },
          nb::arg(), nb::arg().none(), nb::arg(), nb::arg(), nb::arg(), nb::keep_alive<1, 2>(),
          nb::keep_alive<1, 3>(), nb::keep_alive<1, 4>())
      .def("grow", &Forge::grow, Unlocked())
      .def("unfold", &Forge::unfold, Unlocked());
}
