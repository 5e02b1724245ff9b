"""Threads that each drive one worker at a time, and keep to one file while it lasts."""

import threading
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Any

from proofgauge.core import CheckerClosed

Job = tuple[Future[Any], Callable[[], Any]]


@dataclass(eq=False)
class _Chain:
    """Jobs whose contexts each extend the one before."""

    jobs: deque[Job] = field(default_factory=deque)


class Lanes:
    def __init__(self, count: int) -> None:
        self._changed = threading.Condition()
        self._waiting: deque[_Chain] = deque()
        self._started: list[_Chain] = []
        self._closed = False
        self._threads = [
            threading.Thread(target=self._drive, name=f"proofgauge-lane-{n}", daemon=True)
            for n in range(count)
        ]
        for thread in self._threads:
            thread.start()

    def add(self, chains: Sequence[Sequence[Job]]) -> None:
        with self._changed:
            if self._closed:
                raise CheckerClosed
            self._waiting.extend(_Chain(deque(jobs)) for jobs in chains)
            self._changed.notify_all()

    def _next(self, chain: _Chain) -> tuple[_Chain, Job] | None:
        """Its own chain, else a new one, else a share of the longest that another lane is on."""
        with self._changed:
            while not chain.jobs:
                self._started = [other for other in self._started if other.jobs]
                if self._closed:
                    return None
                if self._waiting:
                    chain = self._waiting.popleft()
                    self._started.append(chain)
                elif self._started:
                    chain = max(self._started, key=lambda other: len(other.jobs))
                else:
                    self._changed.wait()
            return chain, chain.jobs.popleft()

    def _drive(self) -> None:
        chain = _Chain()
        while step := self._next(chain):
            chain, (future, work) = step
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(work())
                except BaseException as error:
                    future.set_exception(error)
            del step, future, work

    def stop(self) -> None:
        """Fails what has not started."""
        with self._changed:
            self._closed = True
            for chain in [*self._waiting, *self._started]:
                while chain.jobs:
                    future, _ = chain.jobs.pop()
                    if future.set_running_or_notify_cancel():
                        future.set_exception(CheckerClosed())
            self._changed.notify_all()

    def join(self) -> None:
        for thread in self._threads:
            if thread is not threading.current_thread():
                thread.join()
