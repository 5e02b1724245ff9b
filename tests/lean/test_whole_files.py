"""Answers that have the header in their own way, and tasks that ask for more than one proof."""

import pytest
from helpers import outcome, task, words

DBL = "def dbl (n : Nat) := n + n\n"
GOAL = "theorem goal (a : Nat) : dbl a = 2 * a"
PROVED = f"{GOAL} := by unfold dbl; omega"
LEN = "def len : List Nat → Nat\n  | [] => 0\n  | _ :: r => len r + 1\n"
TREE = "inductive T | leaf | node (kids : List T)\n"
OPEN = f"{DBL}theorem aux (n : Nat) : dbl n = 2 * n := sorry\n"
AUX = "theorem aux (n : Nat) : dbl n = 2 * n := by unfold dbl; omega\n"
TWO = "theorem a : 0 + 1 = 1 := by sorry\ntheorem b : 2 = 1 + 1 := by sorry"
HELPER = "theorem helper : True := trivial\n"

CASES = {
    "recursion_in_other_words": (
        LEN,
        "theorem goal : len [1] = 1",
        "def len (l : List Nat) : Nat := match l with\n  | [] => 0\n  | _ :: t => len t + 1\n"
        "theorem goal : len [1] = 1 := by simp [len]",
        "accepted",
    ),
    "helper_takes_the_headers_matcher": (
        LEN,
        "theorem goal : len [1] = 1",
        f"def hd : List Nat → Nat\n  | [] => 0\n  | a :: _ => a\n{LEN}theorem goal : len [1] = 1 := rfl",
        "accepted",
    ),
    "well_founded_definition_after_a_helper": (
        "def log (n : Nat) : Nat := if h : n < 2 then 0 else log (n / 2) + 1\n",
        "theorem goal : log 1 = 0",
        f"{HELPER}def log (m : Nat) : Nat := if h : m < 2 then 0 else log (m / 2) + 1\n"
        "theorem goal : log 1 = 0 := by unfold log; rfl",
        "accepted",
    ),
    "nested_type_after_a_helper": (
        TREE,
        "theorem goal : T.leaf ≠ .node []",
        "inductive T where\n  | leaf : T\n  | node : List T → T\n"
        "theorem goal : T.leaf ≠ .node [] := nofun",
        "accepted",
    ),
    "type_with_a_constructor_less": (
        TREE,
        "theorem goal (t : T) : t = .leaf",
        "inductive T | leaf\ntheorem goal (t : T) : t = .leaf := rfl",
        "other_statement",
    ),
    "changed_type_that_the_statement_does_not_use": (
        TREE + DBL,
        GOAL,
        f"inductive T | node (kids : Array T) (n : Nat)\n{DBL}{GOAL} := by\n"
        "  refine (fun _ => ?_) (@T.rec_1.{1})\n"
        "  unfold dbl; omega",
        "accepted",
    ),
    "changed_definition_below_the_statement": (
        "def one := 1\ndef succ (n : Nat) := n + one\n",
        "theorem goal : succ 0 = 0",
        "def one := 0\ndef succ (n : Nat) := n + one\ntheorem goal : succ 0 = 0 := rfl",
        "other_statement",
    ),
    "changed_definition_that_would_not_matter": (
        "def c := 5\n",
        "theorem goal : c * 0 = 0",
        "def c := 6\ntheorem goal : c * 0 = 0 := rfl",
        "other_statement",
    ),
    "changed_instance": (
        "structure P where x : Nat\ninstance : Add P := ⟨fun a _ => a⟩\n",
        "theorem goal (a b : P) : a + b = b",
        "structure P where x : Nat\ninstance : Add P := ⟨fun _ b => b⟩\n"
        "theorem goal (a b : P) : a + b = b := rfl",
        "other_statement",
    ),
    "changed_hypothesis": (
        "variable (n : Nat) (h : 0 < n)\ninclude h\n",
        "theorem goal : n = 1",
        "import Init\nvariable (n : Nat) (h : n = 1)\ninclude h\ntheorem goal : n = 1 := h",
        "other_statement",
    ),
    "changed_notation": (
        'notation "⊗" => 1\n',
        "theorem goal : ⊗ = 2",
        'import Init\nnotation "⊗" => 2\ntheorem goal : ⊗ = 2 := rfl',
        "other_statement",
    ),
    "headers_axiom_repeated": (
        "axiom k : Nat\naxiom big : 5 < k\n",
        "theorem goal : 4 < k",
        f"{HELPER}axiom k : Nat\naxiom big : k > 5\ntheorem goal : 4 < k := Nat.lt_of_succ_lt big",
        "accepted",
    ),
    "headers_axiom_strengthened": (
        "axiom k : Nat\naxiom big : 5 < k\n",
        "theorem goal : 6 < k",
        "axiom k : Nat\naxiom big : 6 < k\ntheorem goal : 6 < k := big",
        "axiom",
    ),
    "open_lemma_proved_alone": (OPEN, GOAL, f"{AUX}{GOAL} := aux a", "accepted"),
    "open_lemma_proved_under_later_commands": (
        f"{OPEN}def quad (n : Nat) := dbl (dbl n)\ntheorem mid : quad n = 2 * (2 * n) := by\n"
        "  rw [quad, aux, aux]\n",
        "theorem goal : quad n = 2 * (2 * n)",
        f"{AUX}theorem goal : quad n = 2 * (2 * n) := mid",
        "accepted",
    ),
    "open_lemma_proved_in_an_earlier_block": (
        OPEN,
        GOAL,
        f"```lean\n{AUX}```\n```lean\nexact aux a\n```",
        "accepted",
    ),
    "open_lemma_with_a_namesake": (
        f"namespace A\ntheorem aux : 1 = 1 := rfl\nend A\n{OPEN}",
        GOAL,
        f"theorem aux (n : Nat) : dbl n = 2 * n := by have := A.aux; unfold dbl; omega\n{GOAL} := aux a",
        "accepted",
    ),
    "other_name_that_cites_a_namesake_of_the_task": (
        "",
        "theorem add_comm (a b : Nat) : a + b = b + a",
        "```lean\nby rfl\n```\n```lean\ntheorem fixed (a b : Nat) : a + b = b + a := Nat.add_comm a b\n```",
        "accepted",
    ),
    "open_lemma_left_open": (OPEN, GOAL, f"{HELPER}{OPEN}{GOAL} := aux a", "hole"),
    "open_lemma_made_an_axiom": (
        OPEN,
        GOAL,
        f"axiom aux (n : Nat) : dbl n = 2 * n\n{GOAL} := aux a",
        "axiom",
    ),
    "file_that_leaves_the_header_out": (DBL, GOAL, f"import Init\n{PROVED}", "accepted"),
    "file_with_fewer_opens": (
        "def A.x := 1\ndef B.x := 2\nopen A B\n",
        "theorem goal : A.x = 1",
        "def A.x := 1\ndef B.x := 2\nopen A\ntheorem goal : x = 1 := rfl",
        "accepted",
    ),
    "hypothesis_omitted_and_included_again": (
        "variable (n : Nat) (h : n = 1)\ninclude h\n",
        "theorem goal : 1 = n",
        "omit h\ntheorem aux (e : n = 1) : 1 = n := e.symm\ninclude h\ntheorem goal : 1 = n := aux n h",
        "accepted",
    ),
    "private_definition_in_a_module": (
        f"module\n{DBL}",
        GOAL,
        f"module\n{HELPER}def dbl (k : Nat) : Nat := k + k\n{PROVED}",
        "accepted",
    ),
    "both_theorems_proved": ("", TWO, TWO.replace("sorry", "rfl"), "accepted"),
    "both_in_blocks_of_their_own": (
        "",
        TWO,
        "```lean\ntheorem a : 0 + 1 = 1 := rfl\n```\n```lean\ntheorem b : 2 = 1 + 1 := rfl\n```",
        "accepted",
    ),
    "open_theorem_before_a_complete_one": (
        "",
        "theorem hard : False := sorry\nexample : 1 = 1 := rfl",
        "example : 1 = 1 := rfl",
        "other_statement",
    ),
    "only_a_body_for_two": ("", TWO, "rfl", "hole"),
    "only_the_last_of_two": ("", TWO, "theorem b : 2 = 1 + 1 := rfl", "hole"),
    "first_of_two_weakened": (
        "",
        "theorem a : 1 = 2 := by admit\ntheorem b : 1 = 1",
        "theorem a : 2 = 2 := rfl\ntheorem b : 1 = 1 := rfl",
        "other_statement",
    ),
    "example_left_open": ("", "example : 1 = 2 := sorry\nexample : 1 = 1 := sorry", "rfl", "hole"),
    "hole_in_a_mutual_block": (
        "",
        "mutual\ntheorem a : 1 = 2 := sorry\nend\ntheorem b : 1 = 1 := sorry",
        "rfl",
        "broken_task",
    ),
    "definition_by_its_name": ("", "def f (n : Nat) : Nat", f"{DBL}def f n := dbl n", "accepted"),
    "definition_in_another_namespace": (
        "",
        "def f : Nat",
        "namespace N\ndef f : Nat := 1\nend N",
        "other_statement",
    ),
    "predicate_under_another_name": ("", "def P : Prop", "def Q : Prop := True", "other_statement"),
    "proposition_as_a_definition": ("", "def p : 1 = 1", "theorem q : 1 = 1 := rfl", "accepted"),
    "nameless_instance_as_a_definition": (
        "",
        "instance : Add Unit",
        "def tmp : Add Unit := ⟨fun a _ => a⟩",
        "other_statement",
    ),
    "nameless_instance_is_sorry": (
        "",
        "instance : Add Unit",
        "instance tmp : Add Unit := ⟨fun a _ => a⟩\ninstance : Add Unit := sorry",
        "hole",
    ),
    "nameless_instance_with_another_for_helper": (
        "",
        "instance : Add (Unit × Unit)",
        "instance : Add Unit := ⟨fun a _ => a⟩\n"
        "instance : Add (Unit × Unit) := ⟨fun a b => (a.1 + b.1, ())⟩",
        "accepted",
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_case_gets_its_verdict(name, checker):
    header, statement, text, expected = CASES[name]
    verdict = checker.check(task(statement, header), text)
    assert outcome(verdict) == expected, words(verdict)


def test_error_is_that_of_the_reading_that_gets_furthest(checker):
    text = f"def dbl (n : Nat) : Nat := n + n\n{GOAL} := nope"
    (message,) = checker.check(task(GOAL, DBL), text).messages
    assert (message.line, "nope" in message.text) == (2, True)
