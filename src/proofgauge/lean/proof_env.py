"""Lean's `ProofEnv`: one sandboxed child holds the proof states of one search."""

import dataclasses
import textwrap
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import msgspec

from proofgauge.core.search import EnvFault, Goal, Proof
from proofgauge.lean.limits import Ended, Fault, Limits
from proofgauge.lean.process import Broken, Note, Process
from proofgauge.lean.suggestions import with_suggestions


class _State(msgspec.Struct):
    id: int
    text: str


class _Stepped(msgspec.Struct):
    states: list[_State] | None = None
    notes: list[Note] = []
    facts: dict[str, list[str]] = {}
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
        # What each step left, and how it reads with Lean's suggestions in place.
        self._steps: dict[tuple[Goal, str], tuple[list[Goal], str]] = {}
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
            goals = self._goals_in(self._send("start", self._limits.seconds))
        except (Broken, Ended, Fault) as failure:
            self.complaint, goals = str(failure), None
        if not goals:
            self.close()
            raise EnvFault(f"no proof state could be had: {self.complaint}")
        return goals[0]

    def _send(self, op: str, seconds: float, **fields: Any) -> _Stepped:
        assert self._child
        reply = self._child.request(
            op, dataclasses.replace(self._limits, seconds=seconds), **fields
        )
        # CPU time may come in ticks, and no step may be free.
        self.seconds += max(reply.seconds, 0.0005)
        try:
            said = msgspec.convert(reply.fields, _Stepped)
        except msgspec.ValidationError:
            raise Ended("crash", "the process sent a malformed reply") from None
        self.complaint = said.fault
        return said

    def _goals_in(self, said: _Stepped) -> list[Goal] | None:
        for state in said.states or ():
            self._ids.setdefault(Goal(state.text), state.id)
        return None if said.states is None else [Goal(state.text) for state in said.states]

    def _has(self, goal: Goal) -> bool:
        if self._child is None:
            self._start()
        if goal not in self._ids and goal in self._origins:
            self.apply(*self._origins[goal], self._limits.seconds)
        return goal in self._ids

    def _about(self, goal: Goal, op: str, seconds: float, **fields: Any) -> _Stepped:
        if not self._has(goal):
            return _Stepped()
        try:
            return self._send(op, seconds, id=self._ids[goal], **fields)
        except Fault as fault:
            self.close()
            raise EnvFault(str(fault)) from None
        except Ended as end:
            self.close()
            if end.cause == "stall":
                raise EnvFault(str(end)) from None
            self.seconds += seconds if end.cause == "timeout" else 0.1
            self.complaint = str(end)
            return _Stepped()

    def apply(self, goal: Goal, step: str, seconds: float) -> Sequence[Goal] | None:
        said = self._about(
            goal, "step", seconds, text=step, split=self.splits_goals, native=self._native
        )
        if (goals := self._goals_in(said)) is None:
            return None
        self._steps[goal, step] = goals, with_suggestions(step, said.notes)
        for found in goals:
            if found != self.root:
                self._origins.setdefault(found, (goal, step))
        return goals

    def facts(self, goal: Goal) -> Mapping[str, Sequence[str]]:
        """Names that a policy may use, by kind."""
        return self._about(goal, "facts", self._limits.seconds).facts

    def steps_to(self, goal: Goal) -> list[str]:
        """By the way on which it was first reached."""
        steps = []
        while goal in self._origins:
            goal, step = self._origins[goal]
            steps.append(step)
        return steps[::-1]

    def text_of(self, proof: Proof) -> str:
        return "by\n" + textwrap.indent(_script(self._answered(self.root, proof)), "  ")

    def _answered(self, goal: Goal, proof: Proof) -> Proof:
        """With a suggestion in place of each question, where that leaves the same goals."""
        if (goal, proof.step) not in self._steps:
            return proof
        goals, plain = self._steps[goal, proof.step]
        works = plain == proof.step or self.apply(goal, plain, self._limits.seconds) == goals
        return Proof(plain if works else proof.step, tuple(map(self._answered, goals, proof.parts)))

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
