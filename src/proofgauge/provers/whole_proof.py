"""Asks a model for a whole proof, and with more than one round for repairs of it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from proofgauge.core import Message, Reply, Settings, Task, Turn, Verdict
from proofgauge.core.model import seed_from
from proofgauge.provers.prompts import fill

MESSAGES_SHOWN = 6
MESSAGE_CHARACTERS = 1500


@dataclass(frozen=True)
class WholeProofProver:
    """`describe` gives a task's values for the templates. It alone knows the language."""

    describe: Callable[[Task], Mapping[str, str]]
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

    def wants_another(self, history: Sequence[tuple[Reply, Verdict]]) -> bool:
        return history[-1][1].accepted is False and len(history) <= self.repairs

    def seed_for(self, task: Task, sample: int, round_number: int) -> int | None:
        return seed_from(self.seed, task.id, sample, round_number)

    def prompt(self, task: Task, history: Sequence[tuple[Reply, Verdict]]) -> list[Turn]:
        values = self.describe(task)
        turns = [Turn("system", self.system)] if self.system else []
        turns.append(Turn("user", fill(self.template, values)))
        for reply, verdict in history:
            feedback = {"reason": str(verdict.reason), "messages": _feedback(reply.text, verdict)}
            # Reasoning is not sent back: it would fill the context, and servers refuse it.
            turns.append(Turn("assistant", reply.text.rpartition("</think>")[2] or "(no answer)"))
            turns.append(Turn("user", fill(self.repair_template or "", {**values, **feedback})))
        return turns


def _feedback(text: str, verdict: Verdict) -> str:
    lines = text.replace("\r\n", "\n").split("\n")

    def shown(message: Message) -> str:
        words = f"{message.severity}: {message.text[:MESSAGE_CHARACTERS]}"
        if message.line is None or message.line > len(lines):
            return words
        return f"At `{lines[message.line - 1].strip()[:200]}`:\n{words}"

    return "\n\n".join(map(shown, verdict.messages[:MESSAGES_SHOWN]))
