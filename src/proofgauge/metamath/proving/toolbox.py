"""The tools for a Metamath theorem. They show statements before it, and no proof."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Annotated

from msgspec import Meta

from proofgauge.core import Session
from proofgauge.core.options.search import SearchOptions
from proofgauge.core.search import EnvFault, Goal, Proof
from proofgauge.metamath.database.model import database_of
from proofgauge.metamath.proving.proof_env import MetamathProofEnv
from proofgauge.provers.agent.theorem_tools import (
    MOST_FOUND,
    State,
    TheoremTools,
    in_words,
)
from proofgauge.provers.agent.toolbox import Misuse, shortened, tool


@dataclass(frozen=True)
class _State:
    goals: tuple[Goal, ...]
    # Each step so far, with the number of goals that it left.
    steps: tuple[tuple[str, int], ...] = ()


def _proof_of(steps: Sequence[tuple[str, int]]) -> Proof:
    proofs: list[Proof] = []
    for step, count in reversed(steps):
        proofs.append(Proof(step, tuple(proofs.pop() for _ in range(count))))
    return proofs[0]


class MetamathTools(TheoremTools):
    def __init__(self, session: Session, project: Path | None, limits: SearchOptions) -> None:
        super().__init__(session, project, limits)
        self._database = database_of(session.task, project)
        if (theorem := self._database.theorem(session.task.id)) is None:
            raise EnvFault(f"the database has no theorem {session.task.id[:200]!r}")
        self._theorem = theorem
        self._env: MetamathProofEnv | None = None
        self._states: list[_State] = []

    def _at(self, number: int) -> tuple[MetamathProofEnv, _State]:
        if self._env is None:
            try:
                self._env = MetamathProofEnv(self._database, self._theorem)
            except EnvFault as cause:
                raise Misuse(f"{cause}. Write the proof out, and `check` it") from None
            self._states.append(_State((self._env.root,)))
        if not 0 <= number < len(self._states):
            raise Misuse(f"there is no state {number}: they go from 0 to {len(self._states) - 1}")
        return self._env, self._states[number]

    def _listed(self, assertions: Iterator[int]) -> str:
        found = list(islice(assertions, MOST_FOUND + 1))
        lines = [
            shortened(f"{self._database.statement(one)} $.", 1200) for one in found[:MOST_FOUND]
        ]
        return "\n\n".join([*lines, *["There are more."] * (len(found) > MOST_FOUND)])

    @tool
    def check(self, proof: str) -> str:
        """Check a whole proof, with a line for each step, such as `3:1,2:ax-mp |- ph`: its number,
        the steps that it uses, its label and its formula. It needs no syntax steps."""
        return in_words(proof, self.consider(proof))

    @tool
    def search(self, words: Annotated[str, Meta(min_length=1, max_length=400)]) -> str:
        """Find earlier assertions. Each word must be a part of the label, or a symbol of the
        statement, such as `syl` or `sqrt <_`."""
        database, wanted = self._database, words.split()

        def fits(assertion: int) -> bool:
            label = database.label(assertion)
            symbols = [word for word in wanted if word not in label]
            return not symbols or set(database.statement(assertion).split()).issuperset(symbols)

        earlier = [a for a in database.of_kinds("ap") if a < self._theorem]
        earlier.sort(key=lambda assertion: database.label(assertion) not in wanted)
        usable = (a for a in earlier if a not in database.unsound and fits(a))
        return self._listed(usable) or "No earlier assertion has all of those."

    @tool
    def search_goal(self, state: State = 0) -> str:
        """Find the hypotheses and assertions that apply to a state's first goal."""
        env, at = self._at(state)
        fitting = env.native.fitting(env.term_of(at.goals[0]))
        own = [one for one in fitting if self._database.kinds[one] == "e"]
        # The longer a conclusion that fits, the more of the goal it accounts for.
        others = sorted(set(fitting) - set(own), key=lambda a: (-len(self._database.formula(a)), a))
        lines = [f"{self._database.label(one)}, a hypothesis, fits." for one in own]
        return "\n\n".join([*lines, self._listed(iter(others))]).strip() or "Nothing applies."

    @tool
    def apply(
        self, state: State = 0, *, steps: Annotated[list[str], Meta(min_length=1, max_length=32)]
    ) -> str:
        """Try each of several steps on a state's first goal. A step is a label with any
        substitutions, as in `syl {{ ps : A e. B }}`. What is left open becomes a work variable,
        such as `$wff1`. Where a goal has several formulas, `@2 label` takes the second."""
        env, at = self._at(state)
        return "\n\n".join(f"`{shortened(s, 200)}` {self._after(env, at, s)}" for s in steps)

    def _after(self, env: MetamathProofEnv, at: _State, step: str) -> str:
        if (goals := env.apply(at.goals[0], step)) is None:
            return f"fails: {self._why_not(step)}"
        state = _State((*goals, *at.goals[1:]), (*at.steps, (step, len(goals))))
        if not state.goals:
            proof = env.text_of(_proof_of(state.steps))
            return f"leaves no goal. The proof:\n{proof}\n{self.check(proof)}"
        self._states.append(state)
        listed = "\n".join(f"Goal {n}:\n{goal.text}" for n, goal in enumerate(state.goals, 1))
        return f"gives state {len(self._states) - 1}:\n{shortened(listed, 2500)}"

    def _why_not(self, step: str) -> str:
        label = next((word for word in step.split() if not word.startswith("@")), "")
        cited = self._database.native.find(label) if label.isascii() else None
        if cited is None or not self._database.native.can_cite(self._theorem, cited):
            return f"there is no earlier assertion or hypothesis {label[:100]!r}."
        formula = self._database.formula(cited)
        return f"`{formula}` does not fit the goal, the substitutions or a `$d` condition."
