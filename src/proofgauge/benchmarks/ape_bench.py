"""APE-Bench I's rows. Each edits one file of Mathlib at a commit."""

import difflib
import hashlib
from typing import Any

import msgspec

from proofgauge.core import Task
from proofgauge.core.text import encoded

MATHLIB = "https://github.com/leanprover-community/mathlib4"


class Row(msgspec.Struct):
    full_instruction: str
    id: str | int | None = None
    content_before: str | None = None
    content_after: str | None = None
    gold_diff: str | None = None
    file_path_before: str | None = None
    file_path_after: str | None = None
    commit_hash: str | None = None
    parent_commit_hash: str | None = None
    split: str | None = None


def recognises(row: dict[str, Any]) -> bool:
    return "full_instruction" in row


def load(fields: dict[str, Any]) -> Task:
    """As in APE-Bench, its imports are those of the commit that made the edit."""
    row = msgspec.convert(fields, Row, strict=False)
    if not (path := row.file_path_after or row.file_path_before):
        raise ValueError("the row has no `file_path_after`")
    if not row.full_instruction.strip():
        raise ValueError("`full_instruction` is empty")
    before = row.content_before or ""
    # One commit and file give several tasks, each with a part of the edit.
    part = hashlib.sha256(encoded(f"{before}\0{row.full_instruction}")).hexdigest()[:8]
    commit = row.commit_hash or row.parent_commit_hash
    labels = {
        name: fields.get(f"majority_{theirs}") or fields.get(theirs)
        for name, theirs in (("category", "task_category"), ("difficulty", "difficulty"))
    }
    return Task(
        id=f"{(commit or '')[:10]}:{path}:{part}" if row.id is None else str(row.id),
        instruction=row.full_instruction,
        files={path: before or None},
        reference=_reference(row, path, before),
        repository=MATHLIB,
        commit=commit,
        split=row.split,
        tags={name: value for name, value in labels.items() if isinstance(value, str)} or None,
    )


def _reference(row: Row, path: str, before: str) -> str | None:
    if row.content_after is None:
        return row.gold_diff
    sides = (
        text.removesuffix("\n").split("\n") if text else [] for text in (before, row.content_after)
    )
    lines = difflib.unified_diff(
        next(sides), next(sides), f"a/{path}" if before else "/dev/null", f"b/{path}", lineterm=""
    )
    return "".join(f"{line}\n" for line in lines)
