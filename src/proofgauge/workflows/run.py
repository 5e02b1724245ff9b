"""`run` and `export`."""

import logging
import math
from contextlib import closing
from importlib.metadata import version
from pathlib import Path

from proofgauge.core import InputError, Prover, Task, load_tasks
from proofgauge.core.jsonl import write_rows
from proofgauge.lean.auto import AutoProver
from proofgauge.provers import ReferenceProver
from proofgauge.runs.schedule import check_samples
from proofgauge.runs.store import open_run
from proofgauge.workflows.options import CheckerOptions
from proofgauge.workflows.progress import recording

log = logging.getLogger("proofgauge")
DEFAULT_SEARCH_TIME = 10.0


def select(path: Path, split: str | None, limit: int | None) -> list[Task]:
    if limit is not None and limit < 1:
        raise InputError(f"--limit must be at least 1, not {limit}")
    tasks = load_tasks(path)
    chosen = [task for task in tasks if split in (None, task.split)]
    if not chosen:
        known = ", ".join(sorted({task.split for task in tasks if task.split})) or "none"
        raise InputError(f"no task is in the split {split!r} (splits here: {known})", path)
    return chosen[:limit]


def make_prover(name: str, tasks: list[Task], search_time: float, seed: int) -> Prover:
    if name == "auto":
        if not 0 < search_time < math.inf:
            raise InputError(f"--search-time must be a positive number, not {search_time}")
        return AutoProver(float(search_time), seed)
    if name == "reference":
        if lacking := next((task for task in tasks if task.reference is None), None):
            raise InputError(
                f"task {lacking.id!r} has no `reference` for the prover to answer with"
            )
        return ReferenceProver()
    raise InputError(f"there is no prover {name!r}: choose auto or reference")


def run(
    tasks: list[Task], prover: Prover, samples: int, folder: Path, options: CheckerOptions
) -> None:
    if samples < 1:
        raise InputError(f"-n must be at least 1, not {samples}")
    with closing(options.start(tasks)) as checker, open_run(folder, write=True) as store:
        store.plan(tasks, samples, prover.settings | checker.settings, version("proofgauge"))
        finished = store.finished()
        work = [
            (task, [n for n in range(samples) if (task.id, n) not in finished]) for task in tasks
        ]
        # The lanes stop before the store closes.
        with recording(store.add, len(tasks) * samples, len(finished)) as keep, closing(checker):
            check_samples(checker, work, prover.attempt, keep, checker.jobs)


def export(folder: Path, output: Path) -> int:
    """Gives the number of samples that have no verdict."""
    with open_run(folder) as store:
        if output.resolve().parent == folder.resolve() and output.name.startswith(
            ("run.sqlite", "lock")
        ):
            raise InputError("that file is the run itself", output)
        write_rows(output, store.results())
        missing: int = len(store.tasks()) * store.about("samples") - len(store.finished())
    if missing:
        log.warning("%d samples of the run have no verdict yet.", missing)
    return missing
