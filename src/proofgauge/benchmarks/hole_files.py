"""A file whose holes depend on each other, as one task."""

import re

from proofgauge.core.task import DefinitionRule
from proofgauge.lean.syntax.holes import open_declarations
from proofgauge.lean.syntax.sorries import PROOFS, commands_of
from proofgauge.lean.syntax.text import Command, body_start, last_part, masked

WORD = re.compile(r"[\w'!?]+")


def cut(text: str, after: int = -1) -> tuple[str, str] | None:
    """The header, which is all before the first hole past `after`, and the statement."""
    holes = [hole for hole in open_declarations(text) if hole.keyword_at > after]
    return (text[: holes[0].start], text[holes[0].start :].rstrip() + "\n") if holes else None


def open_definitions(text: str) -> list[Command]:
    return [command for command in open_declarations(text) if command.keyword not in PROOFS]


def holes_depend(text: str) -> bool:
    """Whether an open theorem is about an open definition, be it through other declarations."""
    if not open_definitions(text):
        return False
    code, holes = masked(text), open_declarations(text)
    resting: set[str] = set()
    seen: set[str] = set()
    for command in commands_of(text):
        is_hole, is_proof = command in holes, command.keyword in PROOFS
        signature = code[command.keyword_at : body_start(code, command.start, command.stop)]
        words = WORD.findall(signature if is_hole else code[command.keyword_at : command.stop])
        if is_hole and is_proof and resting.intersection(words):
            return True
        name = last_part(command.name) or "".join(words[1:2])
        if command.keyword == "instance" and is_hole:
            # It is found by the types that it is for, and never named.
            resting |= seen.intersection(words) | {name}
        elif not is_proof and (is_hole or resting.intersection(words)):
            resting.add(name)
        seen.add(name)
    return False


def rule_for(text: str) -> DefinitionRule:
    """For a file of no known benchmark. A `…_solution`, or what needs no code, is an answer."""
    is_question = any(
        hole.name.endswith("_solution") or "noncomputable" in text[hole.start : hole.keyword_at]
        for hole in open_definitions(text)
    )
    return "answer" if is_question else "program"
