"""The policy that needs no model: Lean's automation, and steps that take a goal apart."""

import math
import random
from collections.abc import Iterator, Sequence

from proofgauge.core import Settings
from proofgauge.core.search import Goal, Proposal

POLICY_VERSION = 1


class AutomationPolicy:
    """Samples after the first shake the order."""

    def __init__(self, seed: int, task: str, sample: int) -> None:
        self._seed = seed
        self._noise = random.Random(f"{seed} {task} {sample}") if sample else None

    @property
    def settings(self) -> Settings:
        return {"policy": "automation", "policy_version": POLICY_VERSION, "seed": self._seed}

    def propose(self, goals: Sequence[Goal]) -> Sequence[Proposal]:
        return [self._proposal(goal) for goal in goals]

    def _proposal(self, goal: Goal) -> Proposal:
        steps = [
            (step, math.log(odds) + (self._noise.gauss(0, 1) if self._noise else 0))
            for step, odds in _steps(goal)
        ]
        # A short goal is likelier to fall.
        return Proposal(steps, value=1 / (1 + len(goal.text) / 400))


def _steps(goal: Goal) -> Iterator[tuple[str, float]]:
    for closer in ("rfl", "omega", "simp_all", "grind"):
        yield closer, 0.6
    if definitions := ", ".join(goal.facts.get("definitions", ())[:8]):
        yield f"simp_all [{definitions}]", 0.4
        yield f"grind [{definitions}]", 0.3
    yield from (("decide", 0.2), ("simp", 0.2), ("exact?", 0.15))
    yield from (("intros", 0.2), ("constructor", 0.15), ("ext", 0.15), ("split", 0.15))
    yield from (("congr 1", 0.05), ("symm", 0.02))
    recursive = goal.facts.get("recursive", ())[:3]
    for variable in recursive:
        yield f"induction {variable}", 0.12
    for variable in (*goal.facts.get("by_cases", ())[:3], *recursive):
        yield f"cases {variable}", 0.08
