"""Proof steps as data: rows, GPT-f's lines, and the way from a model's line back to a step."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache

import msgspec

from proofgauge.core.model import after_reasoning
from proofgauge.core.search import Proof
from proofgauge.metamath.database.model import DATABASES_KEPT, Database
from proofgauge.metamath.proving.proof_env import MetamathProofEnv

STEP_FORMAT = 1
MARK, OUTCOME, PROVED, UNPROVED = "PROOFSTEP", "OUTCOME", "PROVED", "UNPROVED"
KEYWORDS = ("GOAL", "[[", "]]", "{{", ":", "}}", MARK, OUTCOME, PROVED, UNPROVED)


class StepRow(msgspec.Struct, kw_only=True):
    """`premises` are the numbers of earlier steps, or the labels of the theorem's hypotheses."""

    theorem: str
    step: int
    goal: str
    assertion: str
    substitutions: dict[str, str]
    premises: list[int | str]
    split: str | None = None
    format: int = STEP_FORMAT


def steps_of(database: Database, theorem: int, split: str | None = None) -> Iterator[StepRow]:
    """Each distinct step once, premises first. Raises `Refusal` if a formula has no tree."""
    label, names = database.label(theorem), list[int | str]()
    count = 0
    for cited, formula, substitutions, premises in database.library.trace(theorem):
        if database.kinds[cited] == "e":
            names.append(database.label(cited))
            continue
        names.append(count)
        yield StepRow(
            theorem=label,
            step=count,
            goal=formula,
            assertion=database.label(cited),
            substitutions=dict(substitutions),
            premises=[names[place] for place in premises],
            split=split,
        )
        count += 1


def in_brackets(database: Database, assertion: int) -> str:
    return " ".join(["[[", *map(database.formula, database.essentials(assertion)), "]]"])


def _braced(substitutions: Iterable[tuple[str, str]]) -> str:
    return "".join([f" {{{{ {name} : {value} }}}}" for name, value in substitutions])


def prompt_of(hypotheses: str, goal: str, mark: str = MARK) -> str:
    return f"GOAL {hypotheses} {goal} {mark}"


class Notation:
    """GPT-f names an assertion by its statement."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._stated = {
            assertion: f"{in_brackets(database, assertion)} {database.formula(assertion)}"
            for assertion in database.of_kinds("ap")
        }
        self._assertions: dict[str, list[int]] = {}
        for assertion, stated in self._stated.items():
            self._assertions.setdefault(stated, []).append(assertion)

    def pairs_of(
        self, theorem: int, proof: str | None = None, in_short: bool = False
    ) -> Iterator[tuple[str, str]]:
        """Each step's prompt and completion. `in_short` leaves out what the goal settles."""
        database, hypotheses = self._database, in_brackets(self._database, theorem)
        for cited, formula, substitutions, _ in database.library.trace(theorem, proof):
            if stated := self._stated.get(cited):
                settled = database.formula(cited).split() if in_short else ()
                braced = _braced(one for one in substitutions if one[0] not in settled)
                yield prompt_of(hypotheses, formula), f" {stated}{braced}\n"

    def lines_of(self, theorem: int) -> Iterator[str]:
        return map("".join, self.pairs_of(theorem))

    def step_in(self, reply: str, theorem: int) -> str:
        """A step of the environment, or nothing. The reply has a label or a statement."""
        text = after_reasoning(reply)
        if blocks := re.findall(r"```[^\n`]*\n(.*?)```", text, re.DOTALL):
            text = blocks[-1]
        line = text.rpartition(MARK)[2].strip().partition("\n")[0]
        named, brace, substitutions = f"{' '.join(line.split())} ".partition(" {{ ")
        named = named.strip()
        label = named if " " not in named else self._label_of(named, theorem)
        return f"{label}{brace}{substitutions}".strip() if label else ""

    def _label_of(self, stated: str, theorem: int) -> str | None:
        database = self._database
        stated = stated if stated.startswith("[[ ") else f"[[ ]] {stated}"
        for hypothesis in database.essentials(theorem):
            if stated == f"[[ ]] {database.formula(hypothesis)}":
                return database.label(hypothesis)
        alike = self._assertions.get(stated, ())
        usable = [one for one in alike if one < theorem and database.library.is_usable(one)]
        # Of two that state the same, the one with fewer `$d` applies more often.
        best = min(
            usable, key=lambda one: sum(map(len, database.native.disjoint(one))), default=None
        )
        return None if best is None else database.label(best)


notation_of = lru_cache(DATABASES_KEPT)(Notation)


def replayed(env: MetamathProofEnv) -> Proof | None:
    """The theorem's own proof, taken through the environment step by step."""
    steps = env.database.library.trace(env.theorem)
    proofs: dict[int, Proof] = {}
    goals = {len(steps) - 1: env.root}
    taken: dict[int, tuple[str, Sequence[int]]] = {}
    for place in reversed(range(len(steps))):
        if place not in goals:
            continue
        cited, _, substitutions, premises = steps[place]
        step = env.database.label(cited) + _braced(substitutions)
        if (left := env.apply(goals[place], step)) is None:
            return None
        by_formula = {steps[premise][1]: premise for premise in sorted(premises, reverse=True)}
        parts = [by_formula[goal.text] for goal in left]
        goals.update(zip(parts, left, strict=True))
        taken[place] = step, parts
    for place, (step, earlier) in sorted(taken.items()):
        proofs[place] = Proof(step, tuple(proofs[part] for part in earlier))
    return proofs[len(steps) - 1]
