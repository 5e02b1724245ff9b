"""What runs on each node of a cluster: one checker, whose lanes the driver drives."""

import threading
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from proofgauge.core import ProofgaugeError, Session, Settings, Task, Verdict
from proofgauge.lean.backends import Local, open_local
from proofgauge.lean.rules import Rules
from proofgauge.lean.workspace import open_workspace

T = TypeVar("T")


@dataclass(frozen=True)
class Refusal:
    """A `ProofgaugeError`, which Ray would wrap in a traceback."""

    text: str


class Node:
    def start(
        self,
        project: Path | None,
        rules: Rules,
        backend: Local,
        allow_weak: bool,
        tasks: Sequence[Task],
    ) -> tuple[Settings, int] | Refusal:
        try:
            self._checker = open_local(
                open_workspace(project), rules, backend, allow_weak, tasks=tasks
            )
        except ProofgaugeError as error:
            return Refusal(str(error))
        # A judge belongs to a thread, and follows it down a file.
        self._threads = [ThreadPoolExecutor(1) for _ in range(self._checker.jobs)]
        self._sessions: dict[int, Session] = {}
        return self._checker.settings, self._checker.jobs

    def check_all(
        self, slot: int, task: Task, shared: bool, texts: Sequence[str], timeout: float | None
    ) -> list[Verdict] | Refusal:
        return self._in_session(slot, task, shared, lambda s: list(s.check_all(texts, timeout)))

    def outline(
        self, slot: int, task: Task, shared: bool, for_audit: bool
    ) -> Mapping[str, Sequence[str]] | Refusal:
        return self._in_session(slot, task, shared, lambda session: session.outline(for_audit))

    def _in_session(
        self, slot: int, task: Task, shared: bool, work: Callable[[Session], T]
    ) -> T | Refusal:
        """A session stays open until its slot is given another task."""

        def serve() -> T:
            if slot in self._sessions and self._sessions[slot].task != task:
                self._sessions.pop(slot).close()
            if slot not in self._sessions:
                self._sessions[slot] = self._checker.open_session(task, shared, threading.Event())
            return work(self._sessions[slot])

        try:
            return self._threads[slot].submit(serve).result()
        except ProofgaugeError as error:
            return Refusal(str(error))
