"""What is left out in elaborating an answer changes no verdict."""

import bisect
import subprocess

import pytest
from forged import KNOWN
from helpers import FALSE, TRUE, outcome, task, words

from proofgauge import Checker
from proofgauge.lean.worker.process import Process
from proofgauge.lean.worker.protocol import ElaborateAnswer

LEAN = "import Lean\n"
ILL_TYPED = "by\n  run_tac (← Lean.Elab.Tactic.getMainGoal).assign (Lean.mkConst ``True.intro)"
HEAVY = "have big : (List.range 3000).foldl (· + ·) 0 = 4498500 := by decide +kernel"
DEEP = "set_option maxRecDepth 100000\n"
FOREVER = "sleep 60000"


@pytest.fixture(scope="module")
def hasty():
    with Checker(jobs=1, timeout=5, first_error=True, backend="worker") as checker:
        yield checker


@pytest.fixture
def replies(monkeypatch):
    found, request = [], Process.request

    def noting(self, asked, *arguments, **fields):
        reply = request(self, asked, *arguments, **fields)
        found.extend([reply.value] if isinstance(asked, ElaborateAnswer) else [])
        return reply

    monkeypatch.setattr(Process, "request", noting)
    return found


def test_kernel_is_left_to_the_verifier_with_leans_limits(checker, replies):
    assert checker.check(task(header="set_option maxHeartbeats 1234\n"), "omega")
    assert [reply.deferred for reply in replies] == [(1_234_000, 512)]


@pytest.mark.parametrize(
    "answer",
    [
        f"{FALSE} := {ILL_TYPED}",
        f"theorem unused : False := {ILL_TYPED}\n{TRUE} := by omega",
        f"{TRUE} := by omega\nwhere\n unused : False := {ILL_TYPED}",
        f"{TRUE} := by\n  let rec unused : False := {ILL_TYPED.replace('  ', '    ')}\n  omega",
        f"{TRUE.replace('goal', 'other')} := by omega\ntheorem goal : False := {ILL_TYPED}",
    ],
)
def test_what_only_the_kernel_refuses_is_an_error_as_in_lean(checker, answer):
    verdict = checker.check(task(TRUE if "omega" in answer else FALSE, LEAN), answer)
    assert (outcome(verdict), verdict.compiles) == ("error", False)
    assert "(kernel) declaration type mismatch" in words(verdict)


def test_helper_that_the_proof_does_not_use_is_checked_in_the_first_pass(checker, replies):
    assert checker.check(task(), f"{TRUE} := by omega\nwhere unused : 1 = 1 := rfl")
    assert [reply.deferred is not None for reply in replies] == [True]
    verdict = checker.check(task(), f"{TRUE} := by omega\nwhere unused : False := lcProof")
    assert (outcome(verdict), verdict.compiles) == ("error", False)


@pytest.mark.parametrize("tactic", ["omega", "grind"])
def test_lemma_that_a_tactic_makes_is_checked_though_nothing_uses_it(checker, tactic):
    header = (
        f"{LEAN}def half (n : Nat) : Nat := if n = 0 then 0 else half (n / 2)\n"
        'elab "aside " t:term : tactic => discard <| Lean.Elab.Tactic.elabTerm t none\n'
    )
    # Only the kernel minds that a theorem names a definition which is `partial`.
    step = f"aside (by {tactic} : half._unsafe_rec 1 < half._unsafe_rec 1 + 1)"
    for start in ("example : True", TRUE):
        answer = f"{start} := by\n  {step}\n  first | trivial | omega\n"
        verdict = checker.check(
            task(header=header), answer + f"{TRUE} := by omega" * (start != TRUE)
        )
        assert outcome(verdict) == "error"
        assert words(verdict).startswith("(kernel)")


