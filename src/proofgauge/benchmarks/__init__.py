"""Loaders for outside formats. Each gives ordinary tasks, and the format is told from content."""

import re
from collections.abc import Collection, Iterable, Iterator
from difflib import get_close_matches
from functools import cache
from importlib.metadata import EntryPoint
from os import PathLike, fspath
from os.path import isfile
from pathlib import Path
from typing import Any

import msgspec

from proofgauge.benchmarks import (
    ape_bench,
    hub,
    lean_files,
    minictx,
    problem_rows,
    published,
    vericoding,
)
from proofgauge.benchmarks.tables import read_table
from proofgauge.benchmarks.task_rows import TaskRow, task_from_row
from proofgauge.core import InputError, SetupError, Task, plugins
from proofgauge.core.errors import in_row_terms
from proofgauge.core.files.spelling import Fields, usual_spellings
from proofgauge.core.task import DatabaseFile, task_row, with_unique_ids
from proofgauge.lean.syntax.text import COMMAND, masked

# ProofNet's names are the numbers of exercises, which each of its books has anew.
EXERCISE = re.compile(r"exercise_\d")
HEADER_WORDS = ("header", "lean_header", "imports", "preamble", "prelude", "context")


def load_tasks(path: str | PathLike[str]) -> list[Task]:
    """Reads a task file, a benchmark's file, folder or name, or `hf:owner/name`.

    Any fault in it raises `ProofgaugeError`, with the file and the line.
    """
    return read_tasks(path, None)


def read_tasks(
    path: str | PathLike[str], ask_lean: lean_files.AskLean | None, open_answers: bool = False
) -> list[Task]:
    if benchmark := published.named(fspath(path)):
        fetched = read_tasks(benchmark.download(), ask_lean, open_answers)
        tasks = list(map(benchmark.pinned, fetched))
    elif fspath(path).startswith("hf:"):
        tasks = _from_tables(hub.download(fspath(path)))
    elif lean_files.is_source(Path(path)):
        tasks = lean_files.load(Path(path), ask_lean, open_answers)
    elif Path(path).suffix.lower() == ".mm":
        raise InputError("make tasks of it first: proofgauge extract DB.mm -o tasks.jsonl", path)
    else:
        tasks = _from_tables([(Path(path), None)])
    if not tasks:
        raise InputError("there are no tasks in it", path)
    return tasks


class _Added:
    """A plugin's format. Its tasks are held to the rules of a task file."""

    def __init__(self, point: EntryPoint) -> None:
        self._name, self._form = point.name, plugins.load(point, ("recognises", "load"))

    def recognises(self, row: dict[str, Any]) -> bool:
        try:
            return bool(self._form.recognises(row))
        except Exception as error:  # it is not our code, and the row may be none of its format
            raise ValueError(f"`recognises` of the plugin {self._name} raised {error!r}") from None

    def load(self, row: dict[str, Any]) -> Task:
        if not isinstance(task := self._form.load(row), Task):
            cause = f"`load` of the plugin {self._name} must give a Task"
            raise SetupError(f"{cause}, not {type(task).__name__}")
        return task_from_row(task_row(task))


def _from_tables(files: Iterable[tuple[Path, str | None]]) -> list[Task]:
    tasks: list[Task] = []
    first_seen: dict[str, str] = {}
    named: set[int] = set()
    added = [_Added(point) for point in plugins.installed("benchmarks")]
    # Many benchmarks have the fields that `problem_rows` knows, so it is asked last.
    forms: list[Any] = [ape_bench, minictx, vericoding, *added, problem_rows]
    fields = Fields(TaskRow, *(form.Row for form in forms if hasattr(form, "Row")))
    for path, split in files:
        for line, row in read_table(path, fields):
            try:
                _require_header_in_its_field(row)
                task = next((f.load for f in forms if f.recognises(row)), task_from_row)(row)
            except (msgspec.ValidationError, ValueError) as error:
                raise InputError(in_row_terms(error), path, line) from None
            except KeyError as error:
                raise InputError(f"the row has no {error}", path, line) from None
            task = _beside(task, path)
            if "id" not in row:
                named.add(len(tasks))
            if "id" in row and task.id in first_seen:
                cause = f"duplicate id {task.id!r}, first used on {first_seen[task.id]}"
                raise InputError(cause, path, line)
            first_seen[task.id] = f"line {line}" + (f" of {path.name}" if split else "")
            tasks.append(
                task if task.split or not split else msgspec.structs.replace(task, split=split)
            )
    splits = usual_spellings(task.split for task in tasks if task.split)
    return [
        msgspec.structs.replace(task, split=splits.get(task.split or "", task.split))
        for task in _told_apart(tasks, named)
    ]


def _told_apart(tasks: list[Task], named: Collection[int]) -> Iterator[Task]:
    """The tasks at the places in `named` have a name and no id, and a name may come again."""
    marked, seen = [], set()
    for place, (task, by_order) in enumerate(zip(tasks, with_unique_ids(tasks), strict=True)):
        if place in named and (task.id in seen or EXERCISE.match(task.id)):
            marked.append(
                msgspec.structs.replace(task, id=f"{task.id}#{task.mark}", aliases=(by_order.id,))
            )
        else:
            marked.append(task)
        seen.add(task.id)
    return with_unique_ids(marked)


def _require_header_in_its_field(row: dict[str, Any]) -> None:
    """Without its context a task means something else, and right answers would fail."""
    if vericoding.recognises(row):
        return
    if row.get("header") or row.get("srcContext") or isinstance(row.get("source"), dict):
        return
    for key, value in row.items():
        if value and _is_like_header(key) and _is_code(key, value):
            statement = row.get("formal_statement") or row.get("statement")
            if not (isinstance(statement, str) and masked(statement).split()[:1] == ["import"]):
                raise ValueError(f"`{key}` is not read: put a task's context in `header`")


@cache
def _is_like_header(key: str) -> bool:
    return bool(get_close_matches(key.lower(), HEADER_WORDS, 1, 0.8))


def _is_code(key: str, value: object) -> bool:
    if not isinstance(value, str):
        return key == "imports"
    code = masked(value).lstrip()
    return code.startswith("import ") or COMMAND.match(code) is not None


def _beside(task: Task, path: Path) -> Task:
    """A database's path is relative to the task file, if there is one there."""
    if not task.database or task.database.path.startswith("/"):
        return task
    if not isfile(found := path.absolute().parent / task.database.path):  # noqa: PTH113
        return task
    return msgspec.structs.replace(task, database=DatabaseFile(str(found), task.database.sha256))
