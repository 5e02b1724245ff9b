import pytest
from helpers import outcome, task, words

from proofgauge import Checker

HEADER = "import Std.Tactic.BVDecide\n"
NEEDS_A_SOLVER = "theorem goal (x y : BitVec 8) : (x &&& y) + (x ||| y) = x + y"


@pytest.fixture(scope="module")
def native():
    with Checker(jobs=1, allow_native=True, timeout=5) as checker:
        yield checker


def test_its_axiom_is_treated_as_that_of_native_decide(checker, native):
    goal = task(NEEDS_A_SOLVER, HEADER)
    refused = checker.check(goal, "by bv_decide")
    assert outcome(refused) == "axiom"
    assert "--allow-native" in words(refused)
    for text in ("by bv_decide", "by bv_decide?", "by bv_decide (timeout := 3)"):
        verdict = native.check(goal, text)
        assert (outcome(verdict), verdict.native) == ("accepted", True), words(verdict)


def test_header_may_use_it(native):
    header = f"{HEADER}{NEEDS_A_SOLVER.replace('goal', 'old')} := by bv_decide\n"
    assert native.check(task(NEEDS_A_SOLVER, header), "old x y").native


def test_false_statement_gets_its_counterexample(native):
    verdict = native.check(task("theorem goal (x : BitVec 8) : x + 3 ≠ 5", HEADER), "by bv_decide")
    assert outcome(verdict) == "error"
    assert "x = 2#8" in words(verdict)


def test_solver_spends_the_answers_time(strict_checker):
    hard = task("theorem goal (x y z : BitVec 20) : x * (y + z) = x * z + y * x", HEADER)
    assert outcome(strict_checker.check(hard, "by bv_decide (timeout := 1000)")) == "timeout"
