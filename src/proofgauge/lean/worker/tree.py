"""The tree of prefix snapshots: imports are loaded once, and a file is elaborated once."""

import re
import threading
import time
from collections import OrderedDict, deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Protocol

from proofgauge.core import CheckerClosed, Message, SetupError
from proofgauge.lean.sandbox.limits import MB, POLL_SECONDS, Limits, WorkerError, WorkerTerminated
from proofgauge.lean.toolchain.project_files import NativeLibraries
from proofgauge.lean.worker.axioms import MANY_MODULES, Tables
from proofgauge.lean.worker.idle import IdleProcesses
from proofgauge.lean.worker.native_code import NativeCode
from proofgauge.lean.worker.nodes import Context, Node, PrefixSnapshot, Root
from proofgauge.lean.worker.process import UNLIMITED, BrokenTaskError, Process, ProcessGroup
from proofgauge.lean.worker.protocol import LoadImports, ReadImports
from proofgauge.lean.worker.replies import ImportList
from proofgauge.lean.worker.verifier import VERIFIER_GROWTH, Layer

SHORT_HEADER = 2000
FORK_SECONDS_FOR_A_MODULE = 4e-5
# Native code computes its constants as it is loaded, and one of them may never end.
NATIVE_IMPORT = Limits(300, UNLIMITED.memory)
# As far as Lean's parser looks to see that no import follows.
PAST_THE_IMPORTS = re.compile(r"(?>(?:(?:public|meta)\s+)*)(?!--|/-[^-!])\S+\s")


class Walk(Protocol):
    """Takes a process through a context, whose imports and no more are in `opening`."""

    context: Context
    opening: str
    limits: Limits
    # The seconds for which it waits for a prefix snapshot that another worker slot is making.
    patience: float

    def begin(self, root: Root) -> Process:
        """A fork of the root that has elaborated nothing yet."""

    def append(self, process: Process, text: str, below: Layer | None) -> Layer | None:
        """Gives None, and takes nothing, if the text carries on the process's last command."""


