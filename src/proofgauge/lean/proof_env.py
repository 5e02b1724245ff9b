"""Lean's `ProofEnv`: one sandboxed child holds the proof states of one search."""

import dataclasses
import textwrap
from collections.abc import Callable, Sequence
from typing import Any

import msgspec

from proofgauge.core.search import EnvFault, Goal, Proof
from proofgauge.lean.limits import Ended, Limits
from proofgauge.lean.process import Broken, Fault, Process


class _State(msgspec.Struct):
    id: int
    text: str
    facts: dict[str, list[str]]


class _Stepped(msgspec.Struct):
    states: list[_State] | None = None
    fault: str = ""


class LeanProofEnv:
    """A step that ends the child costs the states, which are made again when they are needed."""

    def __init__(self, open_child: Callable[[], Process], limits: Limits, native: bool) -> None:
        self._open_child = open_child
        self._limits = dataclasses.replace(limits, untrusted=True)
        self._native = native
        self._child: Process | None = None
        self._ids: dict[Goal, int] = {}
        self._origins: dict[Goal, tuple[Goal, str]] = {}
        self.seconds = 0.0
        # Why the last step was no progress.
        self.complaint = ""
        # A library's proofs name goals by place and by tag, so a replay keeps them together.
        self.splits_goals = True
        self.root = self._start()

    def _start(self) -> Goal:
        self.close()
        try:
            self._child = self._open_child()
            goals = self._send("start", self._limits.seconds)
        except (Broken, Ended, Fault) as failure:
            self.complaint, goals = str(failure), None
        if not goals:
            self.close()
            raise EnvFault(f"no proof state could be had: {self.complaint}")
        return goals[0]

    def _send(self, op: str, seconds: float, **fields: Any) -> list[Goal] | None:
        assert self._child
        reply = self._child.request(
            op, dataclasses.replace(self._limits, seconds=seconds), **fields
        )
        # CPU time comes in ticks, and no step may be free.
        self.seconds += max(reply.seconds, 0.0005)
        try:
            said = msgspec.convert(reply.fields, _Stepped)
        except msgspec.ValidationError:
            raise Ended("crash", "the process sent a malformed reply") from None
        self.complaint = said.fault
        if said.states is None:
            return None
        goals = [Goal(state.text, state.facts) for state in said.states]
        for goal, state in zip(goals, said.states, strict=True):
            self._ids.setdefault(goal, state.id)
        return goals

    def _has(self, goal: Goal) -> bool:
        if self._child is None:
            self._start()
        if goal not in self._ids and goal in self._origins:
            self.apply(*self._origins[goal], self._limits.seconds)
        return goal in self._ids

    def apply(self, goal: Goal, step: str, seconds: float) -> Sequence[Goal] | None:
        if not self._has(goal):
            return None
        wishes = {"id": self._ids[goal], "split": self.splits_goals, "native": self._native}
        try:
            goals = self._send("step", seconds, text=step, **wishes)
        except Ended as end:
            self.close()
            if end.cause == "stall":
                raise EnvFault(str(end)) from None
            self.seconds += seconds if end.cause == "timeout" else 0.1
            self.complaint = str(end)
            return None
        for found in goals or ():
            if found != self.root:
                self._origins.setdefault(found, (goal, step))
        return goals

    def text_of(self, proof: Proof) -> str:
        return "by\n" + textwrap.indent(_script(proof), "  ")

    def close(self) -> None:
        if self._child:
            self._child.close()
        self._child = None
        self._ids.clear()


def _script(proof: Proof) -> str:
    """Only the last part can be several goals, so it has no bullet."""
    scripts = [_script(part) for part in proof.parts]
    bullets = ["· " + textwrap.indent(script, "  ")[2:] for script in scripts[:-1]]
    return "\n".join([proof.step, *bullets, *scripts[-1:]])