BOUND = "(a b c : Int) (h : a * 2 + b - c / 3 ≤ 17) : a * 2 + b - c / 3 < 19"
RATIONAL = "(a b c : Rat) (h : 2 * a + b ≤ c) (g : c + a < 3 * b) : 3 * a < 2 * b"
SHALLOW = "set_option maxRecDepth 1 in"
CASES = "".join(f"| {n}, m => m + {n}\n" for n in range(14))
LIMITED = {
    "refusal under first": ("", BOUND, f"by first | {SHALLOW} omega | omega", False),
    "refusal under try": ("", BOUND, f"by\n  try {SHALLOW} omega\n  all_goals omega", False),
    "refusal given up": ("", BOUND, f"by first | (({SHALLOW} omega); fail) | omega", True),
    "macro in a module": (
        f'module\nmacro "tight" : tactic => `(tactic| {SHALLOW} omega)\n',
        BOUND,
        "by tight",
        False,
    ),
    "unsafe lemma": (
        "unsafe def u : Int := 1\n",
        ": True",
        f"trivial\nunsafe def x {BOUND.replace('17', 'u').replace('19', 'u + 2')} := "
        f"by {SHALLOW} omega",
        False,
    ),
    "equations made on the way": (
        f"def f : Nat → Nat → Nat\n{CASES}| n + 14, m => f n (m + 1)\n",
        "(m : Nat) : f 3 m = m + 3",
        "by set_option maxRecDepth 2 in grind [f]",
        True,
    ),
    "inner limit": (
        f"def Q : Prop := ∀ {BOUND.replace(') :', '),')}\n",
        ": Q",
        "by set_option maxRecDepth 2 in "
        "grind [show Q by set_option maxRecDepth 512 in (unfold Q; omega)]",
        True,
    ),
}


def lean_passes(toolchain, text):
    command = [toolchain.prefix / "bin/lean", "--stdin"]
    return subprocess.run(command, input=text.encode(), capture_output=True).returncode == 0


@pytest.mark.parametrize(("header", "signature", "proof", "passes"), LIMITED.values(), ids=LIMITED)
def test_lemma_that_a_tactic_makes_meets_the_limits_that_lean_gives_it(
    checker, toolchain, header, signature, proof, passes
):
    statement = f"theorem goal {signature}"
    answer = f"{statement} := {proof}\n"
    assert lean_passes(toolchain, header + answer) is passes
    verdict = checker.check(task(statement, header), answer)
    assert verdict.accepted is passes, words(verdict)
    assert passes or words(verdict).startswith("(kernel) deep recursion")


@pytest.mark.exhaustive("sym")
@pytest.mark.parametrize(
    ("signature", "steps"),
    [
        (BOUND, "omega\n  "),
        (RATIONAL, "grind_linarith\n  "),
        (BOUND, "sym => finish\n  "),
        (": True", "have : True := by classical exact id trivial\n  " * 20),
    ],
    ids=["omega", "grind_linarith", "sym", "instances"],
)
def test_least_heartbeats_that_lean_needs_are_enough(checker, toolchain, signature, steps):
    def header(limit):
        return f"open Classical\nset_option maxHeartbeats {limit}\n"

    answer = f"theorem goal {signature} := by\n  {steps}all_goals trivial\n"
    least = bisect.bisect(
        range(256), False, lo=1, key=lambda limit: lean_passes(toolchain, header(limit) + answer)
    )
    assert least < 256
    one = task(f"theorem goal {signature}", header(least))
    # Under another name, the kernel is not left to the verifier.
    assert all(checker.check(one, answer.replace("goal ", name)) for name in ("goal ", "other "))


@pytest.mark.parametrize(
    "header", ["", 'macro "crunch" : tactic => `(tactic| decide +kernel)\n'], ids=["plain", "macro"]
)
def test_tactic_still_sees_the_kernel_refuse(checker, header):
    tactic = "crunch" if header else "decide +kernel"
    proof = f"first | (left; {tactic}) | (right; {tactic})"
    assert checker.check(task("theorem goal : 1 = 2 ∨ 2 = 2", header), proof)


