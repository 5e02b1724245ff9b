"""`judge`."""

import dataclasses
import logging
import threading
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import msgspec

from proofgauge.benchmarks import load_tasks
from proofgauge.core import InputError, NoReply, Result, Settings, Task, Usage
from proofgauge.core.counting import counted
from proofgauge.core.edit import EditFacts, Vote
from proofgauge.core.model import seed_from
from proofgauge.core.options import require_positive
from proofgauge.core.progress import progress
from proofgauge.domains import domain_of_all
from proofgauge.lean.edits.judge import grade_in, judge_prompt
from proofgauge.lean.proving.context import fit_for
from proofgauge.models.options import ModelOptions
from proofgauge.provers.prompts import BUILT_IN, read_template
from proofgauge.report.judged import own_judges
from proofgauge.report.tally import results_in
from proofgauge.runs.resume import require_same
from proofgauge.runs.store import RunStore, open_run

log = logging.getLogger("proofgauge")
JUDGE_CONTEXT_TOKENS = 16_000
REASONS_KEPT = 4000


class Asked(msgspec.Struct):
    """How a judge was asked, so that its controls are asked in the same way."""

    settings: Settings
    prompt: str
    context_tokens: int
    seed: int | None


@dataclass
class Case:
    task: Task
    place: tuple[object, ...]
    edit: EditFacts
    votes: list[Vote]
    keep: Callable[[list[Vote]], None]


def edit_tasks(store: RunStore) -> dict[str, Task]:
    if not (tasks := msgspec.convert(store.about("edits") or [], list[Task])):
        raise InputError("it is no run of edit tasks, and proofs need no judge", store.folder)
    return {task.id: task for task in tasks}


def as_run(results: Path, source: str, folder: Path) -> None:
    """Makes a run of what `check` wrote."""
    rows = list(results_in(results))
    digests = {row.task_id: row.task_digest for row in rows}
    tasks = [task for task in load_tasks(source) if task.id in digests]
    if (
        len(tasks) < len(digests)
        or any(task.digest != digests[task.id] for task in tasks)
        or not rows
    ):
        raise InputError(f"they are not results of the tasks in {source}", results)
    if not domain_of_all(tasks).is_judged:
        raise InputError("they are no results of edit tasks, and proofs need no judge", results)
    with open_run(folder, write=True) as store:
        settings = (rows[0].prover or {}) | (rows[0].checker or {})
        store.plan(tasks, 1 + max(row.sample for row in rows), settings, edits=tasks)
        finished = store.finished()
        for row in rows:
            if (row.task_id, row.sample) not in finished:
                store.add(row)


def judge(
    folder: Path, model_options: ModelOptions, panel: Sequence[str], votes: int, seed: int | None
) -> None:
    require_positive("--votes", votes)
    if not model_options.model:
        raise InputError("this needs --model")
    names = list(dict.fromkeys([model_options.model, *panel]))
    template = read_template(model_options.prompt or BUILT_IN / "judge.txt", ("diff",))
    with open_run(folder), open_run(folder, write=True) as store:
        tasks = edit_tasks(store)
        for name in own_judges(names, store.about("settings").get("model")):
            log.warning("%s is to judge its own answers, and may favour them.", name)

        def case_of(row: Result) -> Case:
            assert row.edit
            return Case(
                tasks[row.task_id],
                (row.task_id, row.sample),
                row.edit,
                list(row.votes),
                lambda cast: store.add(msgspec.structs.replace(row, votes=tuple(cast))),
            )

        cases = [case_of(row) for row in store.results() if row.accepted and row.edit]
        for name in names:
            collect_votes(
                store,
                dataclasses.replace(model_options, model=name),
                cases,
                votes,
                (template, seed),
            )
        store.note(panel=names, votes=votes)


def collect_votes(
    store: RunStore,
    model_options: ModelOptions,
    cases: Sequence[Case],
    votes: int,
    how: tuple[str, int | None],
) -> None:
    """Each vote is stored as it comes, and is never asked for again."""
    name, (template, seed) = model_options.model or "", how
    with (
        closing(model_options.open_model()) as model,
        ThreadPoolExecutor(model_options.concurrency) as pool,
    ):
        fit = fit_for(model_options, model, JUDGE_CONTEXT_TOKENS)
        judges = msgspec.convert(store.about("judges") or {}, dict[str, Asked])
        now = Asked(model.settings, template, fit.tokens, seed)
        if name in judges and any(v.judge == name for row in store.results() for v in row.votes):
            require_same(_flat(judges[name]), _flat(now), store.folder)
        store.note(judges=judges | {name: now})
        if votes > 1 and model_options.temperature == 0:
            log.warning("At temperature 0 a judge's votes are all alike.")
        cost_budget = model_options.cost_budget(
            sum((v.usage for case in cases for v in case.votes), Usage())
        )
        lock, failures = threading.Lock(), Counter[str]()

        def vote(case: Case, number: int) -> None:
            try:
                turns = judge_prompt(template, case.task, case.edit, fit)
                reply = cost_budget.complete(model, turns, seed_from(seed, *case.place, number))
            except NoReply as missing:
                with lock:
                    failures[str(missing)] += 1
                return
            grade = None if reply.finish_reason == "length" else grade_in(reply.text)
            with lock:
                case.votes.append(
                    Vote(
                        judge=name,
                        number=number,
                        grade=grade,
                        text=reply.text[-REASONS_KEPT:],
                        usage=reply.usage,
                    )
                )
                case.keep(sorted(case.votes, key=lambda vote: (vote.judge, vote.number)))

        wanted = [
            (case, n)
            for case in cases
            for n in range(votes)
            if not any((v.judge, v.number) == (name, n) for v in case.votes)
        ]
        try:
            with progress(f"Judging by {name}", len(wanted)) as advance:
                for future in as_completed([pool.submit(vote, *one) for one in wanted]):
                    future.result()
                    advance("")
        finally:
            model.close()
            pool.shutdown(cancel_futures=True)
    for cause, count in failures.most_common(3):
        log.warning("The same command asks for the %s: %s", counted(count, "missing vote"), cause)


def _flat(judge: Asked) -> Settings:
    return judge.settings | {
        "prompt": judge.prompt,
        "context_tokens": judge.context_tokens,
        "seed": judge.seed,
    }
