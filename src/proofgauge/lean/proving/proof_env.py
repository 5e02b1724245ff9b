"""Lean's `ProofEnv`, over the queries of any session, near or far."""

import textwrap
import uuid
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple, TypeVar

from msgspec.structs import replace

from proofgauge.core import ProofgaugeError, Session
from proofgauge.core.search import EnvFault, Goal, Proof
from proofgauge.lean.proving.queries import (
    Apply,
    Facts,
    Find,
    Finish,
    LeanQuery,
    Route,
    Search,
    Start,
)
from proofgauge.lean.proving.suggestions import with_suggestions

T = TypeVar("T")
# The back end shortens it to its own limit.
NO_LIMIT = 1e9


class Outcome(NamedTuple):
    """The goals that a step leaves, or None and Lean's message."""

    goals: list[Goal] | None
    message: str


class LeanProofEnv:
    def __init__(self, session: Session, **search: bool) -> None:
        """`search` has the fields of a `Search`."""
        self._session, self._search = session, Search(**search)
        # Steps may run code, so no other attempt shares its process.
        self._cache = uuid.uuid4().hex
        # What each step left, and how it reads with Lean's suggestions in place.
        self._steps: dict[tuple[Goal, str], tuple[list[Goal], str]] = {}
        self.seconds = 0.0
        # Why the last step was no progress.
        self.complaint = ""
        self.root = Goal(self.ask(Start()))
        # The way on which each goal was first reached.
        self._routes: dict[Goal, Route] = {self.root: ()}

    def ask(self, query: LeanQuery[T]) -> T:
        return self._session.ask(replace(query, cache=self._cache, search=self._search))

    def has(self, goal: Goal) -> bool:
        return goal in self._routes

    def apply(self, goal: Goal, step: str, seconds: float) -> Sequence[Goal] | None:
        (outcome,) = self.try_all(goal, [step], seconds)
        self.complaint = outcome.message
        return outcome.goals

    def try_all(self, goal: Goal, steps: list[str], seconds: float) -> list[Outcome]:
        route, outcomes = self._routes[goal], []
        for step, stepped in zip(steps, self.ask(Apply(route, steps, seconds)), strict=True):
            self.seconds += stepped.seconds
            goals = None if stepped.goals is None else list(map(Goal, stepped.goals))
            outcomes.append(Outcome(goals, stepped.complaint))
            if goals is not None:
                self._steps[goal, step] = goals, with_suggestions(step, stepped.notes)
                for place, found in enumerate(goals):
                    self._routes.setdefault(found, (*route, (step, place)))
        return outcomes

    def fitting(self, goal: Goal, count: int) -> list[str]:
        # From now on it has the index of `exact?`, which other tasks share.
        self._search = replace(self._search, lemma_index=True)
        stepped = self.ask(Find(self._routes[goal], "goal", "", count))
        if stepped.declarations is None:
            raise EnvFault(stepped.complaint)
        return [found.signature for found in stepped.declarations.found]

    def facts(self, goal: Goal) -> Mapping[str, Sequence[str]]:
        """Names that a policy may use, by kind."""
        told = self.ask(Facts(self._routes[goal]))
        self.seconds += told.seconds
        return told.facts

    def steps_to(self, goal: Goal) -> list[str]:
        return [step for step, _ in self._routes[goal]]

    def text_of(self, proof: Proof) -> str:
        return "by\n" + textwrap.indent(_script(self._answered(self.root, proof)), "  ")

    def _answered(self, goal: Goal, proof: Proof) -> Proof:
        """With a suggestion in place of each question, where that leaves the same goals."""
        if (goal, proof.step) not in self._steps:
            return proof
        goals, plain = self._steps[goal, proof.step]
        works = plain == proof.step or self.apply(goal, plain, NO_LIMIT) == goals
        return Proof(plain if works else proof.step, tuple(map(self._answered, goals, proof.parts)))

    def close(self) -> None:
        with suppress(EnvFault, ProofgaugeError):
            self.ask(Finish())


def _script(proof: Proof) -> str:
    """Only the last part can be several goals, so it has no bullet."""
    scripts = [_script(part) for part in proof.parts]
    bullets = ["· " + textwrap.indent(script, "  ")[2:] for script in scripts[:-1]]
    return "\n".join([proof.step, *bullets, *scripts[-1:]])
