"""`extract --edits`."""

import dataclasses
import logging
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from pathlib import Path

import msgspec

from proofgauge.core import InputError, Model, NoReply, Session, Task, Turn, Usage, Verdict, splits
from proofgauge.core.counting import counted
from proofgauge.core.files.jsonl import write_rows
from proofgauge.core.files.outputs import Kind, refuse_to_overwrite
from proofgauge.core.options import require_positive
from proofgauge.core.options.checking import CheckerOptions
from proofgauge.core.options.extraction import ExtractOptions
from proofgauge.core.progress import progress
from proofgauge.core.task import task_row
from proofgauge.lean.edits.backend import EditBackend
from proofgauge.lean.edits.building.repository import Commit
from proofgauge.lean.edits.building.snapshots import DoesNotBuild, Snapshots
from proofgauge.lean.edits.commits import (
    Dropped,
    changes_of,
    instructed,
    labels_in,
    require_substance,
    task_of,
)
from proofgauge.lean.toolchain.workspace import remember_project
from proofgauge.models.options import ModelOptions
from proofgauge.provers.prompts import BUILT_IN, fill, read_template

log = logging.getLogger("proofgauge")
LABEL_TRIES = 2


def mine(
    sources: Sequence[str],
    output: Path,
    wanted: ExtractOptions,
    model_options: ModelOptions,
    options: CheckerOptions,
) -> int:
    """Gives the number of commits of which it is not known whether they give a task."""
    if len(sources) != 1 or not Path(sources[0]).is_dir():
        raise InputError("--edits takes one source: a Lake project's folder in a git repository")
    if wanted.module or wanted.data or wanted.to != "tasks" or wanted.no_dates:
        raise InputError("--module, --data, --to and --no-dates are not for --edits")
    require_positive("--commits", wanted.commits)
    refuse_to_overwrite(output, Kind.TASKS)
    project, dropped = Path(sources[0]).resolve(), Counter[str]()
    with ExitStack() as stack:
        model = (
            stack.enter_context(closing(model_options.open_model()))
            if model_options.model
            else None
        )
        checker = stack.enter_context(
            closing(EditBackend(dataclasses.replace(options, project=project)))
        )
        repository = checker.snapshots.repository
        commits = [
            c for c in repository.commits(wanted.commits) if c.date >= str(wanted.since or "")
        ]
        home = {"project": str(project), "repository": repository.origin}
        found = [
            msgspec.structs.replace(t, **home)
            for t in _candidates(checker.snapshots, commits, wanted.max_lines, dropped)
        ]
        remember_project(project)
        verdicts = checker.gather(
            [(task, _of_reference) for task in found], progress, "Checking the edits"
        )
        for task, verdict in zip(found, verdicts, strict=True):
            if not verdict:
                dropped[f"fails its own check ({verdict.reason})"] += 1
                log.info(
                    "%s is dropped: %s",
                    task.id,
                    " ".join(m.text for m in verdict.messages[:1]).partition("\n")[0],
                )
        tasks = [task for task, verdict in zip(found, verdicts, strict=True) if verdict]
        if model:
            tasks = _labelled(tasks, model, model_options)
    told = "".join(f"; {count} dropped as each {why}" for why, count in dropped.most_common())
    if not tasks:
        raise InputError(f"none of {len(commits)} commits gives a task{told}", project)
    if wanted.split_by:
        tasks = (splits.by_file if wanted.split_by == "file" else splits.by_date)(tasks)
    write_rows(output, map(task_row, tasks))
    if flagged := [task.id for task in tasks if "flag: gives the patch away" in task.labels]:
        log.warning(
            "Tagged %s, such as %s's, as giving the patch away.",
            counted(len(flagged), "instruction"),
            flagged[0],
        )
    log.info(
        "Wrote %s of %s to %s%s.",
        counted(len(tasks), "task"),
        counted(len(commits), "commit"),
        output,
        told,
    )
    return sum(verdict.reason == "checker_fault" for verdict in verdicts)


def _of_reference(session: Session) -> Verdict:
    return session.check(session.task.reference or "")


def _candidates(
    snapshots: Snapshots, commits: Sequence[Commit], max_lines: int, dropped: Counter[str]
) -> Iterator[Task]:
    with progress("Building commits", len(commits)) as advance:
        for commit in commits:
            try:
                changes = changes_of(snapshots.repository, commit)
                require_substance(changes)
                yield task_of(
                    commit,
                    changes,
                    snapshots.at(commit.parent),
                    snapshots.at(commit.hash),
                    max_lines,
                )
            except Dropped as why:
                dropped[str(why)] += 1
            except DoesNotBuild as failure:
                dropped["does not build"] += 1
                log.info("%s", failure)
            advance("")


def _labelled(tasks: Sequence[Task], model: Model, model_options: ModelOptions) -> list[Task]:
    template = read_template(model_options.prompt or BUILT_IN / "label.txt", ("diff",))
    cost_budget = model_options.cost_budget(Usage())

    def label(task: Task) -> Task:
        turns = [
            Turn(
                "user",
                fill(template, {"message": task.instruction or "", "diff": task.reference or ""}),
            )
        ]
        cause = "its replies cannot be read"
        try:
            for _ in range(LABEL_TRIES):
                if found := labels_in(cost_budget.complete(model, turns, None).text):
                    marks = {
                        "instruction": "model-labelled",
                        "labelled by": str(model_options.model),
                    }
                    return instructed(
                        task,
                        found.instruction,
                        marks | {"category": found.category, "difficulty": found.difficulty},
                    )
        except NoReply as missing:
            cause = str(missing)
        log.warning("%s keeps its commit message, as the model gave no labels: %s", task.id, cause)
        return task

    with ThreadPoolExecutor(model_options.concurrency) as pool:
        try:
            return list(pool.map(label, tasks))
        finally:
            model.close()
