import pytest
from helpers import FALSE, TRUE, outcome, task, words

INDUCTION = "induction a with\n| zero => simp\n| succ a ih => omega"
PROOF = f"{TRUE} := by omega"

CORRECT = {
    "assign": ":= by omega",
    "term": "Nat.add_comm a b",
    "tactics_at_the_margin": INDUCTION,
    "tactics_after_a_blank_line": "\n  have h := Nat.add_comm a b\n  exact h\n",
    "tactics_that_were_stripped": "have h := Nat.add_comm a b\n  exact h",
    "by_with_tactics_at_the_margin": "by\nhave h := Nat.add_comm a b\nexact h",
    "by_and_a_tactic_on_one_line": "by have h := Nat.add_comm a b\n   exact h",
    "tactic_under_open": "open Nat in\nexact (fun _ : succ 0 = 1 => Nat.add_comm a b) rfl",
    "bullet": "· omega",
    "calc": "calc a + b = b + a := by omega",
    "body_then_a_command": "by omega\n\n#print axioms goal",
    "after_thinking": f"<think>\n```lean\n{TRUE} := sorry\n```\n</think>\n{PROOF}",
    "after_thinking_with_no_opening_tag": "Hmm, try omega.</think>omega",
    "fence_with_no_tag": f"```\n{PROOF}\n```",
    "fence_never_closed": f"Here:\n```lean4\n{PROOF}\n",
    "fence_opened_by_the_prompt": "  omega\n```\nThat closes it.",
    "fence_closed_on_the_last_line": f"```lean\n{PROOF}```",
    "fence_on_one_line": "Use ```by omega``` here.",
    "fence_in_a_list_item": f"1. Proof:\n   ```Lean\n   {TRUE} := by\n     omega\n   ```",
    "fence_in_a_docstring": f"```lean\n/-- As in\n```\n1 + 2\n```\n-/\n{PROOF}\n```",
    "fence_in_a_docstring_with_none_around": f"/-- As in\n```lean\n1 + 2\n```\n-/\n{PROOF}",
    "remark_after_the_proof": f"```lean\n{PROOF}\n```\nIt uses\n```lean\n#check Nat.add_comm\n```",
    "output_after_the_proof": f"```lean\n{PROOF}\n```\n```\nGoals accomplished!\n```",
    "other_language_after": "```lean\nomega\n```\n```bash\nlake build\n```",
    "body_after_a_sketch": f"```lean\n{TRUE} := by sorry\n```\nFill it:\n```lean\nomega\n```",
    "prose_around_bare_code": f"Here is the proof:\n\n{PROOF}\n\nThis completes the proof.",
    "imports_that_do_not_exist": f"import Mathlib\nimport Aesop\n\nopen Nat\n{PROOF}",
    "byte_order_mark": f"\ufeff{PROOF}",
    "another_name": "theorem mine (a b : Nat) : a + b = b + a := by omega",
    "as_an_example": "example (a b : Nat) : a + b = b + a := by omega",
    "binders_in_the_type": "theorem goal : ∀ a b : Nat, a + b = b + a := Nat.add_comm",
    "in_a_namespace": f"namespace Mine\n{PROOF}\nend Mine",
    "unused_hole": f"theorem idea : False := sorry\n{PROOF}",
    "where_clause": f"{TRUE} := aux\nwhere aux : a + b = b + a := by omega",
    "own_tactic": f'macro "go" : tactic => `(tactic| omega)\n{TRUE} := by go',
    "plus_or_minus_in_the_prose": "Adding +/- 1:\n```lean\n/- linear -/\nomega\n```\nDone.",
    "inline_code_on_the_fence_lines": "Using `omega`: ```lean\nby\n  omega\n``` It uses `omega`.",
    "fence_opened_by_the_prompt_then_another": f"{PROOF}\n```\nRun:\n```bash\nlake build\n```",
    "signature_quoted_first": f"Prove\n```lean\n{TRUE}\n```\nSo:\n```lean\nomega\n```",
    "signature_quoted_last": f"```lean\n{PROOF}\n```\nThis shows\n```lean\n{TRUE} := by\n```",
    "sketch_quoted_last": f"```lean\n{PROOF}\n```\nIn place of\n```lean\n{TRUE} := sorry\n```",
    "mutual_after_a_sketch": f"```lean\n{TRUE} := sorry\n```\n```lean\nmutual\n{PROOF}\nend\n```",
    "goal_shown_after": "```lean\nomega\n```\n```\na + b = b + a\n```",
    "usage_shown_after": (
        f"```lean\n{PROOF.replace('goal', 'mine')}\n```\n```lean\nexample := mine 1 2\n```"
    ),
    "prose_after_bare_tactics": "simp [Nat.add_comm]\n\nThis uses commutativity.",
    "prose_before_a_body": "Here is the proof:\n\nby omega",
    "prose_that_starts_with_a_name": f"Nat addition commutes.\n\n{PROOF}",
    "much_prose": "Let me think.\n" * 2000 + f"\n{PROOF}",
    "stripped_then_a_command": "have h := Nat.add_comm a b\n  exact h\n\n#print axioms goal",
    "answer_tags": f"Sure.\n<answer>\n{PROOF}\n</answer>",
    "single_backticks": "`by omega`",
    "sketch_kept_beside_the_proof": f"{TRUE} := sorry\n{PROOF.replace('goal', 'again')}",
    "nested_inductive_helper": (
        f"inductive R | node (kids : List R)\n{TRUE} := (fun _ : R => by omega) (.node [])"
    ),
}


