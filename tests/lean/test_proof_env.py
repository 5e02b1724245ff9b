from contextlib import closing

import pytest
from helpers import FALSE, TRUE, cli, read_jsonl, steps, task, write_jsonl

from proofgauge.core.search import Proof
from proofgauge.domains import LEAN
from proofgauge.lean.proving.proof_env import LeanProofEnv


@pytest.fixture
def in_env(checker):
    def run(goal, work):
        def serve(session):
            with closing(LeanProofEnv(session)) as env:
                return work(env, session)

        return checker._backends.of(LEAN).submit([(goal, serve)])[0].result()

    return run


def test_independent_goals_come_apart_and_their_proofs_make_an_answer(in_env):
    def work(env, session):
        assert env.root.text == "α : Type u\na : α\nn : Nat\n⊢ (a = a ∧ 0 + n = n) ∧ a = a"
        pair, same = env.apply(env.root, "constructor", 5)
        first, second = env.apply(pair, "constructor", 5)
        assert first == same
        assert env.facts(second)["recursive"] == ["n"]
        by_cases = "induction n with\n| zero => rfl\n| succ n ih => omega"
        assert env.apply(second, by_cases, 5) == env.apply(same, "rfl", 5) == []
        inner = Proof("constructor", (Proof("rfl"), Proof(by_cases)))
        return session.check(env.text_of(Proof("constructor", (inner, Proof("rfl")))))

    statement = "theorem goal (n : Nat) : (a = a ∧ 0 + n = n) ∧ a = a"
    assert in_env(task(statement, "universe u\nvariable {α : Type u} (a : α)\n"), work).accepted


def test_goals_that_share_a_metavariable_stay_together(in_env):
    def work(env, session):
        (both,) = env.apply(env.root, "apply Nat.le_trans", 5)
        assert both.text.count("⊢") == 3
        (rest,) = env.apply(both, "exact Nat.le_succ 1", 5)
        assert rest.text == "⊢ Nat.succ 1 ≤ 3"
        proof = Proof("apply Nat.le_trans", (Proof("exact Nat.le_succ 1", (Proof("decide"),)),))
        return session.check(env.text_of(proof))

    assert in_env(task("theorem goal : 1 ≤ 3"), work).accepted


@pytest.mark.parametrize(
    ("step", "complaint"),
    [
        ("omega", "omega could not"),
        ("exact (", "does not parse"),
        ("skip\n#eval 1", "does not parse"),
        ("sorry", "hides"),
        ("admit", "hides"),
        ("exact sorryAx _ false", "hides"),
        ("have h : False := sorry", "hides"),
        ("have h : ∀ k : Nat, k = 0 ∧ True := fun k => ⟨sorry, ?_⟩", "hides"),
        ("have h : 1 < 2 := by native_decide", "hides"),
        ("run_tac Lean.Elab.Tactic.setGoals []", "drops"),
        ('run_tac Lean.logError "quietly"', "quietly"),
        ("run_tac (IO.Process.exit 0 : IO Unit)", "ended"),
        ("sleep 100000", "limit"),
    ],
)
def test_step_is_no_progress_and_costs_no_state(in_env, step, complaint):
    def work(env, _):
        (deeper,) = env.apply(env.root, "have one : 1 = 1 := rfl", 5)
        assert env.apply(deeper, step, 1) is None
        assert complaint in env.complaint
        assert env.apply(deeper, "clear one", 5) == [env.root]

    in_env(task(FALSE, "import Lean\n"), work)


@pytest.mark.slow
@pytest.mark.parametrize("prover", ["best-first", "htps"])
@pytest.mark.exhaustive("htps")
def test_search_finds_what_takes_several_steps_and_nothing_false(prover, tmp_path):
    header = "def zero : Nat → Nat\n  | 0 => 0\n  | n + 1 => zero n\n"
    tasks = [
        {"id": "easy", "statement": TRUE},
        {"id": "steps", "header": header, "statement": "theorem goal (n : Nat) : zero n = 0"},
        {"id": "hole", "header": "theorem bad : 1 = 2 := sorry\n", "statement": "example : 1 = 2"},
        {"id": "broken", "statement": "theorem goal : Nowhere.x = 1"},
    ]
    flags = ("--prover", prover, *steps(150), "-o", tmp_path / "run")
    cli("run", write_jsonl(tmp_path / "t.jsonl", tasks), *flags, status=3)
    cli("export", tmp_path / "run", "-o", tmp_path / "rows.jsonl", status=3)
    rows = read_jsonl(tmp_path / "rows.jsonl")
    assert [row["reason"] for row in rows] == [None, None, "no_answer", "broken_task"]
    assert "induction " in rows[1]["text"]
