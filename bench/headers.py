"""Tasks that share a large import and nothing else, one answer each, against the community REPL."""

import argparse
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from pathlib import Path

from common import Repl, keep_to_cores, print_speeds, repl_setups, require, timed_check

from proofgauge import Checker, Task
from proofgauge.core.files.jsonl import write_rows
from proofgauge.lean.toolchain.install import default_toolchain

IMPORTS = "import Lean\n\n"


def problem(n: int) -> tuple[Task, str]:
    header = f"{IMPORTS}open Nat\n\ndef shift{n} (x : Nat) : Nat := x + {n}\n\n"
    statement = f"theorem problem{n} (a b : Nat) (h : a < b) : shift{n} a < shift{n} b"
    answer = f"{statement} := by\n  simp only [shift{n}]\n  omega\n"
    return Task(id=str(n), header=header, statement=statement), answer


def repl_seconds(problems: list[tuple[Task, str]], jobs: int, start: Callable[[], Repl]) -> float:
    """Header and answer go as one command, on an `env` that holds the import."""

    def work(number: int) -> list[bool]:
        with closing(start()) as repl:
            env, _ = repl.command(IMPORTS, None)
            return [
                repl.command(task.header.removeprefix(IMPORTS) + answer, env)[1]
                for task, answer in problems[number::jobs]
            ]

    started = time.perf_counter()
    with ThreadPoolExecutor(jobs) as pool:
        verdicts = [verdict for part in pool.map(work, range(jobs)) for verdict in part]
    require("the REPL", verdicts, [True] * len(problems))
    return time.perf_counter() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repl", type=Path, help="the REPL's executable, built on the same Lean")
    parser.add_argument("--jobs", type=int, default=2)
    parser.add_argument("--tasks", type=int, default=1000)
    options = parser.parse_args()
    keep_to_cores(options.jobs)
    Checker().close()  # installs and builds, untimed
    problems = [problem(n) for n in range(options.tasks)]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "tasks.jsonl")
        write_rows(path, (task for task, _ in problems))
        ours, verdicts = timed_check(path, ((t.id, answer) for t, answer in problems), options.jobs)
    require("proofgauge", verdicts, [True] * len(problems))
    print(f"{options.tasks} tasks, {options.jobs} cores")
    times = {"proofgauge": ours}
    for name, environment in repl_setups(default_toolchain()).items() if options.repl else ():
        times[name] = repl_seconds(problems, options.jobs, partial(Repl, options.repl, environment))
    print_speeds({name: seconds / options.tasks for name, seconds in times.items()})


if __name__ == "__main__":
    main()
