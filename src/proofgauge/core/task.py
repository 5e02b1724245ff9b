import hashlib
from os import PathLike
from pathlib import Path
from typing import Annotated, Any

import msgspec

from proofgauge.core.errors import InputError
from proofgauge.core.jsonl import Rows

TASK_FORMAT = 1


class Source(msgspec.Struct, frozen=True):
    """Stands for a header: the first `offset` characters of a file."""

    path: str
    sha256: str
    offset: Annotated[int, msgspec.Meta(ge=0)]


class Task(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """Asks for a proof of `statement`, given all the source before it."""

    id: str
    statement: str
    header: str = ""
    source: Source | None = None
    reference: str | None = None
    split: str | None = None
    tags: list[str] | dict[str, Any] | None = None
    informal: str | None = None
    toolchain: str | None = None
    project: str | None = None
    module: str | None = None
    line: int | None = None
    options: dict[str, bool | int | str] | None = None

    @property
    def digest(self) -> str:
        """Changes with whatever could change an attempt or a verdict."""
        context = (self.source.sha256, self.source.offset) if self.source else self.header
        parts = (context, self.statement, self.reference, self.module, self.options or {})
        return hashlib.sha256(msgspec.json.encode(parts, order="sorted")).hexdigest()[:16]

    @property
    def file(self) -> str | None:
        """Tasks that share one are not independent evidence."""
        return self.module or (self.source.path if self.source else None)


class _TaskRow(Task, frozen=True, kw_only=True):
    """Rows are looser than tasks: benchmarks number their problems, and tables write null."""

    id: str | int  # type: ignore[assignment]
    header: str | None = None  # type: ignore[assignment]
    format: int | None = None


def task_row(task: Task) -> dict[str, object]:
    header = {} if task.source else {"header": task.header}
    return {"format": TASK_FORMAT, **msgspec.to_builtins(task), **header}


def load_tasks(path: str | PathLike[str]) -> list[Task]:
    """Reads a task file. Any fault in it raises `ProofgaugeError`, with the line."""
    tasks = []
    lines: dict[str, int] = {}
    with Rows(Path(path), _TaskRow) as rows:
        for place, row in rows:
            name = str(row.id)
            if fault := _fault_in(row, lines.get(name)):
                raise InputError(fault, path, place.line)
            lines[name] = place.line
            fields = {field: getattr(row, field) for field in Task.__struct_fields__}
            fields.update(id=name, header=row.header or "")
            tasks.append(Task(**fields))
    if not tasks:
        raise InputError("the file holds no tasks", path)
    return tasks


def _fault_in(row: _TaskRow, first_seen: int | None) -> str | None:
    if (row.format or 1) > TASK_FORMAT:
        return f"task format {row.format} needs a newer proofgauge"
    if row.id == "":
        return "`id` is empty"
    if first_seen:
        return f"duplicate id {row.id!r}, first used on line {first_seen}"
    if row.header and row.source:
        return "a task has `header` or `source`, not both"
    if not row.statement.strip():
        return "`statement` is empty"
    return None
