"""The file of changes that `mm refactor` and `mm shorten` write, and `mm apply` reads."""

import re
from collections.abc import Iterator
from pathlib import Path

import msgspec

from proofgauge.core import InputError
from proofgauge.core.files.jsonl import Rows
from proofgauge.core.files.spelling import Fields

CHANGES_FORMAT = 1


class Change(msgspec.Struct, frozen=True, kw_only=True):
    """A new lemma, which has a `term`, or another `proof` of a theorem. None needs another."""

    format: int = CHANGES_FORMAT
    label: str
    term: str | None = None
    # A lemma's comment, or the credit to add to a theorem's.
    comment: str | None = None
    # The theorems that may use the lemma. Without them, any may.
    users: list[str] | None = None
    proof: str | None = None
    found_by: str = ""


def read_changes(path: Path) -> Iterator[tuple[int, Change]]:
    """Each with its line."""
    seen: set[str] = set()
    with Rows(path, Change, Fields(Change)) as rows:
        for place, change in rows:
            if cause := _fault_of(change, seen):
                raise InputError(cause, path, place.line)
            seen.add(change.label)
            yield place.line, change


def _fault_of(change: Change, seen: set[str]) -> str | None:
    if change.format > CHANGES_FORMAT:
        return f"format {change.format} needs a newer proofgauge"
    if not re.fullmatch(r"[\w.-]{1,200}", change.label, re.ASCII):
        return f"{change.label[:60]!r} cannot be a label"
    if change.label in seen:
        return f"{change.label} is changed twice"
    if (change.term is None) == (change.proof is None):
        return "a change needs either `term` or `proof`"
    if not re.fullmatch(r"[ -#%-~\n]*", change.comment or ""):
        return "a comment may have only printable ASCII, and no `$`"
    return None
