"""Turns a hunk into changes at exact places, or refuses it."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

from proofgauge.lean.edits.patching.alignment import Alignment, Old, align, weight
from proofgauge.lean.edits.patching.fuzzy_match import FileLines, folded, is_elision
from proofgauge.lean.edits.patching.hunks import Hunk, Line, Unplaced
from proofgauge.lean.edits.patching.layout import indent_of, place_in_gap
from proofgauge.lean.syntax.text import COMMAND

# By which the best place must lead any other, and the share of a perfect score that it must reach.
MARGIN = 0.45
ENOUGH = 0.3
MAX_HUNK_LINES = 20_000
CLOSING = re.compile(r"(?:`{3,}|~{3,}|</\w+>)\s*")


@dataclass(frozen=True)
class Change:
    """The file's lines from `start` to `stop` give way to `lines`."""

    start: int
    stop: int
    lines: tuple[str, ...]


def _mended(file: FileLines, lines: Sequence[Line]) -> list[Line]:
    """With the prefixes that were lost, and those that are none, put right."""
    mended = []
    for line in lines:
        whole = line.kind + line.text
        is_comment = whole.startswith("-- ")
        is_context = line.kind == "-" and line.text.strip() and (is_comment or file.has(whole))
        mended.append(Line(" ", whole) if is_context and not file.has(line.text) else line)
    # What follows a diff that has no fence is not part of it.
    end = len(mended)
    while end and mended[end - 1].kind == "?":
        end -= 1
    for n in range(end, len(mended)):
        is_past = not mended[n].text.strip() and not any(
            file.has(line.text) for line in mended[n + 1 : n + 2] if line.text.strip()
        )
        if is_past or (CLOSING.fullmatch(mended[n].text) and not file.has(mended[n].text)):
            del mended[n:]
            break
    for n, line in enumerate(mended):
        if line.kind == "?":
            before = mended[n - 1].kind if n else ""
            after = next((other.kind for other in mended[n + 1 : n + 50] if other.kind != "?"), "")
            is_new = line.text.strip() and not is_elision(line.text) and not file.has(line.text)
            is_added = is_new and before == after == "+" and not file.near(line.text)
            mended[n] = Line("+" if is_added else " ", line.text)
    return mended


def _shift(
    file: FileLines, pairs: Sequence[tuple[Line, int]], added: Sequence[str], is_enclosed: bool
) -> int:
    """By how much the whole hunk is indented further than the file, if it clearly is."""
    shifts = Counter(
        indent_of(line.text) - indent_of(file.lines[at]) for line, at in pairs if line.text.strip()
    )
    if not shifts:
        return 0
    # A context line that has lost its prefix is one column short.
    shift = max(shifts) + (max(shifts) % 2 if all(line.kind == " " for line, _ in pairs) else 0)
    is_even = (
        all(other in (shift, shift - 1) for other in shifts)
        and shifts.total() > 1
        and shift % 2 == 0
    )
    code = [line for line in added if line.strip()]
    if not (shift and is_even and code and all(indent_of(line) >= shift for line in code)):
        return 0
    olds = [(line, file.lines[at]) for line, at in pairs if line.text.strip()]
    return shift if _has_moved_too(code[0], olds, shift, is_enclosed) else 0


def _has_moved_too(
    added: str, olds: Sequence[tuple[Line, str]], shift: int, is_enclosed: bool
) -> bool:
    """Whether the first added line is off as the old ones are. It may be right as it stands."""
    indent, is_command = indent_of(added), COMMAND.match(added) or added.lstrip()[:2] == "/-"
    least = min(indent_of(line.text) for line, _ in olds)
    removed = next(((line.text, real) for line, real in olds if line.kind == "-"), None)
    if shift > 0:
        return bool(removed or is_command or indent >= least)
    if is_command and indent == 0:
        return False
    if removed:
        written, real = map(indent_of, removed)
        return abs(indent - written) < abs(indent - real)
    # As it stands, it would cut a block in two.
    return is_enclosed and indent == least and all(indent < indent_of(real) for _, real in olds)


