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
from proofgauge.core.files.source import read_source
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
    # In place of the first two templates, for a task that `describe` gives `demands`.
    for_holes: tuple[str, str] | None = None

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
        usual = self.template, self.repair_template or ""
        first, later = self.for_holes if self.for_holes and "demands" in values else usual
        values = {"demands": "", **values}
        turns = [Turn("system", self.system)] if self.system else []
        turns.append(Turn("user", fill(first, values)))
        text = generate(turns).text
        for round_number in range(1, self.repairs + 1):
            if (verdict := session.check(text)).reward != 0:
                break
            feedback = {"reason": str(verdict.reason), "messages": messages_in_words(text, verdict)}
            feedback["holes"] = "\n".join(
                f"- `{hole.name}`: {hole.reason if hole.accepted is False else 'no fault'}"
                for hole in verdict.holes
            )
            # Reasoning is not sent back: it would fill the context, and servers refuse it.
            turns.append(Turn("assistant", after_reasoning(text) or "(no answer)"))
            turns.append(Turn("user", fill(later, {**values, **feedback})))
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
    for_holes = None
    if (own := BUILT_IN / f"{templates}holes_{api}.txt").exists():
        mending = setup.repair_prompt if repairs else None
        for_holes = (
            read_source(options.prompt or own).text,
            read_source(mending or BUILT_IN / "holes_repair.txt").text,
        )
    has_rules = any(task.definition_rule or task.allow_disproof for task in setup.tasks)
    return WholeProofProver(
        template=read_template(first, ("formal_statement", "statement")),
        repair_template=read_template(later, ("messages", "reason")) if repairs else None,
        describe=describer(),
        system=options.system,
        repairs=repairs,
        seed=setup.seed,
        context=options.prompt_settings(model.window)
        | ({"holes_prompts": list(for_holes or ())} if has_rules else {}),
        for_holes=for_holes,
    )


def messages_in_words(text: str, verdict: Verdict) -> str:
    lines = normalised(text).split("\n")

    def shown(message: Message) -> str:
        words = f"{message.severity}: {message.text[:MESSAGE_CHARACTERS]}"
        if message.line is None or message.line > len(lines):
            return words
        return f"At `{lines[message.line - 1].strip()[:200]}`:\n{words}"

    return "\n\n".join(map(shown, verdict.messages[:MESSAGES_SHOWN]))
