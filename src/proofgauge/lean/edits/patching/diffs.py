"""Reads a unified diff: by its counts where they hold, and else by the look of its lines."""

import codecs
import re
from collections.abc import Sequence

from proofgauge.core.text import decoded
from proofgauge.lean.edits.patching.hunks import FileEdit, Hunk, Line
from proofgauge.lean.syntax.text import masked

HUNK_HEADER = re.compile(
    r"@@(?:\s*-(?P<start>\d{1,9})(?:,(?P<count>\d{1,9}))?)?(?:[^@]*@@.*|[\s\d,+.-]*)"
)
COUNTS = re.compile(r"@@ -\d{1,9}(?:,(\d{1,9}))? \+\d{1,9}(?:,(\d{1,9}))? @@")
OLD_FILE = re.compile(r"---[ \t]+(?P<path>\S.*)")
NEW_FILE = re.compile(r"\+\+\+[ \t]+(?P<path>\S.*)")
LIKE_A_PATH = re.compile(r".+\.lean|\S+\.\w+|\S*/\S+")
ANNOUNCED = re.compile(r"\*\*\* (?P<how>Update|Add|Delete) File: (?P<path>\S.*)")
MOVE = re.compile(r"\*\*\* Move to: (?P<path>\S.*)")
GIT_HEADER = re.compile(r'diff --git (?P<old>"?\w/.{1,999}?|\S+) (?P<path>"?\w/.+|\S+)')
GIT_DETAIL = re.compile(
    r"(?:diff -|index \w+\.\.|(?:new|deleted) file mode|(?:old|new) mode"
    r"|(?:dis)?similarity index|(?:rename|copy) (?:from|to) |\*\*\* (?:Begin|End) )"
)
NO_NEWLINE = "\\ No newline"
# What `git format-patch` puts after the last hunk.
SIGNATURE = "-- "
NOTHING = "/dev/null"


def is_diff(lines: list[str]) -> bool:
    marks = (HUNK_HEADER, ANNOUNCED, GIT_HEADER, NEW_FILE)
    if any(mark.fullmatch(line) for line in lines for mark in marks):
        return True
    # A list in a comment is no removal.
    return re.search(r"^(?:\+|-(?!/))", masked("\n".join(lines)), re.MULTILINE) is not None


def _file_name(text: str) -> str:
    name = text.partition("\t")[0].strip()
    if name.startswith('"'):
        # Git writes what is not ASCII as the octal numbers of its bytes.
        escaped = re.sub(r"\\(?![0-3][0-7]{2})", r"\\\\", name.strip('"')).encode()
        name = decoded(codecs.decode(escaped, "unicode_escape").encode("latin-1"))
    return name[2:] if name.startswith(("a/", "b/")) else name


def _names_at(lines: Sequence[str], at: int) -> tuple[str, str] | None:
    old, new = (lines[n] if n < len(lines) else "" for n in (at, at + 1))
    if (before := OLD_FILE.fullmatch(old)) and (after := NEW_FILE.fullmatch(new)):
        return _file_name(before["path"]), _file_name(after["path"])
    return None


def _starts_a_file(lines: Sequence[str], at: int) -> bool:
    """Within a hunk, a removed `-- x` and an added `++ y` look like the names of files."""
    names = _names_at(lines, at)
    return names is not None and all(map(LIKE_A_PATH.fullmatch, names))


