"""Gets a task its processes, and has one that has seen no answer fix its statement."""

import dataclasses
import threading
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, TypeVar

from proofgauge.core import Task
from proofgauge.core.text import normalised
from proofgauge.lean.checking.config import CheckConfig
from proofgauge.lean.checking.holes import rules_of
from proofgauge.lean.checking.retrying import error
from proofgauge.lean.sandbox.limits import MB, Budget, Limits, WorkerError, WorkerTerminated
from proofgauge.lean.worker.headers import HeaderWalk, end_of_task
from proofgauge.lean.worker.idle import TaskProcess
from proofgauge.lean.worker.nodes import PLAIN, Context, PrefixSnapshot, Root
from proofgauge.lean.worker.process import BrokenTaskError, Process, Reply
from proofgauge.lean.worker.protocol import (
    MARK,
    ElaborateHole,
    ElaborateStatement,
    Opening,
    Policy,
    ReadTask,
    Request,
    TakeTask,
    TaskText,
    VerifierRequest,
)
from proofgauge.lean.worker.replies import ListedHole, Read
from proofgauge.lean.worker.tree import Tree
from proofgauge.lean.worker.verifier import Layer

R = TypeVar("R")


@dataclass(frozen=True)
class _Place:
    """Where a task process stands that can go on to other tasks."""

    context: Context
    # What that context takes to elaborate.
    seconds: float
    # Whether nothing but inert commands lie between it and its root.
    can_start_over: bool


