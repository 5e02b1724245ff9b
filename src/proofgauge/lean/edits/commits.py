"""Makes an edit task of a commit."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Annotated, Literal

import msgspec

from proofgauge.core import Task
from proofgauge.core.model import after_reasoning
from proofgauge.core.task import Created
from proofgauge.core.text import file_diff
from proofgauge.lean.edits.building.base import Base
from proofgauge.lean.edits.building.repository import Commit, Repository
from proofgauge.lean.edits.patching.patch import BUILD_FILES, diff_of
from proofgauge.lean.syntax.text import without_comments

Sides = tuple[str | None, str | None]
IMPORT = re.compile(r"(?:public\s+)?(?:meta\s+)?import\s+(?:all\s+)?[\w.']+\s*")
WORD = re.compile(r"\w+|[^\w\s]")
RUN = 8
TRAILER = re.compile(r"^(?:[\w-]+-by|Co-authors?):.*$", re.MULTILINE | re.IGNORECASE)


class Dropped(Exception):
    """Why a commit gives no task."""


class Labels(msgspec.Struct):
    instruction: Annotated[str, msgspec.Meta(min_length=10, max_length=20_000)]
    category: Literal["feature", "refactor", "bug fix"]
    difficulty: Literal["easy", "medium", "hard"]


def _changed_lines(diff: str, marks: str = "+-") -> list[str]:
    lines = (line for line in diff.split("\n") if not line.startswith(("+++ ", "--- ")))
    return [line[1:].strip() for line in lines if line[:1] in marks and line[1:].strip()]


def _code_lines_changed(old: str | None, new: str | None) -> int:
    """Comments, spacing and imports aside."""
    codes = [without_comments(text or "") for text in (old, new)]
    if codes[0].split() == codes[1].split():
        return 0
    return sum(
        not IMPORT.fullmatch(line)
        for line in _changed_lines(file_diff(codes[0], codes[1], ("a", "b")))
    )


def changes_of(repository: Repository, commit: Commit) -> dict[str, Sides]:
    blobs = repository.changed(commit)
    if any(name in blobs for name in BUILD_FILES):
        raise Dropped("changes how the project is built")
    return {
        path: (repository.text_of(old), repository.text_of(new))
        for path, (old, new) in blobs.items()
        if path.endswith(".lean")
    }


def require_substance(changes: Mapping[str, Sides]) -> None:
    if not any(_code_lines_changed(*sides) for sides in changes.values()):
        raise Dropped("is trivial")


def task_of(
    commit: Commit, changes: Mapping[str, Sides], before: Base, after: Base, max_lines: int
) -> Task:
    """Of the changes to the libraries that the project builds."""
    if any(base.is_broken(path) for base in (before, after) for path in changes):
        raise Dropped("does not build")
    built = {*before.paths.values(), *after.paths.values()}
    changes = {path: sides for path, sides in changes.items() if path in built}
    require_substance(changes)
    files = {path: old for path, (old, _) in changes.items()}
    reference = diff_of(files.get, {path: new for path, (_, new) in changes.items()})
    if len(_changed_lines(reference)) > max_lines:
        raise Dropped("is too large")
    task = Task(
        id=commit.hash[:12],
        files=files,
        reference=reference,
        commit=commit.parent,
        created=Created(commit.hash, commit.date),
        toolchain=before.workspace.toolchain.version,
        tags={"files": "several" if len(files) > 1 else "one"},
    )
    return instructed(
        task,
        TRAILER.sub("", commit.message).strip() or "(no message)",
        {"instruction": "commit message"},
    )


def instructed(task: Task, instruction: str, labels: Mapping[str, str]) -> Task:
    assert isinstance(task.tags, dict)
    tags = {key: value for key, value in task.tags.items() if key != "flag"} | dict(labels)
    flag = {"flag": "gives the patch away"} if gives_away(instruction, task.reference or "") else {}
    return msgspec.structs.replace(task, instruction=instruction, tags=tags | flag)


def gives_away(instruction: str, diff: str) -> bool:
    """Whether it quotes half of the new code, in runs of several tokens."""
    new = WORD.findall(without_comments("\n".join(_changed_lines(diff, "+"))))
    told = WORD.findall(instruction)
    size = min(RUN, len(new))
    runs = {tuple(told[n : n + size]) for n in range(len(told))}
    quoted = {
        m
        for n in range(len(new) - size + 1)
        if tuple(new[n : n + size]) in runs
        for m in range(n, n + size)
    }
    return bool(new) and 2 * len(quoted) >= len(new)


def labels_in(reply: str) -> Labels | None:
    text = after_reasoning(reply)[-100_000:]
    for found in reversed(list(re.finditer(r'\{\s*"', text))[-20:]):
        with suppress(ValueError, msgspec.ValidationError, RecursionError):
            return msgspec.convert(
                json.JSONDecoder(strict=False).raw_decode(text, found.start())[0], Labels
            )
    return None
