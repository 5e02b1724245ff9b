"""Eight answers to each theorem of some library files."""

import tempfile
import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from pathlib import Path

from common import Repl, lake_environment, require, timed_check
from msgspec.structs import replace

from proofgauge import Task
from proofgauge.core.files.jsonl import write_rows
from proofgauge.core.task import task_row
from proofgauge.lean.checking.backend import WorkerBackend
from proofgauge.lean.checking.config import CheckConfig
from proofgauge.lean.extraction.theorems import extract_modules
from proofgauge.lean.toolchain.modules import (
    Module,
    as_lake_builds_it,
    project_modules,
    toolchain_modules,
)
from proofgauge.lean.toolchain.workspace import Workspace, open_workspace

MODULES = ("Init.Data.List.Sublist", "Init.Data.Nat.Gcd")
EXPECTED = [True] * 4 + [False] * 4


def answers_to(task: Task) -> list[str]:
    """The library's proof, then a small claim that differs in each: four true and four false."""
    claims = [f"{n} < 4" for n in range(8)]
    proof = f"{task.statement}{task.reference}"
    return [f"{proof}\n\nexample : {claim} := by decide\n" for claim in claims]


def repl_seconds(tasks: list[Task], jobs: int, start: Callable[[], Repl]) -> float:
    """Each REPL walks down a file of its own, and helps with the others when that is done."""
    modules = dict.fromkeys(task.module for task in tasks)
    queues = [deque(task for task in tasks if task.module == module) for module in modules]
    verdicts: dict[str, list[bool]] = {}
    lock = threading.Lock()

    def work(number: int) -> None:
        with closing(start()) as repl:
            for queue in queues[number:] + queues[:number]:
                env, walked = None, 0
                while True:
                    with lock:
                        if not queue:
                            break
                        task = queue.popleft()
                    header = task.header
                    env, walked = repl.command(header[walked:], env)[0], len(header)
                    verdicts[task.id] = [repl.command(text, env)[1] for text in answers_to(task)]

    started = time.perf_counter()
    with ThreadPoolExecutor(jobs) as pool:
        list(pool.map(work, range(jobs)))
    seconds = time.perf_counter() - started
    require("the REPL", [v for task in tasks for v in verdicts[task.id]], EXPECTED * len(tasks))
    return seconds / (8 * len(tasks))


def floor_seconds(workspace: Workspace, modules: Sequence[Module], jobs: int) -> float:
    """Each theorem elaborated once, in one process: no fork, no sandbox for it, no replay."""
    with closing(WorkerBackend(workspace, CheckConfig(jobs=1))) as checker:
        list(extract_modules(checker, modules))
        started = time.perf_counter()
        count = sum(len(found.tasks) for found in extract_modules(checker, modules))
        return (time.perf_counter() - started) / count / jobs


def measure(
    names: Sequence[str], project: Path | None, repl: Path, jobs: int
) -> tuple[float, float, float]:
    """The seconds for an answer, start-up included: ours, the REPL's, and the floor."""
    project = None if all(name.startswith("Init.") for name in names) else project
    workspace = open_workspace(project)
    if project is None:
        modules = [toolchain_modules(workspace.toolchain, name)[0] for name in names]
    else:
        modules = [as_lake_builds_it(workspace, one) for one in project_modules(workspace, names)]
    with closing(WorkerBackend(workspace, CheckConfig())) as checker:
        tasks = [task for found in extract_modules(checker, modules) for task in found.tasks]
    inline = [replace(task, header=workspace.header_of(task), source=None) for task in tasks]
    answers = [(task.id, text) for task in tasks for text in answers_to(task)]
    with tempfile.TemporaryDirectory() as folder:
        write_rows(path := Path(folder, "tasks.jsonl"), map(task_row, tasks))
        seconds, verdicts = timed_check(
            path, answers, jobs, *(["--project", project] if project else [])
        )
    require("proofgauge", verdicts, EXPECTED * len(tasks))
    theirs = repl_seconds(inline, jobs, partial(Repl, repl, lake_environment(project)))
    return seconds / len(answers), theirs, floor_seconds(workspace, modules, jobs)
