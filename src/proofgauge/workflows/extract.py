"""`extract`."""

import dataclasses
import logging
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path

import msgspec

from proofgauge.core import InputError, Task
from proofgauge.core.jsonl import write_rows
from proofgauge.core.task import task_row, with_unique_ids
from proofgauge.lean.checker import LeanChecker
from proofgauge.lean.extract import Module, extract_modules, project_modules, toolchain_modules
from proofgauge.lean.workspace import TOOLCHAIN_SCHEME, remember_project
from proofgauge.workflows.options import LocalOptions
from proofgauge.workflows.progress import progress

log = logging.getLogger("proofgauge")


@dataclasses.dataclass
class Extracted:
    tasks: int = 0
    skipped: int = 0
    failed_files: int = 0


def extract(
    sources: Sequence[str], output: Path, inline: bool, only: Sequence[str], options: LocalOptions
) -> Extracted:
    projects = [source for source in sources if not source.startswith(TOOLCHAIN_SCHEME)]
    if projects:
        if len(sources) > 1:
            raise InputError("extract one Lake project at a time, or any number of lean:MODULE")
        if not Path(projects[0]).is_dir():
            raise InputError(
                "a source is a Lake project's folder, or lean:Module.Name", projects[0]
            )
        options = dataclasses.replace(options, project=Path(projects[0]))
    elif only:
        raise InputError("--module is for Lake projects; name the module after lean: instead")
    counts = Extracted()
    # Only the worker can extract.
    with closing(dataclasses.replace(options, backend="worker").start_here()) as checker:
        assert isinstance(checker, LeanChecker)
        workspace = checker.workspace
        if projects:
            modules = project_modules(workspace, only)
        else:
            prefixes = (source.removeprefix(TOOLCHAIN_SCHEME) for source in sources)
            found = (
                m for prefix in prefixes for m in toolchain_modules(workspace.toolchain, prefix)
            )
            modules = list({module.name: module for module in found}.values())
        if workspace.project:
            remember_project(workspace.project)
        # A private and a public theorem can have one name.
        tasks = with_unique_ids(_tasks(checker, modules, counts))
        if inline:
            tasks = (
                msgspec.structs.replace(t, header=workspace.header_of(t), source=None)
                for t in tasks
            )
        write_rows(output, map(task_row, tasks))
    log.info(
        "Wrote %d tasks to %s; %d theorems were skipped.", counts.tasks, output, counts.skipped
    )
    return counts


def _tasks(checker: LeanChecker, modules: Sequence[Module], counts: Extracted) -> Iterator[Task]:
    with progress("Extracting", len(modules)) as advance:
        for extraction in extract_modules(checker, modules):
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
            yield from extraction.tasks
            advance(f"{counts.tasks} theorems")
    if not counts.tasks:
        raise InputError("no theorem was found, so nothing is written")
