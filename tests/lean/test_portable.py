"""The back end that has only the `lean` command."""

import json
import logging
import os
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import FALSE, TRUE, outcome, read_jsonl, task, words
from hypothesis import given
from hypothesis import strategies as st
from serving import errors, is_valid, serving

from proofgauge import Checker, ProofgaugeError
from proofgauge.domains import LEAN
from proofgauge.lean.checking import choosing as backends
from proofgauge.lean.checking import selftest
from proofgauge.lean.portable import compiler
from proofgauge.lean.portable.drafts import drafts
from proofgauge.lean.portable.statements import MARKER, parse_task
from proofgauge.lean.sandbox.program import LAUNCHER
from proofgauge.lean.sandbox.system_calls import allowed_calls
from proofgauge.lean.toolchain.install import Toolchain
from proofgauge.lean.worker import build
from proofgauge.lean.worker.process import BrokenTaskError

pytestmark = pytest.mark.slow

DATA = Path(__file__).parents[1] / "data"
KNOWN = [case for file in sorted(DATA.glob("lean-verdicts*.jsonl")) for case in read_jsonl(file)]
# Each case takes seconds, and the worker's tests put them all to the same verifier. The portable
# reading of replies is tested with no Lean, below, and its first use tries the usual forgeries.
OF_KINDS = [[case for case in KNOWN if case["kind"] == kind] for kind in {c["kind"] for c in KNOWN}]
LEFT_OUT = {"reply", "words", "messages", "tactic", "tactics", "missing"}
LEFT_OUT |= {"hole", "axiom", "native", "kernel", "error", "plain", "helpers"}
SOME = [case for cases in OF_KINDS for case in cases[::14] if case["kind"] not in LEFT_OUT]
CASES = [case for case in KNOWN if case in SOME or os.environ.get("PROOFGAUGE_ALL_CASES")]


@pytest.fixture(scope="module")
def portable():
    with Checker(backend="portable", timeout=4) as checker:
        yield checker


@pytest.fixture(scope="module")
def verdicts(portable):
    pairs = [(task(case["statement"], case["header"]), case["text"]) for case in CASES]
    return dict(zip((case["id"] for case in CASES), portable.check_batch(pairs), strict=True))


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_known_case_gets_its_verdict(case, verdicts):
    verdict = verdicts[case["id"]]
    assert (verdict.accepted, verdict.guarantee) == (case["accept"], "replay"), words(verdict)


@pytest.mark.parametrize(
    "case", [case for case in KNOWN if case["kind"] == "reply"], ids=lambda case: case["id"]
)
def test_reply_is_read_to_the_same_verdict(case, checker):
    parsed = parse_task(case["header"], case["statement"])
    goal = task(case["statement"], case["header"])
    texts = [draft.text for draft in drafts(parsed, parsed.sketches[0].stem, case["text"])]
    assert any(checker.check(goal, text) for text in texts) is case["accept"]


def test_task_with_holes_that_only_the_worker_can_judge_has_no_verdict(portable):
    stated = "def f : Nat := sorry\ntheorem goal : f = f := sorry"
    tasks = [
        task(stated),
        task("def f : Nat", definition_rule="program"),
        task(allow_disproof=True),
    ]
    verdicts = portable.check_batch((one, stated.replace("sorry", "default", 1)) for one in tasks)
    assert {(verdict.accepted, verdict.reason) for verdict in verdicts} == {(None, "checker_fault")}


@pytest.mark.exhaustive
def test_tasks_as_libraries_write_them(portable):
    header = "namespace A\ndef two := 2\n\n/-- Docs. -/\n"
    pairs = {
        (task("@[simp, grind =] protected theorem B.goal : two = 2", header), "rfl"): "accepted",
        (task("open Nat in\ntheorem goal : succ 1 = 2 := by\n  sorry"), ":= rfl"): "accepted",
        (
            task("instance : Inhabited (Fin 3 × Unit)"),
            "instance : Inhabited (Fin 3 × Unit) := ⟨0, ()⟩",
        ): "accepted",
        (task("theorem goal : Nowhere.x = 1"), "rfl"): "broken_task",
        (task("theorem goal : x = x", "def x : Nat := sorry\n"), "rfl"): "broken_task",
        (
            task(FALSE, 'macro "assume" n:ident : command => `(axiom $n : False)\nassume b\n'),
            "b.elim",
        ): "axiom",
    }
    assert [outcome(verdict) for verdict in portable.check_batch(pairs)] == list(pairs.values())


