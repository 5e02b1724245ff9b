"""Makes commands of a reply, where Lean's parser cannot be asked.

A misread answer can only fail: the statement is elaborated before any of the answer's text.
"""

import dataclasses
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from proofgauge.core import Message
from proofgauge.lean.portable.choosing import SENTENCE, borrowed, choose
from proofgauge.lean.portable.statements import (
    NAME_FOR_EXAMPLES,
    ParsedTask,
    blanks,
    renamed,
    spelling,
    without_decoration,
)
from proofgauge.lean.snippets.types import SnippetMessage
from proofgauge.lean.syntax.marks import STARTS_PROSE
from proofgauge.lean.syntax.reply import Block, locate, split_reply
from proofgauge.lean.syntax.text import (
    DECLARATIONS,
    Command,
    commands,
    last_part,
    masked,
)

IMPORTS = re.compile(
    r"(?>(?:\s*+(?:module\b|prelude\b|(?>(?:(?:public|meta)\s+)*)import\s+(?:all\s+)?\S+))*)"
)
MAX_MESSAGES, MAX_MESSAGE = 32, 8000


@dataclass(frozen=True)
class Draft:
    """The answer as commands, to follow the context."""

    text: str
    blocks: Sequence[Block]
    # The full names of what it declares, the likeliest proof last.
    names: tuple[str, ...]
    # How many lines of `text` come before the first block's, and how far those were moved right.
    lines_before: int = 0
    indent: int = 0
    # What it follows in place of the whole context, if it has some of that in its own words.
    opening: str | None = None

    def messages(self, said: Sequence[SnippetMessage], before: str) -> list[Message]:
        """Those about the answer, errors first, with their places in the reply."""
        first = before.count("\n") + 1
        last = first + self.text.count("\n")
        chosen = [m for m in said if m.severity == "error" or first <= m.pos.line <= last]
        skipped = first + self.lines_before - 1
        return locate(self.blocks, list(placed(chosen, skipped, self.indent)))


def placed(said: Sequence[SnippetMessage], skipped: int = 0, indent: int = 0) -> Iterator[Message]:
    for message in sorted(said, key=lambda m: m.severity != "error")[:MAX_MESSAGES]:
        (line, column), (end_line, end_column) = (
            (place.line - skipped, max(0, place.column - indent))
            if place.line > skipped
            else (1, 0)
            for place in (message.pos, message.end_pos or message.pos)
        )
        yield Message(
            severity="info" if message.severity == "trace" else message.severity,
            text=message.data[:MAX_MESSAGE],
            line=line,
            column=column,
            end_line=end_line,
            end_column=end_column,
        )


def _blanked(text: str, start: int, stop: int) -> str:
    return text[:start] + blanks(text[start:stop]) + text[stop:]


def drafts(parsed: ParsedTask, stem: str, reply: str) -> list[Draft]:
    """The ways to read the reply, none if it holds no Lean."""
    blocks = split_reply(reply)
    if not blocks:
        return []
    *earlier, block = blocks[: choose(parsed, stem, blocks) + 1]
    text, fenced = block.text, block.kind != "loose"
    found = commands(text)
    if not fenced:
        if re.match(rf"\s*{SENTENCE}", text) or (found and STARTS_PROSE.match(text)):
            start = re.search(r"^(?:import |by\b|/--)", text, re.MULTILINE)
            starts = [c.start for c in found[:1]] + ([start.start()] if start else [])
            text = _blanked(text, 0, min(starts, default=len(text)))
        if epilogue := re.search(rf"\n\n{SENTENCE}", masked(text)):
            text = text[: epilogue.start()]
    imports = IMPORTS.match(masked(text))
    text = _blanked(text, 0, imports.end()) if imports and imports.end() else text
    opening = masked(text).lstrip()
    if not opening:
        return []
    starts_body = re.match(r":=|\||where\b|by\b", opening)
    lent = borrowed(parsed, earlier, text)
    shown = [*earlier, block] if lent else [block]
    if starts_body or not any(c.keyword in (*DECLARATIONS, "axiom") for c in commands(text)):
        start_word = starts_body[0] if starts_body else None
        return list(_as_bodies(parsed, lent, stem, text, block, start_word))
    return [_as_commands(parsed, lent + text, shown), *_as_a_file(parsed, lent + text, shown)]


