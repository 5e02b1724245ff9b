"""Asks a model for a whole proof, and with more than one round for repairs of it."""

import logging
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from proofgauge.core import (
    Attempt,
    Generate,
    InputError,
    Message,
    PromptTooLong,
    Session,
    Settings,
    Task,
    Turn,
    Verdict,
)
from proofgauge.core.model import after_reasoning
from proofgauge.core.options import require_positive
from proofgauge.core.text import normalised
from proofgauge.provers.prompts import BUILT_IN, fill, read_template
from proofgauge.provers.setup import ProverSetup

log = logging.getLogger("proofgauge")
Describe = Callable[[Task], Mapping[str, str]]
MESSAGES_SHOWN = 6
MESSAGE_CHARACTERS = 1500


@dataclass(frozen=True)
class WholeProofProver:
    """`describe` gives a task's values for the templates. It alone knows the language."""

    describe: Describe
    template: str
    system: str | None = None
    repair_template: str | None = None
    repairs: int = 0
    seed: int | None = None
    # What `describe` depends on.
    context: Settings | None = None

    @property
    def settings(self) -> Settings:
        return {
            "prover": "repair" if self.repairs else "whole-proof",
            "prompt": self.template,
            "system_prompt": self.system,
            "repair_prompt": self.repair_template,
            "rounds": self.repairs,
            "seed": self.seed,
            **(self.context or {}),
        }

    def attempt(self, session: Session, sample: int, generate: Generate) -> Attempt:
        values = self.describe(session.task)
        turns = [Turn("system", self.system)] if self.system else []
        turns.append(Turn("user", fill(self.template, values)))
        text = generate(turns).text
        for round_number in range(1, self.repairs + 1):
            if (verdict := session.check(text)).accepted is not False:
                break
            feedback = {"reason": str(verdict.reason), "messages": _feedback(text, verdict)}
            # Reasoning is not sent back: it would fill the context, and servers refuse it.
            turns.append(Turn("assistant", after_reasoning(text) or "(no answer)"))
            turns.append(Turn("user", fill(self.repair_template or "", {**values, **feedback})))
            try:
                text = generate(turns).text
            except PromptTooLong:
                why = "the model's window is full after round %d, so that answer stands"
                log.warning(f"%s: {why}.", session.task.id, round_number)
                break
        return Attempt(text)


def whole_proof(
    setup: ProverSetup, describer: Callable[[], Describe], templates: str = ""
) -> WholeProofProver:
    """`templates` is what the names of a language's built-in templates start with."""
    require_positive("--rounds", setup.rounds)
    options, model = setup.model_options, setup.open_model()
    api, repairs = model.settings["api"], setup.rounds if setup.name == "repair" else 0
    if repairs and api != "chat":
        raise InputError("`repair` is a conversation, and needs the chat API")
    first = options.prompt or BUILT_IN / f"{templates}{api}.txt"
    later = setup.repair_prompt or BUILT_IN / f"{templates}repair.txt"
    return WholeProofProver(
        template=read_template(first, ("formal_statement", "statement")),
        repair_template=read_template(later, ("messages", "reason")) if repairs else None,
        describe=describer(),
        system=options.system,
        repairs=repairs,
        seed=setup.seed,
        context=options.prompt_settings(model.window),
    )


def _feedback(text: str, verdict: Verdict) -> str:
    lines = normalised(text).split("\n")

    def shown(message: Message) -> str:
        words = f"{message.severity}: {message.text[:MESSAGE_CHARACTERS]}"
        if message.line is None or message.line > len(lines):
            return words
        return f"At `{lines[message.line - 1].strip()[:200]}`:\n{words}"

    return "\n\n".join(map(shown, verdict.messages[:MESSAGES_SHOWN]))
