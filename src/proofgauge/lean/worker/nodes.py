"""The processes that others are forked from."""

import threading
from collections import Counter
from collections.abc import Mapping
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

    def ready(self) -> Process:
        with self.lock:
            if self.failure:
                raise BrokenTaskError(*self.failure.messages)
            if self.process is None or not self.process.alive:
                raise WorkerError("a prefix snapshot has ended")
            return self.process

    def fork(self) -> Process:
        with self.lock:
            return self.ready().fork()

    def build_indexes(self, wanted: frozenset[str]) -> None:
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
        if self.process:
            self.process.close()
            self.process = None

    @property
    def dead(self) -> bool:
        return self.process is not None and not self.process.alive


@dataclass(eq=False, kw_only=True)
class Root(Node):
    process_group: ProcessGroup | None = None
    verifiers: dict[int, KernelVerifier] = field(default_factory=dict)
    is_large: bool = False
    _index_requests: Counter[str] = field(default_factory=Counter)

    def share_indexes(self, wanted: frozenset[str]) -> None:
        """An index in the root serves all later prefix snapshots, and slows their forks. So it is
        built there at the second request, or at the first where it takes long to build."""
        self._index_requests.update(wanted)
        self.build_indexes(
            frozenset(index for index in wanted if self.is_large or self._index_requests[index] > 1)
        )

    def fork(self) -> Process:
        """Worker slots need not wait for each other, since a root keeps its process."""
        return self.ready().fork()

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
            verifier = self.verifiers[slot] = KernelVerifier(self.fork())
        return verifier


@dataclass(eq=False, kw_only=True)
class PrefixSnapshot(Node):
    root: Root
    context: Context
    layer: Layer | None = None
    leases: int = 1
    walk_seconds: float = 0.0
    overtaken: bool = False

    @property
    def worth_keeping(self) -> bool:
        return self.leases > 1 or self.walk_seconds >= CHECKPOINT_SECONDS
