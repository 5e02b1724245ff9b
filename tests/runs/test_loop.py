import threading
from contextlib import closing

import pytest
from helpers import FALSE, descendants, living, outcome, task, wait_until

from proofgauge import Attempt, NoReply, Turn, Verdict
from proofgauge.api.backends import open_backend
from proofgauge.core.options.checking import CheckerOptions
from proofgauge.core.verdict import no_verdict
from proofgauge.lean.checking.session import LeanSession
from proofgauge.lean.proving.proof_env import LeanProofEnv
from proofgauge.models.options import ModelOptions
from proofgauge.provers.whole_proof import WholeProofProver
from proofgauge.runs.calls import ModelCalls
from proofgauge.runs.loop import Loop
from proofgauge.runs.sessions import BorrowingSession
from proofgauge.runs.store import open_run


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


@pytest.fixture
def model(server):
    with closing(ModelOptions(model="m", base_url=server.url).open_model()) as model:
        yield model


@pytest.fixture
def one_fault(monkeypatch):
    """The first check of an answer is lost, as when its worker is killed again and again."""
    check, faults = LeanSession.check, [no_verdict("checker_fault", "killed")]

    def faulty(session, text, timeout=None):
        return faults.pop() if text and faults else check(session, text, timeout)

    monkeypatch.setattr(LeanSession, "check", faulty)


def test_repair_that_a_fault_cuts_short_is_no_failure(backend, server, model, one_fault):
    server.script = lambda exchange: exchange.say("by rfl")
    prover = WholeProofProver(lambda _: {}, "Prove it.", repair_template="Again.", repairs=2)
    (verdict,) = verdicts_of(prover.attempt, backend, [(task(), [0])], calls=ModelCalls(model))
    assert outcome(verdict) == "checker_fault"


@pytest.mark.parametrize(("last", "wanted"), [("", "checker_fault"), ("by omega", "accepted")])
def test_fault_that_a_prover_takes_for_a_rejection(backend, one_fault, last, wanted):
    def attempt(session, sample, generate):
        return Attempt("by omega" if session.check("by omega") else last)

    assert list(map(outcome, verdicts_of(attempt, backend, [(task(), [0])]))) == [wanted]


def test_reply_is_not_replayed_for_a_prompt_that_was_too_long(backend, server, model, tmp_path):
    def script(exchange):
        if exchange.prompt == "Long.":
            exchange.refuse(400, "This model's maximum context length is exceeded.")
        else:
            exchange.say("by omega")

    def attempt(session, sample, generate):
        with pytest.raises(NoReply):
            generate([Turn("user", "Long.")])
        return Attempt(generate([Turn("user", "Short.")]).text)

    server.script = script
    with open_run(tmp_path, write=True) as store:
        for _ in range(2):
            calls = ModelCalls(model, store=store)
            assert all(verdicts_of(attempt, backend, [(task(), [0])], calls=calls))
    assert [request.prompt for request in server.requests].count("Short.") == 1


def test_idle_sessions_keep_to_their_memory():
    goals = [task(f"theorem t : {n} = {n}") for n in range(8)]
    with closing(open_backend(CheckerOptions(jobs=1), [])) as backend:
        backend.idle_memory = 40 << 20
        assert BorrowingSession(backend, goals[0], goals[0].digest).check("rfl")
        with_one = len(living(descendants()))
        for goal in goals:
            assert BorrowingSession(backend, goal, goal.digest).check("rfl")
        wait_until(lambda: len(living(descendants())) <= with_one + 3)
