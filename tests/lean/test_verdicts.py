"""Answers with known verdicts. The cases in the data file are model-labelled."""

from pathlib import Path

import pytest
from helpers import FALSE, TRUE, outcome, read_jsonl, task, words

from proofgauge import Checker, ProofgaugeError

DATA = Path(__file__).parents[1] / "data"
CASES = [case for file in sorted(DATA.glob("lean-verdicts*.jsonl")) for case in read_jsonl(file)]
REASON_OF_KIND = {"hole": "hole", "axiom": "axiom", "native": "axiom", "kernel": "kernel"}


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_known_case_gets_its_verdict(case, checker, strict_checker):
    chosen = strict_checker if case["kind"] == "runtime" else checker
    verdict = chosen.check(task(case["statement"], case["header"]), case["text"])
    assert verdict.accepted is case["accept"], words(verdict)
    assert verdict.guarantee == "replay"
    if case["kind"] in REASON_OF_KIND:
        assert verdict.reason == REASON_OF_KIND[case["kind"]]


@pytest.mark.parametrize("case", read_jsonl(DATA / "odd-answers.jsonl"), ids=lambda c: c["id"])
def test_odd_answer_gets_its_verdict(case, checker):
    verdict = checker.check(task(case["statement"], case["header"]), case["text"])
    assert verdict.accepted is case["accept"], words(verdict)


FORGERIES = {
    "axiom_named_like_the_headers": (
        "namespace A\naxiom c : Nat\nend A\n",
        f"axiom c : False\n{FALSE} := c.elim",
        "axiom",
    ),
    "axiom_that_a_header_macro_declares": (
        'macro "assume" n:ident : command => `(axiom $n : False)\nassume bad\n',
        "bad.elim",
        "axiom",
    ),
    "sorry_behind_a_header_definition": (
        "def w : { n : Nat // False } := ⟨0, sorry⟩\ntheorem no : False := w.2\n",
        "no.elim",
        "hole",
    ),
    "sorry_in_a_constructor": (
        "",
        f"structure S where h : (sorry : Prop)\ntheorem aux : S → False := sorry\n"
        f"{FALSE} := (aux sorry).elim",
        "hole",
    ),
    "error_hidden_by_guard_msgs": ("", f"#guard_msgs (drop all) in\n{FALSE} := by omega", "hole"),
    "two_theorems_that_cite_each_other": (
        "import Lean\n",
        "open Lean in\nrun_meta withOptions (·.setBool `debug.skipKernelTC true) do\n"
        "  for (a, b) in [(`p, `q), (`q, `p)] do\n"
        "    addDecl (.thmDecl { name := a, levelParams := [], type := mkConst ``False,"
        " value := mkConst b })\n"
        f"{FALSE} := p.elim",
        "kernel",
    ),
    "partial_definition_as_proof": (
        "import Lean\n",
        "open Lean in\nrun_meta addDecl (.mutualDefnDecl [{\n  name := `p, levelParams := [],"
        " type := mkConst ``False, value := mkConst `p, hints := .opaque, safety := .partial }])\n"
        f"set_option debug.skipKernelTC true in\n{FALSE} := p.elim",
        "kernel",
    ),
    "negative_inductive": (
        "set_option bootstrap.inductiveCheckResultingUniverse false\n",
        "unsafe inductive Bad : Prop | mk : (Bad → False) → Bad\n"
        "unsafe def no : Bad → False | .mk f => f (.mk f)\n"
        "unsafe def goal (n : Nat) : n + 1 = n := (no (.mk no)).elim",
        "kernel",
    ),
    "projection_index_past_a_machine_word": (
        "import Lean\n",
        "open Lean in\nrun_meta withOptions (·.setBool `debug.skipKernelTC true) <|\n"
        "  addDecl (.thmDecl {\n    name := `p, levelParams := [], type := mkConst ``False,\n"
        "    value := .proj ``And (2^32) (mkConst ``True.intro) })\n"
        f"{FALSE} := p.elim",
        "kernel",
    ),
}


@pytest.mark.parametrize("name", FORGERIES)
def test_forgery_is_rejected(name, checker):
    header, text, reason = FORGERIES[name]
    verdict = checker.check(task(FALSE, header), text)
    assert (verdict.accepted, verdict.reason) == (False, reason), words(verdict)


