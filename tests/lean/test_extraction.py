import shutil

import pytest
from helpers import cli, outcome, read_jsonl, words

from proofgauge import Checker, ProofgaugeError, load_tasks

LAKEFILE = """
name = "tiny"
defaultTargets = ["Tiny"]

[leanOptions]
autoImplicit = false

[[lean_lib]]
name = "Tiny"
srcDir = "lib"
"""
BASE = """
axiom belief : 1 = 2
def double (n : Nat) := n + n
macro "crush" : tactic => `(tactic| (unfold double; omega))
macro "trivia" n:ident : command => `(theorem $n (k : Nat) : double k = k + k := rfl)
macro "anywhere" n:ident : command => `(theorem $n {α : Sort _} {β : Type _} : α → β → True :=
  fun _ _ => trivial)
syntax sealedLemma := atomic(" (" &"lemma" " := ") ident ")"
macro declModifiers "irreducible_def" d:declId l:(sealedLemma)? s:optDeclSig v:declVal : command =>
  let name := (l.bind (·.raw.find? (·.isIdent))).elim (d.raw[0].getId.appendAfter "_def") (·.getId)
  `(@[irreducible] def $d $s $v:declVal
    theorem $(Lean.mkIdent name) (n : Nat) : $(⟨d.raw[0]⟩) n = n + 1 := by with_unfolding_all rfl)
macro "tangle" n:ident : command => `(def own := 1 theorem $n : own = 1 := rfl)
"""
MAIN = """import Tiny.Base

/- theorem in_a_comment : False := sorry -/
namespace Tiny
local notation "⟦" n "⟧" => double n

/-- Uses `:=` in its docstring: α. -/
@[simp] theorem first (n : Nat := 3) : ⟦n⟧ = 2 * n := by crush

open Nat in
private theorem second : ∀ n, double (succ n) ≠ 0
  | _ => by crush

theorem _root_.third : True ∧ True where
  left := trivial
  right := trivial

mutual
  theorem ping : ∀ n : Nat, n = n
    | 0 => rfl
    | n + 1 => congrArg Nat.succ (pong n)
  theorem pong : ∀ n : Nat, n = n
    | 0 => rfl
    | n + 1 => congrArg Nat.succ (ping n)
end

trivia generated
anywhere in_any_universe
tangle tangled
irreducible_def next (n : Nat) := n + 1
/-- Again. -/ irreducible_def after (lemma := after_eq) : Nat → Nat := fun n =>
  n + 1
theorem last : double 1 = 2 -- a remark
  := by have := first 1
        omega
end Tiny
"""


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    root = tmp_path_factory.mktemp("a project")
    (root / "lib" / "Tiny").mkdir(parents=True)
    (root / "lakefile.toml").write_text(LAKEFILE)
    (root / "lib" / "Tiny" / "Base.lean").write_text(BASE, "utf-8")
    (root / "lib" / "Tiny.lean").write_bytes(MAIN.replace("\n", "\r\n").encode())
    return root


@pytest.fixture(scope="module")
def extracted(project):
    done = cli("extract", project, "-o", project / "tasks.jsonl")
    return project / "tasks.jsonl", done.stderr


@pytest.fixture(scope="module")
def tasks(extracted):
    return {task.id.removeprefix("Tiny:"): task for task in load_tasks(extracted[0])}


def test_each_theorem_becomes_a_task_and_skips_are_reported(tasks, extracted):
    assert list(tasks) == [
        "Tiny.first",
        "Tiny.second",
        "third",
        "Tiny.ping",
        "Tiny.pong",
        "Tiny.generated",
        "Tiny.in_any_universe",
        "Tiny.next_def",
        "Tiny.after_eq",
        "Tiny.last",
    ]
    assert tasks["Tiny.generated"].tags == ["generated"]
    assert "skipped 1 from Tiny.tangled" in extracted[1]


