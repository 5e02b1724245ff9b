"""`convert`, and the writing of tasks."""

import logging
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from pathlib import Path

from proofgauge.benchmarks import lean_files, minictx, read_tasks
from proofgauge.core import InputError, SetupError, Task
from proofgauge.core.counting import counted
from proofgauge.core.files.jsonl import write_rows
from proofgauge.core.files.outputs import Kind, refuse_to_overwrite
from proofgauge.core.machine import usable_cores
from proofgauge.core.options.checking import LocalOptions
from proofgauge.core.options.extraction import TaskFormat
from proofgauge.core.task import task_row
from proofgauge.domains import domain_of
from proofgauge.lean.checking.choosing import open_worker
from proofgauge.lean.extraction.sorries import ask_for_sorries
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


def convert(source: str, output: Path, form: TaskFormat, project: Path | None) -> None:
    refuse_to_overwrite(output, Kind[form.upper()], Path(source))
    tasks = read_tasks(source, partial(_ask_lean, Path(source), project))
    if form == "minictx" and (other := [d for d in map(domain_of, tasks) if not d.is_lean_source]):
        raise InputError(f"miniCTX's format is for Lean tasks, not {other[0].name} tasks", source)
    write_tasks(output, tasks, form, header_reader(tasks, project))
    log.info("Wrote %s to %s.", counted(len(tasks), "task"), output)
