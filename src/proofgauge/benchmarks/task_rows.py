"""Rows of our own task files."""

from typing import Any

import msgspec

from proofgauge.core.task import TASK_FORMAT, Task
from proofgauge.domains import domain_of


class TaskRow(Task, frozen=True, kw_only=True):
    """Rows are looser than tasks: benchmarks number their problems, and tables write null."""

    id: str | int  # type: ignore[assignment]
    header: str | None = None  # type: ignore[assignment]
    format: Any = None


def task_from_row(fields: dict[str, Any]) -> Task:
    """Raises `ValueError` or msgspec's `ValidationError`."""
    if isinstance(version := fields.get("format"), int) and version > TASK_FORMAT:
        raise ValueError(f"task format {version} needs a newer proofgauge")
    # Benchmarks use these two names for plain text.
    fields = {
        key: value for key, value in fields.items() if key != "source" or not isinstance(value, str)
    }
    # Other tools use these for other things.
    for key in ("created", "file_created", "premises"):
        if not isinstance(fields.get(key), dict):
            fields.pop(key, None)
    if "format" not in fields:
        fields.pop("aliases", None)
    if "statement" in fields and not isinstance(fields.get("database"), dict):
        fields.pop("database", None)
    if "files" not in fields and ("statement" in fields or "database" in fields):
        fields = {
            k: v for k, v in fields.items() if k not in ("instruction", "repository", "commit")
        }
    if isinstance(fields.get("tags"), str):
        fields["tags"] = [fields["tags"]]
    row = msgspec.convert(fields, TaskRow, strict=False)
    if row.id == "":
        raise ValueError("`id` is empty")
    if row.header and row.source:
        raise ValueError("a task has `header` or `source`, not both")
    known = {name: getattr(row, name) for name in Task.__struct_fields__}
    known.update(id=str(row.id), header=row.header or "")
    task = Task(**known)
    domain_of(task).validate(task, fields.keys())
    return task
