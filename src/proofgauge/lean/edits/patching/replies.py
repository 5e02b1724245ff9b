"""Reads the edits in a model's reply: unified diffs, search-and-replace blocks and whole files."""

import re
from collections.abc import Iterator

from proofgauge.core.model import after_reasoning
from proofgauge.core.text import BOM, normalised
from proofgauge.lean.edits.patching.diffs import is_diff, read_diff
from proofgauge.lean.edits.patching.hunks import FileEdit, Unplaced

MAX_CHARACTERS = 2_000_000
FENCE = re.compile(r"(?P<lead>[ \t]*+)(?P<marks>`{3,}+|~{3,}+)[ \t]*+(?P<info>[^`]*+)")
FENCED_HUNK = re.compile(
    r"^@@.*\n(?>(?:[-+ \\@].*\n|\n|diff .*\n|index .*\n)*)(?P<fence>```$)?", re.M
)
BARE_DIFF = re.compile(
    r"\s*(?:diff -|--- \S|@@|\*\*\* Begin Patch|Index: |(?:commit|From) [0-9a-f]{40}\b)"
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


def _after_thinking(text: str) -> str:
    """The tag is text in the lines of a hunk, up to the fence that closes it."""
    hidden = FENCED_HUNK.sub(lambda hunk: "_" * len(hunk[0]) if hunk["fence"] else hunk[0], text)
    return text[len(text) - len(after_reasoning(hidden)) :]


def read_edits(reply: str) -> list[FileEdit]:
    if len(reply) > MAX_CHARACTERS:
        raise Unplaced(f"the reply is over {MAX_CHARACTERS:,} characters")
    # Git shows a file's byte order mark as part of its first line.
    text = re.sub(f"(?m)(?<=^[ +-]){BOM}", "", normalised(reply))
    is_bare = BARE_DIFF.match(text)
    lines = (text if is_bare else _after_thinking(text)).removesuffix("\n").split("\n")
    if not is_bare and any(map(SEARCH.fullmatch, lines)):
        return list(_replacements(lines))
    blocks = [(None, lines)] if is_bare else _blocks(lines) or [(None, lines)]
    diffs = [edit for path, block in blocks if is_diff(block) for edit in read_diff(block, path)]
    files = [
        FileEdit(path, whole="\n".join(block) + "\n")
        for path, block in blocks
        if not is_diff(block)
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
    path, comments, in_diff, drafts = None, 0, False, 0
    for line in lines:
        fence = FENCE.fullmatch(line)
        if opening is None and fence:
            opening, comments, block = fence, 0, list[str]()
            in_diff = fence["info"].startswith(("diff", "patch"))
            if OF_LEAN.fullmatch(fence["info"].strip()):
                blocks.append((_path_in(fence["info"]) or path, block))
        elif opening is None:
            path = _path_in(line) if line.strip() else path
            drafts = len(blocks) if SECOND_THOUGHT.match(line) else drafts
        elif fence and _closes(fence, opening) and (comments <= 0 or in_diff):
            opening = path = None
        else:
            block.append(line.removeprefix(opening["lead"]))
            comments += line.count("/-") - line.count("-/")
            in_diff |= line.startswith(("@@", "+++ "))
    if opening and block and FENCE.fullmatch(block[-1]):
        block.pop()
    return blocks[drafts:] or blocks


def _closes(fence: re.Match[str], opening: re.Match[str]) -> bool:
    return (
        fence["marks"].startswith(opening["marks"])
        and not fence["info"]
        and fence["lead"] == opening["lead"]
    )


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
