"""The Metamath proof environment as a Python program sees it."""

import os
from collections.abc import Sequence
from pathlib import Path

from proofgauge.core import InputError, Task
from proofgauge.core.search import EnvFault, Goal, Proof
from proofgauge.metamath.database.model import database_of
from proofgauge.metamath.proving.proof_env import MetamathProofEnv


class MetamathEnv:
    """The goals and steps of one task. Use each in one thread at a time."""

    def __init__(self, task: Task, project: str | os.PathLike[str] | None = None) -> None:
        if task.database is None:
            raise InputError(f"task {task.id!r} is not a Metamath task")
        database = database_of(task, None if project is None else Path(project))
        if (theorem := database.theorem(task.id)) is None:
            raise InputError(f"it has no theorem {task.id!r}", database.path)
        try:
            self._env = MetamathProofEnv(database, theorem)
        except EnvFault as cause:
            raise InputError(str(cause)) from None
        self.root: Goal = self._env.root

    def fitting(self, goal: Goal) -> list[str]:
        """The labels that can be applied to the goal's first formula."""
        return self._env.fitting(goal)

    def apply(self, goal: Goal, step: str) -> list[Goal] | None:
        """The goals that remain, or None if the step does not apply."""
        return self._env.apply(goal, step)

    def apply_all(self, batch: Sequence[tuple[Goal, str]]) -> list[list[Goal] | None]:
        """It releases the GIL."""
        return self._env.apply_all(batch)

    def text_of(self, proof: Proof) -> str:
        """A compressed proof for the checker, or `?` if these steps make none."""
        try:
            return self._env.text_of(proof)
        except EnvFault:
            return "?"
