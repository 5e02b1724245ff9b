"""Dates theorems and files from git. Where in doubt, the earlier date is taken.

One pass over the history notes when each theorem was first seen under any of three keys: its name,
its statement in its namespace, and its statement with its proof. A theorem that keeps one key from
one commit to the next keeps its date, so moves, renames and new proofs do not make it new.
"""

import datetime
import logging
import subprocess
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec

from proofgauge.core import SetupError, Task
from proofgauge.core.files.source import read_source
from proofgauge.core.task import Created
from proofgauge.core.text import decoded, normalised
from proofgauge.lean.syntax.text import Command, body_start, declarations, last_part, masked
from proofgauge.lean.toolchain.git import GIT, git

log = logging.getLogger("proofgauge")
# Marks what a shallow clone has from its start.
UNKNOWN = Created()


@dataclass(frozen=True)
class _Change:
    made: Created
    before: str
    path: str
    blob: str


def _keys(code: str, theorem: Command) -> tuple[int, ...]:
    after_name = theorem.name_span[1]
    cut = body_start(code, after_name, theorem.stop)
    statement, proof = (
        "".join(part.split()) for part in (code[after_name:cut], code[cut : theorem.stop])
    )
    home = theorem.full_name.rpartition(".")[0]
    return hash(theorem.full_name), hash((home, statement)), hash((statement, proof, None))


def _theorems(text: str) -> Iterator[tuple[Command, tuple[int, ...]]]:
    code = masked(text)
    for found in declarations(text):
        if found.keyword in ("theorem", "lemma") and found.name:
            yield found, _keys(code, found)


def _earliest(*dates: Created | None) -> Created:
    return min((date for date in dates if date is not None), key=lambda created: created.date or "")


class History:
    def __init__(self, project: Path) -> None:
        self._project = project
        self._top = Path(git(self._project, "rev-parse", "--show-toplevel").rstrip("\n"))
        shallow = project / git(self._project, "rev-parse", "--git-path", "shallow").rstrip("\n")
        self._cut_off = set(shallow.read_text().split()) if shallow.is_file() else set()
        self._files: dict[str, Created] = {}
        self._theorems: dict[int, Created] = {}
        self._today = Created(date=datetime.date.today().isoformat())
        if self._cut_off:
            log.warning(
                "%s is a shallow clone, so what its oldest commit has gets no date. "
                "`git fetch --unshallow` mends that.",
                self._top,
            )
        self._read()

    def _changes(self) -> Iterator[_Change]:
        """Oldest first. A merge shows its branch again, which changes no date."""
        listing = git(self._project,
            "log", "-z", "--reverse", "--date-order", "--full-history", "--raw",
            "--no-abbrev", "--no-color", "--find-renames", "--diff-merges=first-parent",
            "--format=%x01%H %as %cs", "--", ":(top)*.lean",
        )  # fmt: skip
        fields = iter(listing.split("\0"))
        made = UNKNOWN
        for field in fields:
            words = field.strip().split()
            if field.lstrip("\n").startswith("\x01"):
                commit, *dates = field.strip("\n\x01").split()
                made = UNKNOWN if commit in self._cut_off else Created(commit, min(dates))
            elif words and words[0].startswith(":"):
                before = next(fields)
                path = next(fields) if words[-1][0] in "RC" else before
                if words[-1] != "D" and words[1].startswith("100"):
                    yield _Change(made, before, path, words[3])

    def _read(self) -> None:
        command = [*GIT, "cat-file", "--batch"]
        seen: set[str] = set()
        with subprocess.Popen(
            command, cwd=self._project, stdin=subprocess.PIPE, stdout=subprocess.PIPE
        ) as reader:
            assert reader.stdin and reader.stdout
            for change in self._changes():
                known = (self._files.get(path) for path in (change.before, change.path))
                self._files[change.path] = _earliest(change.made, *known)
                if change.blob in seen:
                    continue
                seen.add(change.blob)
                reader.stdin.write(f"{change.blob}\n".encode())
                reader.stdin.flush()
                heading = reader.stdout.readline().split()
                if len(heading) != 3:
                    raise SetupError(f"git lacks the text of {change.path} at {change.made.commit}")
                text = decoded(reader.stdout.read(int(heading[2]) + 1))
                for _, keys in _theorems(normalised(text)):
                    first = _earliest(change.made, *map(self._theorems.get, keys))
                    self._theorems.update(dict.fromkeys(keys, first))

    def dated(self, tasks: Sequence[Task]) -> Iterator[Task]:
        """The tasks of one file. What is not committed is of today."""
        if not tasks or not tasks[0].source:
            return
        path = self._project / tasks[0].source.path
        text = read_source(path).text
        relative = path.parent.resolve().joinpath(path.name)
        in_git = relative.is_relative_to(self._top) and str(relative.relative_to(self._top))
        of_file = self._files.get(in_git or "", self._today)
        written = list(_theorems(text))
        for task in tasks:
            assert task.source
            short = last_part(task.id.rpartition(":")[2])
            stop = task.source.offset + len(task.statement) + len(task.reference or "")
            own = (
                keys
                for theorem, keys in written
                if task.source.offset <= theorem.keyword_at < stop and theorem.name.endswith(short)
            )
            # One that a command generates is no younger than its file, for all that is known.
            keys = next(own, None)
            made = _earliest(self._today, *map(self._theorems.get, keys)) if keys else of_file
            yield msgspec.structs.replace(
                task,
                created=None if made is UNKNOWN else made,
                file_created=None if of_file is UNKNOWN else of_file,
            )
