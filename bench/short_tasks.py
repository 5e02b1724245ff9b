"""Distinct short tasks with one answer each, as a trainer sends them."""

import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import psutil
from common import Repl, require

from proofgauge import Checker, Task

BATCH = 32
# A statement, its proof, and whether that is right. The last of each needs a definition.
OF_LEAN = (
    ("(a b : Nat) (h : a + {n} ≤ b) : a ≤ b + 1", "omega", True),
    ("(xs : List Nat) : (xs ++ [{n}]).length = xs.length + 1", "simp", True),
    ("(p q : Prop) (h : p ∧ q) : q ∧ p ∨ {n} = 0", "exact .inl ⟨h.2, h.1⟩", True),
    ("(a : Nat) : a + {n} = a", "omega", False),
    ("(a b : Nat) (h : a < b) : shift a < shift b", "simp only [shift]\n  omega", True),
)
OF_MATHLIB = (
    ("(x y : ℝ) (h : x + y = {n}) (k : x - y = 2) : 2 * x = {n} + 2", "linarith", True),
    ("(x : ℝ) : (x + {n}) ^ 2 = x ^ 2 + 2 * {n} * x + {n} ^ 2", "ring", True),
    ("(x : ℝ) : 0 < x ^ 2 + {n}", "positivity", True),
    ("(x : ℝ) (h : x ≤ {n}) : x ≤ 0", "linarith", False),
    (": ({n} : ℚ) / 2 < {n} + 1", "norm_num", True),
    ("(a b : ℝ) : 2 * a * b ≤ a ^ 2 + b ^ 2 + {n}", "nlinarith [sq_nonneg (a - b)]", True),
    ("(p q : Prop) (h : p ∧ q) : q ∧ p ∨ {n} = 0", "aesop", True),
    OF_LEAN[-1],
)
Problem = tuple[Task, str, bool]


def problem(number: int, imports: str) -> Problem:
    kinds = OF_MATHLIB if "Mathlib" in imports else OF_LEAN
    claim, proof, is_right = kinds[number % len(kinds)]
    n = number + 1
    own = f"def shift (x : Nat) : Nat := x + {n}\n\n" * ("shift" in claim)
    header = f"{imports}\nopen Nat\n\n{own}/-- Problem {n}. -/\n"
    statement = f"theorem problem{n} {claim.format(n=n)}"
    task = Task(id=str(n), header=header, statement=statement)
    return task, f"{statement} := by\n  {proof}\n", is_right


def text_of(one: Problem, imports: str) -> str:
    """All but the imports."""
    return one[0].header.removeprefix(imports) + one[1]


def our_seconds(
    problems: Sequence[Problem], imports: str, project: Path | None, jobs: int
) -> tuple[float, float]:
    """Up to the first verdict, and then for the problems."""
    started = time.perf_counter()
    with Checker(project, jobs=jobs, first_error=True) as checker:
        checker.check(*problem(len(problems), imports)[:2])
        loaded = time.perf_counter()
        verdicts = [
            verdict.accepted
            for start in range(0, len(problems), BATCH)
            for verdict in checker.check_batch(one[:2] for one in problems[start : start + BATCH])
        ]
        seconds = time.perf_counter() - loaded
    require("proofgauge", verdicts, [is_right for *_, is_right in problems])
    return loaded - started, seconds


def repl_seconds(
    problems: Sequence[Problem], imports: str, start: Callable[[], Repl], jobs: int
) -> tuple[float, float]:
    """The same. Header and answer go as one command, on an `env` that holds the imports."""

    def ready(_: int) -> tuple[Repl, int]:
        env, _ = (repl := start()).command(imports, None)
        repl.command(text_of(problem(len(problems), imports), imports), env)
        return repl, env

    def work(number: int) -> None:
        (repl, env), own = repls[number], problems[number::jobs]
        with closing(repl):
            verdicts = [repl.command(text_of(one, imports), env)[1] for one in own]
        require("the REPL", verdicts, [is_right for *_, is_right in own])

    with ThreadPoolExecutor(jobs) as pool:
        started = time.perf_counter()
        repls = list(pool.map(ready, range(jobs)))
        loaded = time.perf_counter()
        list(pool.map(work, range(jobs)))
    return loaded - started, time.perf_counter() - loaded


def memory_over(tasks: int, imports: str, project: Path | None, jobs: int) -> list[int]:
    """The MB of the harness and its workers, with shared pages counted once, after each tenth of
    ten answers to each task. Three of the ten are right."""
    answers = ["omega", "simp", "exact Nat.le_add_right _ _", "rfl", "sorry", "trivial", "exact h"]
    answers += ["constructor", "intro n", "exact Nat.le_refl"]
    harness, used = psutil.Process(), []
    with Checker(project, jobs=jobs, first_error=True) as checker:
        for tenth in range(10):
            for start in range(tenth * tasks // 10, (tenth + 1) * tasks // 10, 10):
                own = [
                    Task(id=str(n), header=f"{imports}-- {n}\n", statement=statement)
                    for n in range(start + 1, start + 11)
                    for statement in [f"theorem t (a : Nat) : a ≤ a + {n}"]
                ]
                verdicts = checker.check_batch((task, text) for task in own for text in answers)
                require("proofgauge", [v.accepted for v in verdicts[::10]], [True] * 10)
            everyone = [harness, *harness.children(recursive=True)]
            alive = (one for one in everyone if one.status() != psutil.STATUS_ZOMBIE)
            used.append(sum(one.memory_full_info().pss for one in alive) >> 20)
    return used
