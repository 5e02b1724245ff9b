"""`extract --data`, on a real Lake project."""

import pytest
from helpers import cli, read_jsonl

from proofgauge import load_tasks

BASE = "def double (n : Nat) := n + n\n@[simp] theorem double_zero : double 0 = 0 := rfl\n"
MAIN = """import Tiny.Base

namespace Tiny
open Nat
variable (m : Nat)

/-- Twice is two times: α. -/
theorem twice (n : Nat) : double n = 2 * n := by
  unfold double -- by its definition
  omega

theorem both {k : Nat} (h : k = 0) : double k = 0 ∧ double m = 2 * m := by
  constructor
  · simp [h]
  · exact twice m

theorem SECRET_term : double 1 = 2 := twice 1

theorem open_problem : double 2 = 5 := by
  skip
  sorry
end Tiny
"""


def make_project(root):
    (root / "Tiny").mkdir()
    lakefile = 'name = "tiny"\ndefaultTargets = ["Tiny"]\n[[lean_lib]]\nname = "Tiny"\n'
    (root / "lakefile.toml").write_text(lakefile)
    (root / "Tiny" / "Base.lean").write_text(BASE)
    (root / "Tiny.lean").write_text(MAIN, "utf-8")


def extract(root, *flags):
    return cli("extract", root, "--data", root / ".data", "-o", root / "tasks.jsonl", *flags).stderr


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = tmp_path_factory.mktemp("project")
    make_project(root)
    extract(root)
    return root


def rows(root, kind):
    return read_jsonl(root / ".data" / kind / "Tiny.jsonl")


def test_each_tactic_comes_with_its_state_and_all_source_before_it(root):
    steps = rows(root, "TacticPrediction")
    tactics = [
        "unfold double",
        "omega",
        "constructor",
        "simp [h]",
        "exact twice m",
        "skip",
        "sorry",
    ]
    assert [step["nextTactic"] for step in steps] == tactics
    assert steps[1]["state"] == "n : Nat\n⊢ n + n = 2 * n"
    assert steps[1]["decl"].endswith("theorem twice (n : Nat) : double n = 2 * n")
    assert len({step["declId"] for step in steps}) == 3
    for step in steps:
        assert MAIN.startswith(step["srcUpToTactic"] + step["nextTactic"])
        assert step["srcUpToTactic"].endswith(step["declUpToTactic"])
        assert step["declUpToTactic"].startswith(step["decl"])


def test_whole_proofs_spell_the_source(root):
    proofs = rows(root, "FullProof")
    assert [row["declName"] for row in proofs][:3] == [
        "Tiny.twice",
        "Tiny.both",
        "Tiny.SECRET_term",
    ]
    for row in proofs:
        assert MAIN.startswith(f"{row['srcUpToDecl']}{row['decl']} {row['proof']}\n")
    assert "⊢ n + n = 2 * n" in rows(root, "FullProofWithStates")[0]["proof"]


def test_premises_are_the_constants_used_without_leans_auxiliaries(root):
    used = {
        row["name"]: {d["name"]: d for d in row["dependents"]} for row in rows(root, "Premises")
    }
    both = used["Tiny.both"]
    assert both["Tiny.twice"] == {
        "name": "Tiny.twice",
        "module": "Tiny",
        "explicit": True,
        "direct": True,
    }
    assert both["double"]["module"] == "Tiny.Base"
    assert not any("_proof" in name or "_simp" in name for names in used.values() for name in names)
    assert not used["Tiny.twice"]["instHMul"]["explicit"]
    assert not all(premise["direct"] for premise in used["Tiny.twice"].values())


def test_tasks_count_their_premises_for_the_report(root):
    tasks = {task.id: task for task in load_tasks(root / "tasks.jsonl")}
    assert tasks["Tiny:Tiny.SECRET_term"].labels == (
        "context 1: up to 4,000 characters",
        "proof 1: up to 2 lines",
        "premises: in-file and cross-file",
    )
    assert tasks["Tiny:Tiny.twice"].labels[-1] == "premises: cross-file"
    assert tasks["Tiny.Base:double_zero"].labels[-1] == "premises: in-file"


