"""Writes tactics in the place of a `sorry`."""

import re
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass

from proofgauge.lean.syntax.text import masked

OPENS_A_BLOCK = re.compile(r"(?:(?<![\w.'])(?:by|decreasing_by)|=>)\s*\Z")
ENDS_ITS_LINE = re.compile(r"[ \t]*(?:\n|\Z)")
LEAD = re.compile(r"[ ·]*")
WIDTH = 100


def tactics_of(answer: str) -> str:
    return textwrap.dedent(answer.removeprefix("by")).strip()


@dataclass(frozen=True)
class Edit:
    start: int
    stop: int
    text: str


def _from_column(text: str, column: int) -> str:
    return textwrap.indent(text, " " * column)[column:]


def _for_each_goal(scripts: Sequence[str]) -> str:
    """Each script closes its own goal, and may fail on the others."""
    if len(different := list(dict.fromkeys(scripts))) == 1:
        return different[0]
    return "\n".join(["solve", *(f"| {_from_column(script, 2)}" for script in different)])


def fill_in(source: str, start: int, stop: int, is_tactic: bool, scripts: Sequence[str]) -> Edit:
    """In brackets, unless the `sorry` has its line or its block to itself."""
    script, code = _for_each_goal(scripts), masked(source)
    line_start = source.rfind("\n", 0, start) + 1
    lead, column = code[line_start:start], start - line_start
    is_last = ENDS_ITS_LINE.match(code, stop) is not None
    is_short = "\n" not in script and column + len(script) + 3 <= WIDTH
    found = LEAD.match(lead)
    below = "\n" + textwrap.indent(script, " " * (2 + (found.end() if found else 0)))
    if is_tactic and is_last and LEAD.fullmatch(lead):
        return Edit(start, stop, _from_column(script, column))
    if is_tactic and is_last and OPENS_A_BLOCK.search(lead):
        if is_short or source[line_start + len(lead.rstrip()) : start].strip():
            return Edit(start, stop, _from_column(script, column))
        return Edit(line_start + len(lead.rstrip()), stop, below)
    if is_tactic:
        is_atom = re.fullmatch(r"\w+", script) and re.match(
            r"\s*[)⟩,;\]}]|[ \t]*\n", code[stop:] + "\n"
        )
        return Edit(start, stop, script if is_atom else f"({_from_column(script, column + 1)})")
    if (
        is_last
        and code[:start].rstrip().endswith(":=")
        and re.match(r"(?:\s*\n\S|\s*\Z)", code[stop:])
    ):
        return Edit(start, stop, f"by {script}" if is_short else f"by{below}")
    if re.search(r"[(⟨,]\s*\Z", lead) and re.match(r"\s*[)⟩,]", code[stop:]):
        return Edit(start, stop, f"by {_from_column(script, column + 3)}")
    return Edit(start, stop, f"(by {_from_column(script, column + 4)})")


def term_in(source: str, start: int, stop: int, term: str) -> Edit:
    """In brackets, unless it is one word or has its place to itself."""
    code = masked(source)
    before, after = code[:start].rstrip(), code[stop:]
    is_listed = before.endswith(("(", "⟨", ",")) and re.match(r"\s*[)⟩,]", after)
    is_body = before.endswith(":=") and ENDS_ITS_LINE.match(after)
    is_bare = is_listed or is_body or re.fullmatch(r"[\w.']+", term)
    return Edit(start, stop, term if is_bare else f"({term})")


def edited(source: str, edits: Sequence[Edit]) -> str:
    """The lines of a later edit follow its column, which an earlier one on its line moves."""
    done, position = "", 0
    for edit in sorted(edits, key=lambda edit: edit.start):
        done += source[position : edit.start]
        moved = len(done) - done.rfind("\n") - (edit.start - source.rfind("\n", 0, edit.start))
        first, *later = edit.text.split("\n")
        if first:
            later = [
                " " * (len(line) - len(line.lstrip()) + moved) + line.lstrip() for line in later
            ]
        done += "\n".join([first, *later])
        position = edit.stop
    return done + source[position:]