def _counted(lines: Sequence[str], at: int, is_gits: bool) -> tuple[list[str], int] | None:
    """The lines of the hunk whose header is there, if its counts hold, and where to read on."""
    if not (counts := COUNTS.match(lines[at])):
        return None
    old, new = (int(count or 1) for count in counts.groups())
    end = at + 1
    while end < len(lines) and (old > 0 or new > 0 or lines[end].startswith(NO_NEWLINE)):
        kind = lines[end][:1] or " "
        # Counts that are one too large would take in the names of the next file.
        is_next_file = not is_gits and (old, new) == (1, 1) and _starts_a_file(lines, end)
        if kind not in " -+\\" or (is_next_file and "".join(lines[end + 2 : end + 3])[:2] == "@@"):
            return None
        old, new, end = old - (kind in " -"), new - (kind in " +"), end + 1
    if old or new:
        return None
    stop, is_signed = end, is_gits and SIGNATURE in lines[end : end + 1]
    while stop < len(lines) and not (
        lines[stop].startswith(("@@", "diff -", "Index: ", "*** ")) or _starts_a_file(lines, stop)
    ):
        stop += 1
    # Counts that are too small leave some of the hunk behind. Prose comes after a blank line.
    rest = [] if is_signed else lines[end:stop]
    if any(rest[:1]) or any(line.startswith((" ", "-", "+")) for line in rest):
        return None
    return list(lines[at + 1 : end]), stop


def _add(hunk: Hunk, line: str) -> None:
    if line.startswith(NO_NEWLINE) and hunk.lines:
        hunk.ends_without_newline = hunk.lines[-1].kind != "-"
        return
    match line[:1]:
        case " " | "-" | "+" as kind:
            hunk.lines.append(Line(kind, line[1:]))
        case _:
            hunk.lines.append(Line(" " if hunk.is_counted else "?", line))


def read_diff(lines: list[str], path: str | None) -> list[FileEdit]:
    edits = [FileEdit(path)]
    # The hunk that takes further lines, and the edit that a `diff --git` line began.
    hunk: Hunk | None = None
    gits: FileEdit | None = None
    has_headers = any(HUNK_HEADER.fullmatch(line) or NEW_FILE.fullmatch(line) for line in lines)
    following = 0
    while (at := following) < len(lines):
        line, following, edit = lines[at], at + 1, edits[-1]
        names = _names_at(lines, at)
        if names and (hunk is None or not hunk.lines or _starts_a_file(lines, at)):
            before, after = names
            if edit is not gits or edit.hunks:
                edits.append(edit := FileEdit(None))
            edit.path = before if after == NOTHING else after
            edit.is_new, edit.is_deleted = before == NOTHING, after == NOTHING
            hunk, following = None, at + 2
        elif found := ANNOUNCED.fullmatch(line):
            how, name = found["how"], found["path"].strip()
            edits.append(FileEdit(name, is_new=how == "Add", is_deleted=how == "Delete"))
            hunk, has_headers = None, False
        elif found := MOVE.fullmatch(line):
            edit.moved_from, edit.path = edit.path, found["path"].strip()
        elif found := GIT_HEADER.fullmatch(line):
            before, after = _file_name(found["old"]), _file_name(found["path"])
            edits.append(gits := FileEdit(after, moved_from=before if before != after else None))
            hunk = None
        elif found := HUNK_HEADER.fullmatch(line):
            # A hunk with no old lines names the line that it follows.
            start = int(found["start"]) - (found["count"] != "0") if found["start"] else None
            edit.hunks.append(hunk := Hunk(start=start))
            # A model may give a whole file as an addition to nothing, and mean to replace it.
            may_replace = edit is not gits and line.startswith("@@ -0,0")
            if counted := _counted(lines, at, edit is gits):
                hunk.is_counted, following = True, counted[1]
                for one in counted[0]:
                    _add(hunk, one)
                hunk.is_counted, hunk = not may_replace, None
        elif GIT_DETAIL.match(line) and (hunk is None or line.startswith(("diff -", "***"))):
            edit.is_new |= line.startswith("new file")
            edit.is_deleted |= line.startswith("deleted file")
            edit.is_copy |= line.startswith("copy from")
        elif hunk is not None:
            _add(hunk, line)
        elif not has_headers or (edit.path != path and line and not edit.hunks):
            edit.hunks.append(hunk := Hunk())
            _add(hunk, line)
    return [e for e in edits if e.hunks or e.is_deleted or e.is_new or e.moved_from]
