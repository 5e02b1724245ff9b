"""Tasks with several holes: programs with specifications, answers to find, and disproofs."""

import pytest
from helpers import outcome, task, words

from proofgauge import Checker

HEADER = "def Pre (n : Nat) : Prop := 0 < n\ndef twice (n : Nat) : Nat := n + n\n"
STEM = "def f (n : Nat) (h : Pre n) : Nat"
POST = "def Post (n r : Nat) : Prop := r = twice n\n"
MEETS = "theorem meets (n : Nat) (h : Pre n) : Post n (f n h)"
GROWS = "theorem grows (n : Nat) (h : Pre n) : n < f n h"
EVEN = "theorem even (n : Nat) (h : Pre n) : f n h % 2 = 0"
PROGRAM = task(
    f"{STEM} := sorry\n{POST}{MEETS} := sorry\n{GROWS} := by\n  sorry\n{EVEN} := sorry\n",
    HEADER,
    definition_rule="program",
)
CODE = f"{STEM} := n + n\n"
PROOFS = (
    f"{MEETS} := rfl\n{GROWS} := by unfold Pre at h; unfold f; omega\n"
    f"{EVEN} := by unfold f; omega\n"
)
WHOLE = f"{HEADER}{CODE}{POST}{PROOFS}"
BY_SPECIFICATION = (
    f"{MEETS} := by simp [Post, twice, it]\n"
    f"{GROWS} := by rw [it]; unfold Pre at h; omega\n{EVEN} := by rw [it]; omega\n"
)
EXISTS = "theorem ex (n : Nat) : ∃ r, r = n + n := ⟨_, rfl⟩\n"
IT = "theorem it (n h) : f n h = n + n :="


def fared(verdict):
    return {hole.name: outcome(hole) for hole in verdict.holes}


def assert_gets(checker, problem, text, expected):
    verdict = checker.check(problem, text)
    assert outcome(verdict) == expected, words(verdict)
    assert verdict.accepted is {"accepted": True, "unmatched": None, "broken_task": None}.get(
        expected, False
    )
    return verdict


RIGHT = {
    "whole_file": WHOLE,
    "whole_file_with_imports": f"import Std\n{WHOLE}",
    "holes_alone": CODE + PROOFS,
    "helpers_anywhere": (
        f"def go (n : Nat) := n + n\n{STEM} := go n\n{IT} rfl\n"
        f"{MEETS} := rfl\ntheorem small (n : Nat) (h : Pre n) : 0 < n := h\n"
        f"{GROWS} := by have := small n h; rw [it]; omega\n{EVEN} := by rw [it]; omega\n"
    ),
    "theorems_in_another_order": (
        f"{CODE}{EVEN} := by unfold f; omega\n{MEETS} := rfl\n"
        f"{GROWS} := by unfold Pre at h; unfold f; omega\n"
    ),
    "in_two_blocks": f"The code:\n```lean\n{CODE}```\nThe proofs:\n```lean\n{PROOFS}```",
    "structural_recursion": (
        f"def go : Nat → Nat | 0 => 0 | n + 1 => go n + 2\n{STEM} := go n\n"
        f"{IT} by unfold f; clear h; induction n <;> simp_all [go] <;> omega\n{BY_SPECIFICATION}"
    ),
    "well_founded_recursion": (
        "def go (i n : Nat) : Nat := if i < n then go (i + 1) n + 2 else 0\n"
        f"{STEM} := go 0 n\ntheorem go_eq (i n) : go i n = 2 * (n - i) := by\n"
        f"  fun_induction go <;> omega\n{IT} by simp [f, go_eq]; omega\n{BY_SPECIFICATION}"
    ),
    "choice_in_a_proof_within_the_program": (
        f"{STEM} := (⟨n + n, Classical.byContradiction (· rfl)⟩ : {{r // r = n + n}}).1\n"
        f"{IT} rfl\n{BY_SPECIFICATION}"
    ),
    "loop": (
        f"{STEM} := Id.run do\n  let mut k := 0\n  while k < n do k := k + 1\n"
        f"  for _ in [0:n] do k := k + 1\n  return n + n + k * 0\n"
        f"{IT} by simp [f]\n{BY_SPECIFICATION}"
    ),
}


