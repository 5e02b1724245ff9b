"""Which theorems of which database a command works on."""

import fnmatch
import re
from collections.abc import Sequence
from pathlib import Path

from proofgauge.core import InputError, Task
from proofgauge.core.files.outputs import Kind, refuse_to_overwrite
from proofgauge.metamath.database.model import Database, open_database, theorems_of

# Theorems, each with its split if it has one.
Chosen = dict[int, str | None]


def choose(
    source: Path,
    patterns: Sequence[str],
    tasks: Sequence[Task] | None = None,
    split: str | None = None,
    project: Path | None = None,
) -> tuple[Database, Chosen]:
    """`source` is a database, or the file of `tasks`, which point to one."""
    chosen: Chosen
    if tasks is None:
        if split:
            raise InputError("--split needs a task file in place of the database", source)
        database = open_database(source)
        chosen = dict.fromkeys(database.of_kinds("p"))
    else:
        database, found = theorems_of(tasks, source, project)
        chosen = {t: task.split for t, task in found.items() if split in (None, task.split)}
    database.require_valid()
    wanted = set(matching(list(map(database.label, chosen)), patterns, source))
    chosen = {
        theorem: name for theorem, name in chosen.items() if database.label(theorem) in wanted
    }
    if split and not chosen:
        raise InputError(f"no task is in the split {split!r}", source)
    return database, chosen


def matching(labels: Sequence[str], patterns: Sequence[str], source: Path) -> Sequence[str]:
    """With no pattern, all of them."""
    found = []
    for pattern in patterns:
        if not (matches := list(filter(re.compile(fnmatch.translate(pattern)).match, labels))):
            raise InputError(f"no theorem's label matches {pattern!r}", source)
        found += matches
    return found if patterns else labels


def protect(output: Path, database: Database, *others: Path, kind: Kind = Kind.DATABASE) -> None:
    refuse_to_overwrite(output, kind, *map(Path, database.native.paths()), *others)