@pytest.mark.parametrize("name", CORRECT)
def test_correct_answer_is_accepted_in_any_form(name, checker):
    verdict = checker.check(task(), CORRECT[name])
    assert verdict.accepted, words(verdict)


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("  \n", "no_answer"),
        ("-- no idea", "no_answer"),
        ("I could not find a proof of this statement.", "no_answer"),
        (f"<think>Perhaps\n```lean\n{PROOF}\n```\nbut wait", "no_answer"),
        (f"```lean\n{PROOF}\n```\nOr:\n```lean\n{TRUE} := by rfl\n```", "error"),
        (f"```lean\n{PROOF}\n)\n```", "error"),
        (f"{PROOF}\nexample : False := by simp", "error"),
        ("by\n  omega\n  omega", "error"),
        ("sorry", "hole"),
        ("\0", "no_answer"),
        ("x" * 4_000_001, "no_answer"),
    ],
    ids=lambda value: value[:20].replace("\0", "nul"),
)
def test_reply_is_rejected_for_its_reason(text, reason, checker):
    assert outcome(checker.check(task(), text)) == reason


@pytest.mark.parametrize(
    ("text", "line", "column"),
    [
        ("exact nope", 1, 6),
        ("skip\nexact nope", 2, 6),
        ("by exact nope", 1, 9),
        ("/- α β -/ nope", 1, 10),
        (f"Text\r\n\r\n```lean\r\n{TRUE} := by\r\n  exact nope\r\n```", 5, 8),
        (f"import Std\n\ndef two := 2\n{TRUE} :=\n nope", 5, 1),
        ("hm</think> exact nope", 1, 17),
    ],
)
def test_message_points_into_the_reply(text, line, column, checker):
    (message,) = checker.check(task(header="import Std\n\ndef two := 2\n"), text).messages
    assert "nope" in message.text
    assert (message.line, message.column, message.end_column) == (line, column, column + 4)


HEADER = """import Std
universe u
section Old
open List
end Old
namespace Demo
variable {α : Type u}
/-- Twice over. -/
def twice (xs : List α) := xs ++ xs
notation "⟪" xs "⟫" => twice xs
"""
TWICE = "theorem goal (xs : List α) : ⟪xs⟫.length = 2 * xs.length"