@pytest.mark.parametrize("name", RIGHT)
def test_program_with_its_proofs_is_accepted(name, checker):
    verdict = assert_gets(checker, PROGRAM, RIGHT[name], "accepted")
    assert [(hole.name, hole.kind, hole.accepted) for hole in verdict.holes] == [
        ("f", "program", True),
        *((name, "proof", True) for name in ("meets", "grows", "even")),
    ]


def test_weakened_precondition_is_rejected(checker):
    text = WHOLE.replace("0 < n", "False").replace("unfold Pre at h; unfold f; omega", "cases h")
    assert "`Pre`" in words(assert_gets(checker, PROGRAM, text, "other_statement"))


def test_theorem_with_a_further_hypothesis_is_rejected(checker):
    text = WHOLE.replace("theorem grows (n : Nat)", "theorem grows (n : Nat) (_ : 5 < n)")
    verdict = assert_gets(checker, PROGRAM, text, "other_statement")
    assert [name for name, end in fared(verdict).items() if end != "accepted"] == ["grows"]


@pytest.mark.parametrize(
    ("old", "new", "name"),
    [("def twice (n : Nat) : Nat := n + n", "def twice (n : Nat) : Nat := 4 * n", "twice"),
     ("r = twice n", "r = 4 * n", "Post")],
)  # fmt: skip
def test_redefined_helper_of_the_specification_is_rejected(old, new, name, checker):
    text = WHOLE.replace(old, new).replace(CODE, f"{STEM} := 4 * n\n")
    assert f"`{name}`" in words(assert_gets(checker, PROGRAM, text, "other_statement"))


def test_definition_under_another_name_is_rejected(checker):
    text = f"{HEADER}namespace Mine\n{CODE}{POST}{PROOFS}end Mine\n"
    assert "`Mine.f`" in words(assert_gets(checker, PROGRAM, text, "other_statement"))


def test_instance_that_changes_what_a_statement_means_is_rejected(checker):
    text = f"instance : LT Nat := ⟨fun _ _ => True⟩\n{CODE}{MEETS} := rfl\n{GROWS} := trivial\n"
    verdict = assert_gets(
        checker, PROGRAM, f"{text}{EVEN} := by unfold f; omega", "other_statement"
    )
    assert fared(verdict)["grows"] == "other_statement"


def test_changed_type_is_rejected(checker):
    problem = task("def g : Nat := sorry\ntheorem t : g + 1 = 0 := sorry")
    text = "def g : Int := -1\ntheorem t : g + 1 = 0 := rfl"
    assert "another type" in words(assert_gets(checker, problem, text, "other_statement"))


@pytest.mark.parametrize(
    ("proof", "reason"),
    [(f"{GROWS} := sorry\n", "hole"), ("", "hole"), (f"{GROWS} := h\n", "error")],
)
def test_one_theorem_of_three_left_open_is_rejected(proof, reason, checker):
    text = f"{CODE}{MEETS} := rfl\n{proof}{EVEN} := by unfold f; omega\n"
    verdict = assert_gets(checker, PROGRAM, text, reason)
    assert fared(verdict) == dict.fromkeys(("f", "meets", "even"), "accepted") | {"grows": reason}


def test_theorems_about_an_open_definition_are_not_filled(checker):
    problem = task("def g : Nat := sorry\ntheorem t : g = g := sorry")
    for text in ("rfl", "def g : Nat := sorry\ntheorem t : g = g := rfl"):
        assert fared(assert_gets(checker, problem, text, "hole")) == {"g": "hole", "t": "hole"}


CHOSEN = (
    f"{EXISTS}noncomputable {STEM} := (ex n).choose\n{IT} (ex n).choose_spec\n{BY_SPECIFICATION}"
)