class _Reading:
    """A hunk's lines, with the old ones told apart."""

    def __init__(self, file: FileLines, hunk: Hunk) -> None:
        self.file = file
        self.olds: list[Old] = []
        self.old_lines: list[Line] = []
        # By the number of old lines before them.
        self.added: dict[int, list[str]] = {}
        self.removed_elisions: set[int] = set()
        # Whether the lines that are added at a place come after an elision there.
        self.elisions: dict[int, bool] = {}
        for line in _mended(file, hunk.lines):
            here = len(self.olds)
            if line.kind == "+":
                self.added.setdefault(here, []).append(line.text)
            elif is_elision(line.text) and not file.has(line.text):
                self.elisions[here] = here not in self.added
                self.removed_elisions |= {here} if line.kind == "-" else set()
            else:
                self.olds.append(Old(line.text, line.kind == "-", here in self.elisions))
                self.old_lines.append(line)

    def changes(self, places: Sequence[int | None]) -> tuple[Change, ...] | None:
        """None if that leaves open where something goes."""
        matched = [(n, at) for n, at in enumerate(places) if at is not None]
        everything = [line for lines in self.added.values() for line in lines]
        code = [n for n, _ in matched if self.olds[n].text.strip()]
        is_enclosed = bool(code) and all(code[0] < here <= code[-1] for here in self.added)
        pairs = [(self.old_lines[n], at) for n, at in matched]
        shift = _shift(self.file, pairs, everything, is_enclosed)
        changes = [Change(at, at + 1, ()) for n, at in matched if self.olds[n].is_removed]
        for here in self.removed_elisions:
            ends = places[here - 1 : here + 1] if here else ()
            if len(ends) < 2 or ends[0] is None or ends[1] is None:
                return None
            changes.append(Change(ends[0] + 1, ends[1], ()))
        for here, lines in self.added.items():
            moved = [
                " " * (indent_of(line) - shift) + line.lstrip(" ")
                if shift and line.strip()
                else line
                for line in lines
            ]
            if (at := self._place_for(here, matched, moved)) is None:
                return None
            changes.append(Change(at, at, tuple(moved)))
        return tuple(sorted(changes, key=lambda change: (change.start, change.stop)))

    def _place_for(
        self, here: int, matched: Sequence[tuple[int, int]], lines: Sequence[str]
    ) -> int | None:
        above = next(((n, at) for n, at in reversed(matched) if n < here), None)
        below = next(((n, at) for n, at in matched if n >= here), None)
        # Where each neighbour would have it, if wrong lines stand for lines of the file.
        early = above and above[1] + here - above[0]
        late = below and below[1] - (below[0] - here)
        # A line beside them that stands for none of the file may be one more, which lost its `+`.
        beside = {
            n for n in (here - 1, here) if 0 <= n < len(self.olds) and self.olds[n].text.strip()
        }
        if beside - {n for n, _ in matched} and (early is None or late is None or early > late):
            return None
        if (
            above
            and above[0] == here - 1
            and self.olds[here - 1].is_removed
            and not self.elisions.get(here)
        ):
            return early
        if here in self.elisions:
            return late if self.elisions[here] else early
        if above is None or below is None:
            return late if early is None else min(early, len(self.file.lines))
        assert early is not None
        assert late is not None
        first, last = max(min(early, late), above[1] + 1), min(max(early, late), below[1])
        return first if first >= last else place_in_gap(self.file, first, last, lines)


def _outcome(file: FileLines, changes: Sequence[Change] | None) -> object:
    return changes and tuple(applied(file.lines, changes))


def applied(lines: Sequence[str], changes: Sequence[Change]) -> list[str]:
    result: list[str] = []
    position = 0
    for change in sorted(changes, key=lambda change: (change.start, change.stop)):
        if change.start < position:
            raise Unplaced(f"two hunks change line {change.start + 1}")
        result += [*lines[position : change.start], *change.lines]
        position = change.stop
    return [*result, *lines[position:]]


def _start_of(alignment: Alignment) -> int:
    return next(at - n for n, at in enumerate(alignment.places) if at is not None)


def exact_changes(lines: Sequence[str], hunk: Hunk) -> tuple[Change, ...] | None:
    """If its counts, its line number and its old lines all hold, nothing is left to guess."""
    at, olds = hunk.start, [line.text for line in hunk.lines if line.kind != "+"]
    if at is None or not hunk.is_counted or not 0 <= at <= len(lines):
        return None
    if list(lines[at : at + len(olds)]) != olds:
        return None
    changes = []
    for is_context, group in groupby(hunk.lines, lambda line: line.kind == " "):
        run = list(group)
        start, at = at, at + sum(line.kind != "+" for line in run)
        if not is_context:
            changes.append(Change(start, at, tuple(one.text for one in run if one.kind == "+")))
    return tuple(changes)


def place(file: FileLines, hunk: Hunk) -> tuple[Change, ...]:
    if len(hunk.lines) > MAX_HUNK_LINES:
        raise Unplaced(f"it has over {MAX_HUNK_LINES:,} lines")
    reading = _Reading(file, hunk)
    if not reading.added and not any(old.is_removed for old in reading.olds):
        return ()
    if not any(old.text.strip() for old in reading.olds) and not _is_where_it_says(
        file, reading, hunk.start
    ):
        raise Unplaced("it has no context that tells its place")
    if not reading.olds:
        if (
            2 * sum(map(file.has, filter(str.strip, reading.added[0])))
            > sum(map(bool, file.folded))
            > 2
        ):
            raise Unplaced("it adds most of the file again")
        at = hunk.start if file.lines and hunk.start else 0
        return (Change(at, at, tuple(reading.added[0])),)
    if hunk.start is not None and _is_where_it_says(file, reading, hunk.start):
        return reading.changes(range(hunk.start, hunk.start + len(reading.olds))) or ()
    alignments = align(file, reading.olds)
    perfect = sum(weight(folded(old.text)) for old in reading.olds)
    if not alignments or alignments[0].score < ENOUGH * perfect:
        missing = next(
            (o.text.strip() for o in reading.olds if o.is_removed and not file.has(o.text)), None
        )
        raise Unplaced(
            f"the file has no line `{missing[:120]}`"
            if missing
            else "its lines are not found together"
        )
    rivals = [one for one in alignments if one.score > alignments[0].score - MARGIN]
    rivals = [one for one in rivals if _start_of(one) == hunk.start] or rivals
    choices = list(dict.fromkeys(reading.changes(one.places) for one in rivals))
    if len(choices) > 1 and len({_outcome(file, changes) for changes in choices[:8]}) > 1:
        lines = sorted({max(0, _start_of(one)) + 1 for one in rivals})[:5]
        raise Unplaced(
            f"it fits in several ways, at line {' and '.join(map(str, lines))}: give more context"
        )
    if choices[0] is None:
        raise Unplaced("it skips lines or has strange ones just where it adds some")
    return choices[0]


def _is_where_it_says(file: FileLines, reading: _Reading, start: int | None) -> bool:
    if not file.lines:
        return not reading.olds
    if start is None or reading.elisions or not 0 <= start <= len(file.lines):
        return False
    return list(file.lines[start : start + len(reading.olds)]) == [old.text for old in reading.olds]
