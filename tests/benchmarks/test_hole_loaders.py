"""Benchmarks whose tasks have holes, on small files in their layouts."""

import json

import pytest
from helpers import cli, outcome, read_jsonl, words, write_jsonl
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from proofgauge import ProofgaugeError, load_tasks
from proofgauge.benchmarks import read_tasks
from proofgauge.benchmarks.hole_files import cut, holes_depend

CODE, CLAIM = "def next (n : Nat) : Nat :=", "theorem grows (n : Nat) : Less n (next n) :="
LESS = "def Less (a b : Nat) : Prop := a < b\n"


def save(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, "utf-8")
    return folder


def test_file_is_one_task_only_where_a_theorem_is_about_an_open_definition(tmp_path, checker):
    through = f"{LESS}{CODE} sorry\ndef Grows n := Less n (next n)\n"
    files = {
        "Joined.lean": f"{through}theorem a : Grows 1 := sorry\ntheorem b : 1 = 1 := sorry\n",
        "Apart.lean": f"{CODE} sorry\ntheorem c : 1 = 1 := sorry\ntheorem d : 2 = 2 := sorry\n",
        "Asked.lean": "noncomputable def x : Nat := sorry\ntheorem e : x = 1 := sorry\n",
    }
    tasks = {task.id: task for task in load_tasks(save(tmp_path, files))}
    assert {name: task.definition_rule for name, task in tasks.items()} == {
        "Apart:c": None,
        "Apart:d": None,
        "Asked:e": "answer",
        "Joined": "program",
    }
    assert tasks["Joined"].header == LESS
    text = f"{CODE} n + 1\ntheorem a : Grows 1 := Nat.lt_succ_self 1\ntheorem b : 1 = 1 := rfl"
    assert checker.check(tasks["Joined"], text)


PIECES = [CODE, CLAIM, LESS, "instance : Add T :=", "sorry", "--", "/-", "-/", "\n"]


@given(st.lists(st.sampled_from(PIECES)))
def test_cut_loses_no_text(pieces):
    text = " ".join(pieces)
    parts = cut(text)
    assert "".join(parts).rstrip() == text.rstrip() if parts else not holes_depend(text)


def test_vericoding_files_and_rows_are_the_same_task(tmp_path):
    parts = {"preamble": LESS, "definitions": f"{CODE}\n  sorry", "theorems": f"{CLAIM}\n  sorry"}
    text = "".join(f"-- <vc-{name}>\n{part}\n-- </vc-{name}>\n" for name, part in parts.items())
    (file,) = load_tasks(
        save(tmp_path / "specs", {"LF0007_specs.lean": text.replace("\n", "\r\n")})
    )
    row = {"id": "LF0007", "vc-description": "Count.", **{f"vc-{k}": v for k, v in parts.items()}}
    (listed,) = load_tasks(write_jsonl(tmp_path / "rows.jsonl", [row]))
    for task in (file, listed):
        assert (task.id, task.definition_rule, task.labels) == (
            "LF0007",
            "program",
            ("source: fvapps",),
        )
        assert task.header.startswith("import Mathlib\n")
        assert (LESS in task.header, task.statement.startswith(CODE)) == (True, True)
    assert listed.informal == "Count."
    with pytest.raises(ProofgaugeError, match=r"rows.jsonl:1: the row is in dafny"):
        load_tasks(write_jsonl(tmp_path / "rows.jsonl", [row | {"language": "dafny"}]))


def test_answer_cannot_fill_what_vericodings_preamble_leaves_open(tmp_path, checker):
    less, asked = "def Less (a b : Nat) : Prop := sorry\n", f"{CODE} sorry\n{CLAIM} sorry\n"
    half = "def half (n : Nat) : Nat := half (n / 2)\ndecreasing_by sorry\n"
    layouts = [(less, asked), (less + asked, ""), (less + half, asked)]
    files = {
        f"LA000{n}_specs.lean": f"{preamble}-- </vc-preamble>\n-- <vc-definitions>\n{rest}"
        for n, (preamble, rest) in enumerate(layouts)
    }
    rows = [
        {"id": f"LA000{n}", "vc-preamble": preamble, "vc-definitions": rest}
        for n, (preamble, rest) in enumerate(layouts)
    ]
    for source in (save(tmp_path / "specs", files), write_jsonl(tmp_path / "rows.jsonl", rows)):
        tasks = load_tasks(source)
        assert all(less in task.header and asked in task.statement for task in tasks)
        assert half in tasks[2].statement
    problem = replace(tasks[0], header=tasks[0].header.replace("import Mathlib\n", ""))
    text = f"{less.replace('sorry', 'True')}{CODE} 0\n{CLAIM} trivial"
    assert outcome(checker.check(problem, text)) == "broken_task"


def marked(name, text, indent=""):
    return f"{indent}-- !benchmark @start {name}\n{text}\n{indent}-- !benchmark @end {name}\n"