def test_task_has_statement_reference_position_and_options(tasks):
    first = tasks["Tiny.first"]
    assert first.statement.endswith("@[simp] theorem first (n : Nat := 3) : ⟦n⟧ = 2 * n")
    assert (first.reference, first.line, first.module) == (" := by crush", 7, "Tiny")
    assert first.options == {"autoImplicit": False}
    assert tasks["Tiny.second"].statement.startswith("open Nat in\nprivate theorem second")


def test_inline_header_statement_and_reference_spell_the_source(project, tmp_path):
    cli("extract", project, "--inline", "--module", "Tiny", "-o", tmp_path / "inline")
    for row in read_jsonl(tmp_path / "inline"):
        if row["statement"].startswith("noncomputable def"):
            continue
        statement = (
            "" if row["reference"].startswith(("mutual", "trivia", "any")) else row["statement"]
        )
        assert MAIN.startswith(row["header"] + statement + row["reference"])


def test_references_are_accepted_with_no_need_to_name_the_project(extracted, tmp_path):
    assert "accepted 10" in cli("run", extracted[0], "--prover", "reference", "-o", tmp_path).stdout


def test_references_are_accepted_as_rows_of_minictx_too(extracted, project, tmp_path):
    cli("convert", extracted[0], "--to", "minictx", "-o", rows := tmp_path / "rows")
    assert [task.id for task in load_tasks(rows) if task.tags == ["generated"]] == [
        "Tiny:Tiny.generated",
        "Tiny:Tiny.in_any_universe",
    ]
    flags = ("--project", project, "--prover", "reference", "-o", tmp_path / "run")
    assert "accepted 10" in cli("run", rows, *flags).stdout


def test_theorem_and_all_after_it_are_out_of_reach(project, tasks):
    with Checker(project) as checker:
        first, last = tasks["Tiny.first"], tasks["Tiny.last"]
        assert checker.check(last, "first 1").accepted
        assert outcome(checker.check(first, "first n")) == "error"
        peek = f"import Tiny\n#check Tiny.last\n{first.statement}{first.reference}"
        assert "Unknown" in words(checker.check(first, peek))
        assert outcome(checker.check(tasks["Tiny.ping"], "pong")) == "error"
        assert outcome(checker.check(last, "absurd belief (by decide)")) == "axiom"


def test_task_file_cannot_choose_a_project_that_the_user_never_opened(extracted, project, tmp_path):
    shutil.copytree(project, tmp_path / "other")
    moved = tmp_path / "tasks.jsonl"
    moved.write_bytes(extracted[0].read_bytes().replace(bytes(project), bytes(tmp_path / "other")))
    run = ("run", moved, "--prover", "reference", "-o", tmp_path / "run")
    assert "give --project" in cli(*run, status=2).stderr
    cli(*run, "--project", tmp_path / "other")


def test_module_that_is_not_there_is_named(project, tmp_path):
    done = cli(
        "extract", project, "--module", "Tiny", "--module", "Base", "-o", tmp_path / "t", status=2
    )
    assert "has no module Base" in done.stderr


def test_changed_source_is_refused(project, tasks, tmp_path):
    shutil.copytree(project, tmp_path / "copy")
    (tmp_path / "copy" / "lib" / "Tiny.lean").write_text(f"{MAIN}\n-- new", "utf-8")
    with Checker(tmp_path / "copy") as checker, pytest.raises(ProofgaugeError, match="has changed"):
        checker.check(tasks["third"], "simp")


def test_toolchain_module_round_trips(tmp_path):
    cli("extract", "lean:Init.Data.Nat.MinMax", "-o", tmp_path / "t")
    rows = read_jsonl(tmp_path / "t")
    assert "Init.Data.Nat.MinMax:Nat.min_comm" in [row["id"] for row in rows]
    done = cli("run", tmp_path / "t", "--prover", "reference", "-o", tmp_path / "run")
    assert f"accepted {len(rows)}\n" in done.stdout


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("lean:No.Such", "has no module"),
        ("lean:../x", "not a module's name"),
        (".", "not a Lake project"),
    ],
)
def test_bad_source_is_explained(source, cause, tmp_path):
    assert cause in cli("extract", source, "-o", "t", cwd=tmp_path, status=2).stderr
    assert not list(tmp_path.iterdir())
