import hashlib
import json
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Annotated, Any

import msgspec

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
        shown = (self.statement, self.informal, self.reference)
        parts = (context, *shown, self.module, self.options or {})
        return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:16]

    @property
    def labels(self) -> tuple[str, ...]:
        """The tags as a report shows them."""
        if not isinstance(self.tags, dict):
            return tuple(self.tags or ())
        listed = {key: v if isinstance(v, list) else [v] for key, v in self.tags.items()}
        return tuple(f"{key}: {value}" for key, values in listed.items() for value in values)

    @property
    def file(self) -> str | None:
        """Tasks that share one are not independent evidence."""
        return self.module or (self.source.path if self.source else None)


class _TaskRow(Task, frozen=True, kw_only=True):
    """Rows are looser than tasks: benchmarks number their problems, and tables write null."""

    id: str | int  # type: ignore[assignment]
    header: str | None = None  # type: ignore[assignment]


def task_row(task: Task) -> dict[str, object]:
    header = {} if task.source else {"header": task.header}
    return {"format": TASK_FORMAT, **msgspec.to_builtins(task), **header}


def task_from_row(fields: dict[str, Any]) -> Task:
    """Raises `ValueError` or msgspec's `ValidationError`."""
    if isinstance(version := fields.get("format"), int) and version > TASK_FORMAT:
        raise ValueError(f"task format {version} needs a newer proofgauge")
    # Benchmarks use these two names for plain text.
    fields = {
        key: value for key, value in fields.items() if key != "source" or not isinstance(value, str)
    }
    if isinstance(fields.get("tags"), str):
        fields["tags"] = [fields["tags"]]
    row = msgspec.convert(fields, _TaskRow)
    if row.id == "":
        raise ValueError("`id` is empty")
    if row.header and row.source:
        raise ValueError("a task has `header` or `source`, not both")
    if not row.statement.strip():
        raise ValueError("`statement` is empty")
    known = msgspec.structs.asdict(row)
    known.update(id=str(row.id), header=row.header or "")
    return Task(**known)


def with_unique_ids(tasks: Iterable[Task]) -> Iterator[Task]:
    """Later tasks of one name become `name#2`, `name#3` and so on."""
    uses: Counter[str] = Counter()
    for task in tasks:
        name = task.id
        while uses[name]:
            uses[task.id] += 1
            name = f"{task.id}#{uses[task.id]}"
        uses[name] += 1
        yield task if name == task.id else msgspec.structs.replace(task, id=name)
