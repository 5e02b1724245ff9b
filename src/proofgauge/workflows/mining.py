"""`extract --edits`."""

import dataclasses
import logging
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from pathlib import Path

import msgspec

from proofgauge.benchmarks import splits
from proofgauge.core import InputError, Model, NoReply, Session, Task, Turn, Usage, Verdict
from proofgauge.core.counting import counted
from proofgauge.core.jsonl import write_rows
from proofgauge.core.outputs import Kind, refuse_to_overwrite
from proofgauge.core.task import task_row
from proofgauge.editing.git import Commit
from proofgauge.editing.mining import (
    Dropped,
    changes_of,
    instructed,
    labels_in,
    require_substance,
    task_of,
)
from proofgauge.editing.snapshots import DoesNotBuild, Snapshots
from proofgauge.lean.workspace import remember_project
from proofgauge.provers.prompts import BUILT_IN, fill, read_template
from proofgauge.workflows.extract import ExtractOptions
from proofgauge.workflows.model_options import ModelOptions
from proofgauge.workflows.options import CheckerOptions, require_positive
from proofgauge.workflows.progress import progress

log = logging.getLogger("proofgauge")
LABEL_TRIES = 2


def mine(
    sources: Sequence[str],
    output: Path,
    wanted: ExtractOptions,
    asking: ModelOptions,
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
        model = stack.enter_context(closing(asking.open_model())) if asking.model else None
        checker = stack.enter_context(
            closing(dataclasses.replace(options, project=project).start_for_edits([]))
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
            tasks = _labelled(tasks, model, asking)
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


def _labelled(tasks: Sequence[Task], model: Model, asking: ModelOptions) -> list[Task]:
    template = read_template(asking.prompt or BUILT_IN / "label.txt", ("diff",))
    allowance = asking.allowance(Usage())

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
                if not (reply := allowance.complete(model, turns, None)):
                    raise NoReply("the budget is spent")
                if found := labels_in(reply.text):
                    marks = {"instruction": "model-labelled", "labelled by": str(asking.model)}
                    return instructed(
                        task,
                        found.instruction,
                        marks | {"category": found.category, "difficulty": found.difficulty},
                    )
        except NoReply as missing:
            cause = str(missing)
        log.warning("%s keeps its commit message, as the model gave no labels: %s", task.id, cause)
        return task

    with ThreadPoolExecutor(asking.concurrency) as pool:
        try:
            return list(pool.map(label, tasks))
        finally:
            model.close()
