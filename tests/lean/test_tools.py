"""The tools for a Lean theorem, and `LeanEnv`."""

import asyncio
import re
from contextlib import closing

import pytest
from helpers import FALSE, TRUE, descendants, living, task

from proofgauge import Checker, Goal, LeanEnv, Proof, ProofgaugeError
from proofgauge.lean.tools.sketches import Sketch
from proofgauge.lean.worker.build import SOURCES
from proofgauge.lean.worker.protocol import MARK
from proofgauge.provers.agent.toolbox import Misuse

BOTH = (
    "theorem goal (a b : Nat) (xs : List Nat) (h : a < b) : a ≤ b ∧ xs.reverse.length = xs.length"
)


@pytest.fixture
def tools(checker):
    with closing(checker.tools(task(BOTH, "/-- Twice. -/\ndef twice (n : Nat) := n + n\n"))) as own:
        yield lambda tool, **arguments: own.use(tool, arguments)


def test_check_gives_messages_and_the_goal_of_each_sorry(tools):
    assert "info: 6" in tools("check", code="#eval twice 3")
    said = tools("check", code="Outline:\n```lean\nconstructor\n· sorry\n· exact sorry\n```")
    assert said.startswith("Not accepted (hole)")
    goals = re.findall(r"line (\d):\n(?:.+\n)+⊢ (.+)", said)
    assert goals == [("4", "a ≤ b"), ("5", "xs.reverse.length = xs.length")]


def test_tactics_branch_from_any_state_and_end_in_a_checked_proof(tools):
    said = tools("apply", tactics=["constructor", "exact h", "no such", "sorry"])
    assert re.findall(r"^`.+` (gives state \d|fails)", said, re.M) == [
        "gives state 1",
        *["fails"] * 3,
    ]
    assert "Type mismatch" in said and "unknown tactic" in said
    assert "gives state 2" in tools("auto", state=1)
    assert "gives state 3" in tools("apply", state="1", tactics=["case right => simp"])
    assert tools("apply", state=2, tactics=["simp?"]).endswith(
        "by\n  constructor\n  · omega\n  simp only [List.length_reverse]\nAccepted."
    )
    assert tools("submit") == "Accepted."


def test_declarations_are_found_by_name_and_by_pattern(tools):
    assert re.search(r"twice \(n.*n \+ n.*Twice.*this file", tools("lookup", name="twice"), re.S)
    assert "Nat.le_of_lt " in tools("lookup", name="le.lt_of_Nat")
    assert tools("search_name", words="LENGTH reverse").startswith("List.length_reverse")
    assert tools("search_type", pattern="(List.reverse _).length = _").startswith("List.length_rev")
    found = tools("search_type", pattern="?a < ?b → ?a ≤ ?b")
    assert "Nat.le_of_lt " in found and "lt_of_le" not in found
    with pytest.raises(Misuse, match="Unknown identifier"):
        tools("search_type", pattern="nothing _")


@pytest.mark.slow
def test_lemmas_are_found_by_goal(checker):
    with LeanEnv(task("theorem goal (a b : Nat) : a.gcd b ∣ b"), checker=checker) as env:
        assert env.fitting(env.root)[0].startswith("Nat.gcd_dvd_right ")


@pytest.mark.parametrize(
    ("statement", "said"),
    [
        ("(a b : Nat) (h : 0 < a) : a - b + b = a", "false for a := 1, b := 2."),
        ("{α} (x y : List α) : x ++ y = y ++ x", "false for α := Nat, x := [0], y := [1]."),
        ("(n : Int) : ¬ n * n = 49 ∨ n > 0", "false for n := -7."),
        ("(p q : Prop) : p ∨ q → p", "false for p := False, q := True."),
        ("(n : Nat) (h : n < 2) : n * n = n", "No counterexample in 12 small cases"),
    ],
)
def test_counterexample(checker, statement, said):
    with closing(checker.tools(task(f"theorem goal {statement}"))) as tools:
        assert said in tools.use("counterexample", {})