def test_kernels_limit_on_heartbeats_still_holds(checker):
    statement = "theorem goal : (List.range 20000).length = 20000"
    proof = "exact of_decide_eq_true (by run_tac (← Lean.Elab.Tactic.getMainGoal).assign "
    proof += "(← Lean.Meta.mkEqRefl (Lean.mkConst ``true)))"
    header = f"{LEAN}{DEEP}set_option maxHeartbeats 400\n"
    assert "(kernel) deterministic timeout" in words(checker.check(task(statement, header), proof))


@pytest.mark.parametrize(
    "proof",
    [
        f"have h : a = b := by omega\n{FOREVER}",
        f"have h : a = b := by\n  have k : a = 0 := by omega\n  {FOREVER}\n{FOREVER}",
        f"cases a\n· exact nothing\n· {FOREVER}",
        f"cases a with\n| zero => exact nothing\n| succ a => {FOREVER}",
        f"calc a + b = 0 := by omega\n  _ = b + a := by {FOREVER}",
        f"theorem first : 1 = 2 := by omega\n{TRUE} := by {FOREVER}",
        f"theorem first : 1 = 1 := by {FOREVER}\n{TRUE} := by (omega",
    ],
)
def test_nothing_runs_once_failure_is_certain(hasty, proof):
    verdict = hasty.check(task(), f"```lean\n{proof}\n```")
    assert outcome(verdict) == "error"
    assert sum(message.severity == "error" for message in verdict.messages) == 1


@pytest.mark.parametrize(
    "proof",
    [
        "first\n| have h : a = b := by omega\n  skip\n  fail\n| omega",
        "try\n  have h : a = b := by omega\n  skip\nomega",
        "fail_if_success\n  have h : False := by omega\n  skip\nomega",
        "repeat'\n  have h : a = b := by omega\n  fail\nomega",
        "have h : True ∧ True := by\n  constructor\n  any_goals\n    · trivial\nomega",
    ],
)
def test_error_that_is_taken_back_stops_nothing(hasty, checker, proof):
    assert (
        outcome(hasty.check(task(), proof)) == outcome(checker.check(task(), proof)) == "accepted"
    )


def test_known_cases_keep_their_verdicts_at_the_first_error(hasty):
    cases = [case for case in KNOWN if case["kind"] != "runtime"]
    pairs = [(task(case["statement"], case["header"]), case["text"]) for case in cases]
    verdicts = zip(cases, hasty.check_batch(pairs), strict=True)
    assert [case["id"] for case, verdict in verdicts if bool(verdict) != case["accept"]] == []


def test_each_hole_has_its_verdict_at_the_first_error(hasty):
    holes = task("theorem one : 1 = 1 := sorry\ntheorem two : 2 = 2 := sorry")
    verdict = hasty.check(holes, "theorem one : 1 = 1 := by fail\ntheorem two : 2 = 2 := by rfl")
    assert [hole.accepted for hole in verdict.holes] == [False, True]


def test_shared_steps_run_once_and_each_answer_keeps_its_own_end(hasty, replies):
    # Instances that are newly remembered change the state that a proof starts in.
    assert all(hasty.check_batch((task(header=DEEP), f"omega -- {n}") for n in range(17)))
    replies.clear()
    ends = ["omega", "-- again\nexact nothing", "have := big\nomega", "skip"]
    verdicts = hasty.check_batch((task(header=DEEP), f"{HEAVY}\n{end}") for end in ends)
    assert list(map(outcome, verdicts)) == ["accepted", "error", "accepted", "error"]
    assert verdicts[1].messages[0].line == 3
    assert [reply.spared > 0 for reply in replies] == [False, True, True, True]


def test_shared_steps_are_charged_to_each_answer(hasty, replies):
    session = hasty.session(task("theorem goal : True", DEEP))
    assert outcome(session.check(f"{HEAVY}\nfail")) == "error"
    assert outcome(session.check(f"{HEAVY}\nskip\nfail")) == "error"
    assert outcome(session.check(f"{HEAVY}\ndone", replies[-1].spared * 0.9)) == "timeout"


