"""`extract`."""

import dataclasses
import datetime
import logging
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import msgspec

from proofgauge.api.convert import write_tasks
from proofgauge.core import InputError, Task, splits
from proofgauge.core.counting import counted
from proofgauge.core.files.outputs import Kind, refuse_to_overwrite
from proofgauge.core.options import require_positive
from proofgauge.core.options.checking import LocalOptions
from proofgauge.core.options.extraction import ExtractOptions
from proofgauge.core.progress import progress
from proofgauge.core.task import with_unique_ids
from proofgauge.lean.checking.backend import WorkerBackend
from proofgauge.lean.checking.choosing import open_worker
from proofgauge.lean.extraction.data_folder import DataFolder
from proofgauge.lean.extraction.history import History
from proofgauge.lean.extraction.theorems import extract_modules
from proofgauge.lean.proving.context import Fit
from proofgauge.lean.toolchain.git import why_undated
from proofgauge.lean.toolchain.modules import Module, project_modules, toolchain_modules
from proofgauge.lean.toolchain.workspace import TOOLCHAIN_SCHEME, Workspace, remember_project

log = logging.getLogger("proofgauge")


@dataclass
class Extracted:
    tasks: int = 0
    skipped: int = 0
    failed_files: int = 0
    unchanged_files: int = 0


def extract(
    sources: Sequence[str], output: Path, wanted: ExtractOptions, options: LocalOptions
) -> Extracted:
    if wanted.split_by in ("statement", "position") or wanted.labels or wanted.held_out:
        raise InputError("--split-by statement or position, --labels and --held-out are for DB.mm")
    require_positive("--context-tokens", wanted.context_tokens)
    refuse_to_overwrite(output, Kind[wanted.to.upper()])
    project = _project_among(sources, wanted)
    history = _history(project, wanted)
    counts = Extracted()
    with closing(
        open_worker(dataclasses.replace(options, project=project), "`extract`")
    ) as checker:
        workspace = checker.workspace
        modules = _modules(workspace, sources, wanted)
        # A private and a public theorem can have one name.
        tasks = list(with_unique_ids(_tasks(checker, modules, wanted, history, counts)))
    if wanted.since:
        tasks = _made_since(tasks, wanted.since)
    if wanted.split_by:
        tasks = (splits.by_file if wanted.split_by == "file" else splits.by_date)(tasks)
        sizes = Counter(task.split for task in tasks)
        log.info("Splits: %s.", ", ".join(f"{name} {sizes[name]}" for name in splits.ENDS))
    # It may be one of the files of --data.
    refuse_to_overwrite(output, Kind[wanted.to.upper()])
    rows = (
        msgspec.structs.replace(task, header=workspace.header_of(task), source=None)
        if wanted.inline
        else task
        for task in tasks
    )
    write_tasks(output, rows, wanted.to, workspace.header_of)
    if counts.unchanged_files:
        log.info("%d of %d files had not changed.", counts.unchanged_files, len(modules))
    log.info(
        "Wrote %s to %s, and skipped %s.",
        counted(len(tasks), "task"),
        output,
        counted(counts.skipped, "theorem"),
    )
    return counts


def _project_among(sources: Sequence[str], wanted: ExtractOptions) -> Path | None:
    projects = [source for source in sources if not source.startswith(TOOLCHAIN_SCHEME)]
    if not projects:
        if wanted.module:
            raise InputError("--module is for Lake projects; name the module after lean: instead")
        return None
    if len(sources) > 1:
        raise InputError("extract one Lake project at a time, or any number of lean:MODULE")
    if not Path(projects[0]).is_dir():
        raise InputError(
            "a source is a Lake project's folder, lean:Module.Name or DB.mm", projects[0]
        )
    return Path(projects[0])


def _history(project: Path | None, wanted: ExtractOptions) -> History | None:
    if wanted.no_dates:
        obstacle: str | None = "--no-dates is given"
    else:
        obstacle = why_undated(project) if project else "the toolchain's sources have no history"
    if obstacle and (wanted.since or wanted.split_by == "date"):
        raise InputError(f"--since and --split-by date need dates from git, and {obstacle}")
    if obstacle or project is None:
        return None
    log.info("Reading the git history (--no-dates skips this)")
    return History(project.resolve())


def _modules(workspace: Workspace, sources: Sequence[str], wanted: ExtractOptions) -> list[Module]:
    if workspace.project:
        modules = project_modules(workspace, wanted.module)
        remember_project(workspace.project)
        return modules
    prefixes = (source.removeprefix(TOOLCHAIN_SCHEME) for source in sources)
    found = (m for prefix in prefixes for m in toolchain_modules(workspace.toolchain, prefix))
    return list({module.name: module for module in found}.values())


def _made_since(tasks: Sequence[Task], day: datetime.date) -> list[Task]:
    dates = [task.date or "" for task in tasks]
    if undated := dates.count(""):
        log.warning("Left out %s with no date.", counted(undated, "theorem"))
    if max(dates) < day.isoformat():
        newest = f" (the newest is of {max(dates)})" if max(dates) else ""
        raise InputError(f"no theorem was made since {day}{newest}, so no tasks are written")
    return [task for task, date in zip(tasks, dates, strict=True) if date >= day.isoformat()]


def _tasks(
    checker: WorkerBackend,
    modules: Sequence[Module],
    wanted: ExtractOptions,
    history: History | None,
    counts: Extracted,
) -> Iterator[Task]:
    def split_of(module: str) -> str | None:
        return splits.split_of_file(module) if wanted.split_by == "file" else None

    fit = Fit(tokens=wanted.context_tokens)
    data = DataFolder(wanted.data, checker.workspace, fit, split_of) if wanted.data else None
    if data:
        data.require_room(modules)
    with progress("Extracting", len(modules)) as advance:
        for extraction in extract_modules(checker, modules, data):
            if extraction.failure:
                counts.failed_files += 1
                log.warning("%s was not read: %s", extraction.module.path, extraction.failure)
            for why, count in Counter(why for _, why in extraction.skipped).items():
                first = next(name for name, its_why in extraction.skipped if its_why == why)
                log.warning(
                    "%s: skipped %d from %s on: %s", extraction.module.name, count, first, why
                )
            counts.skipped += len(extraction.skipped)
            counts.tasks += len(extraction.tasks)
            counts.unchanged_files += extraction.was_unchanged
            yield from history.dated(extraction.tasks) if history else extraction.tasks
            advance(f"{counts.tasks} theorems")
    if not counts.tasks:
        raise InputError("no theorem was found, so no tasks are written")
