"""Makes files of a task and a reply where Lean's parser cannot be asked.

A misread answer can only fail: the statement is elaborated before any of the answer's text.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from proofgauge.core import Message
from proofgauge.core.lean_text import (
    DECLARATIONS,
    SORRY,
    Command,
    commands,
    declarations,
    masked,
    without_body,
)
from proofgauge.core.snippet import SnippetMessage
from proofgauge.lean.process import Broken
from proofgauge.lean.reply import Block, split_reply
from proofgauge.lean.retrying import error

# `exact?` passes over names that start with an underscore.
MARKER = "_proofgauge_task"
NAME_FOR_EXAMPLES = "proofgauge_example"
MODIFIER = re.compile(r"(?<!\S)(?:private|protected|public|noncomputable|nonrec|unsafe|partial)\Z")
IMPORTS = re.compile(
    r"(?:\s*+(?:module\b|prelude\b|(?:(?:public|meta)\s+)*+import\s+(?:all\s+)?\S+))*+"
)
SENTENCE = r"[A-Z][a-z']*[,!.:]?(?: [a-z]+[,.:!]?){2}"
MAX_MESSAGES, MAX_MESSAGE = 32, 8000


@dataclass(frozen=True)
class Posed:
    """A task, cut up."""

    # All before its declaration, with any `… in` in force.
    context: str
    # The declaration up to its body, and its full name.
    stem: str
    name: str
    keyword: str
    # Ways to write the declaration under the marker's name, with `sorry` for a proof.
    sketches: tuple[str, ...]
    marker: str
    own_axioms: tuple[str, ...]
    spellings: frozenset[str]
    namespace: str


@dataclass(frozen=True)
class Draft:
    """The answer as commands, to follow the context."""

    text: str
    block: Block
    # The full names of what it declares, the likeliest proof last.
    names: tuple[str, ...]
    # Where the block starts in `text`, and how far its lines were moved right.
    lines_before: int = 0
    indent: int = 0

    def messages(self, said: Sequence[SnippetMessage], before: str) -> list[Message]:
        """Those about the answer, errors first, with their places in the reply."""
        first = before.count("\n") + 1
        last = first + self.text.count("\n")
        chosen = [m for m in said if m.severity == "error" or first <= m.pos.line <= last]
        skipped, lines = first + self.lines_before - 1, self.block.text.count("\n") + 1
        return [
            self.block.locate(message) for message in placed(chosen, skipped, self.indent, lines)
        ]


def placed(
    said: Sequence[SnippetMessage], skipped: int = 0, indent: int = 0, lines: int = 1 << 60
) -> Iterator[Message]:
    for message in sorted(said, key=lambda m: m.severity != "error")[:MAX_MESSAGES]:
        (line, column), (end_line, end_column) = (
            (min(place.line - skipped, lines), max(0, place.column - indent))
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


def _blanks(text: str) -> str:
    return re.sub(r"[^\n]", " ", text)


def _blanked(text: str, start: int, stop: int) -> str:
    return text[:start] + _blanks(text[start:stop]) + text[stop:]


def _spelling(code: str, command: Command) -> str:
    return "".join(code[command.start : command.stop].split())


def _without_decoration(code: str, stop: int) -> tuple[int, list[str]]:
    """Walks back from a keyword over attributes and modifiers, and gives the modifiers."""
    modifiers: list[str] = []
    while True:
        while stop and code[stop - 1].isspace():
            stop -= 1
        if found := MODIFIER.search(code, max(0, stop - 20), stop):
            modifiers.insert(0, found[0])
            stop = found.start()
            continue
        opening = code.rfind("@[", max(0, stop - 2000), stop)
        attribute = code[opening:stop] if opening >= 0 else ""
        depths = [0]
        for bracket in re.findall(r"[\[\]]", attribute):
            depths.append(depths[-1] + (1 if bracket == "[" else -1))
        if not attribute.endswith("]") or depths[-1] or 0 in depths[1:-1]:
            return stop, modifiers
        stop = opening


def _in_force(text: str) -> str:
    code = masked(text)
    for command in reversed(commands(text)):
        if not re.search(r"\sin\Z", code[command.start : command.stop]):
            break
        text = _blanked(text, command.stop - 2, command.stop)
    return text


def _renamed(text: str, command: Command, modifiers: Sequence[str], name: str) -> str:
    """From its keyword on. Lean keeps no trace of an `example`, so that becomes a definition."""
    if command.name:
        start, stop = command.name_span
        start += text[start:stop].rfind(".") + 1
        return text[command.keyword_at : start] + name + text[stop : command.stop]
    keyword = "def" if "noncomputable" in modifiers else "noncomputable def"
    return f"{keyword} {name}{text[command.keyword_at + len(command.keyword) : command.stop]}"


def pose(header: str, statement: str) -> Posed:
    text = header + statement
    code, found = masked(text), commands(text)
    target = next((c for c in reversed(found) if c.keyword in DECLARATIONS), None)
    if target is None or target.keyword_at < len(header):
        raise Broken(error("the statement holds no theorem, example or definition"))
    stop, modifiers = _without_decoration(code, target.keyword_at)
    lead = " " * target.indent + "".join(f"{word} " for word in modifiers)
    own = text[target.keyword_at : target.stop]
    stem = own if target.name else _renamed(text, target, modifiers, NAME_FOR_EXAMPLES)
    sketch = _renamed(text, target, modifiers, MARKER)
    if not target.name:
        name = ".".join(filter(None, [target.namespace, NAME_FOR_EXAMPLES]))
    else:
        name = target.full_name
    quiet = f"set_option warningAsError false in\n{lead}"
    earlier = [command for command in found if command.start < target.start]
    return Posed(
        context=_in_force(text[:stop]) + "\n",
        stem=lead + without_body(stem),
        name=name,
        keyword=target.keyword,
        sketches=(f"{quiet}{without_body(sketch)} :=\n    sorry\n", f"{quiet}{sketch}\n"),
        marker=name[: name.rfind(".") + 1] + MARKER,
        own_axioms=tuple(c.full_name for c in earlier if c.keyword == "axiom"),
        # An option may have been set again since, and to set it twice does no harm.
        spellings=frozenset(_spelling(code, c) for c in earlier if c.keyword != "set_option"),
        namespace=target.namespace,
    )


def _last_part(name: str) -> str:
    return name.rpartition(".")[2]


def _rank(posed: Posed, block: Block) -> int:
    """A theorem with its proof, then any other proof, then a sketch."""
    code = masked(block.text)
    stating = [c for c in declarations(block.text) if _last_part(c.name) == _last_part(posed.name)]
    if stating:
        return 1 if stating[-1].has_sorry else 3
    return 0 if not code.strip() or SORRY.search(code) else 2


def drafts(posed: Posed, reply: str, header: str) -> list[Draft]:
    """The ways to read the reply, none if it holds no Lean."""
    blocks, fenced = split_reply(reply, header)
    if not blocks:
        return []
    block = max(reversed(blocks), key=lambda block: _rank(posed, block))
    text = block.text
    found = commands(text)
    if not fenced:
        if re.match(rf"\s*{SENTENCE}", text):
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
    if not starts_body and any(c.keyword in (*DECLARATIONS, "axiom") for c in commands(text)):
        return [_as_commands(posed, text, block)]
    return list(_as_bodies(posed, text, block, starts_body[0] if starts_body else None))


def _as_commands(posed: Posed, text: str, block: Block) -> Draft:
    code, depth, pieces, position = masked(text), 0, [], 0
    found = commands(text)
    nameless = [c for c in found if c.keyword in ("example", posed.keyword) and not c.name]
    for command in found:
        depth -= command.keyword == "end"
        if command.keyword == "end" and depth >= 0:
            continue
        if depth < 0 or (command.keyword != "@[" and _spelling(code, command) in posed.spellings):
            # It closes what the context opened, or repeats the context.
            depth = max(depth, 0)
            start = max(position, _without_decoration(code, command.keyword_at)[0])
            pieces += [text[position:start], _blanks(text[start : command.stop])]
            position = command.stop
        elif nameless and command is nameless[-1]:
            modifiers = _without_decoration(code, command.keyword_at)[1]
            renamed = _renamed(text, command, modifiers, NAME_FOR_EXAMPLES)
            pieces += [text[position : command.keyword_at], renamed]
            position = command.stop
        else:
            depth += command.keyword in ("namespace", "section", "mutual")
    text = "".join(pieces) + text[position:]
    declared = [
        command.full_name for command in commands(text, posed.namespace) if command.name
    ] or [posed.name]
    declared.sort(key=lambda name: (_last_part(name) == _last_part(posed.name), name == posed.name))
    return Draft(text + "\n", block, tuple(declared))


def _as_bodies(posed: Posed, text: str, block: Block, start: str | None) -> Iterator[Draft]:
    indent = len(posed.stem) - len(posed.stem.lstrip(" ")) + 2

    def body(joint: str, lost: int = 0) -> Draft:
        lead = f"{posed.stem}{joint}\n"
        moved = " " * (indent + lost) + text.replace("\n", "\n" + " " * indent)
        return Draft(f"{lead}{moved}\n", block, (posed.name,), lead.count("\n"), indent)

    if start:
        yield body(" :=" if start == "by" else "")
        return
    yield body(" := by")
    # A reply that was stripped has lost the indentation of its first line only.
    later = [len(line) - len(line.lstrip()) for line in text.split("\n")[1:] if line.strip()]
    if not text[0].isspace() and min(later, default=0):
        yield body(" := by", min(later))
    yield body(" :=")
