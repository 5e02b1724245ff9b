"""`run` and `check` on a server."""

import json
import subprocess
from pathlib import Path

import pytest
from answer_forms import CORRECT, NEED_LEANS_PARSER, STATEMENTS
from helpers import (
    FALSE,
    TRUE,
    cli,
    command,
    outcome,
    read_jsonl,
    task,
    wait_until,
    words,
    write_jsonl,
)
from ray_cluster import free_port
from serving import serving

from proofgauge import Checker

CASES = read_jsonl(Path(__file__).parents[1] / "data" / "lean-verdicts.jsonl")
KEY = "a-key-for-these-tests"


@pytest.fixture
def files(tmp_path):
    tasks = [{"id": "true", "statement": TRUE}, {"id": "false", "statement": FALSE}]
    answers = [{"task_id": t["id"], "text": f"omega -- {n}"} for t in tasks for n in range(20)]
    return write_jsonl(tmp_path / "t.jsonl", tasks), write_jsonl(tmp_path / "p.jsonl", answers)


def without_times(path):
    return [{k: v for k, v in row.items() if k != "seconds"} for row in read_jsonl(path)]


@pytest.mark.slow
def test_check_on_a_server_writes_what_it_writes_here(files, tmp_path):
    cli("check", *files, "-o", tmp_path / "here.jsonl")
    env = {"PROOFGAUGE_API_KEY": KEY}
    # Batches must be split, and must wait for the queue.
    with serving("--max-batch", 3, "--max-queue", 4, env=env) as server:
        flags = ("--server", server.url, "-o", tmp_path / "there.jsonl")
        assert "refuses the API key" in cli("check", *files, *flags, status=2).stderr
        done = cli("check", *files, *flags, env=env)
    assert without_times(tmp_path / "there.jsonl") == without_times(tmp_path / "here.jsonl")
    assert KEY not in done.stderr + (tmp_path / "there.jsonl").read_text()


def test_auto_proves_the_same_on_a_server(lean_server, tmp_path):
    statement = "theorem goal (n : Nat) : zero n = 0"
    header = "def zero : Nat → Nat\n  | 0 => 0\n  | n + 1 => zero n\n"
    tasks = write_jsonl(
        tmp_path / "t.jsonl", [{"id": "z", "header": header, "statement": statement}]
    )
    cli(
        "run",
        tasks,
        "--prover",
        "auto",
        "--search-time",
        60,
        "--server",
        lean_server.url,
        "-o",
        tmp_path / "run",
    )
    cli("export", tmp_path / "run", "-o", tmp_path / "rows.jsonl")
    (row,) = read_jsonl(tmp_path / "rows.jsonl")
    assert row["accepted"]
    assert "induction n" in row["text"]


def test_model_run_on_a_server_reads_sources_there(lean_server, server, tmp_path):
    cli("extract", "lean:Init.Data.Nat.MinMax", "-o", tmp_path / "t.jsonl")
    model = ("--prover", "whole-proof", "--model", "m", "--base-url", server.url, "--limit", 2)
    cli("run", tmp_path / "t.jsonl", *model, "--server", lean_server.url, "-o", tmp_path / "run")
    assert json.loads(cli("report", tmp_path / "run", "--json").stdout)["tasks"] == 2


def test_run_waits_for_a_server_that_restarts(tmp_path):
    tasks = write_jsonl(tmp_path / "t.jsonl", [{"id": n, "statement": TRUE} for n in range(12)])
    slow = [{"task_id": n, "text": f"#eval IO.sleep 200\n{TRUE} := by omega"} for n in range(12)]
    results, port = tmp_path / "r.jsonl", free_port()
    with serving("--jobs", 1, port=port) as first:
        arguments = (tasks, write_jsonl(tmp_path / "p.jsonl", slow), "--server", first.url)
        client = subprocess.Popen(command("check", *arguments, "-o", results))
        wait_until(lambda: results.exists() and results.read_text())
    with serving(port=port):
        assert client.wait(120) == 0
    assert [row["accepted"] for row in read_jsonl(results)] == [True] * 12


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (("--allow-native",), "give both the same --allow-native"),
        (("--timeout", 9999), "600 at most"),
        (("--backend", "kimina"), "--allow-weak"),
        (("--ray", "auto"), "one of"),
    ],
)
def test_what_the_server_cannot_give_is_refused(lean_server, files, tmp_path, flags, words):
    done = cli("check", *files, "--server", lean_server.url, *flags, "-o", tmp_path / "r", status=2)
    assert words in done.stderr