@pytest.mark.parametrize(
    "lead",
    [
        HEADER,
        HEADER.replace("\n", "\n\n-- remark\n").replace("xs ++ xs", "\n  xs++xs"),
        "namespace Demo\ndef twice (xs : List α) := xs ++ xs\n",
    ],
)
def test_header_may_be_repeated_in_any_layout(lead, checker):
    text = f"{lead}{TWICE} := by simp [twice]; omega\nend Demo"
    verdict = checker.check(task(TWICE, HEADER), text)
    assert verdict.accepted, words(verdict)


def test_command_of_a_closed_section_is_not_taken_for_a_repeat(checker):
    text = f"open List\n{TWICE} := by rw [twice, length_append]; omega"
    assert checker.check(task(TWICE, HEADER), text).accepted


@pytest.mark.parametrize(
    ("header", "statement", "text"),
    [
        ("", f"{TRUE} :=", "by omega"),
        ("", f"{TRUE} := by\n", "  omega"),
        ("", f"{TRUE} := sorry", "omega"),
        ("", f"{TRUE} -- to do", "omega"),
        ("namespace A", f"{TRUE} := by sorry\n\nend A\n", "omega"),
        ("", "def two := 2\n\ntheorem goal : two = 2", "rfl"),
        ("", "def two := 2\ntheorem goal : two = 2", "def two := 2\ntheorem goal : two = 2 := rfl"),
        ("/-- Doc. -/\n", TRUE, "omega"),
        ("open Nat in\n", "theorem goal : succ 0 = 1", "rfl"),
        ("", "open Nat in\ntheorem goal : succ 0 = 1", "theorem goal : succ 0 = 1 := rfl"),
        ("", "theorem goal : ∀ n : Nat, 0 + n = n", "| 0 => rfl\n| n + 1 => by omega"),
        ("", "theorem goal : True ∧ True", "where\n  left := trivial\n  right := trivial"),
        ("", "instance : Inhabited (Nat → Empty → Nat)", "⟨fun n _ => n⟩"),
        ("", "def goal : { n : Nat // 0 < n }", "⟨1, by omega⟩"),
        ("", "theorem goal : (⟨1, by omega⟩ : Fin 3).val = 1", "rfl"),
        ("", "theorem goal (n : Nat) (_h : n = n := by rfl) : n = n", "rfl"),
        ("", "theorem goal (α : Type) (a : α) : a = a", "theorem goal (α) (a : α) : a = a := rfl"),
        ("", "theorem goal : x = x + 0", "rfl"),
        ("", "theorem eq_1 : 1 = 1", "rfl"),
        ("set_option warningAsError true\n", TRUE, "omega"),
        ("variable (n : Nat) (h : 0 < n) (k : Nat)\n", "example : n ≠ 0", "omega"),
        ("variable {α : Type} [Inhabited α]\n", "instance i : Nonempty (α × α)", "exact ⟨default⟩"),
        (
            "variable (k : Nat) (hk : 0 < k)\ninclude hk in\n",
            "theorem goal : k ≠ 0",
            "theorem aux (m : Nat) (h : 0 < m) : m ≠ 0 := by omega\n"
            "theorem goal : k ≠ 0 := aux k hk",
        ),
        (
            "namespace A\ndef f := 1\nend A\nnamespace A\n",
            "theorem goal : f = 1",
            "-- mine\nnamespace A\ndef f := 1\nend A\nnamespace A\ntheorem goal : f = 1 := rfl",
        ),
        (
            "namespace A\ntheorem aux : 1 = 1 := rfl\nend A\n",
            "theorem goal : 1 = 1",
            "theorem aux : 1 = 1 := rfl\ntheorem goal : 1 = 1 := aux",
        ),
        (
            "def f : Nat → Nat := id\n",
            "example : f 1 = 1",
            "def f : Nat -> Nat := id\nexample : f 1 = 1 := rfl",
        ),
        ("", 'theorem goal : "é\\n".length + 2 ^ 70 = 1180591620717411303426', "by decide"),
    ],
)
def test_statement_is_read_in_any_form(header, statement, text, checker):
    verdict = checker.check(task(statement, header), text)
    assert verdict.accepted, words(verdict)