@pytest.mark.parametrize(
    ("name", "arguments", "cause"),
    [
        ("prove", {}, "no tool 'prove'"),
        ("apply", {"tactics": "simp"}, "Expected `array`"),
        ("apply", {"state": 7, "tactics": ["simp"]}, "no state 7"),
        ("auto", {"state": -1}, "no state -1"),
        ("check", {"text": "x"}, "unknown field `text`"),
        ("merge", {}, "has not been split"),
    ],
)
def test_wrong_call_says_why(tools, name, arguments, cause):
    with pytest.raises(Misuse, match=cause):
        tools(name, **arguments)


def test_outline_is_split_proved_and_merged(tools):
    outline = "have h1 : a ≤ b := by sorry\nrefine ⟨h1, ?_⟩\nlet n := a\ncases xs <;> sorry"
    assert re.findall(r"Part (\d), from line (\d)", tools("split", code=outline)) == [
        *[("1", "1"), ("2", "4"), ("3", "4")]
    ]
    assert "Accepted" in tools("auto", state=1)
    assert tools("merge") == "These parts have no accepted proof yet: 2, 3."
    assert "Part 4" in tools("split", task=2, code="intro n\nhave : True := sorry\nrfl")
    assert tools("check", task=4, code="intros; trivial") == "Accepted."
    assert tools("merge", task=2).startswith("Accepted.")
    assert tools("check", task=3, code="simp") == "Accepted."
    assert tools("merge").startswith("Accepted.")


SKETCHES = {
    "hidden names": ("", "theorem goal : ∀ n : Nat, n < 1 → n = 0", "intros\nsorry"),
    "casts": (
        "",
        "theorem goal (n : Nat) : (0 : Int) ≤ n",
        "have : (2 : Int) - 3 < 0 := sorry\nomega",
    ),
    "bounds": (
        "opaque n : Nat\naxiom pos : 0 < n\n",
        "theorem goal (v : Vector Nat n) (h : v[0]'pos = 1) : 0 < v[0]'pos",
        "have : v[0]'(Nat.lt_of_lt_of_le pos (Nat.le_refl _)) ≠ 0 := sorry\nomega",
    ),
    "section": (
        "variable {α : Type u} (n : Nat) (h : 0 < n)\ninclude h\n",
        "theorem A.goal (x : List α) : n + x.length ≠ 0",
        "have : 1 ≤ n := sorry\nomega",
    ),
    "helpers": (
        "",
        TRUE,
        "def f (n : Nat) := n\ntheorem aux (n : Nat) : n ≤ n + 1 := sorry\n"
        f"open Nat in\n{TRUE} := by\n  have := aux 1\n  have : f a = f a := sorry\n  omega",
    ),
    "several holes": (
        "",
        "def f (n : Nat) : Nat := sorry\ntheorem one : f 0 < 1 + f 0 := sorry\ntheorem goal : f 1 = f 1 := sorry",
        "def f (n : Nat) : Nat := n\ntheorem one : f 0 < 1 + f 0 := sorry\ntheorem goal : f 1 = f 1 := by sorry",
    ),
}


@pytest.mark.parametrize("name", SKETCHES)
def test_parts_keep_their_meaning_whatever_form_their_proofs_have(checker, name):
    header, statement, text = SKETCHES[name]
    session = checker.session(task(statement, header))
    sketch, proofs = Sketch(session, text), {}
    for part in sketch.parts:
        nameless = re.sub(r"theorem [\w.]*\w", "theorem other", part.statement)
        proof = nameless.replace("sorry", "have := aux\n  omega")
        proofs[part.task.id] = f"```lean\ntheorem aux : True := trivial\n{proof}\n```"
        assert checker.check(part.task, proofs[part.task.id])
    assert proofs and checker.check(session.task, sketch.merge(proofs))
    assert checker.check(session.task, sketch.merge({})).reason == "hole"


def test_of_data_only_a_decision_can_be_a_part(checker):
    session = checker.session(task())
    sketch = Sketch(session, "have : Decidable (a = b) := sorry\nhave n : Nat := sorry\nomega")
    decision, number = sketch.parts
    assert (number.task, number.obstacle) == (None, "it stands for data, and not for a proof")
    assert checker.check(decision.task, "inferInstance")
    assert "(by exact @goal_part1 a b)" in sketch.merge({decision.task.id: "inferInstance"})


