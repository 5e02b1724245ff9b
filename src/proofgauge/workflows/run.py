"""`run`."""

import logging
from collections.abc import Sequence
from contextlib import closing
from importlib.metadata import version
from pathlib import Path

from proofgauge.benchmarks import load_tasks
from proofgauge.benchmarks.splits import in_split
from proofgauge.core import Attempt, Checker, InputError, Prover, Session, Settings, Task, Verdict
from proofgauge.core.discovery import modules_with
from proofgauge.lean.auto import AutoProver
from proofgauge.lean.checker import LocalChecker
from proofgauge.provers.search import SEARCHES
from proofgauge.runs.allowance import Allowance
from proofgauge.runs.names import as_stored
from proofgauge.runs.rows import result_of
from proofgauge.runs.sampling import Sampler
from proofgauge.runs.schedule import check_samples
from proofgauge.runs.store import RunStore, open_run
from proofgauge.workflows.metamath_search import MetamathSearches
from proofgauge.workflows.model_options import TACTIC_TOKENS, ModelOptions
from proofgauge.workflows.options import CheckerOptions, header_reader, require_positive
from proofgauge.workflows.progress import progress, recording
from proofgauge.workflows.searching import SearchOptions

log = logging.getLogger("proofgauge")
SEARCH_PROVERS = tuple(SEARCHES)
MODEL_PROVERS = ("whole-proof", "repair", "patch")
EDIT_PROVERS = ("patch", "agent", "reference")
Work = list[tuple[Task, list[int]]]


class Selection(list[Task]):
    """With the number of their source's tasks that a flag left out."""

    def __init__(self, tasks: Sequence[Task], left_out: int = 0) -> None:
        super().__init__(tasks)
        self.left_out = left_out


def select(
    source: str, split: str | None, limit: int | None, output: Path | None = None
) -> Selection:
    """They keep the names that they have in `output`."""
    if limit is not None and limit < 1:
        raise InputError(f"--limit must be at least 1, not {limit}")
    tasks = load_tasks(source)
    chosen = in_split(tasks, split, source)
    if len({task.is_edit for task in chosen}) > 1:
        raise InputError("it has both edits and proofs, which must be run apart", source)
    if len({bool(task.database) for task in chosen}) > 1:
        raise InputError("it has both Lean and Metamath tasks, which must be run apart", source)
    chosen = chosen[:limit]
    return Selection(as_stored(chosen, output) if output else chosen, len(tasks) - len(chosen))


def require_fit(prover: str, tasks: Sequence[Task]) -> None:
    for task in tasks:
        if prover != "reference" and task.is_edit != (prover in EDIT_PROVERS):
            fitting = (
                f"an edit: choose one of {', '.join(EDIT_PROVERS)}" if task.is_edit else "no edit"
            )
            raise InputError(
                f"the prover {prover} cannot take task {task.id!r}, which is {fitting}"
            )


def make_prover(name: str, tasks: list[Task], search_time: float, seed: int | None) -> Prover:
    if name == "auto":
        return AutoProver(float(search_time), seed or 0)
    modules = modules_with("make_prover", "proofgauge.provers")
    if name in modules:
        made: Prover = modules[name].make_prover(tasks, search_time, seed)
        return made
    known = ", ".join(["auto", *SEARCHES, *modules, *MODEL_PROVERS, "agent"])
    raise InputError(f"there is no prover {name!r}: choose one of {known}")


def _plan(
    store: RunStore, tasks: Selection, samples: int, settings: Settings, **about: object
) -> None:
    about |= {"version": version("proofgauge"), "left_out_tasks": tasks.left_out}
    store.plan(tasks, samples, settings, **about)


def _unfinished(store: RunStore, tasks: Sequence[Task], samples: int) -> tuple[Work, int]:
    finished = store.finished()
    work = [(task, [n for n in range(samples) if (task.id, n) not in finished]) for task in tasks]
    return [(task, numbers) for task, numbers in work if numbers], len(finished)


def run(
    tasks: Selection, prover: Prover, samples: int, folder: Path, options: CheckerOptions
) -> None:
    require_positive("-n", samples)
    with closing(options.start(tasks)) as checker, open_run(folder, write=True) as store:
        attempt_all(tasks, prover, samples, checker, store)


def attempt_all(
    tasks: Selection,
    prover: Prover,
    samples: int,
    checker: Checker,
    store: RunStore,
    **about: object,
) -> None:
    _plan(store, tasks, samples, prover.settings | checker.settings, **about)
    work, done = _unfinished(store, tasks, samples)
    # The lanes stop before the store closes.
    with recording(store.add, len(tasks) * samples, done) as keep, closing(checker):
        check_samples(checker, work, prover.attempt, keep)


def run_search(
    tasks: Selection,
    name: str,
    samples: int,
    folder: Path,
    options: CheckerOptions,
    asking: ModelOptions,
    limits: SearchOptions,
    seed: int | None,
) -> None:
    require_positive("-n", samples)
    if options.server or options.ray:
        raise InputError("a search needs the worker on this machine, and not --server or --ray")
    is_metamath = bool(tasks[0].database)
    searches = MetamathSearches(limits, options.project, tasks) if is_metamath else limits
    with closing(
        options.start(tasks) if is_metamath else options.start_worker("a search", tasks)
    ) as checker:
        if prover := searches.with_no_language_model(name, checker, asking, seed):
            with open_run(folder, write=True) as store:
                attempt_all(tasks, prover, samples, checker, store)
            return
        asking = asking.for_tactics(tasks)
        with (
            closing(asking.open_model(TACTIC_TOKENS)) as model,
            open_run(folder, write=True) as store,
        ):
            allowance = asking.allowance(store.spent())
            prover = searches.with_model(
                name, checker, model, asking, seed, allowance, store.add_spending
            )
            attempt_all(tasks, prover, samples, checker, store, **prices_in(asking))
    tell_of_budget(allowance)


def prices_in(asking: ModelOptions) -> dict[str, object]:
    return {"prices": asking.prices} if asking.prices else {}


def tell_of_budget(allowance: Allowance) -> None:
    if allowance.ran_out:
        log.warning("The budget is spent. With a larger one, the same command goes on.")


def run_model(
    tasks: Selection,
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
        prover = (
            asking.patch_prover(model, seed)
            if tasks[0].is_edit
            else asking.metamath_prover(model, options.project, seed, repairs, repair_prompt)
            if tasks[0].database
            else asking.prover(
                model, headers, asking.retrieve_for(tasks, options), seed, repairs, repair_prompt
            )
        )
        settings = prover.settings | model.settings | checker.settings
        with open_run(folder, write=True) as store, closing(checker):
            _plan(store, tasks, samples, settings, **prices_in(asking))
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
    tell_of_budget(allowance)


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
