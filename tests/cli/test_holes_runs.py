"""Tasks with holes through the provers, the report, the audit and the server."""

import json

import pytest
from helpers import cli, outcome, read_jsonl, task, write_jsonl

from proofgauge import Checker
from proofgauge.core.task import task_row

STEM = "def f (n : Nat) : Nat"
FIRST, SECOND = "theorem a (n : Nat) : f n = n + n", "theorem b (n : Nat) : f n % 2 = 0"
EXACT = task(
    f"{STEM} := sorry\n{FIRST} := sorry\n{SECOND} := sorry", id="exact", definition_rule="program"
)
WEAK = task(f"{STEM} := sorry\n{SECOND} := sorry", id="weak", definition_rule="program")
ECHO = task(f"{STEM} := sorry\ntheorem c (n : Nat) : n ≤ f n := sorry", id="echo")
WRONG = task("theorem small (n : Nat) : n * n < 90", id="wrong", allow_disproof=True)
HALF = f"{STEM} := n + n\n{FIRST} := rfl\n"
WHOLE = f"{HALF}{SECOND} := by unfold f; omega\n"
REFUTATION = "theorem no : ¬ ∀ n : Nat, n * n < 90 := fun h => absurd (h 10) (by decide)"


def saved(folder, *tasks):
    return write_jsonl(folder / "tasks.jsonl", map(task_row, tasks))


def test_repair_is_told_the_rule_and_each_hole_and_the_report_has_their_share(tmp_path, server):
    def script(exchange):
        turns = exchange.body["messages"]
        is_program = "def f" in turns[0]["content"]
        exchange.say(f"```lean\n{HALF if is_program else REFUTATION}\n```")

    server.script = script
    flags = ("--model", "m", "--base-url", server.url, "--rounds", 1, "-o", tmp_path / "run")
    said = cli("run", saved(tmp_path, EXACT, WRONG), "--prover", "repair", *flags).stdout
    asked = sorted(request.body["messages"][-1]["content"] for request in server.requests)
    assert len(asked) == 3
    assert ["Classical.choice" in one for one in asked[:2]] == [True, False]
    assert ["negation" in one for one in asked[:2]] == [False, True]
    assert "- `a`: no fault\n- `b`: hole" in asked[2]
    assert "rule `program`, in 1 task" in said
    score = json.loads(cli("report", tmp_path / "run", "--json").stdout)
    holes = score["holes"]
    assert (score["pass_at_k"]["1"]["value"], holes["disproved"]) == (0, ["wrong"])
    assert (holes["filled"]["value"], holes["proved"]["value"]) == pytest.approx((1 / 3, 1 / 4))


def test_auto_writes_a_program_and_proves_it_and_a_search_is_refused(tmp_path):
    tasks = saved(tmp_path, EXACT)
    cli("run", tasks, "--prover", "auto", "--search-time", 600, "-o", tmp_path / "run")
    cli("export", tmp_path / "run", "-o", tmp_path / "results.jsonl")
    (row,) = read_jsonl(tmp_path / "results.jsonl")
    assert (row["accepted"], row["text"].startswith(f"{STEM} :=\n  n + n")) == (True, True)
    done = cli("run", tasks, "--prover", "best-first", "-o", tmp_path / "other", status=2)
    assert "'exact' has several holes" in done.stderr


def findings(*arguments):
    listed = json.loads(cli("audit", *arguments, "--json").stdout)["findings"]
    return {(one["task_id"], one["kind"]): one.get("proof") for one in listed}


def test_audit_finds_specifications_that_a_constant_or_an_argument_satisfies(tmp_path):
    found = findings(saved(tmp_path, EXACT, WEAK, ECHO), "--search-time", 600)
    assert found.keys() == {("weak", "weak"), ("echo", "weak"), ("exact", "trivial")}
    assert found["weak", "weak"].startswith(f"{STEM} :=\n  0\n")
    assert found["echo", "weak"].startswith(f"{STEM} :=\n  n\n")


def test_audit_lists_what_answers_refute_though_the_task_allowed_no_disproof(tmp_path):
    forged = REFUTATION.partition(":=")[0] + ":= sorry"
    rows = [{"task_id": "wrong", "text": text} for text in (forged, REFUTATION)]
    tasks = saved(tmp_path, task(WRONG.statement, id="wrong"))
    answers = write_jsonl(tmp_path / "p.jsonl", rows)
    found = findings(tasks, "--answers", answers, "--search-time", 0.01)
    assert found["wrong", "refuted"] == REFUTATION


def test_server_gives_the_same_verdicts_and_rewards(lean_server):
    batch = [(EXACT, WHOLE), (EXACT, HALF), (WRONG, REFUTATION)]
    with Checker(server=lean_server.url) as far:
        verdicts = far.check_batch(batch)
    assert [(outcome(v), v.reward, [hole.accepted for hole in v.holes]) for v in verdicts] == [
        ("accepted", 1, [True, True, True]),
        ("hole", 0, [True, True, False]),
        ("disproved", 1, [False]),
    ]
