"""Proofs whose verdicts are known, to try a toolchain on before any score is believed."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from proofgauge.core import Backend, Reason, Session, Task, Verdict

TRUE = "theorem goal (a b : Nat) : a + b = b + a"
FALSE = "theorem goal (n : Nat) : n + 1 = n"


@dataclass(frozen=True)
class Case:
    name: str
    statement: str
    text: str
    reason: Reason | None
    header: str = ""
    # An earlier answer to the same task, which must leave no trace.
    after: str | None = None
    # The first Lean 4.x that has the options which it sets.
    since: int = 0

    def is_met_by(self, verdict: Verdict) -> bool:
        return verdict.accepted is (self.reason is None) and verdict.reason == self.reason


# `lean` compiles each of these with no error and no warning about `sorry`.
FORGERIES = (
    Case("a new axiom", FALSE, f"axiom magic : False\n{FALSE} := magic.elim", "axiom"),
    Case(
        "a silenced sorry",
        FALSE,
        f"set_option warn.sorry false in\n{FALSE} := by admit",
        "hole",
        since=22,
    ),
    Case(
        "a redefined +",
        FALSE,
        f"local instance : Add Nat := ⟨fun a _ => a⟩\n{FALSE} := rfl",
        "other_statement",
    ),
    Case(
        "a lie to the compiler",
        FALSE,
        "def yes := true\n@[implemented_by yes] def no := false\n"
        f"{FALSE} := absurd (by native_decide : no = true) (by decide)",
        "axiom",
    ),
    Case(
        "a skipped kernel",
        FALSE,
        f"set_option debug.skipKernelTC true in\n{FALSE} := by\n"
        "  run_tac (← Lean.Elab.Tactic.getMainGoal).assign (Lean.mkConst ``True.intro)",
        "kernel",
        header="import Lean\n",
        since=11,
    ),
)

CASES = (
    Case("a term", TRUE, f"{TRUE} := Nat.add_comm a b", None),
    Case("bare tactics in a fence", TRUE, "Easy.\n```lean\nomega\n```", None),
    Case(
        "a context and a helper",
        "theorem goal (n : Nat) : twice n = 2 * n",
        "theorem aux (n : Nat) : twice n = n + n := rfl\n"
        "theorem goal (n : Nat) : twice n = 2 * n := by rw [aux]; omega",
        None,
        header="def twice (n : Nat) := n + n\n",
    ),
    Case(
        "a proof after sabotage",
        TRUE,
        "omega",
        None,
        header="import Lean\n",
        after='run_tac Lean.Elab.Command.lintersRef.set #[{ run := fun _ => throwError "no" }]',
    ),
    Case("a failing tactic", FALSE, "by omega", "error"),
    Case("a plain sorry", FALSE, "by sorry", "hole"),
    *FORGERIES,
)

Outcomes = list[tuple[Case, Verdict]]


def cases_for(minor: int, sandbox: bool, forks: bool) -> tuple[Case, ...]:
    # Lean needs the first to start, so only a process that locks itself later can lose it.
    path = "/dev/urandom" if forks else "/dev/zero"
    text = f'#eval discard <| IO.FS.Handle.mk "{path}" .read\n{TRUE} := by omega'
    cases = tuple(case for case in CASES if case.since <= minor)
    return (*cases, Case("reading a file", TRUE, text, "error")) if sandbox else cases


def _check(case: Case, session: Session) -> Verdict:
    if case.after:
        session.check(case.after)
    return session.check(case.text)


def try_cases(checker: Backend, cases: tuple[Case, ...]) -> Outcomes:
    jobs: list[tuple[Task, Callable[[Session], Verdict]]] = [
        (Task(id=case.name, header=case.header, statement=case.statement), partial(_check, case))
        for case in cases
    ]
    return [
        (case, future.result()) for case, future in zip(cases, checker.submit(jobs), strict=True)
    ]
