"""The searches on made-up hypergraphs, where what can be proved is known."""

import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from proofgauge.core.search import Goal, Policy, Proposal
from proofgauge.metamath.learning.experience import shortest_proof
from proofgauge.provers.search import SEARCHES
from proofgauge.provers.search.graph import Graph, OutOfTime


class World(Policy):
    """An environment and its policy. A step names the goals that it leaves, a letter each."""

    def __init__(self, steps, values=None, cost=0.0):
        self.steps, self.values, self.cost = steps, values or {}, cost
        self.root, self.seconds = Goal("a"), 0.0
        self.batches = []

    def apply(self, goal, step, seconds):
        self.seconds += self.cost
        return [Goal(name) for name in step]

    def propose(self, goals):
        self.batches.append([goal.text for goal in goals])
        return [
            Proposal(
                [(step, -1.0 - n / 10) for n, step in enumerate(self.steps.get(goal.text, ()))],
                self.values.get(goal.text, 0.5),
            )
            for goal in goals
        ]

    def proves(self, name, proof):
        parts = zip(proof.step, proof.parts, strict=True)
        return proof.step in self.steps[name] and all(self.proves(*part) for part in parts)

    def provable(self):
        proved = set()
        for _ in self.steps:
            proved |= {g for g, steps in self.steps.items() if any(set(s) <= proved for s in steps)}
        return "a" in proved


class NarrowWorld(World):
    """It gives one more step each time that a goal is widened, and its critic counts."""

    critic_weight = 1.0

    def __init__(self, steps, values=None):
        super().__init__(steps, values)
        self.breadths = {}

    def propose(self, goals):
        self.batches.append([goal.text for goal in goals])
        return [self.widen(goal) for goal in goals]

    def widen(self, goal):
        breadth = self.breadths[goal.text] = self.breadths.get(goal.text, 0) + 1
        steps = self.steps.get(goal.text, ())
        return Proposal(
            [(step, -1.0 - n) for n, step in enumerate(steps[:breadth])],
            self.values.get(goal.text, 0.5),
            -1.0 - breadth if len(steps) > breadth else -math.inf,
        )


def proofs(name, world, batch=3, seconds=60):
    graph = Graph(world, world, seconds, 1)
    for _ in SEARCHES[name](graph, batch):
        yield graph.proof()
        graph.retract()


def worlds(later_only):
    def steps(index):
        names = "abcdefg"[index + 1 :] if later_only else "abcdefg"
        return st.lists(st.text(names, max_size=2) if names else st.just(""), max_size=3)

    all_steps = st.fixed_dictionaries({name: steps(n) for n, name in enumerate("abcdefg")})
    values = st.dictionaries(st.sampled_from("abcdefg"), st.floats(0, 1))
    return st.builds(World, all_steps) | st.builds(NarrowWorld, all_steps, values)


@pytest.mark.parametrize("name", SEARCHES)
@given(world=worlds(later_only=True))
def test_search_proves_exactly_what_can_be_proved(name, world):
    proof = next(proofs(name, world), None)
    assert world.proves("a", proof) if world.provable() else proof is None


@pytest.mark.parametrize("name", SEARCHES)
@given(world=worlds(later_only=False))
def test_cycles_end_and_prove_nothing(name, world):
    found = list(proofs(name, world))
    assert all(world.proves("a", proof) for proof in found)
    assert found or not world.provable() or name != "best-first"
    asked = [goal for batch in world.batches for goal in batch]
    assert len(asked) == len(set(asked))


@pytest.mark.parametrize("name", SEARCHES)
def test_search_goes_on_after_the_checker_refuses_a_proof(name):
    world = World({"a": ["", "b"], "b": ["a", "c"], "c": [""]})
    assert [proof.step for proof in proofs(name, world)] == ["", "b"]


@pytest.mark.parametrize("name", SEARCHES)
def test_policy_is_asked_in_batches_and_time_runs_out(name):
    world = World({"a": ["bcd"], **{goal: ["e", "f", "g"] for goal in "bcd"}}, cost=1.0)
    with pytest.raises(OutOfTime):
        list(proofs(name, world, seconds=3.5))
    assert world.batches[1] == ["b", "c", "d"]
    assert world.seconds == 4


def test_critic_steers_htps_and_virtual_loss_spreads_its_batch():
    steps = {"a": ["b", "c"], "b": ["d"], "c": ["e"], "d": ["f"], "e": ["g"], "f": [""], "g": [""]}
    for good, bad in ("bc", "cb"):
        below = {"b": "d", "c": "e"}
        values = {good: 0.99, below[good]: 0.99, bad: 0.01, below[bad]: 0.01}
        assert next(proofs("htps", World(steps, values), batch=1)).step == good
    world = World(steps)
    next(proofs("htps", world, batch=2))
    assert world.batches[1] == ["b", "c"]


@pytest.mark.parametrize("name", SEARCHES)
def test_goal_is_widened_only_when_its_first_steps_are_spent(name):
    world = NarrowWorld({"a": list("bcdefghij"), "d": [""], "j": [""]})
    assert next(proofs(name, world, batch=1)).step == "d"
    assert 3 <= world.breadths["a"] <= 5


def test_best_first_counts_the_goals_beside_a_steps_own():
    steps = {"a": ["bcd", "e"], **{goal: [""] for goal in "bcde"}}
    assert next(proofs("best-first", NarrowWorld(steps, dict.fromkeys("bcde", 0.99)))).step == "bcd"
    assert next(proofs("best-first", NarrowWorld(steps, dict.fromkeys("bcde", 0.1)))).step == "e"


def test_best_first_spends_nothing_on_a_goal_whose_harder_sibling_fails():
    world = NarrowWorld({"a": ["bc"], "b": ["d"], "c": ["e"]}, {"b": 0.9, "c": 0.2})
    assert not list(proofs("best-first", world))
    assert set(world.breadths) == set("abce")


def test_shortest_proof_of_a_hypergraph():
    world = World({})
    graph = Graph(world, world, 60, 1)
    (b,), (c,) = (graph.try_step(graph.root, step, 0).children for step in "bc")
    (d,) = graph.try_step(b, "d", 0).children
    graph.try_step(d, "", 0)
    graph.try_step(c, "", 0)
    assert (graph.proof().step, shortest_proof(graph).step) == ("b", "c")
