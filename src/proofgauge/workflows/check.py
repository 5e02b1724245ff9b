"""`check`: verdicts for answers that exist already."""

import logging
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

from msgspec.structs import asdict, replace

from proofgauge.benchmarks import load_tasks
from proofgauge.benchmarks.splits import in_split
from proofgauge.core import Attempt, InputError, Result, Task
from proofgauge.runs.journal import digest_of, open_journal, refuse_journal
from proofgauge.runs.names import Names, as_stored
from proofgauge.runs.resume import refusal
from proofgauge.runs.rows import Labels, in_brief, unchecked
from proofgauge.runs.schedule import AT_ONCE, check_samples
from proofgauge.workflows.options import CheckerOptions
from proofgauge.workflows.predictions import open_predictions
from proofgauge.workflows.progress import recording

log = logging.getLogger("proofgauge")


def check(
    source: str,
    path: Path,
    output: Path,
    options: CheckerOptions,
    split: str | None = None,
    answered_only: bool = False,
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
        check_into(output, plan, predictions.attempt, options, about, scored - places.keys())
        return not predictions.is_unfinished


def check_into(
    output: Path,
    counts: Sequence[tuple[Task, int]],
    attempt: Callable[[str, int], Attempt],
    options: CheckerOptions,
    about: Mapping[str, Any] | None = None,
    unanswered: Collection[str] = (),
) -> None:
    """`about` has the fields of a row that speak of the whole file."""
    tasks = {task.id: task for task, _ in counts}
    samples = {task.id: count for task, count in counts}
    keys = dict.fromkeys((name, n) for name, count in samples.items() for n in range(count))
    asked = [task for task in tasks.values() if task.id not in unanswered]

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
        closing(options.start(asked or list(tasks.values()))) as checker,
        open_journal(output, Result, checker.settings) as journal,
    ):
        done = {key for key, stored in journal.stored.items() if stored.is_done}
        for (name, sample), stored in journal.stored.items():
            is_gone = (name, sample) not in keys or name in unanswered
            if is_gone and (stored.is_done or stored.text_digest != digest_of("")):
                raise refusal(
                    f"sample {sample} of task {name!r} is no longer among the predictions", output
                )
            if not stored.is_done:
                continue
            if stored.task_digest != tasks[name].digest:
                raise refusal(f"task {name!r} has changed", output)
            if stored.text_digest != digest_of(attempt(name, sample).text):
                raise refusal(f"the text of sample {sample} of task {name!r} has changed", output)
        work = [
            (task, [n for n in range(samples[task.id]) if (task.id, n) not in done])
            for task in asked
        ]

        def store(row: Result) -> None:
            journal.add(replace(row, **plan(row.task_id)))

        total = sum(samples[task.id] for task in asked)
        with recording(store, total, len(done)) as keep, closing(checker):
            check_samples(
                checker, work, lambda session, n: attempt(session.task.id, n), keep, AT_ONCE
            )
        for name, sample in (key for key in keys if key[0] in unanswered):
            row = unchecked(name, Labels.of(tasks[name]), sample, "the task has no prediction")
            store(replace(row, task_digest=tasks[name].digest, checker=checker.settings))
        journal.put_in_order(keys, lambda name: asdict(Labels.of(tasks[name])) | plan(name))
