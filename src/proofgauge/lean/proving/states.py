"""The proof states of one search, in one sandboxed process."""

import dataclasses
from collections.abc import Callable
from typing import Any

import msgspec

from proofgauge.core.search import EnvFault
from proofgauge.lean.proving.queries import Route, Stepped
from proofgauge.lean.sandbox.limits import Limits, WorkerError, WorkerTerminated
from proofgauge.lean.worker.process import BrokenTaskError, Note, Process


class _State(msgspec.Struct):
    id: int
    text: str


class _Said(msgspec.Struct):
    states: list[_State] | None = None
    notes: list[Note] = []
    facts: dict[str, list[str]] = {}
    fault: str = ""


class ProofStates:
    """A step may end the process. A state that is needed again is then made again, at no charge."""

    def __init__(
        self, open_process: Callable[[], Process], limits: Limits, native: bool, split: bool
    ) -> None:
        self._open_process = open_process
        self._limits = dataclasses.replace(limits, untrusted=True)
        self._how = {"native": native, "split": split}
        self._process: Process | None = None
        self._ids: dict[Route, int] = {}

    def start(self) -> str:
        self.close()
        try:
            self._process = self._open_process()
            said, _ = self._send("start", self._limits.seconds)
        except (BrokenTaskError, WorkerTerminated, WorkerError) as failure:
            said = _Said(fault=str(failure))
        if not said.states:
            self.close()
            raise EnvFault(f"no proof state could be had: {said.fault}")
        self._ids[()] = said.states[0].id
        return said.states[0].text

    def apply(self, route: Route, step: str, seconds: float) -> Stepped:
        return self._at(route, "step", min(seconds, self._limits.seconds), text=step, **self._how)

    def facts(self, route: Route) -> Stepped:
        return self._at(route, "facts", self._limits.seconds)

    def _reach(self, route: Route) -> bool:
        if self._process is None:
            self.start()
        for depth in range(len(route)) if route not in self._ids else ():
            if route[:depth] in self._ids and route[: depth + 1] not in self._ids:
                self.apply(route[:depth], route[depth][0], self._limits.seconds)
        return route in self._ids

    def _at(self, route: Route, op: str, seconds: float, **fields: Any) -> Stepped:
        if not self._reach(route):
            return Stepped(complaint="its state cannot be made again")
        try:
            said, spent = self._send(op, seconds, id=self._ids[route], **fields)
        except (WorkerError, WorkerTerminated) as end:
            self.close()
            if isinstance(end, WorkerError) or end.cause == "stall":
                raise EnvFault(str(end)) from None
            return Stepped(complaint=str(end), seconds=seconds if end.cause == "timeout" else 0.1)
        for place, state in enumerate(said.states or ()):
            self._ids.setdefault((*route, (fields.get("text", ""), place)), state.id)
        goals = None if said.states is None else [state.text for state in said.states]
        return Stepped(goals, said.fault, said.notes, said.facts, spent)

    def _send(self, op: str, seconds: float, **fields: Any) -> tuple[_Said, float]:
        assert self._process
        limits = dataclasses.replace(self._limits, seconds=seconds)
        reply = self._process.request(op, limits, **fields)
        try:
            # CPU time may come in ticks, and no step may be free.
            return msgspec.convert(reply.fields, _Said), max(reply.seconds, 0.0005)
        except msgspec.ValidationError:
            raise WorkerTerminated("crash", "the process sent a malformed reply") from None

    def close(self) -> None:
        if self._process:
            self._process.close()
        self._process = None
        self._ids.clear()
