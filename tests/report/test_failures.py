import json
import subprocess

import pytest
from helpers import TRUE, cli, task, write_jsonl

from proofgauge.core import Message, Result
from proofgauge.lean.toolchain.former_names import trace
from proofgauge.report.failures import FailureTally, cause_of

HEADER = """theorem new_law : True := trivial
@[deprecated new_law (since := "2026-01-01")] theorem old_law : True := trivial
notation "∑ " k " ∈ " s ", " body => List.sum (List.map (fun k => body) s)
"""
CAUSES = {
    "by simp [": "syntax",
    "by nlinarith": "syntax",
    "by\n  have h : ∑ k in [1], k = 1 := rfl\n  omega": "syntax",
    "by exact Nat.add_commutes a b": "unknown name",
    "by rw [add_comm_of_le']": "unknown name",
    "a.swap_sum b": "unknown name",
    "by exact h₃": "unknown name",
    "Nat.mul_comm a b": "type mismatch",
    "Nat.add_comm a true": "type mismatch",
    "by exact a b": "type mismatch",
    "by exact (inferInstance : Inhabited Empty).default.elim": "type mismatch",
    "by\n  have := old_law\n  skip": "open goals",
    "by rfl": "failed tactic",
    "by rw [Nat.mul_comm]": "failed tactic",
    "by simp only [Nat.mul_comm]": "failed tactic",
    "by\n  omega\n  omega": "failed tactic",
    "by\n  have : a < b := by omega\n  omega": "failed tactic",
    "by\n  have : (List.range 900).length = 900 := by decide\n  omega": "limit",
}


@pytest.fixture(scope="module")
def results(tmp_path_factory, checker):
    rows = [{"id": "goal", "header": HEADER, "statement": TRUE}]
    rows.append({"id": "old", "header": HEADER, "statement": "theorem t : ∑ k in [1], k = 1"})
    answers = [{"task_id": "goal", "text": text} for text in CAUSES]
    answers.append({"task_id": "old", "text": "rfl"})
    folder = tmp_path_factory.mktemp("failures")
    files = write_jsonl(folder / "tasks", rows), write_jsonl(folder / "answers", answers)
    cli("check", *files, "-o", folder / "results.jsonl", status=3)
    return folder / "results.jsonl"


@pytest.mark.parametrize("text", CAUSES)
def test_leans_first_error_is_told_by_its_cause(text, checker):
    messages = checker.check(task(header=HEADER), text).messages
    first = next(message.text for message in messages if message.severity == "error")
    assert cause_of(first) == CAUSES[text], first


def test_report_counts_causes_lists_names_and_notices_another_mathlib(results):
    figures = json.loads(cli("report", results, "--json").stdout)
    failures, causes = figures["failures"], list(CAUSES.values())
    assert failures["first_errors"] == {cause: causes.count(cause) for cause in causes}
    names = [name["name"] for name in failures["unknown_names"]]
    assert names == ["Nat.add_commutes", "Nat.swap_sum", "add_comm_of_le'"]
    assert failures["deprecated_names"] == [
        {"name": "old_law", "answers": 1, "fate": "deprecated", "now": "new_law"}
    ]
    warnings = " ".join(figures["warnings"])
    assert "1 broken task is written for an older Mathlib" in warnings
    assert "1 failed answer is written for an older Mathlib" in warnings
    shown = cli("report", results).stdout
    assert "deprecated, now new_law" in shown and "report --project" in shown


def test_answer_that_repeats_itself_does_not_hold_up_a_report():
    tally, messages = FailureTally(), (Message(severity="error", text="unexpected token"),)
    for text in ("\n" * 200_000, "λ " * 100_000, "  begin\r\n  simp\r\nend", "λ x y, x"):
        tally.add(
            Result(
                task_id="t", sample=0, accepted=False, reason="error", messages=messages, text=text
            )
        )
    assert tally.dialects == {"in Lean 3": 2}


def test_history_tells_invented_names_from_former_ones(results, tmp_path):
    def release(text, *tags):
        (tmp_path / "Laws.lean").write_text(text)
        git = ("git", "-c", "user.name=test", "-c", "user.email=test@example.invalid")
        for words in (("init",), ("add", "."), ("commit", "-m", "m"), *(("tag", t) for t in tags)):
            subprocess.run([*git, *words], cwd=tmp_path, check=True, capture_output=True)

    release("namespace Nat\ntheorem swap_sum : True := trivial\nend Nat\n")
    assert "git fetch --unshallow" in cli("report", results, "--project", tmp_path, status=2).stderr
    old = "namespace Nat\ntheorem swap_sum : 1 = 1 := rfl\nend Nat\n"
    release(old, "v4.9.0", "v4.10.0", "v4.11.0", "v4.12.0")
    release(
        "-- Nat.add_commutes\nnamespace Int\ntheorem add_commutes : True := trivial\nend Int\n"
        '@[deprecated (since := "2025-01-01")]\nalias add_comm_of_le\' := add_comm\n',
        "v4.13.0",
    )
    release('theorem add_comm : True := trivial\nsyntax (name := t) "my_tactic " term : tactic\n')
    assert trace(tmp_path, ["my_tactic"])["my_tactic"].fate == "out of scope"
    figures = json.loads(cli("report", results, "--json", "--project", tmp_path).stdout)
    assert [list(name.values()) for name in figures["failures"]["unknown_names"]] == [
        ["Nat.add_commutes", 1, "invented"],
        ["Nat.swap_sum", 1, "removed", "v4.9.0"],
        ["add_comm_of_le'", 1, "renamed", "add_comm", "v4.13.0"],
    ]
