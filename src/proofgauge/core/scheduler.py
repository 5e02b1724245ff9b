"""Worker slots: threads that each drive one worker, and keep to one file while it lasts."""

import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Any, TypeVar
from weakref import WeakValueDictionary

from proofgauge.core.errors import CheckerClosed

T = TypeVar("T")
# How long a worker slot stays with one batch while another waits.
TURN_SECONDS = 0.5


class Abandoned(Exception):
    """Nobody waits for the result any more."""


class Ticket(Future[T]):
    """A future whose `cancel` also reaches work that has started, if that heeds `abandoned`."""

    def __init__(self) -> None:
        super().__init__()
        self.abandoned = threading.Event()

    def cancel(self) -> bool:
        self.abandoned.set()
        return super().cancel()


Job = tuple[Future[Any], Callable[[], Any]]


@dataclass(eq=False)
class _Batch:
    chains: deque["_Chain"] = field(default_factory=deque)


@dataclass(eq=False)
class _Chain:
    """Jobs whose contexts each extend the one before."""

    jobs: deque[Job] = field(default_factory=deque)
    batch: _Batch = field(default_factory=_Batch)


class Scheduler:
    """Batches take turns, so that a large one does not starve a small one."""

    def __init__(self, count: int) -> None:
        self._changed = threading.Condition()
        self._waiting: deque[_Batch] = deque()
        self._started: set[_Chain] = set()
        self._by_key: WeakValueDictionary[str, _Chain] = WeakValueDictionary()
        self._closed = False
        self._threads: list[threading.Thread] = []
        self.grow_to(count)

    def grow_to(self, count: int) -> None:
        with self._changed:
            for number in range(len(self._threads), count):
                name = f"proofgauge-slot-{number}"
                self._threads.append(threading.Thread(target=self._drive, name=name, daemon=True))
                self._threads[-1].start()

    def add(self, chains: Sequence[Sequence[Job]], key: str | None = None) -> None:
        """One chain with a `key` joins the last that had it, if that still has jobs."""
        batch = _Batch()
        batch.chains.extend(_Chain(deque(jobs), batch) for jobs in chains)
        with self._changed:
            if self._closed:
                raise CheckerClosed
            if key and (last := self._by_key.get(key)) and last.jobs:
                last.jobs.extend(batch.chains.pop().jobs)
            elif batch.chains:
                self._waiting.append(batch)
                if key:
                    self._by_key[key] = batch.chains[0]
            self._changed.notify_all()

    def _give_way(self, chain: _Chain) -> _Chain:
        with self._changed:
            if not chain.jobs or all(batch is chain.batch for batch in self._waiting):
                return chain
            if chain in self._started:
                self._started.remove(chain)
                if chain.batch.chains:
                    self._waiting.remove(chain.batch)
                chain.batch.chains.appendleft(chain)
                self._waiting.append(chain.batch)
            return _Chain()

    def _next(self, chain: _Chain) -> tuple[_Chain, Job] | None:
        """Its own chain, else a new one, else a share of the longest that another slot is on."""
        with self._changed:
            while not chain.jobs:
                self._started = {other for other in self._started if other.jobs}
                if self._closed:
                    return None
                if self._waiting:
                    batch = self._waiting.popleft()
                    chain = batch.chains.popleft()
                    self._started.add(chain)
                    if batch.chains:
                        self._waiting.append(batch)
                elif self._started:
                    chain = max(self._started, key=lambda other: len(other.jobs))
                else:
                    self._changed.wait()
            return chain, chain.jobs.popleft()

    def _drive(self) -> None:
        chain, since = _Chain(), 0.0
        while step := self._next(chain):
            if step[0] is not chain:
                since = time.monotonic()
            chain, (future, work) = step
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(work())
                except BaseException as error:
                    future.set_exception(error)
            del step, future, work
            if time.monotonic() - since > TURN_SECONDS:
                chain = self._give_way(chain)

    def stop(self) -> None:
        """Fails what has not started."""
        with self._changed:
            self._closed = True
            for chain in [*(c for batch in self._waiting for c in batch.chains), *self._started]:
                while chain.jobs:
                    future, _ = chain.jobs.pop()
                    if future.set_running_or_notify_cancel():
                        future.set_exception(CheckerClosed())
            self._changed.notify_all()

    def join(self) -> None:
        for thread in self._threads:
            if thread is not threading.current_thread():
                thread.join()
