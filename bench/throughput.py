"""Answers a second on two library files, against `lean`, the community REPL and the floor."""

import argparse
import random
import tempfile
import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from pathlib import Path

from common import Repl, keep_to_cores, print_speeds, proofgauge, repl_setups, require, timed_check

from proofgauge import ProofgaugeError, Task, load_tasks
from proofgauge.lean.checking.backend import WorkerBackend
from proofgauge.lean.checking.config import CheckConfig
from proofgauge.lean.extraction.theorems import extract_modules
from proofgauge.lean.toolchain.modules import toolchain_modules
from proofgauge.lean.toolchain.workspace import Workspace, open_workspace

MODULES = ("Init.Data.List.Sublist", "Init.Data.Nat.Gcd")
EXPECTED = [True] * 4 + [False] * 4


def answers_to(task: Task) -> list[str]:
    """The library's proof, then a small claim that differs in each: four true and four false."""
    claims = [f"{n} < 4" for n in range(8)]
    proof = f"{task.statement}{task.reference}"
    return [f"{proof}\n\nexample : {claim} := by decide\n" for claim in claims]


def lean_seconds(
    workspace: Workspace, tasks: list[Task], jobs: int, count: int, scratch: Path
) -> float:
    """For each answer, from a sample spread evenly over the tasks."""
    rng = random.Random(0)
    picks = [(tasks[int((n + rng.random()) * len(tasks) / count)], n % 8) for n in range(count)]

    def compiles(number: int) -> bool:
        task, sample = picks[number]
        path = scratch / f"Answer{number}.lean"
        path.write_text(workspace.header_of(task) + answers_to(task)[sample], "utf-8")
        try:
            workspace.toolchain.run("lean", path)
        except ProofgaugeError:
            return False
        return True

    started = time.perf_counter()
    with ThreadPoolExecutor(jobs) as pool:
        verdicts = list(pool.map(compiles, range(count)))
    require("lean", verdicts, [EXPECTED[sample] for _, sample in picks])
    return (time.perf_counter() - started) / count


def repl_seconds(
    workspace: Workspace, tasks: list[Task], jobs: int, start: Callable[[], Repl]
) -> float:
    """Each REPL walks down a file of its own, and helps with the other when that is done."""
    queues = [deque(task for task in tasks if task.module == module) for module in MODULES]
    verdicts: dict[str, list[bool]] = {}
    lock = threading.Lock()

    def work(number: int) -> None:
        with closing(start()) as repl:
            for queue in queues[number % 2 :] + queues[: number % 2]:
                env, walked = None, 0
                while True:
                    with lock:
                        if not queue:
                            break
                        task = queue.popleft()
                    header = workspace.header_of(task)
                    env, walked = repl.command(header[walked:], env)[0], len(header)
                    verdicts[task.id] = [repl.command(text, env)[1] for text in answers_to(task)]

    started = time.perf_counter()
    with ThreadPoolExecutor(jobs) as pool:
        list(pool.map(work, range(jobs)))
    seconds = time.perf_counter() - started
    require("the REPL", [v for task in tasks for v in verdicts[task.id]], EXPECTED * len(tasks))
    return seconds / (8 * len(tasks))


def floor_seconds(workspace: Workspace, tasks: list[Task], jobs: int) -> float:
    """Each theorem elaborated once, in one process: no fork, no sandbox for it, no replay."""
    modules = [toolchain_modules(workspace.toolchain, name)[0] for name in MODULES]
    with closing(WorkerBackend(workspace, CheckConfig(jobs=1))) as checker:
        list(extract_modules(checker, modules))
        started = time.perf_counter()
        list(extract_modules(checker, modules))
        return (time.perf_counter() - started) / len(tasks) / jobs


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repl", type=Path, help="the REPL's executable, built on the same Lean")
    parser.add_argument("--jobs", type=int, default=2)
    parser.add_argument("--lean-samples", type=int, default=48)
    options = parser.parse_args()
    keep_to_cores(options.jobs)
    workspace = open_workspace(None)
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        path = scratch / "tasks.jsonl"
        proofgauge("extract", *(f"lean:{module}" for module in MODULES), "-o", path)
        tasks = load_tasks(path)
        answers = [(task.id, text) for task in tasks for text in answers_to(task)]
        times = {}
        for jobs in (options.jobs, 1):
            seconds, verdicts = timed_check(path, answers, jobs)
            require("proofgauge", verdicts, EXPECTED * len(tasks))
            times[f"proofgauge, jobs {jobs}"] = seconds / len(answers)
        times["floor"] = floor_seconds(workspace, tasks, options.jobs)
        times["lean"] = lean_seconds(workspace, tasks, options.jobs, options.lean_samples, scratch)
        if options.repl:
            for name, environment in repl_setups(workspace.toolchain).items():
                start = partial(Repl, options.repl, environment)
                times[name] = repl_seconds(workspace, tasks, options.jobs, start)
    print(f"{len(tasks)} theorems, {len(answers)} answers, {options.jobs} cores")
    print_speeds(times)


if __name__ == "__main__":
    main()
