"""The tools for a Lean theorem. No process that serves them has read past the statement."""

import re
import textwrap
import uuid
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, TypeVar

from msgspec import Meta
from msgspec.structs import replace

from proofgauge.core import ProofgaugeError, Session, Verdict
from proofgauge.core.options.search import SearchOptions
from proofgauge.core.search import EnvFault
from proofgauge.lean.proving.auto import portfolio
from proofgauge.lean.proving.proof_env import NO_LIMIT
from proofgauge.lean.proving.queries import (
    Apply,
    Facts,
    Find,
    Finish,
    LeanQuery,
    Refute,
    Route,
    Search,
    Stepped,
    Survey,
)
from proofgauge.lean.proving.suggestions import with_suggestions
from proofgauge.lean.syntax.text import SORRY
from proofgauge.lean.tools.sketches import Sketch
from proofgauge.lean.worker.protocol import LookupBy
from proofgauge.provers.agent.theorem_tools import (
    MOST_FOUND,
    State,
    TheoremTools,
    in_words,
    settled,
)
from proofgauge.provers.agent.toolbox import Misuse, shortened, tool
from proofgauge.provers.whole_proof import messages_in_words

T = TypeVar("T")
GOAL_CHARACTERS = 2500
TaskNumber = Annotated[
    int, Meta(description="0 for the task itself, or the number that `split` gave a part.")
]
Code = Annotated[str, Meta(description="Tactics, a term, or whole declarations. No imports.")]


@dataclass(eq=False)
class _Problem:
    """The task, or a part of a sketch."""

    session: Session
    number: int
    # Steps may run code, so no other toolbox shares its process.
    cache: str = field(default_factory=lambda: uuid.uuid4().hex)
    search: Search = field(default_factory=lambda: Search(lemma_index=False, splits_goals=False))
    has_states: bool = False
    proof: str | None = None
    sketch: Sketch | None = None
    parts: list["_Problem"] = field(default_factory=list)

    def ask(self, query: LeanQuery[T], needs_index: bool = False) -> T:
        if needs_index:
            self.search = replace(self.search, lemma_index=True)
        self.has_states = True
        return self.session.ask(replace(query, cache=self.cache, search=self.search))

    def free(self) -> None:
        with suppress(EnvFault, ProofgaugeError):
            if self.has_states:
                self.ask(Finish())
        self.has_states = False


@dataclass(frozen=True)
class _State:
    problem: _Problem
    route: Route = ()
    # The route's steps, with Lean's suggestions in place of its questions.
    script: tuple[str, ...] = ()


def counterexample_in_words(stepped: Stepped) -> str:
    if (found := stepped.refutation) is None:
        return f"No values could be tried: {stepped.complaint}"
    if found.values is not None:
        return f"The goal is false{' for ' * bool(found.values)}{', '.join(found.values)}."
    undecided = f" {found.undecided} could not be evaluated." * bool(found.undecided)
    return f"No counterexample in {found.tested} small cases that meet the hypotheses.{undecided}"


