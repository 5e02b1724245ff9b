"""The processes that others are forked from."""

import threading
import time
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field

from proofgauge.lean.sandbox.limits import WorkerError, WorkerTerminated
from proofgauge.lean.worker.process import BrokenTaskError, Process, ProcessGroup
from proofgauge.lean.worker.protocol import BuildIndex
from proofgauge.lean.worker.verifier import KernelVerifier, Layer

# A prefix snapshot that took this long to make is kept when a longer one is made from it.
CHECKPOINT_SECONDS = 1.0


@dataclass(frozen=True)
class ElabOptions:
    """How a header is read."""

    # Whether to keep what each proof did about each goal.
    records: bool = False
    # Whether to go on after an error.
    tolerant: bool = False


PLAIN = ElabOptions()


@dataclass(frozen=True)
class Context:
    text: str
    module: str
    options: tuple[tuple[str, str], ...]
    # Prefix snapshots of different kinds never stand in for each other.
    kind: object = None

    @staticmethod
    def of(
        text: str,
        module: str | None,
        options: Mapping[str, object] | None,
        elab_options: ElabOptions = PLAIN,
    ) -> "Context":
        spelled = (
            (name, str(value).lower() if isinstance(value, bool) else str(value))
            for name, value in (options or {}).items()
        )
        return Context(text, module or "Main", tuple(sorted(spelled)), elab_options)


@dataclass(eq=False, kw_only=True)
class Node:
    """A process that others are forked from. Its maker holds `lock` until it is ready."""

    process: Process | None = None
    failure: BrokenTaskError | None = None
    indexes: frozenset[str] = frozenset()
    lock: threading.RLock = field(default_factory=threading.RLock)
    pins: int = 1
    used: float = 0.0
    memory: int = 0
    # What a fork costs, with its page faults and its exit.
    fork_seconds: float = 0.0
    # Idle forks that stand in for it, each with the indexes that it has.
    _copies: list[tuple[Process, frozenset[str]]] = field(default_factory=list)
    _waited: float = 0.0

    def ready(self) -> Process:
        with self.lock:
            if self.failure:
                raise BrokenTaskError(*self.failure.messages)
            if self.process is None or not self.process.alive:
                raise WorkerError("a prefix snapshot has ended")
            return self.process

    def fork(self) -> Process:
        with self.lend(itself=True) as process:
            return process.fork()

    @contextmanager
    def lend(self, itself: bool) -> Iterator[Process]:
        """Its process or a copy. A copy is made once waiting for turns has cost as much."""
        with ExitStack() as stack:
            if itself and self.lock.acquire(blocking=False):
                stack.callback(self.lock.release)
                yield self.ready()
                return
            if (copy := self._idle_copy()) is None:
                asked = time.monotonic()
                with self.lock:
                    self._waited += time.monotonic() - asked
                    if itself and self._waited < self.fork_seconds:
                        yield self.ready()
                        return
                    self._waited = 0.0
                    copy = self.ready().fork(), self.indexes
            stack.callback(self._copies.append, copy)
            yield copy[0]

    def _idle_copy(self) -> tuple[Process, frozenset[str]] | None:
        with suppress(IndexError):
            while True:
                process, indexes = self._copies.pop()
                if process.alive and indexes == self.indexes:
                    return process, indexes
                process.close()
        return None

    def build_indexes(self, wanted: frozenset[str]) -> None:
        if wanted <= self.indexes:
            return
        with self.lock:
            for index in wanted - self.indexes:
                before = self.ready().memory()
                try:
                    self.ready().request(BuildIndex(index))
                except WorkerTerminated as end:
                    raise WorkerError(f"while building an index, {end}") from None
                self.indexes |= {index}
                self.memory += self.ready().memory() - before

    def close(self) -> None:
        while self._copies:
            self._copies.pop()[0].close()
        if self.process:
            self.process.close()
            self.process = None

    @property
    def processes(self) -> int:
        return 1 + len(self._copies)

    @property
    def dead(self) -> bool:
        return self.process is not None and not self.process.alive


@dataclass(eq=False, kw_only=True)
class Root(Node):
    process_group: ProcessGroup | None = None
    verifiers: dict[int, KernelVerifier] = field(default_factory=dict)
    is_large: bool = False
    # A newer one has taken its place.
    is_outdated: bool = False
    _index_requests: Counter[str] = field(default_factory=Counter)

    def share_indexes(self, wanted: frozenset[str]) -> None:
        """An index in the root serves all later prefix snapshots, and slows their forks. So it is
        built there at the second request, or at the first where it takes long to build."""
        self._index_requests.update(wanted)
        self.build_indexes(
            frozenset(index for index in wanted if self.is_large or self._index_requests[index] > 1)
        )

    def close(self) -> None:
        super().close()
        for verifier in self.verifiers.values():
            verifier.process.close()

    def verifier(self) -> KernelVerifier:
        slot = threading.get_ident()
        verifier = self.verifiers.get(slot)
        if verifier is None or verifier.needs_restart:
            if verifier:
                verifier.process.close()
            verifier = self.verifiers[slot] = KernelVerifier(self.ready().fork())
        return verifier


@dataclass(eq=False, kw_only=True)
class PrefixSnapshot(Node):
    root: Root
    context: Context
    layer: Layer | None = None
    leases: int = 1
    # What its context has taken since the last snapshot that is kept, and since the imports.
    walk_seconds: float = 0.0
    seconds: float = 0.0
    overtaken: bool = False

    @property
    def is_passing(self) -> bool:
        """Whether it is one task's stop on a walk down a file."""
        return self.leases == 1 and self.layer is not None and self.layer.below is not None

    @property
    def worth_keeping(self) -> bool:
        return self.leases > 1 or self.walk_seconds >= CHECKPOINT_SECONDS
