"""What the tools for theorems share, in any language."""

from pathlib import Path
from typing import Annotated

import msgspec
from msgspec.structs import replace

from proofgauge.core import Session, Verdict
from proofgauge.core.options.search import SearchOptions
from proofgauge.core.search import EnvFault
from proofgauge.provers.agent.toolbox import Toolbox, shortened, tool
from proofgauge.provers.whole_proof import messages_in_words

MOST_FOUND = 12
State = Annotated[int, msgspec.Meta(description="A state's number. 0 is the task's own goal.")]


def without_answers(session: Session) -> Session:
    """No process that serves a tool holds a task's official answers."""
    if not (task := session.task).official_answers:
        return session
    rule = task.definition_rule or "answer"
    return session.for_part(replace(task, official_answers=None, definition_rule=rule))


def settled(session: Session, text: str) -> Verdict:
    """A missing verdict must not pass for the model's failure."""
    verdict = session.check(text)
    if verdict.accepted is None:
        cause = " ".join(message.text for message in verdict.messages)
        raise EnvFault(f"no verdict ({verdict.reason}): {shortened(cause, 2000)}")
    return verdict


def only_restates(verdict: Verdict) -> bool:
    """If so, it may yet be right: an answer may hold a term that the official one holds too."""
    is_rest_done = all(hole.accepted or hole.reason == "restated" for hole in verdict.holes)
    return verdict.reason == "restated" and is_rest_done


def in_words(text: str, verdict: Verdict) -> str:
    word = "No verdict" if verdict.accepted is None else "Not accepted"
    ruling = "Accepted." if verdict else f"{word} ({verdict.reason})."
    ruling = "Accepted as a disproof." if verdict.reason == "disproved" else ruling
    holes = "".join(f"\n`{hole.name}`: {hole.reason or 'filled'}" for hole in verdict.holes)
    return f"{ruling}{holes}\n\n{messages_in_words(text, verdict)}".strip()


class TheoremTools(Toolbox):
    """It is done once the checker has accepted a proof, whichever tool made it."""

    def __init__(self, session: Session, project: Path | None, limits: SearchOptions) -> None:
        super().__init__(without_answers(session), project, limits)
        self._whole = session

    def consider(self, text: str) -> Verdict:
        verdict = settled(self.session, text)
        if verdict.reward:
            self.answer, self.is_done = text, True
        return verdict

    @tool
    def submit(
        self,
        answer: Annotated[
            str, msgspec.Meta(description="Leave it out for the proof that a tool has just found.")
        ] = "",
    ) -> str:
        """Hand in the whole proof. The checker verifies it against the task, and only that verdict
        counts. If it is rejected, you may go on."""
        text = answer if answer.strip() else self.answer
        verdict = self.consider(text)
        self.answer = self.answer if self.is_done else text
        if self._whole is not self.session and (verdict.reward or only_restates(verdict)):
            # Only the ruling is told, since a message could show an official answer.
            ruling = replace(self._whole.check(text), messages=())
            if verdict.reward or ruling.reward != 0:
                self.answer, self.is_done, verdict = text, True, ruling
        return in_words(text, verdict)

    def take_reply(self, text: str) -> str | None:
        return self.submit(text) if "```" in text else None
