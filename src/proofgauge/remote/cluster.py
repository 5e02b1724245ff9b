"""A Ray cluster as a checker. The driver schedules, proves and stores, and the nodes only check.

A thread of the driver takes a node's slot for each call, and the same one where it can, so a file's
tasks stay on one node. A call has no effect but its reply, so one that was lost with its node is
simply asked of another.
"""

import dataclasses
import logging
import threading
import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar, cast

from proofgauge.core import (
    Backend,
    CheckerClosed,
    Query,
    Session,
    Settings,
    SetupError,
    Task,
    Verdict,
)
from proofgauge.core.cluster import connect
from proofgauge.core.options.checking import BackendOptions
from proofgauge.core.scheduler import Abandoned
from proofgauge.core.search import EnvFault
from proofgauge.core.verdict import no_verdict
from proofgauge.remote.node import Node, Refusal
from proofgauge.runs.domain import Domain

log = logging.getLogger("proofgauge")
SECONDS_BETWEEN_LOOKS = 2.0
# For a cluster to replace its last node.
EMPTY_SECONDS = 300.0
TRIES = 5
T = TypeVar("T")


@dataclass(eq=False)
class _Member:
    name: str
    actor: Any
    # Until its checker is ready.
    starting: Any
    slots: int = 0
    lost: bool = False


@dataclass(frozen=True)
class _Slot:
    member: _Member
    number: int


class RayBackend(Backend):
    """`options.jobs` and `options.memory_mb` hold for each node."""

    def __init__(
        self, address: str, domain: Domain, options: BackendOptions, tasks: Sequence[Task]
    ) -> None:
        self.ray = connect(address)
        super().__init__(0)
        self._domain, self._options, self._tasks = domain, options, tasks
        self._changed = threading.Condition()
        self._members: dict[str, _Member] = {}
        self._refusals: dict[str, str] = {}
        self._free: list[_Slot] = []
        self._slots = 0
        self._last_slot = threading.local()
        self._settings: Settings = {}
        self._failure: str | None = None
        self._watcher = threading.Thread(target=self._watch, daemon=True)
        self._watcher.start()
        try:
            self.release(self.acquire(threading.Event()))
        except BaseException:
            self.close()
            raise

    @property
    def settings(self) -> Settings:
        return self._settings

    def open_session(self, task: Task, shared: bool, abandoned: threading.Event) -> Session:
        return _Session(self, task, shared, abandoned)

    def _watch(self) -> None:
        """Nodes may come and go for as long as the run lasts."""
        last_seen = time.monotonic()
        try:
            while not self.closed.is_set():
                self._enlist()
                starting = [m for m in tuple(self._members.values()) if m.starting is not None]
                if starting:
                    self.ray.wait([member.starting for member in starting], timeout=0.2)
                for member in starting:
                    self._greet(member)
                if self._members:
                    last_seen = time.monotonic()
                elif self._refusals and not self._settings:
                    raise SetupError(next(iter(self._refusals.values())))
                elif not self._settings or time.monotonic() - last_seen > EMPTY_SECONDS:
                    raise SetupError("the cluster has no node with a CPU that can check")
                self.closed.wait(0 if starting else SECONDS_BETWEEN_LOOKS)
        except Exception as failure:  # whatever it is, the worker slots must not wait for ever
            with self._changed:
                self._failure = str(failure)
                self._changed.notify_all()

    def _enlist(self) -> None:
        from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

        for node in self.ray.nodes():
            name, cores = node["NodeID"], int(node["Resources"].get("CPU", 0))
            if not node["Alive"] and (member := self._members.get(name)):
                self.lose(member)
            if not node["Alive"] or not cores or name in self._members or name in self._refusals:
                continue
            options = dataclasses.replace(
                self._options, jobs=min(cores, self._options.jobs or cores)
            )
            actor = (
                self.ray.remote(Node)
                .options(
                    num_cpus=options.jobs,
                    max_concurrency=options.jobs,
                    scheduling_strategy=NodeAffinitySchedulingStrategy(name, soft=False),
                    enable_task_events=False,
                )
                .remote()
            )
            log.info(
                "Starting %d jobs on node %s (it needs that many free CPUs)", options.jobs, name[:8]
            )
            starting = actor.start.remote(self._domain, options, self._tasks)
            with self._changed:
                self._members[name] = _Member(name, actor, starting)
                self.jobs += 0 if self._settings else options.jobs or 0

    def _greet(self, member: _Member) -> None:
        try:
            reply = self.ray.get(member.starting, timeout=0)
        except self.ray.exceptions.GetTimeoutError:
            return
        except self.ray.exceptions.RayError as failure:
            words = str(failure).strip().rpartition("\n")[2]
            reply = Refusal(f"it failed while starting ({words}). It needs this same proofgauge.")
        member.starting = None
        if not isinstance(reply, Refusal) and (self._settings or reply[0]) != reply[0]:
            key = next(
                k for k in self._settings | reply[0] if self._settings.get(k) != reply[0].get(k)
            )
            reply = Refusal(f"its {key} is {reply[0].get(key)}, not {self._settings.get(key)}")
        if isinstance(reply, Refusal):
            self._refusals[member.name] = f"node {member.name[:8]} cannot check: {reply.text}"
            log.warning("Leaving out node %s: %s", member.name[:8], reply.text)
            self._dismiss(member)
            return
        with self._changed:
            self._settings, jobs, self.answers_queries = reply
            self._free += [_Slot(member, number) for number in range(jobs)]
            self._slots += jobs
            member.slots = jobs
            self.jobs = max(self.jobs, self._slots)
            self.slots.grow_to(self._slots)
            self._changed.notify_all()

    def lose(self, member: _Member) -> None:
        if self._dismiss(member):
            log.warning("Node %s was lost. Its work goes to the others.", member.name[:8])

    def _dismiss(self, member: _Member) -> bool:
        with self._changed:
            if member.lost:
                return False
            member.lost = True
            del self._members[member.name]
            self._slots -= member.slots
            self._free = [slot for slot in self._free if slot.member is not member]
        self.ray.kill(member.actor)
        return True

    def heed(self, abandoned: threading.Event) -> None:
        if self.closed.is_set():
            raise CheckerClosed
        if abandoned.is_set():
            raise Abandoned

    def acquire(self, abandoned: threading.Event, home: _Member | None = None) -> _Slot:
        """It waits for a slot of `home`, while that lives."""
        with self._changed:
            while not (
                free := [s for s in self._free if not home or home.lost or s.member is home]
            ):
                if self._failure:
                    raise SetupError(self._failure)
                self.heed(abandoned)
                self._changed.wait(0.2)
            last = getattr(self._last_slot, "value", None)
            slot = self._last_slot.value = last if last in free else free[0]
            self._free.remove(slot)
            return slot

    def release(self, slot: _Slot) -> None:
        with self._changed:
            if not slot.member.lost:
                self._free.append(slot)
                self._changed.notify_all()

    def _interrupt(self) -> None:
        self._watcher.join()

    def close(self) -> None:
        """The actors end with the driver's connection, and their workers with them."""
        super().close()
        self.ray.shutdown()


