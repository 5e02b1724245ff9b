"""What Lean's layout tells of where new lines can go."""

import re
from collections.abc import Sequence

from proofgauge.lean.edits.patching.fuzzy_match import FileLines
from proofgauge.lean.syntax.text import COMMAND

# What must stay next to the line after it.
LEADS_ON = re.compile(r"(?:-/|:=|\bby|\bwhere|\bwith|\bin|\bdo|=>|[,:(\[→↔=]|^\s*@\[.*\])\s*$")


def indent_of(line: str) -> int:
    return len(line) - len(line.lstrip(" "))


def _ends_plain_comment(lines: Sequence[str], at: int) -> bool:
    opening = next((line for line in reversed(lines[:at]) if "/-" in line), "/--")
    return lines[at - 1].rstrip().endswith("-/") and "/--" not in opening


def place_in_gap(file: FileLines, first: int, last: int, added: Sequence[str]) -> int | None:
    """Where new lines go among old ones that the hunk skips, if Lean's layout leaves one choice."""
    lines, code = file.lines, [line for line in added if line.strip()]

    def keeps_comments(at: int) -> bool:
        return not (
            file.in_comment[at]
            and (
                COMMAND.match(code[0])
                or re.match(r"\s*(/-|--)|module$|(public |meta )*import ", code[0])
            )
        )

    def keeps_blocks(at: int) -> bool:
        above = next((line for line in reversed(lines[:at]) if line.strip()), "")
        below = next((line for line in lines[at:] if line.strip()), "")
        if indent_of(code[0]) == 0 or indent_of(code[-1]) == 0:
            is_a_lead = bool(LEADS_ON.search(code[-1]))
            splits = indent_of(code[0]) == 0 and (indent_of(below) > 0 or below.startswith("|"))
            is_awaited = (
                LEADS_ON.search(lines[at - 1]) and at and not _ends_plain_comment(lines, at)
            )
            return not splits and (is_a_lead or indent_of(code[0]) > 0 or not is_awaited)
        return bool(above) and bool(lines[at - 1].strip() or not added[0].strip())

    def keeps_spacing(at: int) -> bool:
        above, below = (
            not lines[n].strip() if 0 <= n < len(lines) else False for n in (at - 1, at)
        )
        starts, ends = not added[0].strip(), not added[-1].strip()
        if starts or ends:
            return (above, below) == (ends and not starts, starts and not ends)
        return not below if LEADS_ON.search(code[-1]) else not above if indent_of(code[0]) else True

    places = list(range(first, last + 1))
    for test in (keeps_comments, keeps_blocks, keeps_spacing) if code else ():
        places = [at for at in places if test(at)] or places
    results = {(*lines[first:at], *added, *lines[at:last]) for at in places}
    return places[0] if len(results) == 1 else None