class TaskProcesses:
    """A task of one declaration that runs no code borrows its process. Any other has its own."""

    def __init__(
        self,
        task: Task,
        context: Context,
        shared: bool,
        tree: Tree,
        config: CheckConfig,
        budget: Budget,
        abandoned: threading.Event,
        hole: int | None,
    ) -> None:
        """With `hole`, the statement is the goal of the `sorry` of that number."""
        self.context = context
        self.statement = Layer(b"", None)
        self.holes: list[ListedHole] = []
        self._text, self._rules = normalised(task.statement), rules_of(task)
        self._shared = shared
        self._tree, self._config, self._budget = tree, config, budget
        self.policy = Policy(config.axioms, config.native)
        # What a process of the task's own is sent.
        self._stating: Request[Any] = (
            ElaborateStatement(self._text, self.policy, self._rules)
            if hole is None
            else ElaborateHole(task.statement, hole)
        )
        self._limits = dataclasses.replace(config.for_contexts, abandoned=abandoned)
        self._root: Root | None = None
        self._opening = ""
        self._snapshot: PrefixSnapshot | None = None
        self._current: TaskProcess | None = None
        self._read: Read | None = None
        self._can_borrow = not self._text.startswith(MARK)
        self._wants_fresh = False

    @property
    def is_fresh(self) -> bool:
        return self._current is None or self._current.served == 0

    @property
    def share_of_snapshot(self) -> int:
        return self._snapshot.memory // max(1, self._snapshot.pins) if self._snapshot else 0

    def for_answers(self, indexes: frozenset[str]) -> Process:
        return self._open(indexes, own=False).process

    def ask(self, request: Request[R]) -> Reply[R]:
        """About the statement, of which a borrowed process has only the kernel's view."""
        return self._open(frozenset(), own=True).process.request(request, self._limits)

    def hand_over(self, indexes: frozenset[str]) -> Process:
        """The caller closes it."""
        process = self._open(indexes, own=True).process
        self._current = None
        return process

    def ask_verifier(self, request: VerifierRequest[R], proof: bytes, limits: Limits) -> Reply[R]:
        assert self._root
        return self._root.verifier().ask(request, self.statement, proof, limits)

    def note_answer(self) -> int:
        """Gives the memory that is held for the task."""
        current = self._current
        assert current
        if not current.note_answer(self._budget):
            current.process.close()
            self._current = None
        return 16 * MB + current.growth + (self._snapshot.memory if self._snapshot else 0)

    def discard(self) -> None:
        """The next process is a new one."""
        self._wants_fresh = True
        if self._current:
            self._current.process.close()
        self._current = None

    def release(self) -> None:
        self._give_back()
        for node in (self._snapshot, self._root):
            if node:
                self._tree.release(node)
        self._snapshot = self._root = self._read = None

    def _give_back(self) -> None:
        current, self._current = self._current, None
        if current and current.origin and not current.process.tainted:
            self._tree.idle.keep(current)
        elif current:
            current.process.close()

    def _open(self, indexes: frozenset[str], own: bool) -> TaskProcess:
        current = self._current
        if current and indexes <= current.indexes and not (own and current.origin):
            return current
        self._give_back()
        may_borrow = self._can_borrow and not own and self.context.kind == PLAIN
        try:
            node = self._node(indexes)
            if not (may_borrow and self._borrow(node, indexes)):
                self._fork(node, may_borrow)
        except BaseException as failure:
            self.discard()
            if isinstance(failure, WorkerTerminated):
                raise end_of_task(failure, "the statement") from None
            raise
        self._wants_fresh = False
        assert self._current
        return self._current

    def _node(self, indexes: frozenset[str]) -> Root | PrefixSnapshot:
        """What is nearest to the task's context, and has the indexes."""
        tree, context = self._tree, self.context
        if self._root is None:
            self._root, self._opening = tree.root(context)
        root = self._root
        root.ready()
        root.share_indexes(indexes)
        if self._snapshot is None:
            alone = not self._shared and indexes <= root.indexes
            if alone and not tree.needs_snapshot(root, context, self._opening):
                return root
            self._snapshot = tree.snapshot(root, HeaderWalk(context, self._opening, self._limits))
            self._read = None
        self._snapshot.build_indexes(indexes)
        return self._snapshot

    def _task_text(self, place: _Place | None) -> TaskText:
        """For a process that stands there, or else at the imports."""
        if place:
            return TaskText(None, self.context.text[len(place.context.text) :], self._text)
        opening = Opening(self._opening, self.context.module)
        return TaskText(opening, self.context.text[len(self._opening) :], self._text)

    def _place_of(self, node: Root | PrefixSnapshot) -> _Place | None:
        return None if isinstance(node, Root) else _Place(node.context, node.seconds, False)

    def _leads_here(self, place: _Place) -> bool:
        is_in_file = place.context.module == self.context.module
        return is_in_file and self.context.text.startswith(place.context.text)

    def _borrow(self, node: Root | PrefixSnapshot, indexes: frozenset[str]) -> bool:
        """Takes an idle process that can catch up with the header for less than a fork costs."""
        seconds = node.seconds if isinstance(node, PrefixSnapshot) else 0.0

        def saving(one: TaskProcess) -> float:
            place = one.origin
            if not (
                isinstance(place, _Place) and one.root is self._root and indexes <= one.indexes
            ):
                return 0.0
            if self._leads_here(place):
                is_there = place.context == self.context
                return node.fork_seconds - (0.0 if is_there else max(0.0, seconds - place.seconds))
            return node.fork_seconds / 2 - seconds if place.can_start_over else 0.0

        if self._wants_fresh or not (idle := self._tree.idle.take(saving)):
            return False
        try:
            if self._read is None:
                # A statement may hang, so what others may need only lends a copy.
                with node.lend(
                    itself=isinstance(node, PrefixSnapshot) and node.is_passing
                ) as clean:
                    self._read_in(clean, node)
        finally:
            if self._read is None:
                self._tree.idle.keep(idle)
        if self._read is None:
            return False
        self._current, place = idle, idle.origin
        assert isinstance(place, _Place)
        with suppress(WorkerError, WorkerTerminated):
            if self._take(node, place if self._leads_here(place) else None, place.can_start_over):
                return True
        self.discard()
        return False

    def _read_in(self, clean: Process, node: Root | PrefixSnapshot) -> None:
        place = self._place_of(node)
        # To break it off would end a snapshot that the next task goes on from.
        limits = self._config.for_contexts if clean is node.process else self._limits
        reply = clean.request(ReadTask(self._task_text(place), self.policy, self._rules), limits)
        self._read, self._can_borrow = reply.value, reply.value is not None
        if reply.value:
            below = node.layer if isinstance(node, PrefixSnapshot) else None
            self.statement = Layer(reply.data, below)
            self._tree.charge(self.context, 2 * reply.value.header_seconds)

    def _take(
        self, node: Root | PrefixSnapshot, place: _Place | None, can_start_over: bool
    ) -> bool:
        assert self._current and self._read
        request = TakeTask(self._task_text(place), self._read.fingerprint, self._read.verbatim)
        if not self._current.process.request(request, self._limits, self.statement.data).value:
            return False
        seconds = node.seconds if isinstance(node, PrefixSnapshot) else self._read.header_seconds
        self._current.origin = _Place(self.context, seconds, can_start_over)
        return True

    def _fork(self, node: Root | PrefixSnapshot, may_lend: bool) -> None:
        assert self._root
        indexes, process = node.indexes, node.fork()
        self._current = TaskProcess(process, self._root, None, indexes)
        if may_lend and self._can_borrow and self._read is None:
            self._read_in(process, node)
        if not (
            may_lend and self._read and self._take(node, self._place_of(node), node is self._root)
        ):
            self._elaborate_in(process, node)
        self._current.cap_memory(self._config.memory)

    def _elaborate_in(self, process: Process, node: Root | PrefixSnapshot) -> None:
        """The process is then the task's own."""
        if isinstance(node, PrefixSnapshot):
            layer = node.layer
        else:
            self._tree.charge(self.context, node.fork_seconds)
            walk = HeaderWalk(self.context, self._opening, self._limits)
            walk.begin_in(process)
            layer = walk.append(process, self.context.text[len(self._opening) :], None)
        request, is_part = self._stating, self._text.startswith(MARK)
        reply = (
            self._as_part(process, request) if is_part else process.request(request, self._limits)
        )
        self.statement, self.holes = Layer(reply.data, layer), reply.value or []
        self._read = None

    def _as_part(self, process: Process, request: Request[R]) -> Reply[R]:
        """A model wrote the statement of a sketch's part, so no end of it is a fault of ours."""
        config = self._config
        process.cap_memory(config.memory)
        limits = Limits(config.timeout, config.memory, self._budget, True, self._limits.abandoned)
        try:
            return process.request(request, limits)
        except WorkerTerminated as end:
            if end.cause == "stall":
                raise
            raise BrokenTaskError(error(f"the part's statement does not finish: {end}")) from None
