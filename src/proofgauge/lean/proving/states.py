"""The proof states of one search, in one sandboxed process."""

import dataclasses
from collections.abc import Callable
from typing import TypeVar

from proofgauge.core.search import EnvFault
from proofgauge.lean.proving.queries import Find, Route, Stepped
from proofgauge.lean.sandbox.limits import MB, Limits, WorkerError, WorkerTerminated
from proofgauge.lean.worker.process import BrokenTaskError, Process, RequestFailed
from proofgauge.lean.worker.protocol import (
    ApplyTactic,
    FindCounterexample,
    FindDeclarations,
    ListFacts,
    Request,
    StartSearch,
)

R = TypeVar("R")
# CPU time may come in ticks, and no step may be free.
LEAST_COST = 0.0005
# To read a process's memory adds to a small step's time, so it is done after so much work.
WEIGHING_SECONDS = 0.25
FORK_MEMORY = 16 * MB


class ProofStates:
    """A step may end the process. A state that is needed again is then made again, at no charge."""

    def __init__(
        self, open_process: Callable[[], Process], limits: Limits, native: bool, split: bool
    ) -> None:
        self._open_process = open_process
        self._limits = dataclasses.replace(limits, untrusted=True)
        self._native, self._split = native, split
        self._process: Process | None = None
        self._ids: dict[Route, int] = {}
        # The bytes that its process has to itself, roughly.
        self.memory = self._memory_at_start = 0
        self._unweighed = 0.0

    def start(self) -> str:
        self.close()
        try:
            self._process = self._open_process()
            states = self._process.request(StartSearch(), self._limits).value
            cause = "there is no goal"
        except (BrokenTaskError, WorkerTerminated, WorkerError) as failure:
            states, cause = [], str(failure)
        if not states:
            self.close()
            raise EnvFault(f"no proof state could be had: {cause}")
        self._ids[()] = states[0].id
        self.memory, self._memory_at_start = (
            FORK_MEMORY,
            self._process.memory() if self._process else 0,
        )
        return states[0].text

    def apply(self, route: Route, step: str, seconds: float) -> Stepped:
        applied, stepped = self._at(
            route, lambda state: ApplyTactic(state, step, self._split, self._native), seconds
        )
        if applied is not None:
            for place, state in enumerate(applied.states):
                self._ids.setdefault((*route, (step, place)), state.id)
            stepped.goals, stepped.notes = [state.text for state in applied.states], applied.notes
        return stepped

    def facts(self, route: Route) -> Stepped:
        facts, stepped = self._at(route, ListFacts, self._limits.seconds)
        stepped.facts = facts or {}
        return stepped

    def find(self, query: Find) -> Stepped:
        found, stepped = self._at(
            query.route,
            lambda state: FindDeclarations(state, query.by, query.text, query.count),
            self._limits.seconds,
        )
        stepped.declarations = found
        return stepped

    def refute(self, route: Route) -> Stepped:
        refutation, stepped = self._at(route, FindCounterexample, self._limits.seconds)
        stepped.refutation = refutation
        return stepped

    def _reach(self, route: Route) -> bool:
        if self._process is None or not self._process.alive:
            self.start()
        for depth in range(len(route)) if route not in self._ids else ():
            if route[:depth] not in self._ids:
                break
            if route[: depth + 1] not in self._ids:
                self.apply(route[:depth], route[depth][0], self._limits.seconds)
        return route in self._ids

    def _at(
        self,
        route: Route,
        request_for: Callable[[int], Request[R]],
        seconds: float,
        is_second_try: bool = False,
    ) -> tuple[R | None, Stepped]:
        """The reply, if there is one, and its cost or why there is none."""
        if not self._reach(route):
            return None, Stepped(complaint="its state cannot be made again")
        assert self._process
        limits = dataclasses.replace(self._limits, seconds=min(seconds, self._limits.seconds))
        try:
            reply = self._process.request(request_for(self._ids[route]), limits)
        except RequestFailed as failure:
            return None, Stepped(complaint=failure.error, seconds=max(failure.seconds, LEAST_COST))
        except (WorkerError, WorkerTerminated) as end:
            self.close()
            # A process may die of something else than its step, so one death proves nothing.
            if not is_second_try and (isinstance(end, WorkerError) or end.cause == "crash"):
                return self._at(route, request_for, seconds, True)
            if isinstance(end, WorkerError) or end.cause == "stall":
                raise EnvFault(str(end)) from None
            cost = limits.seconds if end.cause == "timeout" else 0.1
            return None, Stepped(complaint=str(end), seconds=cost)
        self._unweighed += max(reply.seconds, LEAST_COST)
        if self._unweighed > WEIGHING_SECONDS:
            self._unweighed = 0.0
            self.memory = FORK_MEMORY + self._process.memory() - self._memory_at_start
        return reply.value, Stepped(seconds=max(reply.seconds, LEAST_COST))

    def close(self) -> None:
        if self._process:
            self._process.close()
        self._process, self.memory = None, 0
        self._ids.clear()