class _Session(Session):
    def __init__(
        self, cluster: RayBackend, task: Task, shared: bool, abandoned: threading.Event
    ) -> None:
        self.task = task
        self._cluster = cluster
        self._shared = shared
        self._abandoned = abandoned
        self._digest = task.digest
        # The node that has what its queries have cached.
        self._home: _Member | None = None

    def check(self, text: str, timeout: float | None = None) -> Verdict:
        (verdict,) = self.check_all([text], timeout)
        return verdict

    def check_all(self, texts: Sequence[str], timeout: float | None = None) -> Iterable[Verdict]:
        try:
            return cast(list[Verdict], self._call("check_all", list(texts), timeout))
        except EnvFault as cause:
            guarantee = self._cluster.settings["guarantee"]
            return [no_verdict("checker_fault", cause, guarantee)] * len(texts)

    def outline(self, for_audit: bool = False) -> Mapping[str, Sequence[str]]:
        return cast(Mapping[str, Sequence[str]], self._call("outline", for_audit))

    def ask(self, query: Query[T]) -> T:
        return cast(T, self._call("ask", query, cache=query.cache))

    def _call(self, method: str, *arguments: object, cache: str = "") -> Any:
        cluster, key = self._cluster, self._digest + cache
        for _ in range(TRIES):
            slot = cluster.acquire(self._abandoned, self._home if method == "ask" else None)
            try:
                call = slot.member.actor.call.remote
                reply = self._await(
                    call(slot.number, self.task, key, self._shared, method, *arguments), slot
                )
            except cluster.ray.exceptions.RayError:
                cluster.lose(slot.member)
                continue
            finally:
                cluster.release(slot)
            self._home = slot.member if method == "ask" else self._home
            if not isinstance(reply, Refusal):
                return reply
            if reply.is_fatal:
                raise SetupError(f"node {slot.member.name[:8]}: {reply.text}")
            raise EnvFault(reply.text)
        raise EnvFault(f"{TRIES} nodes were lost while they worked on this")

    def _await(self, pending: Any, slot: _Slot) -> Any:
        ray = self._cluster.ray
        while True:
            try:
                return ray.get(pending, timeout=0.2)
            except ray.exceptions.GetTimeoutError:
                self._cluster.heed(self._abandoned)
                if slot.member.lost:
                    raise

    def close(self) -> None:
        """The node keeps its sessions until it has too many."""
