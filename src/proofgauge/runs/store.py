"""A run folder: one SQLite file, with a transaction for each row."""

import os
import sqlite3
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any

import msgspec

from proofgauge.core import InputError, Reply, Result, Settings, Task, Usage
from proofgauge.core.edit import Control
from proofgauge.runs.resume import Earlier, claim_folder, require_resumable, require_same
from proofgauge.runs.rows import Labels

RUN_FORMAT = 1
DATABASE = "run.sqlite"
SCHEMA = f"""
BEGIN;
CREATE TABLE about (key TEXT PRIMARY KEY, value BLOB NOT NULL);
CREATE TABLE tasks (
    id TEXT PRIMARY KEY, position INTEGER NOT NULL, digest TEXT NOT NULL, labels BLOB NOT NULL
);
CREATE TABLE replies (
    task_id TEXT NOT NULL REFERENCES tasks, sample INTEGER NOT NULL, round INTEGER NOT NULL,
    reply BLOB NOT NULL, PRIMARY KEY (task_id, sample, round)
);
CREATE TABLE results (
    task_id TEXT NOT NULL REFERENCES tasks, sample INTEGER NOT NULL, accepted INTEGER,
    row BLOB NOT NULL, PRIMARY KEY (task_id, sample)
);
PRAGMA user_version = {RUN_FORMAT};
COMMIT;
"""


def key_of(control: Control) -> str:
    return f"control {control.kind} {control.number} {control.task_id}"


class RunStore:
    def __init__(self, folder: Path, database: sqlite3.Connection) -> None:
        self.folder = folder
        self._database = database
        self._lock = threading.Lock()

    def close(self) -> None:
        """After Ctrl-C, an attempt may still be storing a reply."""
        with self._lock:
            self._database.close()

    def about(self, key: str) -> Any:
        found = self._database.execute("SELECT value FROM about WHERE key = ?", (key,)).fetchone()
        return msgspec.json.decode(found[0]) if found else None

    def plan(
        self, tasks: Sequence[Task], samples: int, settings: Settings, **about: object
    ) -> None:
        """Starts the run, or widens it. Stored rows must keep their meaning."""
        started = "SELECT 1 FROM results WHERE accepted NOT NULL UNION ALL SELECT 1 FROM replies"
        if self._database.execute(started).fetchone():
            self._require_growth(tasks, samples, settings)
        encode = msgspec.json.encode
        with self._database:
            self._database.execute("DELETE FROM results WHERE accepted IS NULL")
            self._database.execute("DELETE FROM tasks")
            self._database.executemany(
                "INSERT INTO tasks VALUES (?, ?, ?, ?)",
                ((t.id, n, t.digest, encode(Labels.of(t))) for n, t in enumerate(tasks)),
            )
            self._note(about | {"settings": settings, "samples": samples})

    def _note(self, about: Mapping[str, object]) -> None:
        values = ((key, msgspec.json.encode(value)) for key, value in about.items())
        self._database.executemany("INSERT OR REPLACE INTO about VALUES (?, ?)", values)

    def note(self, **about: object) -> None:
        with self._lock, self._database:
            self._note(about)

    def add_control(self, control: Control) -> None:
        self.note(**{key_of(control): control})

    def replace_labels(self, labelled: Sequence[Control]) -> None:
        with self._lock, self._database:
            self._database.execute("DELETE FROM about WHERE key LIKE 'control labelled %'")
            self._note({key_of(control): control for control in labelled})

    def controls(self) -> list[Control]:
        rows = self._database.execute(
            "SELECT value FROM about WHERE key LIKE 'control %' ORDER BY key"
        )
        return [msgspec.json.decode(value, type=Control) for (value,) in rows]

    def _require_growth(self, tasks: Sequence[Task], samples: int, settings: Settings) -> None:
        require_same(self.about("settings"), settings, self.folder)
        stored = self._database.execute(
            "SELECT id, ?, EXISTS (SELECT 1 FROM results WHERE task_id = id"
            " AND accepted NOT NULL UNION ALL SELECT 1 FROM replies WHERE task_id = id), digest"
            " FROM tasks ORDER BY position",
            (self.about("samples") - 1,),
        )
        plan = [(task, samples) for task in tasks]
        require_resumable(self.folder, map(Earlier._make, stored.fetchall()), plan)

    def tasks(self) -> dict[str, Labels]:
        rows = self._database.execute("SELECT id, labels FROM tasks ORDER BY position")
        return {name: msgspec.json.decode(labels, type=Labels) for name, labels in rows}

    def digests(self) -> dict[str, str]:
        return dict(self._database.execute("SELECT id, digest FROM tasks ORDER BY position"))

    def finished(self) -> set[tuple[str, int]]:
        return set(
            self._database.execute("SELECT task_id, sample FROM results WHERE accepted NOT NULL")
        )

    def successes(self) -> list[tuple[str, int]]:
        return list(self._database.execute("SELECT task_id, sample FROM results WHERE accepted"))

    def add(self, result: Result) -> None:
        values = (result.task_id, result.sample, result.accepted, msgspec.json.encode(result))
        with self._lock, self._database:
            self._database.execute("INSERT OR REPLACE INTO results VALUES (?, ?, ?, ?)", values)

    def results(self) -> Iterator[Result]:
        """With the labels that their tasks have now."""
        for name, labels in self.tasks().items():
            yield from self.results_of(name, labels)

    def results_of(self, name: str, labels: Labels) -> list[Result]:
        rows = self._database.execute(
            "SELECT row FROM results WHERE task_id = ? ORDER BY sample", (name,)
        )
        fields = msgspec.structs.asdict(labels)
        return [
            msgspec.structs.replace(msgspec.json.decode(row, type=Result), **fields)
            for (row,) in rows.fetchall()
        ]

    def reply(self, task: Task, sample: int, round_number: int) -> Reply | None:
        with self._lock:
            found = self._database.execute(
                "SELECT reply FROM replies WHERE task_id = ? AND sample = ? AND round = ?",
                (task.id, sample, round_number),
            ).fetchone()
        return msgspec.json.decode(found[0], type=Reply) if found else None

    def add_reply(self, task: Task, sample: int, round_number: int, reply: Reply) -> None:
        values = (task.id, sample, round_number, msgspec.json.encode(reply))
        with self._lock, self._database:
            self._database.execute("INSERT INTO replies VALUES (?, ?, ?, ?)", values)

    def add_spending(self, task: Task, sample: int, usage: Usage) -> None:
        """For a search, whose replies are not kept. It stands as a reply with no text, in a
        round below 0, which is never replayed."""
        place, reply = (task.id, sample), msgspec.json.encode(Reply(text="", usage=usage))
        with self._lock, self._database:
            self._database.execute(
                "INSERT INTO replies SELECT ?, ?, -1 - COUNT(*), ? FROM replies"
                " WHERE task_id = ? AND sample = ?",
                (*place, reply, *place),
            )

    def spent(self, sample: tuple[str, int] | None = None) -> Usage:
        """On one sample of a task, or on all."""
        decode = msgspec.json.Decoder(Reply).decode
        only = " WHERE task_id = ? AND sample = ?" if sample else ""
        replies = self._database.execute(f"SELECT reply FROM replies{only}", sample or ())
        return sum((decode(reply).usage for (reply,) in replies), Usage())


