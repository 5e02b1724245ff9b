"""`run` and `export`."""

import logging
import math
from collections.abc import Sequence
from contextlib import closing
from functools import partial
from importlib.metadata import version
from pathlib import Path

import msgspec

from proofgauge.benchmarks import load_tasks
from proofgauge.core import Attempt, Checker, InputError, Prover, Session, Task, Verdict
from proofgauge.core.jsonl import write_rows
from proofgauge.lean.auto import AutoProver
from proofgauge.lean.checker import LocalChecker
from proofgauge.lean.policy import AutomationPolicy
from proofgauge.provers import ReferenceProver
from proofgauge.provers.search import SEARCHES, SearchProver
from proofgauge.runs.rows import in_brief, result_of
from proofgauge.runs.sampling import Sampler
from proofgauge.runs.schedule import check_samples
from proofgauge.runs.store import RunStore, open_run
from proofgauge.workflows.model_options import ModelOptions
from proofgauge.workflows.options import CheckerOptions, header_reader
from proofgauge.workflows.progress import progress, recording

log = logging.getLogger("proofgauge")
DEFAULT_SEARCH_TIME = 10.0
MODEL_PROVERS = ("whole-proof", "repair")
Work = list[tuple[Task, list[int]]]


def select(source: str, split: str | None, limit: int | None) -> list[Task]:
    if limit is not None and limit < 1:
        raise InputError(f"--limit must be at least 1, not {limit}")
    tasks = load_tasks(source)
    chosen = [task for task in tasks if split in (None, task.split)]
    if not chosen:
        known = ", ".join(sorted({task.split for task in tasks if task.split})) or "none"
        raise InputError(f"no task is in the split {split!r} (splits here: {known})", source)
    return chosen[:limit]


def require_positive(flag: str, value: float) -> None:
    if not 0 < value < math.inf:
        raise InputError(f"{flag} must be a positive number, not {value}")


def make_prover(
    name: str, tasks: list[Task], search_time: float, step_time: float | None, seed: int | None
) -> Prover:
    if name in SEARCHES:
        step_time = search_time / 5 if step_time is None else step_time
        require_positive("--search-time", search_time)
        require_positive("--step-time", step_time)
        policy_for = partial(AutomationPolicy, seed or 0)
        return SearchProver(name, policy_for, float(search_time), float(step_time))
    if name == "auto":
        require_positive("--search-time", search_time)
        return AutoProver(float(search_time), seed or 0)
    if name == "reference":
        if lacking := next((task for task in tasks if task.reference is None), None):
            raise InputError(
                f"task {lacking.id!r} has no `reference` for the prover to answer with"
            )
        return ReferenceProver()
    known = ", ".join(["auto", *SEARCHES, "reference", *MODEL_PROVERS])
    raise InputError(f"there is no prover {name!r}: choose one of {known}")


def _unfinished(store: RunStore, tasks: Sequence[Task], samples: int) -> tuple[Work, int]:
    finished = store.finished()
    work = [(task, [n for n in range(samples) if (task.id, n) not in finished]) for task in tasks]
    return [(task, numbers) for task, numbers in work if numbers], len(finished)


def run(
    tasks: list[Task], prover: Prover, samples: int, folder: Path, options: CheckerOptions
) -> None:
    require_positive("-n", samples)
    with closing(options.start(tasks)) as checker, open_run(folder, write=True) as store:
        store.plan(
            tasks, samples, prover.settings | checker.settings, version=version("proofgauge")
        )
        work, done = _unfinished(store, tasks, samples)
        # The lanes stop before the store closes.
        with recording(store.add, len(tasks) * samples, done) as keep, closing(checker):
            check_samples(checker, work, prover.attempt, keep)


def run_model(
    tasks: list[Task],
    samples: int,
    folder: Path,
    options: CheckerOptions,
    asking: ModelOptions,
    *,
    seed: int | None,
    repairs: int,
    repair_prompt: Path | None,
) -> None:
    require_positive("-n", samples)
    with closing(asking.open_model()) as model, closing(options.start(tasks)) as checker:
        headers = (
            checker.workspace.header_of
            if isinstance(checker, LocalChecker)
            else header_reader(tasks, options.project)
        )
        prover = asking.prover(model, headers, seed, repairs, repair_prompt)
        settings = prover.settings | model.settings | checker.settings
        with open_run(folder, write=True) as store, closing(checker):
            prices = {"prices": asking.prices} if asking.prices else {}
            store.plan(tasks, samples, settings, version=version("proofgauge"), **prices)
            work, done = _unfinished(store, tasks, samples)
            faults = _try_contexts(checker, [task for task, _ in work])
            allowance = asking.allowance(store.spent())
            with recording(store.add, len(tasks) * samples, done) as keep:

                def finish(
                    task: Task, sample: int, attempt: Attempt, verdict: Verdict | None
                ) -> None:
                    assert verdict is not None
                    keep(result_of(task, sample, attempt, verdict, checker.settings))

                for task, numbers in work:
                    for number in numbers if task.id in faults else ():
                        finish(task, number, Attempt(""), faults[task.id])
                Sampler(
                    model=model,
                    prover=prover,
                    allowance=allowance,
                    concurrency=asking.concurrency,
                    finish=finish,
                    checker=checker,
                    store=store,
                ).run((task, n) for task, numbers in work if task.id not in faults for n in numbers)
    if allowance.ran_out:
        log.warning("The budget is spent. With a larger one, the same command goes on.")


def _pose(session: Session) -> Verdict:
    return session.check("")


def _try_contexts(checker: Checker, tasks: Sequence[Task]) -> dict[str, Verdict]:
    """No token is spent on a task that no answer could pass."""
    verdicts = checker.gather([(task, _pose) for task in tasks], progress, "Elaborating statements")
    faults = {t.id: v for t, v in zip(tasks, verdicts, strict=True) if v.accepted is None}
    if faults:
        log.warning(
            "%d of %d tasks do not elaborate, and are not sampled.", len(faults), len(tasks)
        )
    return faults


def export(folder: Path, output: Path) -> int:
    """Gives the number of samples that have no verdict."""
    with open_run(folder) as store:
        if output.resolve().parent == folder.resolve() and output.name.startswith(
            ("run.sqlite", "lock")
        ):
            raise InputError("that file is the run itself", output)
        prover = in_brief(store.about("settings"))
        planned: int = len(store.tasks()) * store.about("samples")
        write_rows(
            output,
            (
                msgspec.structs.replace(row, planned_rows=planned, prover=prover)
                for row in store.results()
            ),
        )
        missing = planned - len(store.finished())
    if missing:
        log.warning("%d samples of the run have no verdict yet.", missing)
    return missing