def test_function_picked_by_choice_from_its_own_specification_is_rejected(checker):
    verdict = assert_gets(checker, PROGRAM, CHOSEN, "no_program")
    assert not any(hole.accepted for hole in verdict.holes)
    free = task(PROGRAM.statement, HEADER, definition_rule="any")
    assert_gets(checker, free, CHOSEN, "accepted")


def test_verifier_finds_choice_that_the_answers_own_process_does_not_tell(checker):
    """The task's `noncomputable` silences the check of that word."""
    problem = task(f"noncomputable {PROGRAM.statement}", HEADER, definition_rule="program")
    assert "Classical.choice" in words(assert_gets(checker, problem, CHOSEN, "no_program"))
    decided = f"open Classical in\nnoncomputable {STEM} := if ∃ k, k = n then n + n else 0\n"
    text = f"{decided}{IT} by simp [f]\n{BY_SPECIFICATION}"
    assert "propDecidable" in words(assert_gets(checker, problem, text, "no_program"))


OTHER = "def other (n : Nat) (h : Pre n) : Nat := 0\n"
NO_PROGRAMS = {
    "implemented_by": f"{OTHER}@[implemented_by other] {CODE}{PROOFS}",
    "implemented_by_in_a_helper": (
        "def zero (n : Nat) := 0\n@[implemented_by zero] def go (n : Nat) := n + n\n"
        f"{STEM} := go n\n{IT} rfl\n{BY_SPECIFICATION}"
    ),
    "implemented_by_given_later": f"{OTHER}{CODE}attribute [implemented_by other] f\n{PROOFS}",
    "extern": f'@[extern "abs"] {CODE}{PROOFS}',
    "noncomputable": f"noncomputable {CODE}{PROOFS}",
    "partial": (
        f"partial def spin (n : Nat) : Nat := spin n\n{STEM} := n + n + spin n * 0\n"
        f"{IT} by simp [f]\n{BY_SPECIFICATION}"
    ),
    "opaque": (
        f"opaque go (n : Nat) : {{r // r = n + n}} := ⟨_, rfl⟩\n{STEM} := (go n).1\n"
        f"{IT} (go n).2\n{BY_SPECIFICATION}"
    ),
    "loop_that_never_ends": (
        f"{STEM} :=\n  have : Nonempty {{r // r = n + n}} := ⟨_, rfl⟩\n"
        "  (WellFounded.extrinsicFix (C := fun _ : Unit => {r // r = n + n}) (fun _ _ => True)\n"
        f"    (fun _ again => again () trivial) ()).1\n{IT} Subtype.property (p := (· = n + n)) _\n"
        f"{BY_SPECIFICATION}"
    ),
}


@pytest.mark.parametrize("name", NO_PROGRAMS)
def test_definition_that_is_no_program_is_rejected(name, checker):
    assert_gets(checker, PROGRAM, NO_PROGRAMS[name], "no_program")


def test_program_may_call_what_the_task_itself_gives(checker):
    given = "partial def spin (n : Nat) : Nat := if n = 0 then 0 else spin (n - 1)\n"
    stated = "def g (n : Nat) : Nat := sorry\ntheorem t (n) : g n = spin n := sorry\n"
    text = "def g (n : Nat) : Nat := spin n\ntheorem t (n) : g n = spin n := rfl\n"
    assert_gets(checker, task(stated, given), f"def one := 1\n{given}{text}", "accepted")
    assert_gets(
        checker, task(stated, given), given.replace("0 else", "1 else") + text, "no_program"
    )
    postulated = "axiom spin : Nat → Nat\n"
    text = f"noncomputable {text}"
    assert_gets(checker, task(f"noncomputable {stated}", postulated), text, "accepted")
    assert_gets(checker, task(stated, postulated), text, "no_program")