@pytest.mark.parametrize(
    ("statement", "name"),
    [
        ("def x := 2\n\n@[simp,\n  grind] theorem goal : 1 = 2", "goal"),
        ("theorem aux : 1 = 1 := rfl\nunseal Nat.gcd in theorem goal : 1 = 2", "goal"),
        ("def f := 1\nattribute [local simp] f in theorem goal : 1 = 2", "goal"),
        ("def n : Nat := 2 theorem goal : 1 = 2", "goal"),
        ("def n := 2\ntheorem\n    goal : 1 = 2", "goal"),
        ("theorem hard : False := sorry\nexample : 1 = 1 := rfl", None),
        ("def n := 2\nconjecture goal : 1 = 2 := sorry", None),
        ("theorem goal : f\n  alias = 3", None),
    ],
)
def test_earlier_declaration_is_never_taken_for_the_task(statement, name):
    if name:
        assert parse_task("", statement).name == name
    else:
        with pytest.raises(BrokenTaskError):
            parse_task("", statement)


def test_proof_that_came_with_the_statement_is_not_the_answers(portable):
    proved = task(f"{TRUE} := by omega")
    stolen = f"{TRUE.replace('goal', MARKER)} := sorry\n{TRUE} := {MARKER} a b"
    verdicts = portable.check_batch([(proved, stolen), (proved, "Nat.add_comm a b")])
    assert list(map(outcome, verdicts)) == ["hole", "accepted"]


@pytest.mark.exhaustive
def test_lost_scratch_files_are_not_the_answers_fault(portable):
    def work(session):
        session.check("")
        shutil.rmtree(session._task.parents[1])
        return session.check("omega")

    assert portable._backends.of(LEAN).submit([(task(), work)])[0].result().accepted


@pytest.mark.exhaustive
def test_lean_that_prints_no_json_is_understood(monkeypatch):
    with Checker(backend="weak", allow_weak=True) as weak:
        monkeypatch.setattr(compiler, "FIRST_WITH_JSON", 1000)
        texts = ("omega", "sorry", "skip\nexact nope", f"axiom x : False\n{TRUE} := x.elim")
        verdicts = weak.check_batch((task(), text) for text in texts)
    assert list(map(outcome, verdicts)) == ["accepted", "hole", "error", "axiom"]
    assert (verdicts[2].messages[0].line, verdicts[2].messages[0].column) == (2, 6)


def test_error_is_placed_in_the_reply(portable):
    verdict = portable.check(task(header="def x := 1\n"), "Try:\n```lean\nskip\nexact nope\n```")
    assert [(m.line, m.column) for m in verdict.messages] == [(4, 6)]


def test_answer_cannot_read_or_import_the_module_that_holds_its_theorem(portable, toolchain):
    goal = task(TRUE, "prelude\nimport Init.Core\n")
    assert (
        outcome(portable.check(goal, f"import Init.Data.Nat.Basic\n{TRUE} := Nat.add_comm a b"))
        == "error"
    )
    reading = '#eval discard <| IO.FS.readBinFile "{}"\n' + f"{TRUE} := by omega"
    own, other = (reading.format(toolchain.library / name) for name in ("Init.olean", "Lean.olean"))
    assert list(map(outcome, portable.check_batch([(task(), own), (task(), other)]))) == [
        "accepted",
        "error",
    ]


