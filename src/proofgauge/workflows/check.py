"""`check`: verdicts for answers that exist already."""

import logging
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

import msgspec

from proofgauge.benchmarks import load_tasks
from proofgauge.core import Attempt, Result, Task
from proofgauge.core.jsonl import refuse_to_overwrite
from proofgauge.runs.journal import digest_of, open_journal
from proofgauge.runs.resume import refusal
from proofgauge.runs.rows import Labels, in_brief
from proofgauge.runs.schedule import AT_ONCE, check_samples
from proofgauge.workflows.options import CheckerOptions
from proofgauge.workflows.predictions import open_predictions
from proofgauge.workflows.progress import recording

log = logging.getLogger("proofgauge")


def check(source: str, path: Path, output: Path, options: CheckerOptions) -> None:
    refuse_to_overwrite(output, Path(source), path)
    tasks = load_tasks(source)
    with open_predictions(path, {task.id for task in tasks}) as predictions:
        counts = [
            (task, len(predictions.places[task.id]))
            for task in tasks
            if task.id in predictions.places
        ]
        if unanswered := len(tasks) - len(counts):
            log.warning(
                "%d of %d tasks have no prediction, and are not scored.", unanswered, len(tasks)
            )
        about = {
            "prover": in_brief(predictions.generator),
            "planned_rows": max(predictions.planned_rows, sum(count for _, count in counts)),
            "unanswered_tasks": unanswered,
        }
        check_into(output, counts, predictions.attempt, options, about)


def check_into(
    output: Path,
    counts: Sequence[tuple[Task, int]],
    attempt: Callable[[str, int], Attempt],
    options: CheckerOptions,
    about: Mapping[str, Any] | None = None,
) -> None:
    """`about` has the fields of a row that speak of the whole file."""
    tasks = {task.id: task for task, _ in counts}
    keys = dict.fromkeys((task.id, sample) for task, count in counts for sample in range(count))
    with (
        closing(options.start(list(tasks.values()))) as checker,
        open_journal(output, Result, checker.settings) as journal,
    ):
        for (name, sample), stored in journal.stored.items():
            if (name, sample) not in keys:
                raise refusal(
                    f"sample {sample} of task {name!r} is no longer among the predictions", output
                )
            if stored.is_done and stored.task_digest != tasks[name].digest:
                raise refusal(f"task {name!r} has changed", output)
            if stored.is_done and stored.text_digest != digest_of(attempt(name, sample).text):
                raise refusal(f"the text of sample {sample} of task {name!r} has changed", output)
        done = {key for key, stored in journal.stored.items() if stored.is_done}
        work = [
            (task, [n for n in range(count) if (task.id, n) not in done]) for task, count in counts
        ]
        whole: dict[str, Any] = {"planned_rows": len(keys), **(about or {})}

        def store(row: Result) -> None:
            journal.add(msgspec.structs.replace(row, **whole))

        with recording(store, len(keys), len(done)) as keep, closing(checker):
            check_samples(
                checker, work, lambda session, n: attempt(session.task.id, n), keep, AT_ONCE
            )
        journal.put_in_order(
            keys, lambda name: msgspec.structs.asdict(Labels.of(tasks[name])) | whole
        )