def test_declarations_and_imports(root):
    twice, both, *_ = rows(root, "Declarations")
    assert (
        twice["signature"]
        == "/-- Twice is two times: α. -/\ntheorem Tiny.twice (n : Nat) : double n = 2 * n"
    )
    assert twice["type"] == "∀ (n : Nat), double n = 2 * n"
    assert (twice["line"], twice["isProp"], twice["isHumanTheorem"]) == (7, True, True)
    assert both["typeArgs"] == ["(m : Nat)", "{k : Nat}", "(h : k = 0)"]
    imports = {row["name"]: row["isDirect"] for row in rows(root, "Imports")}
    assert (imports["Tiny.Base"], imports["Init.Prelude"]) == (True, False)


def test_source_with_states_and_a_declaration_in_its_scope_compile(root, toolchain, tmp_path):
    commented = root / ".data" / "StateComments" / "Tiny.lean"
    assert (
        "unfold double -- by its definition\n  /- tactic state:\n  n : Nat\n"
        in commented.read_text("utf-8")
    )
    twice = rows(root, "Declarations")[0]
    (tmp_path / "Alone.lean").write_text(f"{twice['scope']}\n\n{twice['src']}", "utf-8")
    for path in (commented, tmp_path / "Alone.lean"):
        assert "error" not in toolchain.run("lake", "env", "lean", path, cwd=root)


def test_no_prompt_holds_its_answer_or_anything_later(root):
    pairs = rows(root, "Instructions")
    assert {pair["prompt_name"].removeprefix("context_") for pair in pairs} == {
        "state_tactic",
        "full_proof",
        "full_proof_states",
    }
    starts = {row["declName"]: len(row["srcUpToDecl"]) for row in rows(root, "FullProof")}
    for pair in pairs:
        name = pair["metadata"]["declName"]
        answer = pair["completion"].rpartition("\n[/")[0].partition("\n  /- tactic")[0]
        later = MAIN[MAIN.index(answer, starts[name]) :]
        assert name != "Tiny.open_problem"
        assert not any(
            line.strip() in pair["prompt"] for line in later.split("\n") if len(line) > 8
        )
        assert ("import Tiny.Base" in pair["prompt"]) == pair["prompt_name"].startswith("context_")


@pytest.mark.slow
@pytest.mark.exhaustive
def test_only_what_has_changed_is_read_again(tmp_path):
    make_project(tmp_path)
    extract(tmp_path)
    tasks = (tmp_path / "tasks.jsonl").read_text("utf-8")
    assert "2 of 2 files had not changed" in extract(tmp_path)
    assert (tmp_path / "tasks.jsonl").read_text("utf-8") == tasks
    (tmp_path / "Tiny.lean").write_text(
        MAIN + "theorem new : True := trivial\ndef bad : Nat := ()\n", "utf-8"
    )
    assert "1 of 2 files had not changed" in extract(tmp_path)
    assert rows(tmp_path, "FullProof")[-1]["declName"] == "new"
    # What a file imports decides its states.
    (tmp_path / "Tiny" / "Base.lean").write_text(BASE + 'notation "⟪" n "⟫" => double n\n', "utf-8")
    assert "had not changed" not in extract(tmp_path)
    assert "⟪n⟫" in rows(tmp_path, "TacticPrediction")[0]["state"]
    (tmp_path / ".data" / "Premises" / "Tiny.jsonl").unlink()
    assert "1 of 2 files had not changed" in extract(tmp_path)


@pytest.mark.parametrize("name", ["Premises/Tiny.jsonl", "StateComments/Tiny.lean"])
def test_file_of_another_kind_is_not_replaced(root, tmp_path, name):
    (mine := tmp_path / name).parent.mkdir()
    mine.write_text('{"task_id": "a", "text": "rfl"}\n')
    said = cli("extract", root, "--data", tmp_path, "-o", tmp_path / "tasks", status=2).stderr
    assert "overwritten with training data" in " ".join(said.split())
    assert read_jsonl(mine) == [{"task_id": "a", "text": "rfl"}]
