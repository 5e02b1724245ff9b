"""Every back end, near or far, only says how a session is opened. The scheduling is here."""

import math
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future, as_completed
from contextlib import AbstractContextManager, closing, contextmanager
from functools import partial
from typing import Any, ClassVar, Generic

import msgspec
from typing_extensions import TypeVar

from proofgauge.core.scheduler import Scheduler, Ticket
from proofgauge.core.search import EnvFault
from proofgauge.core.task import Task
from proofgauge.core.verdict import Settings, Verdict

T = TypeVar("T")
# For a title and a total, gives what to call after each step.
Progress = Callable[[str, int], AbstractContextManager[Callable[[str], None]]]


class Query(msgspec.Struct, Generic[T], tag=True, kw_only=True):
    """What a prover may ask about a task, short of a verdict. Each domain has its own.

    A query holds all that its reply depends on, so any worker can answer it. Those with one `cache`
    go to one session where they can, which may keep what they share.
    """

    reply: ClassVar[Any]
    cache: str = ""


class Session(ABC):
    """One task, held ready for any number of answers. One thread uses it at a time."""

    task: Task
    # The bytes of memory that it keeps between checks, as far as that is known.
    memory = 0

    @abstractmethod
    def check(self, text: str, timeout: float | None = None) -> Verdict:
        """`timeout` can only shorten the checker's own limit."""

    def check_all(self, texts: Sequence[str], timeout: float | None = None) -> Iterable[Verdict]:
        """Saves round trips where the checker is far away."""
        return (self.check(text, timeout) for text in texts)

    def outline(self, for_audit: bool = False) -> Mapping[str, Sequence[str]]:
        """Facts about the statement, by kind: names that a prover may use, or the audit's needs."""
        return {}

    def ask(self, query: Query[T]) -> T:
        """Raises `EnvFault` if there is no reply."""
        raise EnvFault("this back end answers no queries")

    def for_part(self, task: Task) -> "Session":
        """A session on a task that this one has given rise to, such as a step of a sketch."""
        raise EnvFault("this session serves one task alone")

    @abstractmethod
    def close(self) -> None: ...


S = TypeVar("S", bound=Session, default=Session, covariant=True)
OwnSession = TypeVar("OwnSession", bound=Session)


class _CallAbandoned(threading.Event):
    """For a session that serves many calls: whether the one under way is abandoned."""

    of_call: threading.Event | None = None

    def is_set(self) -> bool:
        return (event := self.of_call) is not None and event.is_set()


class Backend(ABC, Generic[S]):
    """It alone decides what is accepted."""

    answers_queries = False

    def __init__(self, jobs: int) -> None:
        self.jobs = jobs
        self.slots = Scheduler(jobs)
        self.closed = threading.Event()
        self.on_close: list[Callable[[], None]] = []
        # The sessions that `lease` keeps between calls, the least recently used first.
        self.idle_limit, self.idle_memory = 8 * jobs, math.inf
        self._idle: list[tuple[str, S, _CallAbandoned]] = []
        self._idle_lock = threading.Lock()

    @property
    @abstractmethod
    def settings(self) -> Settings:
        """All that a verdict depends on, besides the task and the answer."""

    @abstractmethod
    def open_session(self, task: Task, shared: bool, abandoned: threading.Event) -> S:
        """`shared` tells that other tasks will need the same context, or a longer one."""

    def admit(self, tasks: Sequence[Task]) -> None:
        """Raises here, and not in a slot, if a source has moved or changed. It may take long."""

    def follow_rebuilds(self) -> None:
        """A library that is built again is then loaded again, and not refused."""

    def submit(self, jobs: Sequence[tuple[Task, Callable[[S], T]]]) -> list[Future[T]]:
        """Calls each function with a session on its task, in whichever order is fastest."""
        return self.submit_with(self.open_session, jobs)

    def submit_with(
        self,
        open_session: Callable[[Task, bool, threading.Event], OwnSession],
        jobs: Sequence[tuple[Task, Callable[[OwnSession], T]]],
    ) -> list[Future[T]]:
        self.admit(tasks := [task for task, _ in jobs])
        tickets: list[Ticket[T]] = [Ticket() for _ in jobs]

        def serve(index: int, shared: bool) -> T:
            task, work = jobs[index]
            with closing(open_session(task, shared, tickets[index].abandoned)) as session:
                return work(session)

        chains = _chains(tasks)
        self.slots.add([[(tickets[i], partial(serve, i, len(c) > 1)) for i in c] for c in chains])
        return list(tickets)

    def gather(
        self, jobs: Sequence[tuple[Task, Callable[[S], T]]], progress: Progress, title: str
    ) -> list[T]:
        futures = self.submit(jobs)
        with progress(title, len(jobs)) as advance:
            for _ in as_completed(futures):
                advance("")
        return [future.result() for future in futures]

    def call(self, task: Task, key: str, work: Callable[[S], T]) -> Future[T]:
        """Takes a slot for this call alone. Calls that wait with one key are served together."""

        def serve() -> T:
            with self.lease(task, key, abandoned=ticket.abandoned) as session:
                return work(session)

        ticket = Ticket[T]()
        self.slots.add([[(ticket, serve)]], key)
        return ticket

    @contextmanager
    def lease(
        self, task: Task, key: str, shared: bool = False, abandoned: threading.Event | None = None
    ) -> Iterator[S]:
        """A session that is kept for the next call with this key, which must identify the task."""
        with self._idle_lock:
            places = [place for place, one in enumerate(self._idle) if one[0] == key]
            kept = self._idle.pop(places[-1]) if places else None
        relay = kept[2] if kept else _CallAbandoned()
        relay.of_call = abandoned
        session = kept[1] if kept else self.open_session(task, shared, relay)
        try:
            yield session
        finally:
            # One that was broken off may hold dead processes.
            if relay.is_set():
                session.close()
            else:
                relay.of_call = None
                with self._idle_lock:
                    self._idle.append((key, session, relay))
                self.close_idle(self.idle_limit)

    def close_idle(self, keep: int, key: str | None = None) -> None:
        """Of all, or of those with this key, it keeps the `keep` last used that fit in memory."""
        with self._idle_lock:
            chosen = [one for one in self._idle if key in (None, one[0])]
            surplus = chosen[: max(0, len(chosen) - keep)]
            kept = chosen[len(surplus) :]
            while len(kept) > 1 and sum(one[1].memory for one in kept) > self.idle_memory:
                surplus.append(kept.pop(0))
            self._idle = [one for one in self._idle if one not in surplus]
        for _, session, _ in surplus:
            session.close()

    def close(self) -> None:
        """Work that is under way raises `CheckerClosed`, and none goes on after this."""
        self.closed.set()
        self.slots.stop()
        self._interrupt()
        for wake in self.on_close:
            wake()
        self.slots.join()
        self.close_idle(0)

    def _interrupt(self) -> None:
        """Wakes the slots that wait for a check."""


def _chains(tasks: Sequence[Task]) -> list[list[int]]:
    """Indices of tasks, in runs where each header extends the one before. Long runs go first."""

    def order(index: int) -> tuple[object, ...]:
        task = tasks[index]
        return task.library, task.source.offset if task.source else 0, task.header

    chains: list[list[int]] = []
    previous = None
    for index in sorted(range(len(tasks)), key=order):
        task = tasks[index]
        if (
            previous is None
            or task.library != previous.library
            or not task.header.startswith(previous.header)
        ):
            chains.append([])
        chains[-1].append(index)
        previous = task
    return sorted(chains, key=lambda chain: (-len(chain), min(chain)))