def _as_a_file(parsed: ParsedTask, text: str, blocks: Sequence[Block]) -> Iterator[Draft]:
    """From the top, and from the first of the context's declarations that it has in other words."""
    code, own, answer = masked(parsed.context), commands(parsed.context), masked(text)
    written = {spelling(answer, command): command for command in commands(text)}
    names = {last_part(c.name) for words, c in written.items() if words not in parsed.commands}
    restated = next((c for c in own if c.name and last_part(c.name) in names), None)
    imports = IMPORTS.match(code)
    if imports and (restated or any(words in written for words in parsed.commands)):
        alone = dataclasses.replace(parsed, commands=(), in_force=frozenset(), namespace="")
        opening = parsed.context[: imports.end()] + "\n"
        yield dataclasses.replace(_as_commands(alone, text, blocks), opening=opening)
    if restated:
        opening = parsed.context[: without_decoration(code, restated.keyword_at)[0]] + "\n"
        kept = parsed.in_force & {spelling(code, c) for c in own if c.start < restated.start}
        rewound = dataclasses.replace(parsed, commands=(), in_force=kept)
        yield dataclasses.replace(_as_commands(rewound, text, blocks), opening=opening)


def _as_commands(parsed: ParsedTask, text: str, blocks: Sequence[Block]) -> Draft:
    code, found = masked(text), commands(text)
    spellings = [spelling(code, command) for command in found]
    whole_context = len(parsed.commands) * (
        tuple(spellings[: len(parsed.commands)]) == parsed.commands
    )
    nameless = [c for c in found if c.keyword in ("example", parsed.keyword) and not c.name]
    depth, position, pieces = 0, 0, []

    def replace(start: int, stop: int, new: str) -> None:
        nonlocal position
        pieces.extend([text[position:start], new])
        position = stop

    for index, command in enumerate(found):
        start, modifiers = without_decoration(code, command.keyword_at)
        start = max(position, start)
        closes_the_context = command.keyword == "end" and depth == 0
        if index < whole_context or closes_the_context or spellings[index] in parsed.in_force:
            replace(start, max(start, command.stop), blanks(text[start : command.stop]))
            continue
        depth += (command.keyword in ("namespace", "section", "mutual")) - (
            command.keyword == "end"
        )
        is_nameless = bool(nameless) and command is nameless[-1]
        if parsed.binders and (is_nameless or last_part(command.name) == last_part(parsed.name)):
            line = text.find("\n", start, command.keyword_at) + 1 or start
            replace(line, line, parsed.binders)
        if is_nameless:
            replace(
                command.keyword_at,
                command.stop,
                renamed(text, command, modifiers, NAME_FOR_EXAMPLES),
            )
    text = "".join(pieces) + text[position:]

    def likelihood(command: Command) -> tuple[bool, ...]:
        named = last_part(command.name) == last_part(parsed.name)
        return command.start > stated, named, command.full_name == parsed.name

    declared = [command for command in commands(text, parsed.namespace) if command.name]
    # Only a declaration after the task's own sketch can stand in for it.
    sketches = [c for c in declared if c.full_name == parsed.name and c.has_sorry]
    stated = sketches[-1].start if sketches else len(text)
    names = tuple(command.full_name for command in sorted(declared, key=likelihood))
    return Draft(text + "\n", blocks, names or (parsed.name,))


def _as_bodies(
    parsed: ParsedTask, lent: str, stem: str, text: str, block: Block, start: str | None
) -> Iterator[Draft]:
    indent = len(stem) - len(stem.lstrip(" ")) + 2
    # No line break is left inside a string, which must stay as it was given.
    code = masked(text)
    breaks = [0, *(found.end() for found in re.finditer(r"\n(?!#)", code)), len(text)]
    moved = "".join(" " * indent + text[start:stop] for start, stop in pairwise(breaks))

    def body(joint: str, lost: int = 0) -> Draft:
        lead = f"{lent}{parsed.binders}\n{stem}{joint}\n"
        whole = f"{lead}{' ' * lost}{moved}\n"
        return Draft(whole, [block], (parsed.name,), lead.count("\n"), indent)

    if start:
        yield body(" :=" if start == "by" else "")
        return
    yield body(" := by")
    # A reply that was stripped has lost the indentation of its first line only.
    later = [len(line) - len(line.lstrip()) for line in code.split("\n")[1:] if line.strip()]
    if not text[0].isspace() and (lost := min(filter(None, later), default=0)):
        yield body(" := by", lost)
    yield body(" :=")
