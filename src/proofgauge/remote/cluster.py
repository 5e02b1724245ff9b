"""A Ray cluster as a checker. The driver schedules, proves and stores, and the nodes only check.

A lane of the driver holds one slot of a node at a time, so a file's tasks stay on one node. A check
has no effect but its verdict, so one that was lost with its node is simply asked of another.
"""

import dataclasses
import ipaddress
import logging
import os
import socket
import threading
import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from proofgauge.core import (
    Checker,
    CheckerClosed,
    InputError,
    Session,
    Settings,
    SetupError,
    Task,
    Verdict,
)
from proofgauge.core.errors import needing_extra
from proofgauge.core.lanes import Abandoned
from proofgauge.core.verdict import no_verdict
from proofgauge.lean.backends import Local
from proofgauge.lean.rules import Rules
from proofgauge.lean.staleness import one_for_each_import_list
from proofgauge.remote.node import Node, Refusal

log = logging.getLogger("proofgauge")
SECONDS_BETWEEN_LOOKS = 2.0
# For a cluster to replace its last node.
EMPTY_SECONDS = 300.0
TRIES = 5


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


def connect(address: str) -> Any:
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    if address != "auto":
        host, _, port = address.removeprefix("ray://").rpartition(":")
        if not (host and port.isdecimal() and int(port) < 1 << 16):
            raise InputError(f"--ray takes auto, HOST:PORT or ray://HOST:PORT, not {address!r}")
        # Ray itself would try for minutes.
        try:
            with socket.create_connection((host.strip("[]"), int(port)), timeout=10) as probe:
                own_address = ipaddress.ip_address(probe.getsockname()[0])
        except (OSError, UnicodeError) as failure:
            raise SetupError(f"no Ray cluster answers at {address}: {failure}") from None
        if own_address.is_loopback:
            # Ray would otherwise look for this machine's address on the route to a public server.
            os.environ.setdefault("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")
    with needing_extra("ray", "--ray"):
        import ray
    try:
        ray.init(address, log_to_driver=False, logging_level=logging.ERROR)
    except (OSError, RuntimeError, ValueError) as failure:
        raise SetupError(f"the Ray cluster at {address} cannot be joined: {failure}") from None
    return ray


class ClusterChecker(Checker):
    """`rules.jobs` and `rules.memory_mb` hold for each node."""

    def __init__(
        self,
        address: str,
        project: Path | None,
        rules: Rules,
        backend: Local,
        allow_weak: bool,
        tasks: Sequence[Task] = (),
    ) -> None:
        self.ray = connect(address)
        super().__init__(0)
        self._project = project and project.resolve()
        self._rules = rules
        self._choice = (backend, allow_weak, one_for_each_import_list(tasks) if project else [])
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

    def admit(self, task: Task) -> None:
        """The nodes read the sources that tasks point to."""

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
        except Exception as failure:  # whatever it is, the lanes must not wait for ever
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
            rules = dataclasses.replace(self._rules, jobs=min(cores, self._rules.jobs or cores))
            actor = (
                self.ray.remote(Node)
                .options(
                    num_cpus=rules.jobs,
                    max_concurrency=rules.jobs,
                    scheduling_strategy=NodeAffinitySchedulingStrategy(name, soft=False),
                    enable_task_events=False,
                )
                .remote()
            )
            log.info(
                "Starting %d jobs on node %s (it needs that many free CPUs)", rules.jobs, name[:8]
            )
            starting = actor.start.remote(self._project, rules, *self._choice)
            with self._changed:
                self._members[name] = _Member(name, actor, starting)
                self.jobs += 0 if self._settings else rules.jobs or 0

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
            self._settings, jobs = reply
            self._free += [_Slot(member, number) for number in range(jobs)]
            self._slots += jobs
            member.slots = jobs
            self.jobs = max(self.jobs, self._slots)
            self.lanes.grow_to(self._slots)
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

    def acquire(self, abandoned: threading.Event) -> _Slot:
        with self._changed:
            while not self._free:
                if self._failure:
                    raise SetupError(self._failure)
                self.heed(abandoned)
                self._changed.wait(0.2)
            last = getattr(self._last_slot, "value", None)
            slot = self._last_slot.value = last if last in self._free else self._free[0]
            self._free.remove(slot)
            return slot

    def release(self, slot: _Slot) -> None:
        with self._changed:
            if not slot.member.lost:
                self._free.append(slot)
                self._changed.notify()

    def _interrupt(self) -> None:
        self._watcher.join()

    def close(self) -> None:
        """The actors end with the driver's connection, and their workers with them."""
        super().close()
        self.ray.shutdown()


class _Session(Session):
    def __init__(
        self, cluster: ClusterChecker, task: Task, shared: bool, abandoned: threading.Event
    ) -> None:
        self.task = task
        self._cluster = cluster
        self._shared = shared
        self._abandoned = abandoned
        self._slot: _Slot | None = None

    def check(self, text: str, timeout: float | None = None) -> Verdict:
        (verdict,) = self.check_all([text], timeout)
        return verdict

    def check_all(self, texts: Sequence[str], timeout: float | None = None) -> Iterable[Verdict]:
        verdicts: list[Verdict] | None = self._call("check_all", list(texts), timeout)
        if verdicts is not None:
            return verdicts
        cause = f"{TRIES} nodes were lost while they checked this"
        guarantee = self._cluster.settings["guarantee"]
        return [no_verdict("checker_fault", cause, guarantee)] * len(texts)

    def outline(self, for_audit: bool = False) -> Mapping[str, Sequence[str]]:
        return self._call("outline", for_audit) or {}

    def _call(self, method: str, *arguments: object) -> Any:
        cluster, ray = self._cluster, self._cluster.ray
        for _ in range(TRIES):
            slot = self._slot = self._slot or cluster.acquire(self._abandoned)
            try:
                call = getattr(slot.member.actor, method)
                reply = self._await(
                    call.remote(slot.number, self.task, self._shared, *arguments), slot
                )
            except ray.exceptions.RayError:
                cluster.lose(slot.member)
                self._slot = None
                continue
            if isinstance(reply, Refusal):
                raise SetupError(f"node {slot.member.name[:8]}: {reply.text}")
            return reply
        return None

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
        if self._slot:
            self._cluster.release(self._slot)
            self._slot = None
