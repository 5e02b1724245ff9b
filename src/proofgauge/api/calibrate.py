"""`calibrate`."""

import dataclasses
import logging
from collections.abc import Sequence
from concurrent.futures import as_completed
from contextlib import closing
from pathlib import Path

import msgspec

from proofgauge.api.judge import Asked, Case, collect_votes, edit_tasks
from proofgauge.core import InputError, Task
from proofgauge.core.edit import Control, EditFacts
from proofgauge.core.files.jsonl import Rows
from proofgauge.core.files.spelling import Fields
from proofgauge.core.options.checking import CheckerOptions
from proofgauge.core.progress import progress
from proofgauge.lean.edits.backend import EditBackend
from proofgauge.lean.edits.controls import controls_of
from proofgauge.lean.edits.session import EditSession
from proofgauge.models.options import PROOF_TOKENS, ModelOptions
from proofgauge.runs.store import RunStore, open_run

log = logging.getLogger("proofgauge")


class _Label(msgspec.Struct):
    task_id: str | int
    sample: int
    correct: bool


def calibrate(
    folder: Path,
    labels: Path | None,
    limit: int | None,
    model_options: ModelOptions,
    options: CheckerOptions,
) -> int:
    """Gives the number of controls that lack a vote."""
    with open_run(folder), open_run(folder, write=True) as store:
        tasks = edit_tasks(store)
        if not (panel := store.about("panel")):
            raise InputError("it has not been judged: run `proofgauge judge` first", folder)
        if labels:
            _add_labels(store, labels)
        tried = set(store.about("controlled") or ())
        new = [
            task for task in list(tasks.values())[:limit] if task.reference and task.id not in tried
        ]
        _make_controls(store, new, options, tried)

        def case_of(control: Control) -> Case:
            place = control.task_id, control.kind, control.number
            return Case(
                tasks[control.task_id],
                place,
                control.edit,
                list(control.votes),
                lambda cast: store.add_control(msgspec.structs.replace(control, votes=cast)),
            )

        cases = [case_of(control) for control in store.controls() if control.kind != "labelled"]
        judges, votes = (
            msgspec.convert(store.about("judges"), dict[str, Asked]),
            store.about("votes"),
        )
        for name in panel:
            was = judges[name]
            sampling = {
                key: was.settings[key]
                for key in ("api", "max_tokens", "temperature", "top_p", "reasoning_effort")
            }
            if sampling["max_tokens"] == PROOF_TOKENS:
                # Only the default is fitted to the model's window.
                sampling["max_tokens"] = None
            extra = msgspec.json.encode(was.settings["extra_body"]).decode()
            same = dataclasses.replace(
                model_options,
                model=name,
                context_tokens=was.context_tokens,
                extra_body=extra,
                **sampling,
            )
            collect_votes(store, same, cases, votes, (was.prompt, was.seed))
    return sum(sum(v.judge in panel for v in case.votes) < votes * len(panel) for case in cases)


def _make_controls(
    store: RunStore, tasks: Sequence[Task], options: CheckerOptions, tried: set[str]
) -> None:
    if not tasks:
        return
    if options.server or options.ray:
        raise InputError("controls are made on this machine: leave out --server and --ray")
    settings = store.about("settings")
    rules = {
        "timeout": settings["timeout"],
        "allow_axiom": tuple(settings["allow_axioms"]),
        "edit_rule": "strict",
        "dependents": settings["dependents"],
    }

    def make(session: EditSession) -> tuple[str, list[Control]]:
        return session.task.id, controls_of(session)

    with (
        closing(EditBackend(dataclasses.replace(options, **rules), tasks)) as checker,
        progress("Making controls", len(tasks)) as advance,
    ):
        for future in as_completed(checker.submit([(task, make) for task in tasks])):
            name, controls = future.result()
            for control in controls:
                # The judge must be shown as much of a control as of an answer.
                if settings["edit_rule"] != "strict":
                    control.edit = EditFacts(diff=control.edit.diff)
                store.add_control(control)
            if controls:
                store.note(controlled=sorted(tried := tried | {name}))
            else:
                log.warning("%s gives no control, since its reference does not pass.", name)
            advance("")


def _add_labels(store: RunStore, path: Path) -> None:
    """They replace any earlier ones."""
    rows = {(row.task_id, row.sample): row for row in store.results()}
    controls = []
    with Rows(path, _Label, Fields(_Label)) as labels:
        for place, label in labels:
            if (row := rows.get((str(label.task_id), label.sample))) is None:
                raise InputError(
                    f"the run has no sample {label.sample} of task {label.task_id!r}",
                    path,
                    place.line,
                )
            if row.accepted and row.edit:
                controls.append(
                    Control(
                        task_id=row.task_id,
                        kind="labelled",
                        number=row.sample,
                        is_right=label.correct,
                        edit=EditFacts(diff=""),
                    )
                )
    store.replace_labels(controls)
    log.info("Labels of edits that reached the judge: %d.", len(controls))
