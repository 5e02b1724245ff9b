import re

import pytest
from databases import LOGIC, metamath_accepts, saved
from helpers import cli, outcome, read_jsonl, words, write_jsonl
from serving import serving

from proofgauge import load_tasks
from proofgauge.core.task import task_row

A1I = "wp wq wp wi a1i.1 wp wq ax-1 ax-mp"
# It goes through `A. z p`, and so needs `$d p z`.
DETOUR = "wp vz wp wp vz wal same.1 wp vz ax-5 ax-mp ax-drop"


@pytest.mark.parametrize(
    ("label", "text", "expected"),
    [
        ("a1i", A1I, "accepted"),
        ("a1i", "( wi ax-1 ax-mp ) ABADCABEF", "accepted"),
        ("a1i", f"<think>a1i</think>So:\n```metamath\n{A1I}\n```", "accepted"),
        ("a1i", f"```\na1i $p |- ( q -> p ) $= {A1I} $.\n```", "accepted"),
        ("a1i", f"{A1I} $.", "accepted"),
        ("a1i", f"{A1I} $.\n```\nThis proves it.", "accepted"),
        ("a1i", f"Here it is\n```\n{A1I}", "accepted"),
        ("a1i", f"a1i $p |- ( q -> p ) $= {A1I} $.", "accepted"),
        ("a1i", f"So:\n```{A1I}```", "accepted"),
        ("a1i", "wp wq a1i.1 a1i", "error"),
        ("a1i", "?", "hole"),
        ("a1i", "wp wq wp wi a1i.1 ? ax-mp", "hole"),
        ("a1i", " ", "no_answer"),
        ("a1i", "a1i.1", "error"),
        ("a1i", f"{A1I} $. cheat $a |- p", "error"),
        ("a1i", f"$[ other.mm $] {A1I}", "error"),
        ("a1i", f"{A1I} \0", "error"),
        ("a1i", "\ud800é", "error"),
        ("same", "a1i.1", "error"),
        ("same", "( a1i.1 ) C", "error"),
        ("true", "wp wtru wp wtru wi ax-tru wp weak ax-mp", "error"),
        ("gen", "wp vx ax-5", "accepted"),
    ],
)
def test_answer(verifier, logic, label, text, expected):
    assert outcome(verifier.check(logic[label], text)) == expected


def test_disjoint_variables_of_the_statement_are_fixed_and_dummies_are_free(verifier, logic):
    detour = verifier.check(logic["same"], DETOUR)
    assert (detour.accepted, detour.extra_dv) == (True, (("p", "z"),))
    assert detour.extra_axioms == ("ax-5", "ax-drop", "ax-mp")
    claim = "wp wp vx wal wp wi wi"
    through_x = f"wp wp vx wal wi {claim} wp vx ax-5 {claim} wp wp vx wal wi wp vx free"
    through_x = through_x.replace("wp vx free", "wp wp vx wal ax-1") + " a1i ax-mp"
    assert "so the theorem needs `$d x p`" in words(verifier.check(logic["free"], through_x))


def test_proof_that_rests_on_an_unproved_theorem_is_a_hole(verifier, tmp_path):
    more = "any $p |- p $= ? $. via $p |- p $= wp any $. last $p |- T. $= ax-tru $."
    cli("extract", saved(tmp_path, LOGIC + more), "-o", tmp_path / "tasks.jsonl")
    *_, via, last = load_tasks(tmp_path / "tasks.jsonl")
    assert via.reference is None
    assert outcome(verifier.check(last, "wtru via")) == "hole"


def test_check_report_and_write(logic_file, logic, tmp_path):
    answers = [("a1i", "?"), ("a1i", A1I), ("same", DETOUR), ("same", "wp")]
    rows = [{"task_id": label, "text": text} for label, text in answers]
    results, written = tmp_path / "results.jsonl", tmp_path / "out.mm"
    cli(
        "check",
        logic_file,
        write_jsonl(tmp_path / "p.jsonl", rows),
        "-o",
        results,
        "--answered-only",
    )
    assert [row["accepted"] for row in read_jsonl(results)] == [False, True, True, False]
    assert '"value":0.5' in re.sub(r"\s", "", cli("report", results, "--json").stdout)
    cli("mm", "write", logic["a1i"].database.path, "--answers", results, "-o", written)
    assert "$d p z $." in written.read_text()
    assert metamath_accepts(written)


def test_changed_database_is_refused_and_a_moved_one_is_found(tmp_path):
    tasks, run = tmp_path / "tasks.jsonl", ("--prover", "reference", "-o", tmp_path / "run")
    cli("extract", saved(tmp_path, LOGIC), "-o", tasks)
    saved(tmp_path, LOGIC.replace("ax-tru $a |- T.", "ax-tru $a |- p"))
    assert "not the database that task" in cli("run", tasks, *run, status=2).stderr
    moved = saved(tmp_path, LOGIC.replace("\n", "\r\n"), "moved.mm")
    assert "100.0%" in cli("run", tasks, "--project", moved, *run).stdout


def test_server_checks_them_with_no_lean(logic_file, logic, tmp_path):
    with serving("--backend", "metamath") as server:
        answers = [{"task_id": "a1i", "text": text} for text in (A1I, "wp")]
        body = {"tasks": [task_row(logic["a1i"])], "answers": answers}
        verdicts = server.http.post("/v1/check", json=body).json()["verdicts"]
        assert [verdict["accepted"] for verdict in verdicts] == [True, False]
        body["tasks"][0]["database"]["path"] = str(saved(tmp_path, "secret words"))
        refused = server.http.post("/v1/check", json=body)
        assert refused.status_code == 422
        assert "secret" not in refused.text
        flags = ("--prover", "reference", "--server", server.url, "-o", tmp_path / "run")
        assert "100.0%" in cli("run", logic_file, *flags).stdout


def test_model_sees_earlier_statements_alone_and_repairs(logic_file, server, tmp_path):
    server.script = lambda exchange: exchange.say(f"```\n{A1I if exchange.number else 'wq'}\n```")
    flags = ("--model", "m", "--base-url", server.url, "--limit", 1, "-o", tmp_path / "run")
    assert "100.0%" in cli("run", logic_file, "--prover", "repair", *flags).stdout
    first, second = server.requests
    assert "ax-mp $a |- q" in first.prompt
    assert "a2i" not in first.prompt
    assert A1I not in first.prompt
    assert "proves something else" in second.body["messages"][-1]["content"]


def test_mixed_batch_of_languages(monkeypatch, request, logic):
    monkeypatch.undo()
    from helpers import task

    checker = request.getfixturevalue("checker")
    assert checker.rewards([(logic["a1i"], A1I), (task(), "by omega")]) == [1.0, 1.0]
