"""`check`: verdicts for answers that exist already."""

import logging
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import msgspec

from proofgauge.core import Attempt, InputError, Message, Session, Task, Verdict, load_tasks
from proofgauge.core.jsonl import Place, Rows, write_rows
from proofgauge.runs.results_file import Key, Stored, digest_of, open_results
from proofgauge.runs.resume import refusal
from proofgauge.runs.schedule import check_samples
from proofgauge.runs.store import RunStore, open_run
from proofgauge.workflows.options import CheckerOptions
from proofgauge.workflows.progress import recording

log = logging.getLogger("proofgauge")
NOT_ANSWERED = Verdict(
    accepted=None,
    reason="not_answered",
    messages=(Message(severity="error", text="the prediction's text is null"),),
)


class Prediction(msgspec.Struct):
    task_id: str | int
    # Null where the prover never got to answer.
    text: str | None


@contextmanager
def _open_predictions(path: Path) -> Iterator[Rows[Prediction]]:
    if not path.is_dir():
        with Rows(path, Prediction) as rows:
            yield rows
        return
    with tempfile.TemporaryDirectory() as scratch:
        copy = Path(scratch, "predictions.jsonl")
        with open_run(path) as store:
            write_rows(copy, _predictions_of(store))
        with Rows(copy, Prediction) as rows:
            yield rows


def _predictions_of(store: RunStore) -> Iterator[Prediction]:
    """A sample that the run has not reached stays in the count, as one with no verdict."""
    rows = store.results()
    row = next(rows, None)
    for name, _, _ in store.tasks():
        for sample in range(store.about("samples")):
            if row is not None and (row.task_id, row.sample) == (name, sample):
                yield Prediction(name, row.text if row.accepted is not None else None)
                row = next(rows, None)
            else:
                yield Prediction(name, None)


def _index(rows: Rows[Prediction], tasks: dict[str, Task], path: Path) -> dict[str, list[Place]]:
    places: dict[str, list[Place]] = {}
    for place, row in rows:
        if str(row.task_id) not in tasks:
            line = None if path.is_dir() else place.line
            raise InputError(f"a prediction for the unknown task {row.task_id!r}", path, line)
        places.setdefault(str(row.task_id), []).append(place)
    if not places:
        raise InputError("the file holds no predictions", path)
    if len(places) < len(tasks):
        unanswered = len(tasks) - len(places)
        log.warning(
            "%d of %d tasks have no prediction, and are not scored.", unanswered, len(tasks)
        )
    return {name: places[name] for name in tasks if name in places}


def check(tasks_path: Path, predictions: Path, output: Path, options: CheckerOptions) -> None:
    if output.resolve() in (tasks_path.resolve(), predictions.resolve()):
        raise InputError("the output would overwrite an input", output)
    tasks = {task.id: task for task in load_tasks(tasks_path)}
    with _open_predictions(predictions) as rows:
        places = _index(rows, tasks, predictions)

        def attempt(session: Session, sample: int) -> Attempt:
            text = rows[places[session.task.id][sample]].text
            return Attempt(text) if text is not None else Attempt("", fault=NOT_ANSWERED)

        def difference(key: Key, stored: Stored) -> str | None:
            name, sample = key
            if sample >= len(places.get(name, ())):
                return f"sample {sample} of task {name!r} is no longer among the predictions"
            if stored.has_verdict and stored.task_digest != tasks[name].digest:
                return f"task {name!r} has changed"
            if stored.has_verdict and stored.text_digest != digest_of(
                rows[places[name][sample]].text or ""
            ):
                return f"the text of sample {sample} of task {name!r} has changed"
            return None

        with (
            closing(options.start([tasks[name] for name in places])) as checker,
            open_results(output, checker.settings) as results,
        ):
            for key, stored in results.stored.items():
                if changed := difference(key, stored):
                    raise refusal(changed, output)
            finished = {key for key, stored in results.stored.items() if stored.has_verdict}
            keys = [(name, sample) for name in places for sample in range(len(places[name]))]
            work = [
                (tasks[name], [n for n in range(len(places[name])) if (name, n) not in finished])
                for name in places
            ]
            with recording(results.add, len(keys), len(finished)) as keep, closing(checker):
                check_samples(checker, work, attempt, keep, checker.jobs)
            results.put_in_order(keys)