def test_verina_hides_the_reference_and_accepts_it(tmp_path, checker):
    text = (
        f"{marked('code_aux', 'def secret := 1')}{CODE}\n{marked('code', '  n + secret', '  ')}"
        f"{marked('postcond_aux', LESS)}{marked('proof_aux', 'theorem hint : secret = 1 := rfl')}"
        f"{CLAIM} by\n{marked('proof', '  simp [Less, next, hint]', '  ')}"
    )
    files = {"verina_basic_7/task.lean": text, "verina_basic_7/description.txt": "Count.\n"}
    (task,) = load_tasks(save(tmp_path, files))
    assert (task.id, task.split, task.informal) == ("verina_basic_7", "basic", "Count.")
    assert "secret" not in task.header + task.statement
    assert [hole.accepted for hole in checker.check(task, task.reference).holes] == [True, True]
    save(tmp_path, {"verina_basic_7/task.lean": text.replace("@end proof\n", "")})
    with pytest.raises(ProofgaugeError, match=r"task.lean: .*its proof"):
        load_tasks(tmp_path)


def test_putnam_answers_may_be_left_open_and_are_then_hidden(tmp_path, checker):
    stem, asked = (
        "abbrev putnam_0_a1_solution : Nat :=",
        "theorem putnam_0_a1 : 20 + 21 = putnam_0_a1_solution :=",
    )
    folder = save(
        tmp_path / "src",
        {"putnam_0_a1.lean": f"{stem} sorry\n-- 41\n/-- Add. -/\n{asked}\nsorry\n"},
    )
    (task,) = read_tasks(folder, None, open_answers=True)
    assert (task.id, task.informal) == ("putnam_0_a1", "Add.")
    assert task.official_answers == {"putnam_0_a1_solution": "41"}
    assert "41" not in task.header + task.statement
    ends = checker.check_batch(
        (task, f"{stem} {value}\n{asked} rfl") for value in ("41", "20 + 21")
    )
    assert list(map(outcome, ends)) == ["accepted", "restated"]
    rows = write_jsonl(tmp_path / "rows.jsonl", [{"name": "r", "formal_statement": task.statement}])
    cli("convert", rows, "--definition-rule", "any", "--allow-disproof", "-o", tmp_path / "t.jsonl")
    (row,) = read_jsonl(tmp_path / "t.jsonl")
    assert (row["definition_rule"], row["allow_disproof"]) == ("any", True)


def test_combibench_takes_its_official_answers_from_the_solved_file(tmp_path):
    holes = "abbrev p_1_solution : Nat := sorry\nabbrev p_2_solution : Nat → Nat := sorry\n"
    claim = "theorem p : 1 = {} ∧\n  2 = {} (1) := by sorry\n"
    one, two = "((1) : Nat )", "((fun n => (n + 1)) : Nat → Nat )"
    files = {
        "p.lean": holes + claim.format("p_1_solution", "p_2_solution"),
        "with_solution/p_sol.lean": claim.format(one, two),
    }
    task, filled = load_tasks(save(tmp_path, files))
    assert task.official_answers == {"p_1_solution": one, "p_2_solution": two}
    assert (task.definition_rule, filled.definition_rule) == ("answer", None)
    save(tmp_path, {"with_solution/p_sol.lean": "theorem p : True := sorry\n"})
    with pytest.raises(ProofgaugeError, match=r"p_sol.lean: its theorem is not that of p.lean"):
        load_tasks(tmp_path)


def test_lean_eval_workspace_is_one_task_and_its_submission_the_reference(tmp_path, checker):
    files = {
        "config.json": json.dumps({"theorem_names": ["grows"], "definition_names": ["next"]}),
        "ChallengeDeps.lean": f"import Init.Core\n{LESS}namespace Unclosed\ndef one := 1\n",
        "Challenge.lean": f"import ChallengeDeps\n{CODE} sorry\n{CLAIM} sorry\n",
        "Submission/Helpers.lean": "import ChallengeDeps\n"
        "theorem up (n) : Less n (n + 1) := Nat.lt_succ_self n\n",
        "Submission.lean": "import ChallengeDeps\nimport Submission.Helpers\nnamespace Submission\n"
        f"{CODE} n + Unclosed.one\n{CLAIM} up n\nend Submission\n",
        "Solution.lean": f"import Submission\n@[reducible] noncomputable {CODE} Submission.next n\n"
        f"{CLAIM} Submission.grows n\n",
        "WorkspaceTest.lean": "theorem unrelated : True := sorry\n",
    }
    save(tmp_path / "counting", files)
    (task,) = load_tasks(tmp_path)
    assert (task.id, task.definition_rule) == ("counting", "any")
    assert task.header.startswith("import Init.Core\n\nsection\n")
    assert (verdict := checker.check(task, task.reference)), words(verdict)
    assert load_tasks(tmp_path / "counting") == [task]


def test_rule_that_is_none_or_does_not_fit_is_refused_with_its_line(tmp_path):
    row = {"id": "t", "statement": f"{CODE} sorry"}
    for more in (
        {"definition_rule": "pure"},
        {"definition_rule": "any", "official_answers": {"a": "1"}},
    ):
        with pytest.raises(ProofgaugeError, match=r"t.jsonl:1: .*definition_rule"):
            load_tasks(write_jsonl(tmp_path / "t.jsonl", [row | more]))
