"""Runs where PROOFGAUGE_TEST_MATHLIB names a Lake project that has Mathlib built."""

import json
import os

import pytest
from helpers import cli, outcome, read_jsonl, steps, task, words, write_jsonl

from proofgauge import Checker

PROJECT = os.environ.get("PROOFGAUGE_TEST_MATHLIB")
pytestmark = [pytest.mark.slow, pytest.mark.skipif(not PROJECT, reason="no Mathlib is given")]

MODULES = (
    *("Data.Real.Basic", "Algebra.BigOperators.Intervals", "Tactic.Linarith", "Tactic.FieldSimp"),
    *("Tactic.Positivity", "Tactic.NormNum", "Tactic.IntervalCases"),
)
HEADER = (
    "".join(f"import Mathlib.{name}\n" for name in MODULES) + "import Aesop\nimport Plausible\n"
)
SQUARES = "theorem t (a b : ℝ) : 2 * a * b ≤ a ^ 2 + b ^ 2"
FALSE = "theorem t (x : ℝ) : x < x"


@pytest.fixture(scope="module")
def mathlib():
    with Checker(project=PROJECT) as checker:
        yield checker


def tasks_file(folder, statements):
    rows = ({"id": name, "header": HEADER, "statement": text} for name, text in statements.items())
    return write_jsonl(folder / "tasks.jsonl", rows)


@pytest.mark.parametrize(
    ("statement", "text", "expected"),
    [
        (SQUARES, "by nlinarith [sq_nonneg (a - b)]", "accepted"),
        (SQUARES, "have h := sq_nonneg (a - b)\n\n  nlinarith\n```", "accepted"),
        (
            SQUARES,
            f"```lean4\nimport Mathlib\n\n{SQUARES} := two_mul_le_add_sq a b\n```",
            "accepted",
        ),
        (SQUARES, "by exact?", "accepted"),
        (SQUARES, "by linarith", "error"),
        ("theorem t : ∀ n : ℕ, n < n + 1", "by plausible", "hole"),
        (
            FALSE,
            f"local instance (priority := high) : LT ℝ := ⟨(· ≤ ·)⟩\n{FALSE} := le_refl x",
            "other_statement",
        ),
        (FALSE, f"axiom lost : False\n{FALSE} := by exfalso; aesop (add safe lost)", "axiom"),
    ],
)
def test_verdict(mathlib, statement, text, expected):
    verdict = mathlib.check(task(statement, HEADER), text)
    assert outcome(verdict) == expected, words(verdict)


@pytest.mark.parametrize("prover", ["auto", "best-first"])
def test_prover_uses_mathlibs_tactics(prover, tmp_path):
    statements = {
        "hints": "theorem t (a b c : ℝ) : a * b + b * c + c * a ≤ a ^ 2 + b ^ 2 + c ^ 2",
        "defined": "theorem t (f : ℝ → ℝ) (c : ℝ) (h : ∀ x, f x = x ^ 2 + c) (g : f 2 < 5) : c < 1",
        "cases": "theorem t (n : ℕ) (h : n * n * n ≤ 30) (g : 20 < n * n * n) : n = 3",
    }
    limits = steps(300) if prover == "best-first" else ("--search-time", 600)
    flags = ("--project", PROJECT, "--prover", prover, *limits, "-o", tmp_path / "run")
    assert "accepted 3" in cli("run", tasks_file(tmp_path, statements), *flags).stdout


def test_audit_finds_what_people_have_reported(tmp_path):
    statements = {
        "naturals": "theorem t (n : ℕ) (h : n = 11) : (1 / 4) ^ (n + 1) * 2 ^ (2 * n) = 1 / 4",
        "exponent": "theorem t (x : ℝ) (h : x = 8) : x ^ (1 / 3) = 2",
        "body": "theorem t (n : ℕ) : ∏ k ∈ Finset.Icc 1 n, (1 : ℝ) + 1 / 2 ^ k < 3",
        "far": "theorem t (n : ℕ) : n % 7 * (n % 9) ≠ 25",
    }
    flags = ("--project", PROJECT, "--search-time", 30, "-o", tmp_path / "found")
    cli("audit", tasks_file(tmp_path, statements), *flags)
    found = {(row["task_id"], row["kind"]) for row in read_jsonl(tmp_path / "found")}
    expected = {("naturals", "truncation"), ("exponent", "truncation"), ("body", "escaped")}
    assert expected | {("far", "false")} <= found


def test_report_knows_mathlibs_errors(tmp_path):
    texts = [
        "by linarith",
        "by positivity",
        "by\n  have : ∑ k in Finset.range 1, k = 0 := rfl\n  sorry",
        "by exact Real.two_mul_le_squares a b",
    ]
    answers = write_jsonl(tmp_path / "answers", [{"task_id": "t", "text": text} for text in texts])
    tasks, results = tasks_file(tmp_path, {"t": SQUARES}), tmp_path / "results.jsonl"
    cli("check", tasks, answers, "--project", PROJECT, "-o", results)
    figures = json.loads(cli("report", results, "--json").stdout)
    causes = {"failed tactic": 2, "syntax": 1, "unknown name": 1}
    assert figures["failures"]["first_errors"] == causes
    assert "1 failed answer is written for an older Mathlib" in " ".join(figures["warnings"])