@contextmanager
def open_run(folder: Path, *, write: bool = False) -> Iterator[RunStore]:
    path = folder / DATABASE
    with ExitStack() as stack:
        if write:
            claim_folder(folder, stack)
        elif not path.is_file():
            raise InputError(f"not a run folder: it has no {DATABASE}", folder)
        try:
            database = stack.enter_context(closing(_connect(path, write)))
            found = database.execute("PRAGMA user_version").fetchone()[0]
            if found > RUN_FORMAT:
                raise InputError(f"run format {found} needs a newer proofgauge", folder)
            if write:
                database.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;")
                if found == 0:
                    database.executescript(SCHEMA)
            store = stack.enter_context(closing(RunStore(folder, database)))
            if not write and (found == 0 or store.about("samples") is None):
                raise InputError("the run has not started", folder)
            yield store
        except (sqlite3.Error, msgspec.DecodeError) as error:
            advice = " The rows so far are kept: make room, and run the same command."
            is_full = getattr(error, "sqlite_errorname", "").startswith(
                ("SQLITE_FULL", "SQLITE_IOERR")
            )
            cause = f"cannot write ({error}).{advice}" if is_full else str(error)
            raise InputError(cause, path) from None


def _connect(path: Path, write: bool) -> sqlite3.Connection:
    # On a read-only disk SQLite cannot make the side files that it wants even for reading.
    frozen = not write and not os.access(path.parent, os.W_OK) and not Path(f"{path}-wal").exists()
    address = path.resolve().as_uri() + ("?immutable=1" if frozen else "")
    return sqlite3.connect(address, uri=True, timeout=60, check_same_thread=False)
