"""The verifier against bytes that no honest task process would send."""

import random
from contextlib import closing

import pytest
from helpers import FALSE, TRUE, task

from proofgauge.lean.checking.backend import WorkerBackend
from proofgauge.lean.checking.config import CheckConfig
from proofgauge.lean.toolchain.workspace import open_workspace
from proofgauge.lean.worker.verifier import KernelVerifier

HELPERS = """
inductive T | leaf | node (l r : T)
def T.size : T → Nat | .leaf => 1 | .node l r => l.size + r.size
theorem goal (a b : Nat) : a + b = b + a := (fun _ => Nat.add_comm a b) (T.leaf.size, "é")
"""


@pytest.fixture(scope="module")
def pool():
    with closing(WorkerBackend(open_workspace(None), CheckConfig(jobs=1))) as pool:
        yield pool


def verdicts_with_proofs_replaced(pool, monkeypatch, statement, replace, count):
    ask = KernelVerifier.ask
    monkeypatch.setattr(
        KernelVerifier,
        "ask",
        lambda self, request, task, proof, *rest: ask(self, request, task, replace(proof), *rest),
    )
    text = f"{statement} := sorry"

    def work(session):
        return [session.check(f"{text} -- {n}") for n in range(count)]

    return pool.submit([(task(statement), work)])[0].result()


@pytest.fixture
def honest_proof(pool):
    seen = []
    ask = KernelVerifier.ask
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(KernelVerifier, "ask", lambda *args: seen.append(args[3]) or ask(*args))
        assert pool.submit([(task(), lambda session: session.check(HELPERS))])[0].result().accepted
    return seen[0]


def test_proof_of_one_statement_proves_no_other(pool, monkeypatch, honest_proof):
    for statement, reason in ((TRUE, None), (FALSE, "other_statement")):
        with monkeypatch.context() as patch:
            (verdict,) = verdicts_with_proofs_replaced(
                pool, patch, statement, lambda _: honest_proof, 1
            )
        assert verdict.reason == reason


def test_damaged_data_is_rejected_and_never_ends_the_verifier(pool, monkeypatch, honest_proof):
    rng = random.Random(0)

    def damaged(_):
        data = bytearray(honest_proof)
        for _ in range(rng.randint(1, 3)):
            at = rng.randrange(len(data))
            data[at : at + rng.choice((0, 1, 1, 1, 9))] = rng.randbytes(
                rng.choice((0, 1, 1, 1, 12))
            )
        return bytes(data[: rng.choice((None, None, None, rng.randrange(len(data))))])

    verdicts = verdicts_with_proofs_replaced(pool, monkeypatch, FALSE, damaged, 600)
    assert {verdict.accepted for verdict in verdicts} == {False}
    assert {verdict.reason for verdict in verdicts} == {"kernel", "other_statement"}