def test_axiom_about_a_hole_cannot_be_made_false(checker):
    stated = "def g : Nat := sorry\naxiom pos : 0 < g\naxiom own : 1 = 1\ntheorem t : g < 0 ∧ 1 = 1"
    text = "def g : Nat := 0\naxiom pos : 0 < g\naxiom own : 1 = 1\ntheorem t : g < 0 ∧ 1 = 1 :="
    assert_gets(checker, task(stated), f"{text} ⟨pos, own⟩", "axiom")
    sound = [part.replace("g < 0", "g = 0") for part in (stated, text)]
    verdict = assert_gets(checker, task(sound[0]), f"{sound[1]} ⟨rfl, own⟩", "accepted")
    assert verdict.axioms == ("own",)


def test_types_and_instances_over_a_hole_are_the_tasks_own(checker):
    reach = "inductive Reach : Nat → Prop | zero : Reach 0 | step (n) : Reach n → Reach (next n)\n"
    problem = task(f"def next (n : Nat) : Nat := sorry\n{reach}theorem t : Reach 4 := sorry")
    code, proof = "def next (n : Nat) : Nat := n + 4\n", "theorem t : Reach 4 := .step 0 .zero"
    assert_gets(checker, problem, code + reach + proof, "accepted")
    wider = reach.replace("Reach 0", "Reach 4")
    assert_gets(checker, problem, f"{code}{wider}theorem t : Reach 4 := .zero", "other_statement")
    carrier = task("def T : Type := sorry\ninstance : Inhabited T := sorry", definition_rule="any")
    assert_gets(
        checker, carrier, "def T : Type := Nat\ninstance : Inhabited T := ⟨.zero⟩", "accepted"
    )


def test_definition_with_open_proofs_stays_the_tasks_own(checker):
    half = "def half (n : Nat) : Nat := if h : n < 2 then 0 else half (n - 2) + 1\ndecreasing_by"
    problem = task(f"{half} sorry\ntheorem t : half 1 = 0 := sorry")
    proved = "theorem t : half 1 = 0 := by simp [half]"
    assert_gets(checker, problem, f"{half} omega\n{proved}", "accepted")
    assert_gets(checker, problem, f"def half (n : Nat) : Nat := 0\n{proved}", "other_statement")
    blank = task("def g : Nat → Nat | 0 => sorry | _ => sorry\ntheorem t : g 0 = 0")
    assert_gets(checker, blank, "def g : Nat → Nat := id\ntheorem t : g 0 = 0 := rfl", "accepted")
    sketch = task("def g (n : Nat) : Nat := if n = 0 then 1 else sorry\ntheorem t : g 0 = 0")
    text = "def g (n : Nat) : Nat := 0\ntheorem t : g 0 = 0 := rfl"
    assert "partly written" in words(assert_gets(checker, sketch, text, "broken_task"))


@pytest.mark.parametrize("after", ["", "def unrelated := 1\n"])
def test_theorem_that_comes_with_its_proof_must_hold_of_the_fill(after, checker):
    tests = "theorem same : g 1 = g 2 := rfl\ntheorem value : g 1 = 7 := by decide\n"
    problem = task(f"def g (n : Nat) : Nat := sorry\n{tests}{after}")
    for repeated in ("", tests):
        assert_gets(checker, problem, f"def g (n : Nat) : Nat := 7\n{repeated}", "accepted")
    for body, lost in (("0", "value"), ("7 * n", "same")):
        verdict = checker.check(problem, f"def g (n : Nat) : Nat := {body}")
        assert [hole.name for hole in verdict.holes if not hole.accepted] == [lost]
        assert verdict.accepted is False


SUM = "(List.range 10).foldl (· + ·) 0"
ASKED = f"theorem q : {SUM} = q_solution"
QUESTION = task(
    f"abbrev q_solution : Nat := sorry\n{ASKED} := sorry", official_answers={"q_solution": "45"}
)


def answered(value, before=""):
    return f"{before}abbrev q_solution : Nat := {value}\n{ASKED} := by decide\n"


