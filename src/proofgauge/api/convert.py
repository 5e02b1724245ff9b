"""`convert`, and the writing of tasks."""

import logging
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from proofgauge.benchmarks import lean_files, minictx, read_tasks
from proofgauge.core import InputError, SetupError, Task
from proofgauge.core.counting import counted
from proofgauge.core.files.jsonl import write_rows
from proofgauge.core.files.outputs import Kind, refuse_to_overwrite
from proofgauge.core.machine import usable_cores
from proofgauge.core.options.checking import LocalOptions
from proofgauge.core.options.extraction import HoleOptions, TaskFormat
from proofgauge.core.task import task_row
from proofgauge.domains import domain_of
from proofgauge.lean.checking.choosing import open_worker
from proofgauge.lean.extraction.sorries import ask_for_sorries
from proofgauge.lean.syntax.holes import has_holes, needs_the_worker
from proofgauge.lean.syntax.sorries import Sorries
from proofgauge.lean.toolchain.install import has_lean
from proofgauge.lean.toolchain.mathlib import installed_for
from proofgauge.lean.toolchain.workspace import header_reader

log = logging.getLogger("proofgauge")


def write_tasks(
    output: Path, tasks: Iterable[Task], form: TaskFormat, header_of: Callable[[Task], str]
) -> None:
    def as_minictx() -> Iterator[object]:
        positions: Counter[str | None] = Counter()
        for task in tasks:
            yield minictx.row_of(task, header_of(task), positions[task.file])
            positions[task.file] += 1

    write_rows(output, as_minictx() if form == "minictx" else map(task_row, tasks))


def _ask_lean(source: Path, project: Path | None, texts: Sequence[str]) -> list[Sorries | None]:
    answers: list[Sorries | None] = [None] * len(texts)
    # Reading a folder is no reason for a download.
    if texts and (project or has_lean()):
        pinned = lean_files.pinned_toolchain(source if source.is_dir() else source.parent)
        likes = [Task(id="", header=text, toolchain=pinned) for text in texts]
        options = LocalOptions(project=project or installed_for(likes))
        try:
            with (
                ThreadPoolExecutor(usable_cores()) as pool,
                closing(open_worker(options, "`convert`")) as checker,
            ):
                answers = list(pool.map(partial(ask_for_sorries, checker), texts))
        except SetupError as error:
            log.info("Lean is not asked: %s", error)
    if unread := answers.count(None):
        log.info("Read without Lean: %d of %s.", unread, counted(len(texts), "file"))
    return answers


def _under(rules: HoleOptions, task: Task) -> Task:
    if not domain_of(task).is_lean_source:
        return task
    if (rule := rules.definition_rule) and has_holes(task):
        official = task.official_answers if rule == "answer" else None
        task = replace(task, definition_rule=rule, official_answers=official)
    return replace(task, allow_disproof=True) if rules.allow_disproof else task


def convert(
    source: str, output: Path, form: TaskFormat, project: Path | None, rules: HoleOptions
) -> None:
    refuse_to_overwrite(output, Kind[form.upper()], Path(source))
    tasks = read_tasks(source, partial(_ask_lean, Path(source), project), rules.open_answers)
    tasks = [_under(rules, task) for task in tasks]
    if form == "minictx" and (lost := next(filter(needs_the_worker, tasks), None)):
        raise InputError(f"miniCTX's format cannot hold the holes of task {lost.id!r}", source)
    if form == "minictx" and (other := [d for d in map(domain_of, tasks) if not d.is_lean_source]):
        raise InputError(f"miniCTX's format is for Lean tasks, not {other[0].name} tasks", source)
    write_tasks(output, tasks, form, header_reader(tasks, project))
    log.info("Wrote %s to %s.", counted(len(tasks), "task"), output)
