"""Turns a sketch's `sorry`s into tasks, and puts their proofs back. The checker has the last word
on what comes of it. See `worker/src/Worker/Sketch.lean`."""

import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

from proofgauge.core import Message, Session, Task
from proofgauge.lean.filling.fills import edited, fill_in
from proofgauge.lean.proving.queries import Sketched, Survey
from proofgauge.lean.syntax.text import declarations, last_part
from proofgauge.lean.worker.facts import characters_at
from proofgauge.lean.worker.protocol import MARK
from proofgauge.lean.worker.replies import Gap


@dataclass(frozen=True)
class Part:
    """One goal of a `sorry`. With no `task`, `obstacle` says why."""

    line: int
    goal: str
    task: Task | None
    obstacle: str | None = None
    # The task's lemma alone, without what comes before it.
    statement: str = ""


class Sketch:
    """An answer with `sorry`s. It can be merged only if it has no `errors`."""

    def __init__(self, session: Session, text: str) -> None:
        self._session = session
        self._sketched: Sketched = session.ask(Survey(text, lemmas=True))
        self.errors: list[Message] = self._sketched.errors
        self.parts: list[Part] = []
        task, lead = session.task, MARK + self._sketched.lead
        for piece in self._sketched.pieces:
            for gap in piece.gaps:
                own = None
                if stated := gap.stated:
                    own = Task(
                        id=f"{task.id}/{len(self.parts) + 1}",
                        statement=lead + stated.scope + stated.text,
                        header=task.header,
                        source=task.source,
                        module=task.module,
                        options=task.options,
                        toolchain=task.toolchain,
                        project=task.project,
                    )
                lemma = stated.text if stated else ""
                self.parts.append(Part(gap.line, gap.goal, own, gap.obstacle, lemma))
            lead += f"{piece.text}\n\n" * piece.is_finished

    def merge(self, proofs: Mapping[str, str]) -> str:
        """`proofs` has answers in any form, by their tasks' ids. Other `sorry`s stay."""
        parts, texts = iter(self.parts), []
        taken = {name for piece in self._sketched.pieces for name in _names_in(piece.text)}
        for piece in self._sketched.pieces:
            by_span: defaultdict[tuple[int, int, bool], list[tuple[Gap, Part]]] = defaultdict(list)
            place = characters_at(piece.text, (at for g in piece.gaps for at in (g.start, g.stop)))
            for gap in piece.gaps:
                by_span[place[gap.start], place[gap.stop], gap.is_tactic].append((gap, next(parts)))
            edits = []
            for span, goals in by_span.items():
                proved = [(g, p.task) for g, p in goals if p.task and p.task.id in proofs]
                if len(proved) == len(goals):
                    texts += [
                        self._lemma(gap, task, proofs[task.id], taken) for gap, task in proved
                    ]
                    calls = [gap.stated.call for gap, _ in proved if gap.stated]
                    edits.append(fill_in(piece.text, *span, calls))
            texts.append(edited(piece.text, edits))
        return "\n\n".join(texts) + "\n"

    def _lemma(self, gap: Gap, task: Task, proof: str, taken: set[str]) -> str:
        """The answer as commands that declare the lemma, and no name that another has `taken`."""
        assert gap.stated
        pieces = self._session.for_part(task).ask(Survey(proof, lemmas=False)).pieces
        text, name = "\n\n".join(piece.text for piece in pieces), last_part(gap.stated.name)
        if name not in _names_in(text) and (last := declarations(text)[-1:]):
            # The checker takes a proof under any name, and as an `example`.
            start, stop = last[0].keyword_at, last[0].name_span[1]
            stop = stop if last[0].name else start + len(last[0].keyword)
            text = f"{text[:start]}theorem {gap.stated.name}{text[stop:]}"
        for helper in sorted(_names_in(text) & taken - {name}):
            text = re.sub(rf"(?<![\w']){re.escape(helper)}(?![\w'!?])", f"{name}_{helper}", text)
        taken |= _names_in(text)
        is_alone = not gap.stated.scope and len(pieces) == 1
        return text if is_alone else f"section\n{gap.stated.scope}{text}\nend"


def _names_in(text: str) -> set[str]:
    return {last_part(command.name) for command in declarations(text) if command.name}
