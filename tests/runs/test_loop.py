import threading
from contextlib import closing

import pytest
from helpers import FALSE, task

from proofgauge import Attempt, Turn, Verdict
from proofgauge.api.backends import open_backend
from proofgauge.core.options.checking import CheckerOptions
from proofgauge.lean.proving.proof_env import LeanProofEnv
from proofgauge.models.options import ModelOptions
from proofgauge.runs.calls import ModelCalls
from proofgauge.runs.loop import Loop
from proofgauge.runs.sessions import BorrowingSession


@pytest.fixture(scope="module")
def backend():
    with closing(open_backend(CheckerOptions(jobs=2), [])) as backend:
        yield backend


class Written:
    def __init__(self, attempt):
        self.attempt, self.settings = attempt, {}


def verdicts_of(attempt, backend, work, **more):
    kept = []
    Loop(
        prover=Written(attempt), backend=backend, keep=lambda *row: kept.append(row[3]), **more
    ).run(work)
    return kept


def test_attempts_that_wait_for_a_model_hold_no_slot(backend, server):
    """The model answers only once all 32 have made a check and wait for it, on two slots."""
    together = threading.Barrier(32)

    def script(exchange):
        together.wait(120)
        exchange.say("by omega")

    def attempt(session, sample, generate):
        assert session.check("by rfl").accepted is False
        return Attempt(generate([Turn("user", "Again.")]).text)

    server.script = script
    work = [
        (task(f"theorem t (a : Nat) : a + {n} = {n} + a", id=str(n)), range(8)) for n in range(1, 5)
    ]
    with closing(
        ModelOptions(model="m", base_url=server.url, concurrency=32).open_model()
    ) as model:
        verdicts = verdicts_of(attempt, backend, work, calls=ModelCalls(model, concurrency=32))
    assert [verdict.accepted for verdict in verdicts] == [True] * 32


def test_prover_cannot_accept_its_own_answer(backend):
    def attempt(session, sample, generate):
        return Attempt("by omega", fault=Verdict(accepted=True))

    (verdict,) = verdicts_of(attempt, backend, [(task(FALSE), [0])])
    assert verdict.accepted is None


def test_proof_states_outlive_the_session_that_held_them(backend):
    goal = task("theorem goal (p q : Prop) : p → q → p ∧ q")
    with closing(LeanProofEnv(BorrowingSession(backend, goal, goal.digest))) as env:
        (deeper,) = env.apply(env.root, "intro hp hq", 5)
        _, right = env.apply(deeper, "constructor", 5)
        backend.close_idle(0)
        assert env.apply(right, "exact hp", 5) is None
        assert "mismatch" in env.complaint
        assert env.apply(right, "exact hq", 5) == []