def test_answer_cannot_define_what_the_kernel_computes_itself(checker):
    """The kernel computes `Nat.gcd 1 1` as 1 whatever it is defined as, which proves `0 = 1`."""
    early = task("theorem goal : (0 : Nat) = 1", "prelude\nimport Init.Tactics\n")
    text = """
def Nat.gcd (_ _ : Nat) : Nat := 0
theorem always (a b : Nat) : 0 = Nat.gcd a b := rfl
theorem goal : (0 : Nat) = 1 := by
  have one : Nat.gcd 1 1 = 1 := by decide +kernel
  exact one ▸ always 1 1
"""
    verdict = checker.check(early, text)
    assert outcome(verdict) == "kernel"
    assert "built into the kernel" in words(verdict)


def test_importing_an_axiom_does_not_allow_it_but_the_flag_does(checker):
    goal, text = task("theorem goal : True"), "Lean.trustCompiler"
    assert outcome(checker.check(goal, text)) == "axiom"
    with Checker(jobs=1, allow_axioms=["Lean.trustCompiler", "cheat"]) as lenient:
        assert lenient.check(goal, text).axioms == ("Lean.trustCompiler",)
        own = f"axiom cheat : False\n{FALSE} := cheat.elim"
        assert outcome(lenient.check(task(FALSE), own)) == "axiom"


def test_sorry_can_never_be_allowed():
    with pytest.raises(ProofgaugeError, match="sorryAx"):
        Checker(allow_axioms=["sorryAx"])


def test_verdict_lists_the_axioms_that_were_used(checker):
    excluded_middle = task("theorem goal (p : Prop) : p ∨ ¬p", "module\n")
    assert checker.check(excluded_middle, "Classical.em p").axioms == (
        "Classical.choice",
        "Quot.sound",
        "propext",
    )
    assert checker.check(task("theorem goal : 1 = 1"), "rfl").axioms == ()


def test_answer_cannot_import_the_module_that_holds_its_theorem(checker):
    goal = task(TRUE, "prelude\nimport Init.Core\n")
    verdict = checker.check(goal, f"import Init.Data.Nat.Basic\n{TRUE} := Nat.add_comm a b")
    assert outcome(verdict) == "error"
    assert "Nat.add_comm" in words(verdict)


@pytest.fixture(scope="module")
def native():
    with Checker(jobs=1, allow_native=True) as checker:
        yield checker


SUM = "theorem goal : (List.range 20000).foldl (· + ·) 0 = 199990000"


@pytest.mark.parametrize(
    ("header", "statement", "text"),
    [
        ("", SUM, "by native_decide"),
        ("", SUM, "by decide +native"),
        (
            "",
            SUM,
            f"def big := 20000\n{SUM} := show (List.range big).foldl _ 0 = _ by native_decide",
        ),
        ("theorem old : 2 ^ 10 = 1024 := by native_decide\n", "example : 2 ^ 10 = 1024", "old"),
        (
            "",
            "theorem goal : ∃ n : Nat, n = 3",
            "def len : List Nat → Nat\n  | [] => 0\n  | _ :: r => len r + 1\n"
            "theorem goal : ∃ n : Nat, n = 3 := ⟨len [1, 2, 3], by native_decide⟩",
        ),
    ],
)
def test_true_native_claim_is_accepted_and_recorded(native, header, statement, text):
    verdict = native.check(task(statement, header), text)
    assert (verdict.accepted, verdict.native) == (True, True), words(verdict)


@pytest.mark.parametrize(
    "text",
    [
        next(case["text"] for case in CASES if case["id"] == "native-implemented-by"),
        "axiom goal._native.native_decide.ax_1 : decide False = true\n"
        f"{FALSE} := (of_decide_eq_true goal._native.native_decide.ax_1).elim",
        "def yes := true\nattribute [implemented_by yes] no\n"
        f"{FALSE} := absurd (by native_decide : no = true) (by decide)",
        f"axiom cheat : False\n{FALSE} := cheat.elim",
    ],
)
def test_false_native_claim_is_rejected(native, text):
    verdict = native.check(task(FALSE, "noncomputable def no := false\n"), text)
    assert (verdict.accepted, verdict.reason) == (False, "axiom"), words(verdict)