def test_part_is_elaborated_with_no_more_rights_than_an_answer(checker, toolchain):
    assert MARK.strip() in (SOURCES / "Worker" / "Sketch.lean").read_text("utf-8")
    reads = f'#eval discard (IO.FS.Handle.mk "{toolchain.library}/Init.olean" .read)\n{TRUE}'
    assert checker.check(task(reads), "omega")
    assert checker.check(task(MARK + reads), "omega").reason == "broken_task"


@pytest.mark.parametrize(
    ("code", "cause"), [("IO.sleep 60000", "limit of 3 s"), ("IO.Process.exit 1", "process ended")]
)
def test_part_that_does_not_finish_has_an_answers_limits(strict_checker, code, cause):
    verdict = strict_checker.check(task(f"{MARK}#eval ({code} : IO Unit)\n{TRUE}"), "omega")
    assert verdict.reason == "broken_task" and cause in verdict.messages[0].text


def test_tools_show_no_official_answer_and_submit_holds_to_it(checker):
    statement = "def answer : Nat := sorry\ntheorem goal : 5 < answer := sorry"
    question = task(statement, official_answers={"answer": "4711"}, reference="4711")
    with closing(checker.tools(question)) as tools:
        assert "4711" not in repr(tools.session.task) + tools.use("lookup", {"name": "answer"})
        proof = "def answer : Nat := 4711\ntheorem goal : 5 < answer := by decide"
        assert tools.use("submit", {"answer": proof}).startswith("Accepted.\n`answer`: filled")


def test_submit_takes_a_term_of_the_question_only_if_the_official_answer_has_it(checker):
    text = "def answer : Nat → Nat := {}\ntheorem goal (n : Nat) : n * n = answer n := {}"
    proof = text.format("fun n => n * n", "rfl")
    for official, is_right in (("fun n => n * n", True), ("fun n => n ^ 2", False)):
        question = task(text.format("sorry", "sorry"), official_answers={"answer": official})
        with closing(checker.tools(question)) as tools:
            assert tools.use("check", {"code": proof}).startswith("Not accepted (restated)")
            said = tools.use("submit", {"answer": proof})
            assert said.startswith("Accepted." if is_right else "Not accepted (restated)")
            assert tools.is_done == is_right


def test_fault_of_ours_is_raised_and_not_told_to_the_model(checker):
    tools = checker.tools(task("theorem t : +"))
    with closing(tools), pytest.raises(ProofgaugeError, match="broken_task"):
        tools.observe("submit", {"answer": "omega"})


@pytest.mark.parametrize("is_remote", [False, True])
def test_env_branches_and_gives_a_proof(checker, lean_server, is_remote):
    where = {"server": lean_server.url} if is_remote else {"checker": checker}
    with LeanEnv(task(BOTH), **where) as env:
        left, right = env.apply(env.root, "constructor")
        assert env.apply_all([(left, "omega"), (right, "omega"), (left, "rfl")]) == [[], None, None]
        assert "omega could not" in env.try_all([(right, "omega")])[0].message
        proof = Proof("constructor", (Proof("omega"), Proof("simp")))
        assert env.checker.check(task(BOTH), env.text_of(proof))
        with pytest.raises(ProofgaugeError, match="no goal"):
            env.apply(Goal("⊢ False"), "simp")


def test_env_outlives_its_workers_and_is_async():
    others = descendants()

    async def main(checker):
        async with await LeanEnv.aopen(task(BOTH), checker=checker) as env:
            left, right = await env.aapply(env.root, "constructor")
            for process in living(descendants() - others):
                process.kill()
            return await asyncio.gather(env.aapply(left, "omega"), env.aapply(right, "simp"))

    with Checker(jobs=1) as checker:
        assert asyncio.run(main(checker)) == [[], []]
        with pytest.raises(ProofgaugeError, match="no proof state"):
            LeanEnv(task(FALSE + " +"), checker=checker)
