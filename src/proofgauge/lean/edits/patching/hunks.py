"""An edit as it was written, before it has a place in a file."""

from dataclasses import dataclass, field
from typing import Literal


class Unplaced(Exception):
    """An edit cannot be applied with confidence. The text says why, for a person or a model."""


@dataclass(frozen=True)
class Line:
    # `?` has no prefix, and is most likely context.
    kind: Literal[" ", "-", "+", "?"]
    text: str


@dataclass
class Hunk:
    lines: list[Line] = field(default_factory=list)
    # Where it claims that its old lines start, from 0.
    start: int | None = None
    ends_without_newline: bool | None = None
    # Whether it has as many lines as its header says.
    is_counted: bool = False


@dataclass
class FileEdit:
    """`path` is None where the reply names no file."""

    path: str | None
    hunks: list[Hunk] = field(default_factory=list)
    replacements: list[tuple[str, str]] = field(default_factory=list)
    whole: str | None = None
    is_new: bool = False
    is_deleted: bool = False
    moved_from: str | None = None
    # Whether the file that it is moved from stays.
    is_copy: bool = False
