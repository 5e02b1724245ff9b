"""Cuts a task into its context and its declaration, where Lean's parser cannot be asked.

To take an earlier declaration for the task would let a wrong answer pass. So whatever could be a
later one makes the task broken, and Lean alone decides where the statement's type ends.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from proofgauge.lean.checking.retrying import error
from proofgauge.lean.syntax.sorries import HOLE
from proofgauge.lean.syntax.text import (
    DECLARATIONS,
    Command,
    body_start,
    commands,
    masked,
    without_body,
)
from proofgauge.lean.worker.process import BrokenTaskError

# `exact?` passes over names that start with an underscore.
MARKER = "_proofgauge_task"
NAME_FOR_EXAMPLES = "proofgauge_example"
MODIFIER = re.compile(r"(?<!\S)(?:private|protected|public|noncomputable|nonrec|unsafe|partial)\Z")
KEYWORD = re.compile(rf"(?<!\S)(?<!deriving )(?:{'|'.join(DECLARATIONS)})(?=[\s(\[{{:])")
# What may start a line of a declaration that is not indented.
CONTINUATION = r"[^\w#@]|(?:by|where|termination_by|decreasing_by|sorry|fun|calc)\b"
SCOPED = ("open", "variable", "universe", "include", "omit", "namespace", "section")
SPELLINGS = {"<->": "↔", "->": "→", "<-": "←", "↦": "=>", "λ": "fun", "<=": "≤", ">=": "≥"}


@dataclass(frozen=True)
class Sketch:
    """The declaration under the marker's name, and the same up to its body under its own."""

    text: str
    stem: str


@dataclass(frozen=True)
class ParsedTask:
    # All before the declaration, with any `… in` in force.
    context: str
    name: str
    keyword: str
    namespace: str
    marker: str
    # The first is for a statement with no body.
    sketches: tuple[Sketch, ...]
    # `include h in` and its kin, which an answer's helpers must not get.
    binders: str
    own_axioms: tuple[str, ...]
    # The full names of the declarations that the statement leaves open before its last.
    left_open: tuple[str, ...]
    # The spellings of all the context's commands, and of those that are in force at its end.
    commands: tuple[str, ...]
    in_force: frozenset[str]


def blanks(text: str) -> str:
    return re.sub(r"[^\n]", " ", text)


def spelling(code: str, command: Command) -> str:
    words = code[command.start : command.stop]
    for plain, usual in SPELLINGS.items():
        words = words.replace(plain, usual)
    return "".join(words.split())


def is_prefix(code: str, command: Command) -> bool:
    """As `open Nat in` is of the next command."""
    return code.endswith("in", 0, command.stop) and code[command.stop - 3].isspace()


def without_decoration(code: str, stop: int) -> tuple[int, list[str]]:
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


def renamed(text: str, command: Command, modifiers: Sequence[str], name: str) -> str:
    """From its keyword on. Lean keeps no trace of an `example`, so that becomes a definition."""
    if command.name:
        start, stop = command.name_span
        start += 0 if "«" in command.name else command.name.rfind(".") + 1
        return text[command.keyword_at : start] + name + text[stop : command.stop]
    keyword = "def" if "noncomputable" in modifiers else "noncomputable def"
    return f"{keyword} {name}{text[command.keyword_at + len(command.keyword) : command.stop]}"


def _on_its_own_line(header: str, statement: str) -> str:
    """Breaks the line before the last declaration's keyword, if something unusual precedes it."""
    keywords = [found.start() for found in KEYWORD.finditer(masked(statement))]
    if not keywords or any(c.keyword_at == keywords[-1] for c in commands(statement)):
        return header + statement
    return f"{header}{statement[: keywords[-1]]}\n{statement[keywords[-1] :]}"


