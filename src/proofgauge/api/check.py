"""`check`: the run loop on answers that exist already."""

import logging
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from msgspec.structs import asdict, replace

from proofgauge.api.backends import open_backend
from proofgauge.api.predictions import open_predictions
from proofgauge.benchmarks import load_tasks
from proofgauge.core import Attempt, Generate, InputError, Result, Session, Settings, Task
from proofgauge.core.options.checking import CheckerOptions
from proofgauge.core.progress import recording
from proofgauge.core.splits import in_split
from proofgauge.core.verdict import SKIPPED
from proofgauge.domains import domain_of_all
from proofgauge.runs.journal import digest_of, open_journal, refuse_journal
from proofgauge.runs.loop import Loop
from proofgauge.runs.names import Names, as_stored
from proofgauge.runs.resume import refusal, require_resumable
from proofgauge.runs.rows import Labels, in_brief, result_of, unchecked

log = logging.getLogger("proofgauge")
# Answers go to a far back end this many at a time.
BATCH = 16


@dataclass
class _Stored:
    answer: Callable[[str, int], Attempt]
    settings: Settings = field(default_factory=dict)

    def attempt(self, session: Session, sample: int, generate: Generate) -> Attempt:
        return self.answer(session.task.id, sample)


def check(
    source: str,
    path: Path,
    output: Path,
    options: CheckerOptions,
    split: str | None = None,
    answered_only: bool = False,
    first_success: bool = False,
) -> bool:
    """Gives whether the predictions are all that their maker had planned."""
    refuse_journal(output, Result, Path(source), path)
    names = Names(as_stored(load_tasks(source), output))
    with open_predictions(path, names) as predictions:
        tasks, places = names.tasks(), predictions.places
        chosen = in_split(tasks, split, source)
        counts = [(task, len(places[task.id])) for task in chosen if task.id in places]
        if not counts:
            raise InputError(f"none of its predictions is in the split {split!r}", path)
        unanswered = [] if answered_only else [task for task in chosen if task.id not in places]
        if unanswered:
            log.warning(
                "%d of %d tasks have no prediction, and stay in the count. To score the others "
                "alone, give --split or --answered-only.",
                len(unanswered),
                len(chosen),
            )
        fewest = min(count for _, count in counts)
        scored = {task.id for task in unanswered} | places.keys()
        about = {
            "prover": in_brief(predictions.generator),
            "prices": predictions.prices,
            "left_out_tasks": len(tasks) - len(counts) - len(unanswered),
        }
        plan = [
            (task, len(places[task.id]) if task.id in places else fewest)
            for task in chosen
            if task.id in scored
        ]
        check_into(
            output, plan, predictions.attempt, options, about, scored - places.keys(), first_success
        )
        return not predictions.is_unfinished


def check_into(
    output: Path,
    counts: Sequence[tuple[Task, int]],
    attempt: Callable[[str, int], Attempt],
    options: CheckerOptions,
    about: Mapping[str, Any] | None = None,
    unanswered: Collection[str] = (),
    first_success: bool = False,
) -> None:
    """`about` has the fields of a row that speak of the whole file."""
    tasks = {task.id: task for task, _ in counts}
    samples = {task.id: count for task, count in counts}
    keys = dict.fromkeys((name, n) for name, count in samples.items() for n in range(count))
    asked = [task for task in tasks.values() if task.id not in unanswered]
    domain = domain_of_all(asked)
    if first_success:
        domain.require_final_verdicts()

    def plan(name: str) -> dict[str, Any]:
        return {
            "planned_rows": len(keys),
            "planned_tasks": len(tasks),
            "planned_samples": samples[name],
            "unanswered_tasks": len(unanswered),
            "unanswered": name in unanswered,
            **(about or {}),
        }

    with (
        closing(open_backend(options, asked or list(tasks.values()))) as checker,
        open_journal(output, Result, checker.settings) as journal,
    ):
        # The row of a task that had no prediction binds nothing.
        earlier = [
            one
            for one in journal.earlier()
            if one.is_binding
            or journal.stored[one.task_id, one.sample].text_digest != digest_of("")
        ]
        require_resumable(output, earlier, [(task, samples[task.id]) for task in asked])
        done = {(one.task_id, one.sample) for one in earlier if one.is_binding}
        for name, sample in sorted(done):
            if journal.stored[name, sample].text_digest != digest_of(attempt(name, sample).text):
                raise refusal(f"the text of sample {sample} of task {name!r} has changed", output)

        def store(row: Result) -> None:
            journal.add(replace(row, **plan(row.task_id)))

        row_of = partial(result_of, domain, checker.settings)
        successes = (key for key, one in journal.stored.items() if one.is_accepted)
        with recording(store, sum(samples[task.id] for task in asked), len(done)) as keep:
            Loop(
                prover=_Stored(attempt),
                backend=checker,
                # A row that is skipped has its answer too.
                keep=lambda task, n, made, verdict: keep(
                    row_of(task, n, attempt(task.id, n) if verdict is SKIPPED else made, verdict)
                ),
                batch=BATCH,
                successes=successes if first_success else None,
            ).run([(t, [n for n in range(samples[t.id]) if (t.id, n) not in done]) for t in asked])
        for name, sample in (key for key in keys if key[0] in unanswered):
            row = unchecked(name, Labels.of(tasks[name]), sample, "the task has no prediction")
            store(replace(row, task_digest=tasks[name].digest, checker=checker.settings))
        journal.put_in_order(keys, lambda name: asdict(Labels.of(tasks[name])) | plan(name))
