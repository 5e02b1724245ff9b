import pytest
from answer_forms import CORRECT, PROOF, STATEMENTS
from helpers import FALSE, TRUE, outcome, task, words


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
        (f"```lean\n{PROOF}\n```\nOr:\n```lean\nrfl\n```", "error"),
        (f"```lean\n{PROOF}\n```\nOr:\n```lean\nby omgea\n```", "error"),
        (f"```lean\n{PROOF}\n```\n```lean\n{TRUE.replace('goal', 'g')} := rfl\n```", "error"),
        (f"```lean\n{PROOF}\n```\n<answer>rfl</answer>", "error"),
        (f"<reasoning>\n```lean\n{PROOF}\n```\n</reasoning>", "no_answer"),
        ("```lean\ntheorem no : False := by simp\n```\n```lean\nno.elim\n```", "error"),
        ("```lean\ntheorem no : False := sorry\n```\n```lean\nno.elim\n```", "hole"),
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
        ("> ```lean\n> skip\n>exact nope", 3, 7),
        ("```lean\ntheorem h : False := nope\n```\n```lean\nh.elim\n```", 2, 21),
        ("```lean\ntheorem h : True := trivial\n```\n```lean\nhave := h\nexact nope\n```", 6, 6),
    ],
)
def test_message_points_into_the_reply(text, line, column, checker):
    message = checker.check(task(header="import Std\n\ndef two := 2\n"), text).messages[0]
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


@pytest.mark.parametrize(("header", "statement", "text"), STATEMENTS)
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
        ("", "theorem a : True := sorry\ntheorem b : False := by simp", "cannot be a task", 1),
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
