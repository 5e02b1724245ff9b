"""What a proof search needs of a language, and of whatever guides it."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol


@dataclass(frozen=True, slots=True)
class Goal:
    """What is left to prove, and can be proved apart from all else. Equal texts are one goal."""

    text: str


@dataclass(frozen=True)
class Proof:
    """A step, and a proof of each goal that it leaves."""

    step: str
    parts: tuple["Proof", ...] = ()


class EnvFault(Exception):
    """The attempt cannot go on, through no fault of the prover's."""


class ProofEnv(Protocol):
    """It only guides: what it finds goes to the checker as text."""

    root: Goal
    # The CPU time that it has used.
    seconds: float

    def apply(self, goal: Goal, step: str, seconds: float) -> Sequence[Goal] | None:
        """The goals that remain, or None if the step fails, takes longer, or is no progress."""

    def text_of(self, proof: Proof) -> str: ...

    def close(self) -> None: ...


@dataclass(frozen=True)
class Proposal:
    """Steps with their log-probabilities, and the critic's odds that the goal can be proved."""

    steps: Sequence[tuple[str, float]]
    value: float = 0.5
    # The log-probability of the further steps that `Policy.widen` would give.
    rest: float = -math.inf


class Policy(ABC):
    """It serves one search."""

    # Whether its CPU time counts as the search's.
    is_timed = True
    # Replies that reached their token limit.
    truncated = 0
    # Why it proposed less than it should have. A search that then fails has no verdict.
    fault: str | None = None
    # What best-first search charges for each open goal, times the log of the critic's odds.
    critic_weight = 0.0

    @abstractmethod
    def propose(self, goals: Sequence[Goal]) -> Sequence[Proposal]: ...

    def widen(self, goal: Goal) -> Proposal:
        """A longer proposal for a goal whose last one had a `rest`. It may repeat steps."""
        return Proposal(())