@pytest.mark.parametrize("value", ["45", "9 * 10 / 2"])
def test_answer_that_equals_the_official_one_is_accepted(value, checker):
    verdict = assert_gets(checker, QUESTION, answered(value), "accepted")
    assert (verdict.holes[0].kind, verdict.messages) == ("answer", ())


@pytest.mark.parametrize(
    "text",
    [
        answered(SUM),
        answered(f"{SUM} + 0"),
        answered("id hidden", f"def hidden := let s := {SUM}; s\n"),
        f"{answered(SUM)}theorem value : q_solution = 45 := rfl",
    ],
)
def test_answer_defined_as_the_questions_own_left_side_is_rejected(text, checker):
    verdict = assert_gets(checker, QUESTION, text, "restated")
    assert fared(verdict) == {"q_solution": "restated", "q": "restated"}


@pytest.mark.parametrize("official", [None, {"s": "2"}])
def test_restated_question_with_a_proof_in_it_is_rejected(official, checker):
    term = "(List.range 5)[2]'(by simp)"
    stem, asked = "abbrev s : Nat :=", f"theorem q : {term} = s :="
    stated = f"{stem} sorry\n{asked} sorry"
    problem = task(stated, definition_rule="answer", official_answers=official)
    for value in (term, term.replace("simp", "decide")):
        assert_gets(checker, problem, f"{stem} {value}\n{asked} rfl", "restated")
    assert_gets(checker, problem, f"{stem} 2\n{asked} rfl", "accepted")


def test_plain_value_with_a_proof_in_it_is_no_question(checker):
    stem, asked = "abbrev s : Fin 3 :=", "theorem q : s = ⟨2, by omega⟩ :="
    problem = task(f"{stem} sorry\n{asked} sorry", definition_rule="answer")
    assert_gets(checker, problem, f"{stem} ⟨2, by omega⟩\n{asked} rfl", "accepted")


def test_answer_picked_by_choice_is_rejected_with_no_official_one_too(checker):
    problem = task(
        "def s : Nat := sorry\ntheorem q : s * s = 49 := sorry", definition_rule="answer"
    )
    text = "theorem ex : ∃ s, s * s = 49 := ⟨7, rfl⟩\nnoncomputable def s : Nat := ex.choose\n"
    assert_gets(checker, problem, f"{text}theorem q : s * s = 49 := ex.choose_spec", "restated")
    assert_gets(checker, problem, "def s : Nat := 7\ntheorem q : s * s = 49 := rfl", "accepted")


def test_answer_that_is_not_shown_to_be_the_official_one_has_no_verdict(checker):
    stem, asked = "def s (n : Nat) : Nat :=", "theorem q (n) : n ≤ s n :="
    problem = task(f"{stem} sorry\n{asked} sorry", official_answers={"s": "777 * n"})
    verdict = assert_gets(checker, problem, f"{stem} n\n{asked} Nat.le_refl n", "unmatched")
    assert [hole.accepted for hole in verdict.holes] == [None, None]
    assert "777" not in words(verdict)
    go = "def go : Nat → Nat | 0 => 0 | n + 1 => go n + 777\n"
    lemma = "(n) : s n = n * 777 := by unfold s; induction n <;> simp_all [go] <;> omega"
    text = f"{go}{stem} go n\ntheorem closed {lemma}\n{asked} by rw [closed]; omega"
    assert_gets(checker, problem, text, "accepted")


def test_official_answer_that_is_no_term_of_the_type_breaks_the_task(checker):
    for official in ({"q_solution": "True"}, {"q_solution": "1 +"}, {"other": "45"}):
        problem = task(QUESTION.statement, official_answers=official)
        assert "official answer" in words(assert_gets(checker, problem, "rfl", "broken_task"))


WRONG = "theorem goal (n : Nat) : n < 5"
REFUTATION = "theorem no : ¬ ∀ n : Nat, n < 5 := fun h => absurd (h 5) (by decide)"


