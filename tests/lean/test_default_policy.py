import pytest
from helpers import cli, read_jsonl, steps, write_jsonl
from hypothesis import given
from hypothesis import strategies as st

from proofgauge.lean.proving.analogy import Analogy
from proofgauge.lean.proving.tactic_prompt import completion_of, tactic_in
from proofgauge.lean.syntax.text import at_the_margin

# No automation finds the witness.
SIBLINGS = """def Big (n : Nat) := ∃ k, k * k % 997 = 4 ∧ k > n
theorem big_five : Big 5 := ⟨5 * 997 + 2, by decide⟩
"""


def accepted(tmp_path, task, *flags):
    run = tmp_path / str(len(list(tmp_path.iterdir())))
    tasks = write_jsonl(tmp_path / "tasks", [{"id": "t", **task}])
    cli("run", tasks, "--prover", "best-first", *steps(80), *flags, "-o", run)
    cli("export", run, "-o", tmp_path / "rows")
    (row,) = read_jsonl(tmp_path / "rows")
    return row["accepted"] and row["text"]


@pytest.mark.slow
@pytest.mark.exhaustive
def test_earlier_proof_is_adapted_unless_only_the_state_is_seen(tmp_path):
    task = {"header": SIBLINGS, "statement": "theorem big_more : Big 9000000"}
    assert "9000000 * 997 + 2" in accepted(tmp_path, task)
    assert not accepted(tmp_path, task, "--context", "state")


@pytest.mark.slow
@pytest.mark.exhaustive
def test_embedding_model_retrieves_over_the_imports(tmp_path, server):
    transformers = pytest.importorskip("sentence_transformers")
    name = "sentence-transformers/all-MiniLM-L6-v2"
    try:
        transformers.SentenceTransformer(name)
    except OSError:
        pytest.skip("the model cannot be downloaded")
    task = {
        "id": "t",
        "header": "prelude\nimport Init.Prelude\n",
        "statement": "theorem t (n : Nat) : LE.le n (Nat.succ n)",
    }
    flags = (
        "--model",
        "m",
        "--base-url",
        server.url,
        "--context",
        "premises",
        "--retriever",
        f"hf:{name}",
    )
    for output in ("made", "cached"):
        cli("generate", write_jsonl(tmp_path / "t", [task]), *flags, "-o", tmp_path / output)
    made, cached = (request.prompt for request in server.requests)
    assert "theorem Nat.le_succ (n : Nat)" in made
    assert made.count("\ntheorem ") + made.count("\ndef ") == 17
    assert made == cached


@pytest.mark.parametrize(
    ("goals", "names", "step", "adapted"),
    [
        (
            ("xs : List α\n⊢ f xs", "ys : List α\n⊢ f ys"),
            ("", ""),
            "cases xs <;> simp",
            "cases ys <;> simp",
        ),
        (
            ("⊢ a", "⊢ a"),
            ("Array.size_map", "Array.size_flat_map"),
            "simp [List.size_map]",
            "simp [List.size_flat_map]",
        ),
        (
            ("⊢ (a : Int8) < 2 ^ 8", "⊢ (a : Int16) < 2 ^ 16"),
            ("", ""),
            "exact Int8.lt 8",
            "exact Int16.lt 16",
        ),
        (
            ("⊢ a", "⊢ a"),
            ("min_left", "min_right"),
            "rw [le_left, odd_left]",
            "rw [le_right, odd_left]",
        ),
    ],
)
def test_analogy_renames_only_to_what_exists(goals, names, step, adapted):
    known = {"size_flat_map", "lt", "le_right"}.__contains__
    assert Analogy(goals, names, known).adapt(step) == adapted


@given(
    st.text("ab_.1 \n⊢[(\\", max_size=30),
    st.text("ab_.1", max_size=8),
    st.text("ab_.1 \n[(\\", max_size=30),
)
def test_analogy_between_equals_changes_nothing(goal, name, step):
    assert Analogy((goal, goal), (name, name), bool).adapt(step) == step
    assert Analogy((goal, step), (name, step), bool).adapt("(·)") == "(·)"


@given(
    st.lists(st.from_regex(r"[a-z|][a-z ]{0,6}[a-z]", fullmatch=True), min_size=1, max_size=4),
    st.integers(0, 8),
)
def test_tactics_read_back_from_each_form_of_reply(lines, column):
    tactic = "\n".join(["simp", *(f"  {line}" for line in lines)])
    assert at_the_margin(tactic.replace("\n", "\n" + " " * column), column) == tactic
    indented = tactic.replace("\n", "\n  ")
    for reply in (
        completion_of(tactic) + "\nmore",
        f"<think>```lean\nno\n```</think>First:\n```\nno\n```\n```lean4\r\n{tactic} --\n```\n",
        f"```lean\nby\n  {indented}",
    ):
        assert tactic_in(reply) == tactic