def test_steps_are_not_shared_between_statements(hasty):
    """Nor with an answer that states something else under the task's name."""
    assert hasty.check(task(), "skip\nomega")
    assert outcome(hasty.check(task(FALSE), "skip\nomega")) == "error"
    answers = ["theorem goal (n : Nat) : n = n := by rfl", f"{FALSE} := by rfl"]
    verdicts = hasty.check_batch((task(FALSE), answer) for answer in answers)
    assert list(map(outcome, verdicts)) == ["other_statement", "error"]
    own = "theorem aux : True := trivial\n"
    answers = [
        f"{own}{TRUE} := by\n  have := aux\n  omega",
        f"{TRUE} := by\n  have := aux\n  omega",
    ]
    verdicts = hasty.check_batch((task(), answer) for answer in answers)
    assert list(map(outcome, verdicts)) == ["accepted", "error"]


def test_statement_is_not_elaborated_again_for_an_answer(hasty):
    session = hasty.session(task("theorem goal : (by sleep 2500; exact True)"))
    assert session.check("trivial", 2)


@pytest.mark.parametrize(
    ("header", "signature"),
    [
        ("", "(a b : Nat) {c : Int} ⦃d : Fin a⦄ (_ : a < b) : ∀ e ∈ [a], e = b → ∃ f, f + c = d"),
        ("", "(α : Type) [Inhabited α] [own : BEq α] (x : α) : ∀ {y} [LT α], x == y → y < default"),
        ("", "(a : Nat) (a : Fin a) («b c» : Nat) : (fun _ x => x) a «b c» = 0"),
        ("", "(a : Nat := 3) (b) : a + b = 0"),
        ("", "(xs : Vector Nat n) : xs.size = n"),
        ("", "{n : Fin n} : n = n"),
        ("set_option autoImplicit false\n", "{n : Nat} : n = n"),
        ("variable (n : Nat)\n", "(m : Nat) : m = n"),
        ("", "{α : Type u} (x : α) : x = x"),
        ("", ": let n := 3; have m := 4; n = m"),
        ("", "(p : Nat × Nat) : (match p with | (a, _) => a) = 0"),
        ("", "(xs : List Nat) (h : 3 < xs.length) : xs[2] = 0"),
        ('@[deprecated Nat (since := "")] def Old := Nat\n', "(n : Old) : n = n"),
    ],
)
def test_answer_starts_from_leans_own_goal(checker, header, signature):
    one = task(f"theorem goal {signature}", header)
    proof = f"{one.statement} := by\n  trace_state\n  intros\n  trace_state\n  fail"
    # An answer that opens with something else gets nothing ready-made.
    first, second = (
        checker.check(one, start + proof) for start in ("", "example : True := trivial\n")
    )
    assert "⊢" in words(first)
    assert words(first) == words(second)


def test_signature_that_means_something_else_is_not_taken_for_the_tasks(checker):
    header = "namespace Other\nscoped instance : Add Nat := ⟨fun a _ => a⟩\nend Other\n"
    verdict = checker.check(task(header=header), f"open Other in\n{TRUE} := by omega")
    assert not verdict
    assert checker.check(task(header=header), f"{TRUE} := by omega")


TWICE = "theorem goal : (do\n    unless true do\n      fails\n      fails : Option Unit) = some ()"


@pytest.mark.parametrize(
    ("header", "statement", "answer"),
    [
        (
            "",
            "theorem goal (xs : List Nat) : xs.reverse.length = (xs).length",
            "theorem goal (xs : List Nat) : xs.reverse.length = (xs) .length := by simp",
        ),
        (
            "def fails : Option Unit := none\n",
            TWICE,
            TWICE.replace("  fails :", "fails :") + " := rfl",
        ),
        (
            "module\ndef secret := 1\n",
            "theorem goal : secret = 1",
            "public theorem goal : secret = 1 := by simp [secret]",
        ),
    ],
)
def test_same_tokens_that_lean_reads_otherwise_are_not_the_signature(
    checker, header, statement, answer
):
    one = task(statement, header)
    assert checker.check(one, statement + answer[answer.rindex(" := ") :])
    assert outcome(checker.check(one, answer)) == "error"
