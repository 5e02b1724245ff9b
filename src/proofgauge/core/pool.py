"""The one scheduler. Every back end, near or far, only says how a session is opened."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import Future, as_completed
from contextlib import AbstractContextManager, closing
from functools import partial
from typing import TypeVar

from proofgauge.core.lanes import Job, Lanes, Ticket
from proofgauge.core.search import EnvFault, ProofEnv
from proofgauge.core.task import Task
from proofgauge.core.verdict import Settings, Verdict

T = TypeVar("T")
# For a title and a total, gives what to call after each step.
Progress = Callable[[str, int], AbstractContextManager[Callable[[str], None]]]


class Session(ABC):
    """One task, held ready for any number of answers. It belongs to one thread."""

    task: Task

    @abstractmethod
    def check(self, text: str, timeout: float | None = None) -> Verdict:
        """`timeout` can only shorten the checker's own limit."""

    def check_all(self, texts: Sequence[str], timeout: float | None = None) -> Iterable[Verdict]:
        """Saves round trips where the checker is far away."""
        return (self.check(text, timeout) for text in texts)

    def outline(self, for_audit: bool = False) -> Mapping[str, Sequence[str]]:
        """Facts about the statement, by kind: names that a prover may use, or the audit's needs."""
        return {}

    def proof_env(self) -> ProofEnv:
        """The caller closes it. Raises `EnvFault` if the task gives none."""
        raise EnvFault("this back end has no proof states")

    @abstractmethod
    def close(self) -> None: ...


Opener = Callable[[Task, bool, threading.Event], Session]


class Checker(ABC):
    """It alone decides what is accepted."""

    def __init__(self, jobs: int) -> None:
        self.jobs = jobs
        self.lanes = Lanes(jobs)
        self.closed = threading.Event()
        self.on_close: list[Callable[[], None]] = []

    @property
    @abstractmethod
    def settings(self) -> Settings:
        """All that a verdict depends on, besides the task and the answer."""

    @abstractmethod
    def open_session(self, task: Task, shared: bool, abandoned: threading.Event) -> Session:
        """`shared` tells that other tasks will need the same context, or a longer one."""

    @abstractmethod
    def admit(self, task: Task) -> None:
        """Raises here, and not in a lane, if the task's source has moved or changed."""

    def submit(
        self, jobs: Sequence[tuple[Task, Callable[[Session], T]]], opener: Opener | None = None
    ) -> list[Future[T]]:
        """Calls each function with a session on its task, in whichever order is fastest."""
        open_session = opener or self.open_session
        tickets: list[Ticket[T]] = [Ticket() for _ in jobs]

        def serve(index: int, shared: bool) -> T:
            task, work = jobs[index]
            with closing(open_session(task, shared, tickets[index].abandoned)) as session:
                return work(session)

        chains: list[list[Job]] = []
        for chain in _chains([task for task, _ in jobs]):
            self.admit(jobs[chain[0]][0])
            chains.append([(tickets[i], partial(serve, i, len(chain) > 1)) for i in chain])
        self.lanes.add(chains)
        return list(tickets)

    def gather(
        self, jobs: Sequence[tuple[Task, Callable[[Session], T]]], progress: Progress, title: str
    ) -> list[T]:
        futures = self.submit(jobs)
        with progress(title, len(jobs)) as advance:
            for _ in as_completed(futures):
                advance("")
        return [future.result() for future in futures]

    def close(self) -> None:
        """Work that is under way raises `CheckerClosed`, and none goes on after this."""
        self.closed.set()
        self.lanes.stop()
        self._interrupt()
        for wake in self.on_close:
            wake()
        self.lanes.join()

    @abstractmethod
    def _interrupt(self) -> None:
        """Wakes the lanes that wait for a check."""


def _chains(tasks: Sequence[Task]) -> list[list[int]]:
    """Indices of tasks, in runs where each header extends the one before. Long runs go first."""

    def file_of(task: Task) -> tuple[str, str, str]:
        if task.database:
            return "", task.database.path, task.database.sha256
        return (
            task.module or "",
            repr(task.options or {}),
            task.source.sha256 if task.source else task.id if task.is_edit else "",
        )

    def order(index: int) -> tuple[object, ...]:
        task = tasks[index]
        return file_of(task), task.source.offset if task.source else 0, task.header

    chains: list[list[int]] = []
    previous = None
    for index in sorted(range(len(tasks)), key=order):
        task = tasks[index]
        if (
            previous is None
            or file_of(task) != file_of(previous)
            or not task.header.startswith(previous.header)
        ):
            chains.append([])
        chains[-1].append(index)
        previous = task
    return sorted(chains, key=lambda chain: (-len(chain), min(chain)))
