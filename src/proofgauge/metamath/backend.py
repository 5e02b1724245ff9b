"""Verdicts on Metamath answers. No answer is ever run, so there is no sandbox and no worker."""

import threading
import time
from collections.abc import Sequence
from contextlib import suppress

from proofgauge.core import Backend, InputError, Message, Reason, Session, Settings, Task, Verdict
from proofgauge.core.machine import usable_cores
from proofgauge.core.options.checking import LocalOptions
from proofgauge.core.text import normalised
from proofgauge.metamath.answers import checked, proof_in
from proofgauge.metamath.database.model import Database, NoGrammar, database_of
from proofgauge.metamath.database.reading import words_of
from proofgauge.metamath.written_steps import Unreadable

GUARANTEE = "verified"
MAX_REPLY_CHARACTERS = 16_000_000
REASONS: dict[str, Reason] = {"incomplete": "hole", "too_large": "memory"}


class MetamathBackend(Backend["MetamathSession"]):
    def __init__(self, options: LocalOptions, is_public: bool = False) -> None:
        """A public one tells nothing of the files that strangers' tasks name."""
        super().__init__(options.jobs or usable_cores())
        self._timeout, self._is_public = float(options.timeout), is_public
        # Beside Lean, the project is Lean's.
        self._folder = options.project if options.backend == "metamath" else None

    @property
    def settings(self) -> Settings:
        return {"language": "metamath", "timeout": self._timeout, "guarantee": GUARANTEE}

    def database_of(self, task: Task) -> Database:
        if task.database is None:
            raise InputError(f"task {task.id[:200]!r} is not a Metamath task")
        try:
            return database_of(task, self._folder)
        except InputError:
            if self._is_public:
                cause = f"task {task.id[:200]!r}: there is no database with its path and hash here"
                raise InputError(cause) from None
            raise

    def admit(self, tasks: Sequence[Task]) -> None:
        for task in {task.database: task for task in tasks}.values():
            self.database_of(task)

    def open_session(
        self, task: Task, shared: bool, abandoned: threading.Event
    ) -> "MetamathSession":
        return MetamathSession(task, self.database_of(task), self._timeout)


class MetamathSession(Session):
    def __init__(self, task: Task, database: Database, timeout: float) -> None:
        self.task, self.database, self._timeout = task, database, timeout
        self._theorem = database.theorem(task.id)
        self._why_broken = None
        if self._theorem is None:
            self._why_broken = f"the database has no theorem {task.id[:200]!r}"
        elif task.statement.split() not in ([], database.statement(self._theorem).split()):
            self._why_broken = "`statement` is not the database's: leave it out, or extract again"

    def check(self, text: str, timeout: float | None = None) -> Verdict:
        if self._theorem is None or self._why_broken:
            return _refusal(None, "broken_task", str(self._why_broken))
        if len(text) > MAX_REPLY_CHARACTERS:
            cause = f"the reply is over {MAX_REPLY_CHARACTERS:,} characters"
            return _refusal(False, "no_answer", cause)
        proof, lines_before = proof_in(normalised(text), self.database.has_label)
        if not proof.strip():
            return _refusal(False, "no_answer", "the reply holds no proof")
        # The grammar is made once for all answers, and is charged to none.
        if not proof.lstrip().startswith("( "):
            with suppress(NoGrammar):
                self.database.prepare_for_search()
        started = time.thread_time()
        try:
            whole, fault, assertions, pairs = checked(self.database, self._theorem, proof)
        except Unreadable as why:
            return _refusal(False, "error", str(why), lines_before + why.line if why.line else None)
        seconds = time.thread_time() - started
        if seconds > min(timeout or self._timeout, self._timeout):
            return _refusal(False, "timeout", "the proof takes too long to verify")
        if fault:
            line = lines_before + fault.line if fault.line and whole == proof else None
            return _refusal(False, REASONS.get(fault.kind, "error"), words_of(fault), line)
        dependencies, label = self.database.dependencies_of(assertions), self.database.label
        if unproved := dependencies & self.database.faults.keys():
            return _refusal(False, "hole", f"it rests on the unproved `{label(min(unproved))}`")
        extra = dependencies - self.database.dependencies_of([self._theorem])
        return Verdict(
            accepted=True,
            guarantee=GUARANTEE,
            axioms=tuple(sorted(map(label, dependencies))),
            extra_axioms=tuple(sorted(map(label, extra))),
            extra_dv=tuple(pairs),
            seconds=round(seconds, 3),
        )

    def close(self) -> None:
        """The database stays open for other tasks."""


def _refusal(accepted: bool | None, reason: Reason, cause: str, line: int | None = None) -> Verdict:
    message = Message(severity="error", text=cause, line=line)
    return Verdict(accepted=accepted, reason=reason, guarantee=GUARANTEE, messages=(message,))
