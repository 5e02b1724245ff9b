"""A model outlines the proof, a search closes the steps that it can, and the rest are outlined in
their turn."""

from contextlib import closing, suppress
from functools import partial

from proofgauge.core import Attempt, Generate, Prover, Session, Turn, Verdict
from proofgauge.core.edit import Step
from proofgauge.core.model import after_reasoning
from proofgauge.core.options import require_positive
from proofgauge.core.search import EnvFault
from proofgauge.lean.proving.proof_env import LeanProofEnv
from proofgauge.lean.proving.queries import Refute
from proofgauge.lean.tools.sketches import Part, Sketch
from proofgauge.lean.tools.toolbox import GOAL_CHARACTERS, counterexample_in_words
from proofgauge.provers.agent.allowance import Allowance, UsedUp, allowance_settings
from proofgauge.provers.agent.theorem_tools import (
    in_words,
    only_restates,
    settled,
    without_answers,
)
from proofgauge.provers.agent.toolbox import shortened
from proofgauge.provers.prompts import BUILT_IN, fill, read_template
from proofgauge.provers.setup import ProverSetup
from proofgauge.provers.whole_proof import Describe, messages_in_words


class SketchProver:
    def __init__(self, setup: ProverSetup, describe: Describe, search: Prover) -> None:
        require_positive("--rounds", setup.rounds)
        options, needs = setup.model_options, ("formal_statement", "statement")
        self.template = read_template(options.prompt or BUILT_IN / "sketch.txt", needs)
        later = setup.repair_prompt or BUILT_IN / "sketch_repair.txt"
        self.repair_template = read_template(later, ("messages",))
        self.setup, self.describe, self.search = setup, describe, search
        self.settings = {
            "prover": "sketch",
            "prompt": self.template,
            "system_prompt": options.system,
            "repair_prompt": self.repair_template,
            "rounds": setup.rounds,
            "sketch_depth": setup.agent.sketch_depth,
            "search": search.settings,
            **allowance_settings(setup),
            **options.prompt_settings(setup.open_model().window),
        }

    def attempt(self, session: Session, sample: int, generate: Generate) -> Attempt:
        work = _Sketching(self, session, sample, generate)
        with suppress(UsedUp):
            work.prove(without_answers(session), 0)
        return Attempt(work.answer, steps=tuple(work.steps))


class _Sketching:
    """One attempt."""

    def __init__(
        self, prover: SketchProver, whole: Session, sample: int, generate: Generate
    ) -> None:
        self._prover, self._whole, self._sample, self._generate = prover, whole, sample, generate
        self._allowance = Allowance(prover.setup, generate)
        # By statement, since a repaired outline keeps most of its steps.
        self._proofs: dict[str, str] = {}
        # One for each reply.
        self.steps: list[Step] = []
        self.answer = ""

    def prove(self, session: Session, depth: int) -> str | None:
        prover, values = self._prover, {"demands": "", **self._prover.describe(session.task)}
        turns = [*prover.setup.system, Turn("user", fill(prover.template, values))]
        for _ in range(1 + prover.setup.rounds):
            text = self._allowance.reply_to(turns).text
            self.answer = self.answer if depth else text
            place, action = len(self.steps), f"outline {session.task.id}"
            self.steps.append(Step(action, "The budget ran out before its steps were proved."))
            proof, said = self._completed(session, text, depth)
            self.steps[place] = Step(action, said)
            if proof is not None:
                self.answer = self.answer if depth else proof
                return proof
            turns.append(Turn("assistant", after_reasoning(text) or "(no answer)"))
            turns.append(Turn("user", fill(prover.repair_template, values | {"messages": said})))
        return None

    def _completed(self, session: Session, text: str, depth: int) -> tuple[str | None, str]:
        """An accepted proof if the outline leads to one, and what became of it in words."""
        verdict = settled(session, text)
        if verdict.reason != "hole":
            return self._ruled(text, verdict)
        sketch = Sketch(session, text)
        if sketch.errors or not sketch.parts:
            messages = tuple(sketch.errors) or verdict.messages
            return None, messages_in_words(text, Verdict(accepted=False, messages=messages))
        # A flaw in any step is looked for before the model is paid for another.
        left: list[tuple[Part, Session]] = []
        for part in sketch.parts:
            own = part.task and session.for_part(part.task)
            if not own or own.check("").reason == "broken_task":
                return None, _about(part, f"cannot be proved by itself: {part.obstacle or 'error'}")
            if own.task.statement not in self._proofs:
                if refuted := self._generate.once(partial(_refutation, own)):
                    return None, _about(part, f"is wrong. {refuted}")
                if found := self._generate.once(partial(self._search, own)):
                    self._proofs[own.task.statement] = found
                else:
                    left.append((part, own))
        for part, own in left:
            proof = (
                self.prove(own, depth + 1)
                if depth < self._prover.setup.agent.sketch_depth
                else None
            )
            if proof is None:
                return None, _about(part, "could not be proved.")
            self._proofs[own.task.statement] = proof
        tasks = [part.task for part in sketch.parts if part.task]
        merged = sketch.merge({task.id: self._proofs[task.statement] for task in tasks})
        proof, said = self._ruled(merged, settled(session, merged))
        count = f"Steps: {len(tasks)}. Closed with no further outline: {len(tasks) - len(left)}."
        return proof, f"{count} {said}"

    def _ruled(self, text: str, verdict: Verdict) -> tuple[str | None, str]:
        if only_restates(verdict) and self._whole.check(text).reward != 0:
            return text, "It is left to the official answer."
        return text if verdict.reward else None, in_words(text, verdict)

    def _search(self, session: Session) -> str:
        found = self._prover.search.attempt(session, self._sample, self._generate)
        if found.why_faulty:
            raise EnvFault(found.why_faulty)
        return found.text


def _refutation(session: Session) -> str:
    with closing(LeanProofEnv(session, lemma_index=False)) as env:
        stepped = env.ask(Refute(()))
    is_false = stepped.refutation is not None and stepped.refutation.values is not None
    return counterexample_in_words(stepped) if is_false else ""


def _about(part: Part, outcome: str) -> str:
    return f"The step on line {part.line} {outcome}\n{shortened(part.goal, GOAL_CHARACTERS)}"
