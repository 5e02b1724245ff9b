"""What the text of a task shows of its holes, where Lean is not asked."""

from functools import lru_cache

from proofgauge.core import Task
from proofgauge.lean.syntax.sorries import HOLE, PROOFS, commands_of
from proofgauge.lean.syntax.text import DECLARATIONS, Command, masked


def open_declarations(text: str) -> list[Command]:
    code = masked(text)
    return [
        command
        for command in commands_of(text)
        if command.keyword in DECLARATIONS and HOLE.search(code, command.start, command.stop)
    ]


@lru_cache(1024)
def _earlier_holes(statement: str) -> tuple[str, ...]:
    """The keywords of those before the last declaration, which may be open with no `sorry`."""
    last = [c.start for c in commands_of(statement) if c.keyword in DECLARATIONS][-1:]
    return tuple(c.keyword for c in open_declarations(statement) if c.start not in last)


def has_several_holes(task: Task) -> bool:
    return bool(_earlier_holes(task.statement))


def has_holes(task: Task) -> bool:
    """Whether it asks for more than one declaration, or has a rule for a definition."""
    return bool(task.definition_rule or task.official_answers or has_several_holes(task))


def has_open_definition(task: Task) -> bool:
    return any(hole.keyword not in PROOFS for hole in open_declarations(task.statement))


def needs_the_worker(task: Task) -> bool:
    """The other back ends know how to hold an answer to several theorems, and no more."""
    has_rules = task.definition_rule or task.official_answers or task.allow_disproof
    return bool(has_rules) or any(word not in PROOFS for word in _earlier_holes(task.statement))