def test_wrong_address_is_told_without_its_password(files, tmp_path):
    absent = f"http://user:{KEY}@127.0.0.1:{free_port()}"
    for url, cause in ((absent, "nothing answers"), ("localhost", "must be like")):
        said = cli("check", *files, "--server", url, "-o", tmp_path / "r", status=2).stderr
        assert cause in said
        assert KEY not in said


@pytest.fixture(scope="module")
def weak(lean_server):
    """Through Kimina's routes, which the server answers as Kimina does."""
    with Checker(server=lean_server.url, backend="kimina", allow_weak=True, timeout=3) as checker:
        yield checker


@pytest.mark.slow
@pytest.mark.exhaustive
def test_weak_checks_get_the_known_cases_right(weak):
    verdicts = weak.check_batch((task(c["statement"], c["header"]), c["text"]) for c in CASES)
    wrong = [c["id"] for c, v in zip(CASES, verdicts, strict=True) if v.accepted is not c["accept"]]
    assert wrong == []
    assert {verdict.guarantee for verdict in verdicts} == {"weak"}


def test_weak_checks_read_the_forms_that_the_worker_reads(weak):
    forms = {name: text for name, text in CORRECT.items() if name not in NEED_LEANS_PARSER}
    verdicts = weak.check_batch((task(), text) for text in forms.values())
    assert {name: words(v) for name, v in zip(forms, verdicts, strict=True) if not v} == {}


# Only the worker lets an example or a definition take section variables that its statement lacks.
@pytest.mark.parametrize(
    ("header", "statement", "text"),
    [row for row in STATEMENTS if "variable" not in row[0] or row[1].startswith("theorem")],
)
def test_weak_checks_read_statements_in_any_form(weak, header, statement, text):
    verdict = weak.check(task(statement, header), text)
    assert verdict.accepted, words(verdict)


def test_weak_checks_apply_the_tasks_options_and_place_errors(weak):
    unbound = "theorem goal : n = n"
    assert weak.check(task(unbound), "rfl")
    assert (
        outcome(weak.check(task(unbound, options={"autoImplicit": False}), "rfl")) == "broken_task"
    )
    verdict = weak.check(task(header="-- A file.\nimport Init\n"), "skip\nexact nope")
    assert [(m.line, m.column) for m in verdict.messages] == [(2, 6)]


def test_answer_that_runs_code_can_fool_them_as_the_manual_says(weak, checker):
    goal = task(FALSE, "import Lean\n")
    text = (
        "open Lean in\n"
        'run_meta withOptions (·.setBool (.str `debug ("skipKernel" ++ "TC")) true) <| addDecl <|\n'
        "  .thmDecl {\n"
        "    name := `no, levelParams := [], type := mkConst ``False, value := mkNatLit 0 }\n"
        f"{FALSE} := no.elim"
    )
    assert (outcome(weak.check(goal, text)), outcome(checker.check(goal, text))) == (
        "accepted",
        "kernel",
    )


def test_weak_scores_are_marked_and_never_mixed_with_others(lean_server, files, tmp_path):
    flags = ("--server", lean_server.url, "-o", tmp_path / "r.jsonl")
    done = cli("check", *files, *flags, "--backend", "kimina", "--allow-weak")
    assert "These verdicts are weak" in done.stdout
    assert "kimina" in cli("check", *files, *flags, status=2).stderr