class LeanTools(TheoremTools):
    def __init__(self, session: Session, project: Path | None, limits: SearchOptions) -> None:
        super().__init__(session, project, limits)
        self._states = [_State(_Problem(self.session, 0))]

    def _state(self, number: int) -> _State:
        if not 0 <= number < len(self._states):
            raise Misuse(f"there is no state {number}: they go from 0 to {len(self._states) - 1}")
        return self._states[number]

    def _problem(self, number: int) -> _Problem:
        if (state := self._state(number)).route:
            raise Misuse(f"{number} is a state within task {state.problem.number}, and no task")
        return state.problem

    def _verdict(self, problem: _Problem, text: str) -> Verdict:
        verdict = settled(problem.session, text) if problem.number else self.consider(text)
        if verdict:
            problem.proof = text
            problem.free()
        return verdict

    @tool
    def check(self, task: TaskNumber = 0, *, code: Code) -> str:
        """Check an answer, or run a snippet such as `#check` or `example`, in the task's context.
        Gives the verdict, Lean's messages, and the goal at each `sorry`."""
        problem = self._problem(task)
        verdict = self._verdict(problem, code)
        said = [in_words(code, verdict)]
        if verdict.reason in ("hole", "error", "other_statement", "no_answer") and (
            SORRY.search(code) or "admit" in code
        ):
            pieces = problem.session.ask(Survey(code, lemmas=False)).pieces
            said += [
                f"The `sorry` on line {gap.line}:\n{shortened(gap.goal, GOAL_CHARACTERS)}"
                for piece in pieces
                for gap in piece.gaps
            ]
        return "\n\n".join(said)

    @tool
    def apply(
        self,
        state: State = 0,
        *,
        tactics: Annotated[
            list[str], Meta(min_length=1, max_length=32, description="Each may have several lines.")
        ],
    ) -> str:
        """Try each of several tactics on the same proof state. Gives a new state for each that
        works, and Lean's message for each that fails. Old states stay valid."""
        at, steps = self._state(state), [textwrap.dedent(t).strip() for t in tactics]
        asks = any("?" in step for step in steps)
        outcomes = at.problem.ask(Apply(at.route, steps, NO_LIMIT), needs_index=asks)
        return "\n\n".join(
            f"`{shortened(step, 200)}` {self._after(at, step, stepped)}"
            for step, stepped in zip(steps, outcomes, strict=True)
        )

    def _after(self, at: _State, step: str, stepped: Stepped) -> str:
        if stepped.goals is None:
            return f"fails: {shortened(stepped.complaint, 1200)}"
        route, script = (*at.route, (step, 0)), (*at.script, with_suggestions(step, stepped.notes))
        notes = "".join(f"\n{shortened(note.text, 600)}" for note in stepped.notes[:4])
        if stepped.goals:
            self._states.append(_State(at.problem, route, script))
            goals = shortened(stepped.goals[0], GOAL_CHARACTERS)
            return f"gives state {len(self._states) - 1}:\n{goals}{notes}"
        # A suggestion does not always do what its question did.
        for steps in dict.fromkeys([script, tuple(taken for taken, _ in route)]):
            text = "by\n" + textwrap.indent("\n".join(steps), "  ")
            if verdict := self._verdict(at.problem, text):
                break
        whose = f"part {at.problem.number}" if at.problem.number else "the task"
        return f"leaves no goal. The proof of {whose}:\n{text}\n{in_words(text, verdict)}"

    def _find(self, state: int, by: LookupBy, text: str = "") -> str:
        at = self._state(state)
        stepped = at.problem.ask(Find(at.route, by, text, MOST_FOUND), needs_index=by == "goal")
        if (listing := stepped.declarations) is None:
            raise Misuse(shortened(stepped.complaint, 1200).rstrip("."))
        lines = ["\n  ".join([one.signature, *one.details]) for one in listing.found]
        return "\n".join([*lines, *["There are more."] * (listing.total > len(lines))])

    @tool
    def lookup(self, name: Annotated[str, Meta(min_length=1, max_length=400)]) -> str:
        """See a declaration's type and docstring, and a definition's body."""
        if found := self._find(0, "name", name):
            return found
        near = self._find(0, "words", re.sub(r"[._]", " ", name))
        return f"There is no `{name}` here." + f" Similar names:\n{near}" * bool(near)

    @tool
    def search_name(self, words: Annotated[str, Meta(min_length=1, max_length=400)]) -> str:
        """Find the declarations whose names hold all these words, such as `sqrt le`."""
        return self._find(0, "words", words) or "No name holds all of those."

    @tool
    def search_type(
        self, state: State = 0, *, pattern: Annotated[str, Meta(min_length=1, max_length=2000)]
    ) -> str:
        """Find the lemmas whose types match a pattern with `_` and `?a`, such as
        `(_ ++ _ : List _).length` or `?a < ?b → ?a ≤ ?b`."""
        return self._find(state, "pattern", pattern) or "No type matches that."

    @tool
    def search_goal(self, state: State = 0) -> str:
        """Find the lemmas that apply to a state's first goal, and others about its constants."""
        return self._find(state, "goal") or "No lemma was found."

    @tool
    def auto(self, state: State = 0) -> str:
        """Try Lean's automation on a state's first goal, for a few seconds."""
        at, limits = self._state(state), self.limits
        left, facts = limits.search_time, at.problem.ask(Facts(at.route)).facts
        tactics = list(portfolio(facts))[: limits.search_steps]
        for tried, tactic in enumerate(tactics):
            if left <= 0:
                return f"None of {tried} tactics closes the goal, and the time is up."
            step, seconds = f"· {tactic}", min(left, limits.step_time or limits.search_time / 5)
            (stepped,) = at.problem.ask(Apply(at.route, [step], seconds), needs_index="?" in step)
            if stepped.goals is not None:
                # Only where other goals follow does it need its bullet.
                step = step if stepped.goals else tactic
                return f"`{step}` {self._after(at, step, stepped)}"
            left -= stepped.seconds
        return f"None of {len(tactics)} tactics closes the goal."

    @tool
    def counterexample(self, state: State = 0) -> str:
        """Look for values that make a state's first goal false, before you try to prove it."""
        at = self._state(state)
        small = at.problem.ask(Refute(at.route))
        if small.refutation is None or small.refutation.values is None:
            # Where it is imported, it draws larger values at random.
            step = "plausible (config := { randomSeed := some 0 })"
            (drawn,) = at.problem.ask(Apply(at.route, [step], self.limits.search_time))
            if "Found a counter-example" in drawn.complaint:
                return shortened(drawn.complaint.strip("\n=-"), 1200)
        return counterexample_in_words(small)

    @tool
    def split(self, task: TaskNumber = 0, *, code: Code) -> str:
        """Make each `sorry` of a proof outline a task of its own. Each part gets a number, which
        serves both as a `task` and as its first `state`."""
        problem = self._problem(task)
        verdict = self._verdict(problem, code)
        if verdict.reason != "hole":
            return in_words(code, verdict)
        sketch = Sketch(problem.session, code)
        if sketch.errors or not sketch.parts:
            errors = Verdict(accepted=False, messages=tuple(sketch.errors) or verdict.messages)
            return f"It cannot be split at its `sorry`s.\n\n{messages_in_words(code, errors)}"
        problem.sketch, problem.parts, said = sketch, [], []
        for part in sketch.parts:
            own = part.task and problem.session.for_part(part.task)
            if own and own.check("").reason != "broken_task":
                problem.parts.append(_Problem(own, len(self._states)))
                self._states.append(_State(problem.parts[-1]))
                title = f"Part {len(self._states) - 1}, from line {part.line}"
                said.append(f"{title}:\n{shortened(part.statement, GOAL_CHARACTERS)}")
            else:
                why = part.obstacle or "its goal does not elaborate by itself"
                said.append(f"The `sorry` on line {part.line} cannot be a part: {why}.")
        return "\n\n".join(said)

    @tool
    def merge(self, task: TaskNumber = 0) -> str:
        """Put the accepted proofs of the parts into the outline that was split, and check it."""
        problem = self._problem(task)
        if problem.sketch is None:
            raise Misuse(f"task {task} has not been split")
        if unproved := [str(part.number) for part in problem.parts if part.proof is None]:
            return f"These parts have no accepted proof yet: {', '.join(unproved)}."
        text = problem.sketch.merge({p.session.task.id: p.proof or "" for p in problem.parts})
        return f"{in_words(text, self._verdict(problem, text))}\n\n```lean\n{text}```"

    def close(self) -> None:
        for state in self._states:
            state.problem.free()