def _target(code: str, found: list[Command], header: int) -> Command:
    own = [command for command in found if command.keyword_at >= header]
    target = next((c for c in reversed(own) if c.keyword in DECLARATIONS), None)
    if target is None:
        raise BrokenTaskError(error("the statement holds no theorem, example or definition"))
    later = [command.keyword for command in own if command.start > target.start]
    unknown = re.compile(rf"\n {{0,{target.indent}}}(?!\s|{CONTINUATION}|\Z)")
    body = body_start(code, target.keyword_at, target.stop)
    if any(keyword != "end" and keyword[0] != "#" for keyword in later) or unknown.search(
        code, body, target.stop
    ):
        raise BrokenTaskError(
            error("without the worker, it is not clear which declaration is the task")
        )
    is_proved = without_body(code[body : target.stop]) and not target.has_sorry
    if is_proved and any(command.has_sorry for command in own):
        cause = "the statement's last declaration is the task, but its `sorry` is in an earlier one"
        raise BrokenTaskError(error(cause))
    return target


def _left_open(code: str, helpers: list[Command]) -> tuple[str, ...]:
    found = [c for c in helpers if HOLE.search(code, c.start, c.stop) and c.keyword[0] != "#"]
    if any(c.keyword not in DECLARATIONS or not c.name for c in found):
        raise BrokenTaskError(
            error("without the worker, each declaration that is left open needs a name")
        )
    return tuple(command.full_name for command in found)


def _in_force(code: str, earlier: list[Command], namespace: str) -> frozenset[str]:
    sections: list[set[str]] = [set()]
    for command in earlier:
        if command.keyword in ("namespace", "section", "mutual"):
            sections.append(set())
        if command.keyword == "end" and len(sections) > 1:
            sections.pop()
        # An option may have been set again since, and to set it twice does no harm.
        elif is_prefix(code, command) or command.keyword in ("set_option", "@[", "mutual"):
            continue
        elif command.keyword in SCOPED:
            sections[-1].add(spelling(code, command))
        elif not command.namespace or f"{namespace}.".startswith(f"{command.namespace}."):
            sections[0].add(spelling(code, command))
    return frozenset().union(*sections)


def parse_task(header: str, statement: str) -> ParsedTask:
    text = _on_its_own_line(header, statement)
    code, found = masked(text), commands(text)
    target = _target(code, found, len(header))
    stop, modifiers = without_decoration(code, target.keyword_at)
    context, binders = text[:stop], ""
    earlier = commands(context)
    for command in reversed(earlier):
        if not is_prefix(code, command):
            break
        start = command.stop - 2
        if command.keyword in ("variable", "include", "omit"):
            start = command.start
            binders = " ".join([*code[start : command.stop].split(), binders])
        context = context[:start] + blanks(context[start : command.stop]) + context[command.stop :]
    lead = " " * target.indent + "".join(f"{word} " for word in modifiers)
    own = text[target.keyword_at : target.stop]
    own = own if target.name else renamed(text, target, modifiers, NAME_FOR_EXAMPLES)
    marked = f"set_option warningAsError false in {binders}\n{lead}"
    marked += renamed(text, target, modifiers, MARKER)
    name = target.full_name or ".".join(filter(None, [target.namespace, NAME_FOR_EXAMPLES]))
    signature = own[: body_start(masked(own), 0, len(own))].rstrip()
    return ParsedTask(
        context=context + "\n",
        name=name,
        keyword=target.keyword,
        namespace=target.namespace,
        marker=name[: name.rfind(".") + 1] + MARKER,
        sketches=(
            Sketch(f"{without_body(marked)} :=\n    sorry\n", lead + without_body(own)),
            Sketch(f"{marked}\n", lead + signature),
        ),
        binders=binders,
        left_open=_left_open(code, [c for c in earlier if c.keyword_at >= len(header)]),
        own_axioms=tuple(c.full_name for c in earlier if c.keyword == "axiom"),
        commands=tuple(spelling(code, command) for command in earlier),
        in_force=_in_force(code, earlier, target.namespace),
    )
