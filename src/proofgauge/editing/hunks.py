"""Reads the edits in a model's reply: unified diffs, search-and-replace blocks and whole files."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

from proofgauge.core.lean_text import masked
from proofgauge.core.source import normalised

MAX_CHARACTERS = 2_000_000
FENCE = re.compile(r"(?P<lead>[ \t]*+)(?P<marks>`{3,}+|~{3,}+)[ \t]*+(?P<info>[^`]*+)")
HUNK_HEADER = re.compile(
    r"@@(?:\s*-(?P<start>\d{1,9})(?:,(?P<count>\d{1,9}))?)?(?:[^@]*@@.*|[\s\d,+.-]*)"
)
OLD_FILE = re.compile(r"---[ \t]+(?P<path>\S.*)")
NEW_FILE = re.compile(r"\+\+\+[ \t]+(?P<path>\S.*)")
ANNOUNCED = re.compile(r"\*\*\* (?P<how>Update|Add|Delete) File: (?P<path>\S.*)")
GIT_HEADER = re.compile(r"diff --git a/(?P<old>\S+) b/(?P<path>\S+)")
GIT_DETAIL = re.compile(
    r"(?:diff -|index \w+\.\.|(?:new|deleted) file mode|(?:old|new) mode"
    r"|similarity index|rename (?:from|to) |\*\*\* (?:Begin|End) )"
)
SEARCH, DIVIDER, REPLACE = (
    re.compile(p) for p in (r"<{5,9} ?SEARCH\s*", r"={5,9}\s*", r">{5,9} ?REPLACE\s*")
)
PATH = re.compile(r"[\w./«»'-]{1,300}\.lean\b")
HEADING_WORD = re.compile(
    r"an?|and|are|complete|contents?|create|final|file(?:name)?|for|full|here|is|lean|modified|new"
    r"|of|path|s|then?|title|updated|version|whole"
)
OF_LEAN = re.compile(r"|(?:lean|diff|patch|udiff|text).*|\S+\.lean", re.IGNORECASE)
SECOND_THOUGHT = re.compile(
    r"\W*(?:wait|actually|oops|correction|corrected|revised|final)\b", re.IGNORECASE
)
MOVE = re.compile(r"\*\*\* Move to: (?P<path>\S.*)")
NOTHING = "/dev/null"


class Unplaced(Exception):
    """An edit cannot be applied with confidence. The text says why, for a person or a model."""


@dataclass(frozen=True)
class Line:
    # `?` has no prefix, and is most likely context.
    kind: Literal[" ", "-", "+", "?"]
    text: str


@dataclass
class Hunk:
    lines: list[Line] = field(default_factory=list)
    # Where it claims that its old lines start, from 0.
    start: int | None = None
    ends_without_newline: bool | None = None


@dataclass
class FileEdit:
    """`path` is None where the reply names no file."""

    path: str | None
    hunks: list[Hunk] = field(default_factory=list)
    replacements: list[tuple[str, str]] = field(default_factory=list)
    whole: str | None = None
    is_new: bool = False
    is_deleted: bool = False
    moved_from: str | None = None


def read_edits(reply: str) -> list[FileEdit]:
    if len(reply) > MAX_CHARACTERS:
        raise Unplaced(f"the reply is over {MAX_CHARACTERS:,} characters")
    text = normalised(reply)
    is_bare = re.match(r"\s*(?:diff --git |--- \S|@@|\*\*\* Begin Patch)", text)
    lines = (text if is_bare else text.rpartition("</think>")[2]).removesuffix("\n").split("\n")
    if not is_bare and any(map(SEARCH.fullmatch, lines)):
        return list(_replacements(lines))
    blocks = [(None, lines)] if is_bare else _blocks(lines) or [(None, lines)]
    diffs = [edit for path, block in blocks if _is_diff(block) for edit in _diff(block, path)]
    files = [
        FileEdit(path, whole="\n".join(block) + "\n")
        for path, block in blocks
        if not _is_diff(block)
    ]
    if diffs:
        # Beside a diff, a block is an illustration unless it is all that is said of its file.
        return diffs + [
            f for f in files if f.path and all(d.path not in (None, f.path) for d in diffs)
        ]
    named = {edit.path: edit for edit in files if edit.path}
    return list(named.values()) or files[-1:] if text.strip() else []


def _path_in(text: str) -> str | None:
    """A line that only names a file, as `**A.lean**` and `New file: A.lean` do."""
    found = PATH.findall(text[:400])
    words = re.findall(r"[^\W\d]+", PATH.sub("", text[:400]).lower())
    return found[0] if len(found) == 1 and all(map(HEADING_WORD.fullmatch, words)) else None


def _blocks(lines: list[str]) -> list[tuple[str | None, list[str]]]:
    """Those that can hold an edit, but for drafts. A docstring may have a fence of its own."""
    blocks: list[tuple[str | None, list[str]]] = []
    opening: re.Match[str] | None = None
    path, comments, is_diff, drafts = None, 0, False, 0
    for line in lines:
        fence = FENCE.fullmatch(line)
        if opening is None and fence:
            opening, comments, block = fence, 0, list[str]()
            is_diff = fence["info"].startswith(("diff", "patch"))
            if OF_LEAN.fullmatch(fence["info"].strip()):
                blocks.append((_path_in(fence["info"]) or path, block))
        elif opening is None:
            path = _path_in(line) if line.strip() else path
            drafts = len(blocks) if SECOND_THOUGHT.match(line) else drafts
        elif fence and _closes(fence, opening) and (comments <= 0 or is_diff):
            opening = path = None
        else:
            block.append(line.removeprefix(opening["lead"]))
            comments += line.count("/-") - line.count("-/")
            is_diff |= line.startswith(("@@", "+++ "))
    if opening and block and FENCE.fullmatch(block[-1]):
        block.pop()
    return blocks[drafts:] or blocks


def _closes(fence: re.Match[str], opening: re.Match[str]) -> bool:
    return (
        fence["marks"].startswith(opening["marks"])
        and not fence["info"]
        and fence["lead"] == opening["lead"]
    )


def _is_diff(lines: list[str]) -> bool:
    marks = (HUNK_HEADER, ANNOUNCED, GIT_HEADER, NEW_FILE)
    if any(mark.fullmatch(line) for line in lines for mark in marks):
        return True
    # A list in a comment is no removal.
    return re.search(r"^(?:\+|-(?!/))", masked("\n".join(lines)), re.MULTILINE) is not None


def _file_name(text: str) -> str:
    name = text.partition("\t")[0].strip().strip('"')
    return name[2:] if name.startswith(("a/", "b/")) else name


def _diff(lines: list[str], path: str | None) -> list[FileEdit]:
    edits = [FileEdit(path)]
    hunk: Hunk | None = None
    has_headers = any(HUNK_HEADER.fullmatch(line) or NEW_FILE.fullmatch(line) for line in lines)
    rest = iter(zip(lines, [*lines[1:], ""], strict=True))
    for line, following in rest:
        if (old := OLD_FILE.fullmatch(line)) and (new := NEW_FILE.fullmatch(following)):
            next(rest)
            before, after = _file_name(old["path"]), _file_name(new["path"])
            if edits[-1].moved_from == before and not edits[-1].hunks:
                edits.pop()
            edits.append(
                FileEdit(
                    before if after == NOTHING else after,
                    is_new=before == NOTHING,
                    is_deleted=after == NOTHING,
                )
            )
            hunk = None
        elif found := ANNOUNCED.fullmatch(line):
            edits.append(
                FileEdit(
                    found["path"].strip(),
                    is_new=found["how"] == "Add",
                    is_deleted=found["how"] == "Delete",
                )
            )
            hunk, has_headers = None, False
        elif found := MOVE.fullmatch(line):
            edits[-1].moved_from, edits[-1].path = edits[-1].path, found["path"].strip()
        elif found := GIT_HEADER.fullmatch(line):
            moved = found["old"] if found["old"] != found["path"] else None
            edits.append(FileEdit(found["path"], moved_from=moved))
            hunk = None
        elif found := HUNK_HEADER.fullmatch(line):
            # A hunk with no old lines names the line that it follows.
            start = int(found["start"]) - (found["count"] != "0") if found["start"] else None
            edits[-1].hunks.append(hunk := Hunk(start=start))
        elif line.startswith("\\ No newline") and hunk and hunk.lines:
            is_old_end = hunk.lines[-1].kind == "-"
            hunk.ends_without_newline = not is_old_end
        elif GIT_DETAIL.match(line) and (hunk is None or line.startswith(("diff -", "***"))):
            continue
        else:
            if hunk is None and (not has_headers or (edits[-1].path != path and line)):
                edits[-1].hunks.append(hunk := Hunk())
            if hunk is not None:
                hunk.lines.append(_line(line))
    return _with_moves(
        [e for e in edits if e.hunks or e.is_deleted or e.is_new or e.moved_from], lines
    )


def _with_moves(edits: list[FileEdit], lines: list[str]) -> list[FileEdit]:
    moves = {
        m["path"]: m["old"] for m in map(GIT_HEADER.fullmatch, lines) if m and m["old"] != m["path"]
    }
    for edit in edits:
        edit.moved_from = edit.moved_from or moves.get(edit.path or "")
    return edits


def _line(text: str) -> Line:
    match text[:1]:
        case " " | "-" | "+" as kind:
            return Line(kind, text[1:])
    return Line("?", text)


def _replacements(lines: list[str]) -> Iterator[FileEdit]:
    path: str | None = None
    parts: list[list[str]] = []
    for line in lines:
        if SEARCH.fullmatch(line):
            parts = [[]]
        elif len(parts) == 1 and DIVIDER.fullmatch(line):
            parts.append([])
        elif len(parts) == 2 and REPLACE.fullmatch(line):
            old, new = ("".join(f"{line}\n" for line in part) for part in parts)
            yield FileEdit(path, replacements=[(old, new)])
            parts = []
        elif parts:
            parts[-1].append(line)
        else:
            path = _path_in(line) or path
    if parts:
        raise Unplaced("a SEARCH block has no `=======` and `>>>>>>> REPLACE` after it")
