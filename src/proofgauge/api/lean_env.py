"""The Lean proof environment as a Python program sees it."""

import asyncio
import os
import threading
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from typing import Any, Self

from proofgauge.api.checker import Checker
from proofgauge.core import InputError, ProofgaugeError, Task
from proofgauge.core.search import EnvFault, Goal, Proof
from proofgauge.domains import LEAN, domain_of
from proofgauge.lean.proving.proof_env import NO_LIMIT, LeanProofEnv, Outcome
from proofgauge.provers.agent.theorem_tools import without_answers

Batch = Sequence[tuple[Goal, str]]
STEPS_IN_A_QUERY = 256


class LeanEnv:
    """The goals and steps of one task. Every goal that it has given stays valid, so a search may
    branch from any, also after a worker has died. Calls from several threads take turns.

    Give many environments one `checker`, so that they share its imports.
    """

    def __init__(
        self,
        task: Task,
        project: str | os.PathLike[str] | None = None,
        *,
        server: str | None = None,
        checker: Checker | None = None,
        step_time: float | None = None,
    ) -> None:
        if domain_of(task) is not LEAN:
            raise InputError(f"task {task.id!r} is not a Lean theorem")
        if checker and (project or server):
            raise InputError("give a `checker`, or a `project` or a `server` to make one from")
        if step_time is not None and not step_time > 0:
            raise InputError(f"step_time must be a positive number, not {step_time}")
        self._seconds, self._lock = step_time or NO_LIMIT, threading.Lock()
        with ExitStack() as stack, self._turn():
            self.checker = checker or stack.enter_context(Checker(project, server=server))
            env = LeanProofEnv(without_answers(self.checker.session(task)), lemma_index=False)
            self._env = stack.enter_context(closing(env))
            self._holdings = stack.pop_all()
        self.root: Goal = self._env.root

    @contextmanager
    def _turn(self, *goals: Goal) -> Iterator[None]:
        with self._lock:
            if foreign := [goal for goal in goals if not self._env.has(goal)]:
                raise InputError(f"this environment has given no goal {foreign[0]!r:.200}")
            try:
                yield
            except EnvFault as fault:
                raise ProofgaugeError(str(fault)) from None

    def fitting(self, goal: Goal, count: int = 32) -> list[str]:
        """The signatures of lemmas that `apply` to the goal, and of some about its constants."""
        with self._turn(goal):
            return self._env.fitting(goal, count)

    def apply(self, goal: Goal, step: str) -> list[Goal] | None:
        """The goals that remain, or None if the step fails."""
        return self.try_all([(goal, step)])[0].goals

    def apply_all(self, batch: Batch) -> list[list[Goal] | None]:
        return [outcome.goals for outcome in self.try_all(batch)]

    def try_all(self, batch: Batch) -> list[Outcome]:
        """With Lean's message for each failure. The steps for one goal travel together."""
        places: defaultdict[Goal, list[int]] = defaultdict(list)
        for place, (goal, _) in enumerate(batch):
            places[goal].append(place)
        outcomes: dict[int, Outcome] = {}
        with self._turn(*places):
            for goal, own in places.items():
                for start in range(0, len(own), STEPS_IN_A_QUERY):
                    some = own[start : start + STEPS_IN_A_QUERY]
                    steps = [batch[place][1] for place in some]
                    outcomes |= zip(
                        some, self._env.try_all(goal, steps, self._seconds), strict=True
                    )
        return [outcomes[place] for place in range(len(batch))]

    def text_of(self, proof: Proof) -> str:
        """An answer for the checker, whose verdict alone says that the steps prove the task."""
        with self._turn():
            return self._env.text_of(proof)

    def close(self) -> None:
        """Frees its states, and closes a checker that it made."""
        with self._lock:
            self._holdings.close()

    @classmethod
    async def aopen(cls, task: Task, *arguments: Any, **options: Any) -> Self:
        return await asyncio.to_thread(cls, task, *arguments, **options)

    async def afitting(self, goal: Goal, count: int = 32) -> list[str]:
        return await asyncio.to_thread(self.fitting, goal, count)

    async def aapply(self, goal: Goal, step: str) -> list[Goal] | None:
        return await asyncio.to_thread(self.apply, goal, step)

    async def aapply_all(self, batch: Batch) -> list[list[Goal] | None]:
        return await asyncio.to_thread(self.apply_all, batch)

    async def atry_all(self, batch: Batch) -> list[Outcome]:
        return await asyncio.to_thread(self.try_all, batch)

    async def atext_of(self, proof: Proof) -> str:
        return await asyncio.to_thread(self.text_of, proof)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await asyncio.to_thread(self.close)
