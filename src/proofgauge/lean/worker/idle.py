"""Task processes that outlive their task, so that the next one needs no fork."""

import threading
from collections.abc import Callable
from contextlib import suppress

from proofgauge.lean.sandbox.limits import MB, Budget, Limits, WorkerError, WorkerTerminated
from proofgauge.lean.worker.nodes import Node, Root
from proofgauge.lean.worker.process import Process
from proofgauge.lean.worker.protocol import LearnInstances

ANSWERS_PER_PROCESS = 4096
MOST_GROWTH = 256 * MB
ANSWERS_BETWEEN_LESSONS = 8
LEARNING = Limits(10, MOST_GROWTH)


class TaskProcess:
    """`origin` tells what else it can serve."""

    def __init__(
        self, process: Process, root: Root, origin: object, indexes: frozenset[str]
    ) -> None:
        self.process, self.root, self.origin, self.indexes = process, root, origin, indexes
        self.served = self.growth = self._memory_at_start = 0

    def cap_memory(self, growth: int) -> None:
        """Once, before its first answer."""
        self._memory_at_start = self.process.memory()
        self.process.cap_memory(growth)

    def note_answer(self, budget: Budget) -> bool:
        """Gives whether it may serve another."""
        self.served += 1
        self.growth = self.process.memory() - self._memory_at_start
        is_worn = self.growth > min(budget.share, MOST_GROWTH) or self.served >= ANSWERS_PER_PROCESS
        if is_worn or self.process.tainted:
            return False
        if self.served < ANSWERS_BETWEEN_LESSONS or self.served % ANSWERS_BETWEEN_LESSONS == 0:
            with suppress(WorkerError, WorkerTerminated):
                self.process.request(LearnInstances(), LEARNING)
        return self.process.alive


class IdleProcesses:
    """Whoever takes one has it alone. Those that have waited longest make room."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._lock = threading.Lock()
        self._waiting: list[TaskProcess] = []

    def take(self, fitness: Callable[[TaskProcess], float]) -> TaskProcess | None:
        """The fittest that is above 0, and of several the last that was used."""
        with self._lock:
            living = (one for one in reversed(self._waiting) if one.process.alive)
            best = max(living, key=fitness, default=None)
            if best is None or fitness(best) <= 0:
                return None
            self._waiting.remove(best)
            return best

    def keep(self, task_process: TaskProcess) -> None:
        with self._lock:
            self._waiting.append(task_process)
            if len(self._waiting) > self._size:
                self._waiting.pop(0).process.close()

    def close_those_of(self, root: Node) -> None:
        with self._lock:
            for one in [one for one in self._waiting if one.root is root]:
                self._waiting.remove(one)
                one.process.close()