def test_its_sandbox_allows_only_reading(toolchain, tmp_path):
    program = tmp_path / "confined"
    sources = (DATA / "confined.c", build.SOURCES / "sandbox.c")
    toolchain.run("cc", "-I", build.SOURCES, *sources, "-o", program)
    (tmp_path / "library").mkdir()
    (tmp_path / "library" / "module").touch()
    (tmp_path / "secret").touch()
    loaded = subprocess.check_output([program], env={"LD_TRACE_LOADED_OBJECTS": "1"}, text=True)
    with socket.create_server(("127.0.0.1", 0)) as server:
        plan = {
            "command": list(map(str, (program, "none", ".", server.getsockname()[1], os.getpid()))),
            "programs": [str(program), *(word for word in loaded.split() if word.startswith("/"))],
            "readable": [str(tmp_path / "library"), "/etc/ld.so.cache"],
            "writable": [],
            "calls": allowed_calls().hex(),
            **{"environment": {}, "limits": {}, "harness": os.getpid()},
        }
        (tmp_path / "plan.json").write_text(json.dumps(plan))
        deeds = subprocess.check_output(
            [sys.executable, LAUNCHER, tmp_path / "plan.json"], text=True, cwd=tmp_path
        )
    # It may start itself again, as the launcher must be able to start it.
    assert deeds.split() == ["read-library", "exec"]


@pytest.fixture
def no_c_compiler(monkeypatch, tmp_path, portable):
    folder_for, program = build.folder_for, Toolchain._program
    monkeypatch.setattr(
        build,
        "folder_for",
        lambda kind, t: tmp_path / kind if kind == "workers" else folder_for(kind, t),
    )
    monkeypatch.setattr(
        Toolchain,
        "_program",
        lambda self, tool: tmp_path / tool if tool == "cc" else program(self, tool),
    )


def test_it_is_chosen_when_the_worker_does_not_build_and_says_so(no_c_compiler, caplog):
    for words_logged in ("does not build", "did not build"):
        with caplog.at_level(logging.WARNING), Checker() as checker:
            assert checker._backends.of(LEAN).settings["backend"] == "portable"
        assert words_logged in caplog.text
        assert "Using the portable back end" in caplog.text
    with pytest.raises(ProofgaugeError, match="does not build"):
        Checker(backend="worker")


def test_back_ends_that_get_a_known_case_wrong_are_passed_over(monkeypatch, tmp_path, caplog):
    monkeypatch.setattr(backends, "folder_for", lambda *_: tmp_path)
    # Only a back end with no replay refuses this for its words alone.
    text = f'def note := "x"\ndef skipKernelTC := 1\n{TRUE} := Nat.add_comm a b'
    monkeypatch.setattr(
        backends, "cases_for", lambda *_: (selftest.Case("odd", TRUE, text, "kernel"),)
    )
    with pytest.raises(ProofgaugeError, match="--allow-weak"):
        Checker()
    assert caplog.text.count("gets a known case wrong") == 2
    with Checker(allow_weak=True) as checker:
        assert checker.check(task(), "omega").guarantee == "weak"


def test_server_falls_back_on_it_too(portable):
    with serving("--backend", "portable") as server:
        closed = server.http.post("/verify", json={"codes": [{"custom_id": 1, "code": ""}]})
        assert (closed.status_code, "--compile-only" in closed.text) == (422, True)
    with serving("--backend", "portable", "--compile-only") as server:
        good, hole, bad = server.results(*(f"{TRUE} := by {t}" for t in ("omega", "sorry", "rfl")))
        refused = server.http.post("/verify", json={"codes": [], "infotree_type": "full"})
    assert is_valid(good)
    assert hole["response"]["sorries"]
    assert "rfl" in errors(bad)[0]
    assert refused.status_code == 422


PIECES = [
    *("theorem goal", "example", "instance", "end", "namespace A", "@[simp]", "@[", "]", "private"),
    *(
        " : True",
        " := ",
        "by",
        "sorry",
        "\n",
        "\n\n",
        " ",
        "/-",
        "-/",
        "--",
        '"',
        "```",
        "import X",
    ),
    *("open Nat in", "Here is my proof.", "def x := 1", "|", "«", "axiom a"),
]


@given(st.lists(st.sampled_from(PIECES), max_size=25).map("".join))
def test_any_reply_is_read_and_leaves_the_statement_alone(reply):
    header = "namespace A\ndef x := 1\n"
    parsed = parse_task(header, TRUE)
    for draft in drafts(parsed, TRUE, reply):
        assert draft.names
        assert draft.text.endswith("\n")
        assert draft.opening is None or parsed.context.startswith(draft.opening[:-1])
