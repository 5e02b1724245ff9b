"""What the loop puts between an attempt and its back end."""

from collections.abc import Callable, Mapping, Sequence
from typing import TypeVar

from proofgauge.core import Backend, InputError, Query, Session, Task, Verdict

T = TypeVar("T")


class WatchedSession(Session):
    """It remembers a check that gave no verdict, which a prover may take for a rejection."""

    def __init__(self, session: Session, whole: "WatchedSession | None" = None) -> None:
        self._session, self.task, self._whole = session, session.task, whole
        self.fault: Verdict | None = None

    def check(self, text: str, timeout: float | None = None) -> Verdict:
        verdict = self._session.check(text, timeout)
        if verdict.accepted is None:
            self.fault = verdict
            # A part that is broken was made from the prover's own text.
            if self._whole and verdict.reason != "broken_task":
                self._whole.fault = verdict
        return verdict

    def outline(self, for_audit: bool = False) -> Mapping[str, Sequence[str]]:
        return self._session.outline(for_audit)

    def ask(self, query: Query[T]) -> T:
        return self._session.ask(query)

    def for_part(self, task: Task) -> Session:
        return WatchedSession(self._session.for_part(task), self._whole or self)

    def close(self) -> None:
        """The loop still needs the session."""


class BorrowingSession(Session):
    """It takes a worker slot for each call, and holds none in between."""

    def __init__(self, backend: Backend | None, task: Task, digest: str) -> None:
        self._backend, self.task, self._digest = backend, task, digest
        self._last: tuple[str, Verdict] | None = None

    def _call(self, work: Callable[[Session], T], cache: str = "") -> T:
        if self._backend is None:
            raise InputError("`generate` checks nothing: use `run` for this prover")
        return self._backend.call(self.task, self._digest + cache, work).result()

    def check(self, text: str, timeout: float | None = None) -> Verdict:
        # The loop checks an attempt's answer, which the prover has often just checked.
        if self._last and self._last[0] == text and timeout is None:
            return self._last[1]
        verdict = self._call(lambda session: session.check(text, timeout))
        self._last = (text, verdict) if timeout is None and verdict.accepted is not None else None
        return verdict

    def outline(self, for_audit: bool = False) -> Mapping[str, Sequence[str]]:
        return self._call(lambda session: session.outline(for_audit))

    def ask(self, query: Query[T]) -> T:
        return self._call(lambda session: session.ask(query), query.cache)

    def for_part(self, task: Task) -> Session:
        return BorrowingSession(self._backend, task, task.digest)

    def close(self) -> None:
        """The back end keeps what the next call may need."""