@pytest.mark.parametrize(
    ("header", "statement", "cause", "line"),
    [
        ("import Nowhere\n", TRUE, "Nowhere", 1),
        ("def a := 1\ndef b := nope\n", TRUE, "nope", 2),
        ("def a := (\ndef b := 1\n", TRUE, "unexpected token", 1),
        ("def a := 1\n\ndef b := 2\n", "theorem goal : Nope.x = 1", "Nope.x", 4),
        ("", "theorem goal : 1 +", "unexpected end", 1),
        ("", "-- nothing", "unexpected end", 1),
        ("def k : Fin 5 := ⟨1, by native_decide⟩\n", "theorem goal : k = k", "the axiom", 1),
        ("", "theorem hard : False := sorry\nexample : 1 = 1 := rfl", "an earlier one", 1),
        ("#exit\n", TRUE, "#exit", 1),
        ("abbrev answer : Nat := sorry\n", "theorem goal : answer = 1", "sorry", 1),
        (f"{TRUE} := by omega\n", TRUE, "already been declared", 2),
    ],
)
@pytest.mark.parametrize("text", ["by omega", ""])
def test_faulty_task_is_broken_and_fails_no_answer(header, statement, cause, line, text, checker):
    verdict = checker.check(task(statement, header), text)
    assert (verdict.accepted, verdict.reason) == (None, "broken_task")
    assert cause in verdict.messages[0].text
    assert verdict.messages[0].line == line


def test_options_of_a_task_apply(checker):
    statement = "theorem goal : x = x + 0"
    assert (
        outcome(checker.check(task(statement, options={"autoImplicit": False}), "rfl"))
        == "broken_task"
    )
    assert checker.check(task(statement, options={"weak.no.such": 1}), "rfl").accepted


def test_headers_that_share_text_but_not_commands_are_kept_apart(checker):
    headers = ["def a := 1\n", "def a := 1\n  + 1\n", "def a := 1\n  + 1\n  + 1\n"]
    batch = [(task(f"example : a = {n}", h), "rfl") for h in headers for n in (1, 2, 3)]
    accepted = [verdict.accepted for verdict in checker.check_batch(batch)]
    assert accepted == [value == n for value in (1, 2, 3) for n in (1, 2, 3)]


def test_later_context_is_out_of_reach_in_any_order(checker):
    headers = ["".join(f"axiom a{i} : False\n" for i in range(n)) for n in range(5)]
    for count in (4, 0, 3, 1, 4, 2):
        verdicts = checker.check_batch(
            (task(FALSE, headers[count]), f"a{i}.elim") for i in range(4)
        )
        assert [verdict.accepted for verdict in verdicts] == [i < count for i in range(4)]


def test_section_variable_is_not_taken_for_one_of_the_statement(checker):
    shadowed = task("example (n : Nat) : n ≠ 0", "variable (n : Nat) (h : 0 < n)\n")
    for text in ("omega", "example : n ≠ 0 := by omega"):
        assert checker.check(shadowed, text).accepted is False


@pytest.mark.parametrize(
    ("text", "compiles"),
    [
        (f"axiom a : False\n{FALSE} := a.elim", True),
        ("theorem other : True := trivial", True),
        (f"set_option warn.sorry false in\n{FALSE} := sorry", True),
        ("sorry", False),
        ("omega", False),
        ("", False),
    ],
)
def test_verdict_says_whether_compiling_would_have_sufficed(text, compiles, checker):
    verdict = checker.check(task(FALSE), text)
    assert (verdict.accepted, verdict.compiles) == (False, compiles)