class Tree:
    """Whatever `root` and `snapshot` give is pinned, and must be released."""

    def __init__(
        self,
        start: Callable[[], ProcessGroup],
        memory: int,
        size: int,
        slots: int = 1,
        native_code: NativeCode | None = None,
    ) -> None:
        self.idle = IdleProcesses(slots + 1)
        self._native_code = native_code
        self._start = start
        self._memory = memory
        self._size = size
        self._lock = threading.Lock()
        self._process_groups: list[ProcessGroup] = []
        self._needs_process_group = True
        self._roots: dict[object, Root] = {}
        self._snapshots: list[PrefixSnapshot] = []
        # What each short header has cost for want of a snapshot.
        self._spent: OrderedDict[int, float] = OrderedDict()
        self._openings: deque[tuple[str, ImportList, str]] = deque(maxlen=size)
        self._axioms = Tables()
        self.closed = False

    def _process_group(self) -> ProcessGroup:
        with self._lock:
            if self.closed:
                raise CheckerClosed
            if self._needs_process_group or not self._process_groups[-1].base.alive:
                self._process_groups.append(self._start())
                self._needs_process_group = False
            return self._process_groups[-1]

    def cache_stats(self) -> tuple[int, int, int]:
        """The roots, the prefix snapshots, and the memory that they are reckoned to hold."""
        with self._lock:
            nodes = [*self._snapshots, *self._roots.values()]
            return len(self._roots), len(self._snapshots), sum(node.memory for node in nodes)

    def read_imports(self, text: str) -> tuple[ImportList, str]:
        """The imports, and the text up to the first command."""
        for read, imports, opening in tuple(self._openings):
            if text.startswith(read):
                return imports, opening
        try:
            header = self._process_group().base.request(ReadImports(text)).value
        except WorkerTerminated as end:
            raise WorkerError(f"while reading the imports, {end}") from None
        opening = text.encode()[: header.stop].decode()
        if lookahead := PAST_THE_IMPORTS.match(text, len(opening)):
            self._openings.appendleft((text[: lookahead.end()], header.imports, opening))
        return header.imports, opening

    def root(self, context: Context) -> tuple[Root, str]:
        imports, opening = self.read_imports(context.text)
        key = (imports.key, context.options)
        with self._lock:
            root = self._roots.get(key)
            if root and not (root.dead or root.is_outdated):
                root.pins += 1
                return root, opening
            if root:
                # It may still be pinned, so it is left for eviction to close.
                self._roots[object()] = root
            root = self._roots[key] = Root()
            root.lock.acquire()
        try:
            root.process_group = self._process_group()
            modules, began = self._import(root, opening, context)
            assert root.process
            root.is_large = len(modules) > MANY_MODULES
            root.fork_seconds = FORK_SECONDS_FOR_A_MODULE * len(modules)
            self._axioms.load_into(root.process, modules, root.process_group, opening, began)
            root.memory = root.process.memory()
        except BrokenTaskError as failure:
            hint = "Give --project, and build that project with `lake build`."
            root.failure = BrokenTaskError(*failure.messages, Message(severity="info", text=hint))
        except BaseException as error:
            with self._lock:
                self._drop(root)
            if isinstance(error, WorkerTerminated):
                raise WorkerError(f"while importing, {error}") from None
            raise
        finally:
            root.lock.release()
        return root, opening

    def _import(self, root: Root, opening: str, context: Context) -> tuple[list[str], int]:
        """Gives the modules, and when it began to load them."""

        def load(native: NativeLibraries, limits: Limits) -> tuple[list[str], int]:
            assert root.process_group
            root.process = process = root.process_group.base.fork()
            request, began = LoadImports(opening, context.options, native), time.time_ns()
            try:
                return process.request(request, limits).value, began
            finally:
                process.require_spare_mappings()

        if self._native_code is None:
            return load(NativeLibraries(), UNLIMITED)
        native = self._native_code.for_imports(opening, partial(self._outdate, [root]))
        if not native.tactics:
            return load(native, UNLIMITED)
        with suppress(BrokenTaskError, WorkerTerminated, SetupError):
            return load(native, NATIVE_IMPORT)
        root.close()
        loaded = load(NativeLibraries(), UNLIMITED)
        self._native_code.refuse(native)
        return loaded

    @contextmanager
    def root_with_proofs(self, context: Context) -> Iterator[Root]:
        """A `module` does not see the proofs of what it imports, so this is no module."""
        imports, _ = self.read_imports(context.text)
        if imports.is_module:
            lines = "".join(f"import {module}\n" for module in imports.modules)
            context = Context(f"prelude\n{lines}", context.module, context.options)
        root, _ = self.root(context)
        try:
            yield root
        finally:
            self.release(root)

    def forget_roots(self) -> None:
        """Their modules were built again, maybe in new folders, which the sandbox does not know."""
        self._needs_process_group = True
        self._outdate(list(self._roots.values()))

    def _outdate(self, roots: list[Root]) -> None:
        """They may be pinned, so eviction closes them."""
        with self._lock:
            for root in roots:
                root.is_outdated = True

    def needs_snapshot(self, root: Root, context: Context, opening: str) -> bool:
        """A short header is elaborated with each task, until that has cost as much as a fork."""
        is_short = len(context.text) - len(opening) < SHORT_HEADER
        return not is_short or self._spent.get(hash(context), 0.0) >= root.fork_seconds

    def charge(self, context: Context, seconds: float) -> None:
        with self._lock:
            self._spent[hash(context)] = self._spent.pop(hash(context), 0.0) + seconds
            if len(self._spent) > 4096:
                self._spent.popitem(last=False)

    def snapshot(self, root: Root, walk: Walk) -> PrefixSnapshot:
        context = walk.context
        while True:
            with self._lock:
                nearest = self._nearest(root, context)
                if nearest:
                    nearest.pins += 1
                if nearest is None or nearest.context != context:
                    snapshot = PrefixSnapshot(
                        root=root, context=context, fork_seconds=root.fork_seconds
                    )
                    snapshot.lock.acquire()
                    self._snapshots.append(snapshot)
                    break
                nearest.leases += 1
            if self._is_of_use(nearest, walk):
                return nearest
        try:
            self._walk(snapshot, nearest, walk)
        except BrokenTaskError as failure:
            snapshot.failure = failure
            snapshot.close()
        except BaseException:
            with self._lock:
                self._drop(snapshot)
            raise
        finally:
            snapshot.lock.release()
        return snapshot

    def _is_of_use(self, snapshot: PrefixSnapshot, walk: Walk) -> bool:
        """Waits for its maker, who may fail or give up. If so, it is released."""
        usable, deadline = False, time.monotonic() + walk.patience
        try:
            while not snapshot.lock.acquire(timeout=POLL_SECONDS):
                walk.limits.heed_abandonment()
                if time.monotonic() > deadline:
                    raise WorkerTerminated("stall", "a shared prefix snapshot takes too long")
            usable = snapshot.failure is not None or snapshot.process is not None
            snapshot.lock.release()
            return usable
        finally:
            if not usable:
                self.release(snapshot)

    def _nearest(self, root: Root, context: Context) -> PrefixSnapshot | None:
        prefixes = [
            snapshot
            for snapshot in self._snapshots
            if snapshot.root is root
            and (snapshot.context.module, snapshot.context.kind) == (context.module, context.kind)
            and not snapshot.dead
            and (not snapshot.failure or snapshot.context == context)
            and context.text.startswith(snapshot.context.text)
        ]
        nearest = max(prefixes, key=lambda snapshot: len(snapshot.context.text), default=None)
        # A walk that meets a kept snapshot goes on from there, so its own process is not needed.
        for snapshot in prefixes:
            snapshot.overtaken |= snapshot is not nearest
        return nearest

    def _walk(self, snapshot: PrefixSnapshot, nearest: PrefixSnapshot | None, walk: Walk) -> None:
        text = snapshot.context.text
        if nearest and self._is_of_use(nearest, walk):
            try:
                self._take_over(snapshot, nearest)
            finally:
                self.release(nearest)
        started = time.monotonic()
        if nearest and snapshot.process:
            more = text[len(nearest.context.text) :]
            snapshot.layer = walk.append(snapshot.process, more, nearest.layer)
        if snapshot.layer is None or snapshot.process is None:
            snapshot.close()
            snapshot.indexes, snapshot.seconds = snapshot.root.indexes, 0.0
            snapshot.process = walk.begin(snapshot.root)
            started = time.monotonic()
            snapshot.layer = walk.append(snapshot.process, text[len(walk.opening) :], None)
        snapshot.walk_seconds += (took := time.monotonic() - started)
        snapshot.seconds += took
        snapshot.memory = max(0, snapshot.process.memory() - snapshot.root.memory) + 16 * MB

    def _take_over(self, snapshot: PrefixSnapshot, nearest: PrefixSnapshot) -> None:
        """Takes the nearest snapshot's process further, and leaves a fork in its place if that
        snapshot is still needed. The other way round, forks of forks would grow ever slower."""
        with nearest.lock:
            if nearest.process is None or nearest.dead:
                return
            with self._lock:
                needed = nearest.pins > 1 or nearest.worth_keeping
                nearest.overtaken = True
                if not needed:
                    self._snapshots.remove(nearest)
            copy = nearest.process.fork() if needed else None
            snapshot.process, nearest.process = nearest.process, copy
            if not needed:
                nearest.close()
            snapshot.indexes, snapshot.seconds = nearest.indexes, nearest.seconds
            snapshot.walk_seconds = 0.0 if nearest.worth_keeping else nearest.walk_seconds

    def release(self, node: Node) -> None:
        with self._lock:
            node.pins -= 1
            node.used = time.monotonic()
            self._evict()

    def _evict(self) -> None:
        for snapshot in [p for p in self._snapshots if p.pins == 0]:
            if snapshot.dead or (snapshot.overtaken and not snapshot.worth_keeping):
                self._drop(snapshot)
        # An outdated root goes once nothing uses it, as does what is left of a killed one.
        in_use = {snapshot.root for snapshot in self._snapshots if snapshot.pins}
        ended = [root for root in self._roots.values() if root.dead or root.is_outdated]
        for root in [root for root in ended if not root.pins and root not in in_use]:
            for node in [*(p for p in self._snapshots if p.root is root), root]:
                self._drop(node)
        for process_group in self._process_groups[:-1]:
            if all(
                root.process_group not in (process_group, None) for root in self._roots.values()
            ):
                self._process_groups.remove(process_group)
                process_group.close()
                process_group.base.close()
        while True:
            nodes = [*self._snapshots, *self._roots.values()]
            verifiers = VERIFIER_GROWTH * sum(len(root.verifiers) for root in self._roots.values())
            count = sum(node.processes for node in nodes)
            copies = (count - len(nodes)) * 16 * MB
            if (
                count <= self._size
                and sum(node.memory for node in nodes) + verifiers + copies <= self._memory
            ):
                return
            # A root outlasts its prefix snapshots, and the newest root stays whatever it weighs.
            needed = {snapshot.root for snapshot in self._snapshots}
            needed.update(sorted(self._roots.values(), key=lambda root: root.used)[-1:])
            idle = [node for node in nodes if node.pins == 0 and node not in needed]
            if not idle:
                return
            self._drop(min(idle, key=lambda node: node.used))

    def _drop(self, node: Node) -> None:
        self._snapshots = [snapshot for snapshot in self._snapshots if snapshot is not node]
        self._roots = {key: root for key, root in self._roots.items() if root is not node}
        self.idle.close_those_of(node)
        node.close()

    def stop(self) -> None:
        """Kills every process, so that whoever waits on one wakes."""
        with self._lock:
            self.closed = True
        for process_group in tuple(self._process_groups):
            process_group.close()

    def close(self) -> None:
        """After `stop`, once no thread uses the tree."""
        for node in [*self._snapshots, *self._roots.values()]:
            self._drop(node)
        for process_group in self._process_groups:
            process_group.base.close()
