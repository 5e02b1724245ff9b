"""The policy that needs no model: automation, what the file did in similar states, and premises."""

import math
import random
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property

from proofgauge.core.options.context import Sight
from proofgauge.core.search import Goal, Policy, Proposal
from proofgauge.lean.proving import mathlib_tactics
from proofgauge.lean.proving.analogy import NAME, Analogy, features_of, similarity
from proofgauge.lean.proving.auto import portfolio
from proofgauge.lean.proving.mathlib_tactics import Facts, Steps
from proofgauge.lean.proving.premises import (
    EarlierStep,
    Premise,
    PremiseContext,
    PremiseIndex,
    parts_of,
    query_for,
)
from proofgauge.lean.proving.proof_env import LeanProofEnv
from proofgauge.lean.syntax.text import SORRY, last_part
from proofgauge.provers.retrieval import Bm25Index, Query

POLICY_VERSION = 3
LEMMA_LIST = re.compile(r"\[([^\[\]]*)\]")
CANDIDATES = 120


class DefaultPolicy(Policy):
    """Samples after the first shake the order."""

    def __init__(
        self,
        env: LeanProofEnv,
        premise_context: PremiseContext,
        sight: Sight,
        name: str,
        noise: random.Random | None,
    ) -> None:
        self._env = env
        self._premise_context = premise_context
        self._sight = sight
        self._name = name
        self._noise = noise
        # All tasks of these imports share the cost, so it is not this search's.
        self._imported = [premise_context.imported] if sight == "premises" else []

    @cached_property
    def _indexes(self) -> list[PremiseIndex]:
        return [] if self._sight == "state" else [self._premise_context.own, *self._imported]

    @cached_property
    def _memory(self) -> Bm25Index:
        earlier_steps = self._premise_context.earlier_steps
        return Bm25Index(
            [(*features_of(one.goal), *parts_of(one.declaration)) for one in earlier_steps]
        )

    def _is_known(self, last: str) -> bool:
        return self._sight != "premises" or any(last in index.last_parts for index in self._indexes)

    def propose(self, goals: Sequence[Goal]) -> Sequence[Proposal]:
        return [self._proposal(goal) for goal in goals]

    def _proposal(self, goal: Goal) -> Proposal:
        facts, is_root = self._env.facts(goal), goal == self._env.root
        steps = [*_automation(goal, facts), *mathlib_tactics.steps(goal.text, facts)]
        if is_root:
            steps += [(step, 0.015 if "?" in step else 0.06) for step in portfolio(facts)]
        if self._indexes:
            steps += [*self._recalled(goal, facts, is_root), *self._retrieved(goal, facts, is_root)]
        best: dict[str, float] = {}
        for step, odds in steps:
            best[step] = max(odds, best.get(step, 0))
        scored = [
            (step, math.log(odds) + (self._noise.gauss(0, 1) if self._noise else 0))
            for step, odds in best.items()
        ]
        # A short goal is likelier to fall.
        return Proposal(scored, value=1 / (1 + len(goal.text) / 400))

    def _similar(self, goal: Goal, is_root: bool) -> list[EarlierStep]:
        earlier_steps, name = self._premise_context.earlier_steps, set(parts_of(self._name))
        query = Query(goal.text, [*features_of(goal.text), *name])
        places = self._memory.search(query, CANDIDATES if is_root else CANDIDATES // 3)
        # The theorems just above are often siblings, however their goals print.
        nearest = (
            [place for place, one in enumerate(earlier_steps) if one.is_whole][-6:]
            if is_root
            else []
        )

        def score(place: int) -> float:
            earlier = earlier_steps[place]
            theirs = set(parts_of(earlier.declaration))
            by_name = len(name & theirs) / max(1, len(name | theirs))
            return (
                0.7 * similarity(earlier.goal, goal.text) + 0.3 * by_name + 0.1 * (place in nearest)
            )

        ranked = sorted(((score(place), place) for place in {*places, *nearest}), reverse=True)
        return [earlier_steps[place] for _, place in ranked]

    def _recalled(self, goal: Goal, facts: Facts, is_root: bool) -> Steps:
        seen: set[str] = set()
        cited: defaultdict[str, float] = defaultdict(float)
        for earlier in self._similar(goal, is_root):
            step = earlier.step
            if step in seen or SORRY.search(step) or step.startswith("·"):
                continue
            seen.add(step)
            odds = 0.9 / (1 + len(seen) / 3)
            analogy = Analogy(
                (earlier.goal, goal.text), (earlier.declaration, self._name), self._is_known
            )
            adapted = analogy.adapt(step)
            yield adapted, odds
            yield step, odds / 2
            for name in self._lemmas_in(adapted):
                cited[name] += odds
            if len(seen) == (30 if is_root else 10):
                break
        names = sorted(cited, key=cited.__getitem__, reverse=True)
        for count, odds in ((3, 0.3), (6, 0.25), (12, 0.15)) if names else ():
            yield f"simp_all [{', '.join(names[:count])}]", odds
        for variable in facts.get("recursive", ())[:2] if names and is_root else ():
            yield f"induction {variable} <;> simp_all [{', '.join(names[:4])}]", 0.1
        for rank, name in enumerate(names[:8]):
            yield f"simp [{name}]", 0.25 / (1 + rank / 3)

    def _lemmas_in(self, step: str) -> Iterator[str]:
        for item in (
            item.strip() for found in LEMMA_LIST.findall(step) for item in found.split(",")
        ):
            name = item.removeprefix("←").strip()
            if NAME.fullmatch(name) and len(name) > 3 and self._is_known(last_part(name)):
                yield item

    def _retrieved(self, goal: Goal, facts: Facts, is_root: bool) -> Steps:
        target = frozenset(facts.get("symbols", ()))
        present = target.union(facts.get("given_symbols", ()))
        query = query_for(goal.text, sorted(present), self._name if is_root else "")
        for index in self._indexes:
            found = [p for p in index.search(query, CANDIDATES) if p.kind != "definition"]
            yield from _with_premises(found, target, present)


def _with_premises(
    found: Sequence[Premise], target: frozenset[str], present: frozenset[str]
) -> Steps:
    """A premise is tried only in the ways in which its constants allow it to match."""
    forward = [p for p in found if p.left and p.left <= target]
    rewrites = [p.name for p in forward if p.kind == "equation" and not p.is_simp]
    backward = [p.name for p in found if p.right and p.right <= target]
    for rank, name in enumerate(rewrites[:12]):
        yield f"simp [{name}]", 0.25 / (1 + rank / 3)
    for rank, premise in enumerate(forward[:16]):
        odds = 0.2 / (1 + rank / 4)
        yield f"apply {premise.name}", odds
        if premise.kind == "equation":
            yield f"rw [{premise.name}]", odds
    for rank, name in enumerate(backward[:10]):
        yield f"rw [← {name}]", 0.12 / (1 + rank / 4)
        yield f"simp [← {name}]", 0.06 / (1 + rank / 4)
    usable = [p.name for p in found if p.left and p.left <= present]
    if names := [p.name for p in found if p.left and p.left <= present and not p.is_simp][:6]:
        yield f"simp_all [{', '.join(names)}]", 0.15
    if usable:
        yield f"grind [{', '.join(usable[:8])}]", 0.1


def _automation(goal: Goal, facts: Facts) -> Steps:
    yield from (("rfl", 0.9), ("simp", 0.8), ("omega", 0.8), ("simp_all", 0.7), ("assumption", 0.9))
    yield from (("grind", 0.3), ("decide", 0.1), ("exact?", 0.15), ("simp_all +locals", 0.1))
    definitions = facts.get("definitions", ())[:8]
    if listed := ", ".join(definitions):
        yield f"simp_all [{listed}]", 0.3
        yield f"grind [{listed}]", 0.1
    for rank, name in enumerate(definitions[:5]):
        yield f"simp [{name}]", 0.2 / (1 + rank / 2)
        yield f"unfold {name}", 0.08 / (1 + rank / 2)
    yield from (("intros", 0.3), ("constructor", 0.2), ("ext", 0.2), ("split", 0.3))
    yield from (("congr 1", 0.08), ("symm", 0.03), ("subst_vars", 0.2))
    recursive = facts.get("recursive", ())[:3]
    for variable in recursive:
        yield f"induction {variable}", 0.25
    for variable in (*facts.get("by_cases", ())[:3], *recursive):
        yield f"cases {variable}", 0.2
    for name in facts.get("hypotheses", ())[-3:]:
        yield f"simpa using {name}", 0.1
        yield f"rw [{name}]", 0.1