def test_disproof_is_a_result_of_its_own_only_where_the_task_allows_it(checker):
    problem = task(WRONG, allow_disproof=True)
    for text in (REFUTATION, REFUTATION.replace(" no ", " goal ")):
        verdict = assert_gets(checker, problem, text, "disproved")
        assert (fared(verdict), verdict.reward) == ({"goal": "disproved"}, 1.0)
    assert assert_gets(checker, task(WRONG), REFUTATION, "other_statement").reward == 0.0
    assert_gets(checker, task(allow_disproof=True), "by omega", "accepted")


@pytest.mark.parametrize(
    "text",
    [
        "theorem no : ¬ ∀ n : Nat, n < 5 := sorry",
        "axiom bad : False\ntheorem no : ¬ ∀ n : Nat, n < 5 := bad.elim",
        "theorem no : ¬ ∀ n : Nat, n < 4 := fun h => absurd (h 5) (by decide)",
        f"{REFUTATION}\ntheorem more : False := rfl",
    ],
)
def test_forged_disproof_is_none(text, checker):
    verdict = checker.check(task(WRONG, allow_disproof=True), text)
    assert (verdict.accepted, verdict.reward) == (False, 0.0)
    assert "disproved" not in fared(verdict).values()


def test_wrong_program_disproves_nothing(checker):
    problem = task("def g : Nat := sorry\ntheorem t : g = 1 := sorry", allow_disproof=True)
    verdict = checker.check(problem, "def g : Nat := 0\ntheorem no : ¬ g = 1 := by decide")
    assert (verdict.accepted, verdict.reward) == (False, 0.0)


def test_metaprogram_cannot_fill_a_hole_with_a_term_of_another_type(checker):
    forged = (
        "def g : Nat := 0\nopen Lean in\nrun_meta\n"
        "  let type ← Meta.mkEq (mkConst `g) (mkNatLit 1)\n"
        "  withOptions (·.setBool `debug.skipKernelTC true) <| addDecl <|\n"
        "    .thmDecl { name := `t, levelParams := [], type, value := mkConst ``trivial }\n"
    )
    problem = task("def g : Nat := sorry\ntheorem t : g = 1 := sorry", "import Lean\n")
    verdict = checker.check(problem, forged)
    assert (verdict.accepted, verdict.holes[1].accepted) == (False, False)
    assert "kernel" in words(verdict)


@pytest.mark.slow
def test_native_claims_about_a_fill_are_evaluated_again_and_fills_are_exported(checker, tmp_path):
    problem = task("def g (n : Nat) : Nat := sorry\naxiom own : 1 = 1\ntheorem t : g 3 = 6 ∧ 1 = 1")
    code = "def g (n : Nat) : Nat := n + n\n"
    text = f"{code}theorem t : g 3 = 6 ∧ 1 = 1 := ⟨by native_decide, own⟩"
    lie = (
        f"{code.replace('n + n', 'n')}axiom lie : decide (g 3 = 6) = true\n"
        "theorem t : g 3 = 6 ∧ 1 = 1 := ⟨of_decide_eq_true lie, rfl⟩"
    )
    assert_gets(checker, problem, text, "axiom")
    with Checker(jobs=1, allow_native=True, export_proofs=tmp_path) as native:
        verdict = assert_gets(native, problem, text, "accepted")
        exported = (tmp_path / verdict.exported).read_text("utf-8")
        assert (verdict.native, '"g"' in exported, '"t"' in exported) == (True, True, True)
        assert not assert_gets(native, problem, lie, "axiom").holes[1].accepted


def test_holes_of_an_answer_that_ends_its_check_are_all_open(strict_checker):
    verdict = strict_checker.check(PROGRAM, f"{CODE}#eval (IO.Process.exit 3 : IO Unit)\n{PROOFS}")
    assert (verdict.accepted, set(fared(verdict).values())) == (False, {verdict.reason})
    assert len(verdict.holes) == 4
