"""Applies a reply's edits to files, and writes the difference of two sets of files."""

import difflib
import re
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from pathlib import PurePosixPath

from proofgauge.core.text import BOM, file_diff, normalised, saved_like
from proofgauge.lean.edits.patching.diffs import read_diff
from proofgauge.lean.edits.patching.fuzzy_match import FileLines, folded, is_elision
from proofgauge.lean.edits.patching.hunks import FileEdit, Hunk, Line, Unplaced
from proofgauge.lean.edits.patching.placing import Change, applied, exact_changes, place
from proofgauge.lean.edits.patching.replies import read_edits

# By path. None stands for a file that is not there.
Files = Mapping[str, str | None]
Read = Callable[[str], str | None]
BUILD_FILES = ("lakefile.lean", "lakefile.toml", "lean-toolchain", "lake-manifest.json")
MAX_HUNKS = 2000
LEFT_OUT = re.compile(
    r"\s*(?:--|/-\s)\W*(?:the |all )?(?:rest|remaining|other|existing|previous)\b.{0,60}"
    r"(?:unchanged|same|omitted|as before)",
    re.IGNORECASE,
)


def safe_path(path: str) -> str:
    parts = PurePosixPath(path).parts
    is_odd = not path.isprintable() or "\\" in path or len(path.encode()) > 240
    if is_odd or not parts or parts[0].startswith("/") or ".." in parts:
        raise Unplaced(f"the path {path[:100]!r} is not within the project")
    if parts[-1].lower() in BUILD_FILES or any(part.startswith(".") for part in parts):
        raise Unplaced(f"{path} says how the project is built, and may not be changed")
    return "/".join(parts)


def lines_of(text: str) -> list[str]:
    return text.removesuffix("\n").split("\n") if text else []


def patched(reply: str, read: Read, offered: Collection[str]) -> dict[str, str | None]:
    """The changed files. An edit that names no file is for the one of `offered` that it fits."""
    changed: dict[str, str | None] = {}
    edits = _merged(read_edits(reply))

    def current(path: str) -> str | None:
        return changed[path] if path in changed else read(path)

    for edit in edits:
        source = edit.moved_from and safe_path(edit.moved_from)
        outcomes: dict[str, str | None] = {}
        failures: list[str] = []
        for path in _paths_for(edit, current, offered):
            try:
                before = read(source) if source and edit.is_copy else current(source or path)
                outcomes[path] = edited(before, edit)
            except Unplaced as failure:
                failures.append(f"{path}: {failure}")
        if len(outcomes) != 1:
            raise Unplaced(
                failures[0]
                if failures and not outcomes
                else "an edit does not say which file it is for"
            )
        changed |= outcomes | ({source: None} if source and not edit.is_copy else {})
    return {path: text for path, text in changed.items() if text != read(path)}


def patched_file(reply: str, saved: str | None, path: str) -> str:
    """For a file as it is saved, with its own line ends and byte order mark."""
    edits = _edits_for(path, read_edits(reply))
    # Only a diff that is exact about line ends can say what becomes of each.
    if saved and ("\r\n" in saved or "\r\n" in reply or BOM in saved + reply):
        with suppress(Unplaced):
            raw = _edits_for(path, read_diff(lines_of(reply), None))
            hunks = [hunk for edit in raw for hunk in edit.hunks]
            lines = lines_of(saved)
            # A hunk with no old line would fit whatever its line ends are.
            is_told = reply.startswith("diff --git") or all(map(_has_old_lines, hunks))
            if hunks and is_told and all(exact_changes(lines, hunk) for hunk in hunks):
                return _with_hunks(saved, hunks)
    text = before = saved and normalised(saved)
    for edit in edits:
        text = edited(text, edit)
    if text == before:
        raise Unplaced("it changes nothing")
    return saved_like(saved or "", text or "")


def _edits_for(path: str, edits: list[FileEdit]) -> list[FileEdit]:
    named = {edit.path for edit in edits if edit.path}
    fitting = {
        edit.path
        for edit in edits
        for name in filter(None, (edit.path, None if edit.is_copy else edit.moved_from))
        if f"/{path}".endswith(f"/{name}")
    }
    if len(named) > 1 and len(fitting) != 1:
        raise Unplaced(f"it is for several files, and none is {PurePosixPath(path).name}")
    return _merged([edit for edit in edits if edit.path in {None, *(fitting or named)}])


def _merged(edits: list[FileEdit]) -> list[FileEdit]:
    """All hunks of one file speak of it as it was."""
    if sum(len(edit.hunks) + len(edit.replacements) for edit in edits) > MAX_HUNKS:
        raise Unplaced(f"the reply has over {MAX_HUNKS:,} hunks")
    merged: list[FileEdit] = []
    for edit in edits:
        same = next((e for e in merged if e.path == edit.path and e.hunks and not e.is_new), None)
        if same and edit.hunks and edit.path and not edit.is_deleted:
            same.hunks += edit.hunks
        else:
            merged.append(edit)
    return merged


def _paths_for(edit: FileEdit, read: Read, offered: Collection[str]) -> list[str]:
    if edit.path is None:
        return list(offered)
    path = safe_path(edit.path)
    if path in offered or edit.is_new or edit.moved_from or read(path) is not None:
        return [path]
    # A model may shorten a path, or put a folder of its own before it.
    alike = [
        other for other in offered if f"/{other}".endswith(f"/{path}") or path.endswith(f"/{other}")
    ]
    return alike if len(alike) == 1 else [path]


def edited(text: str | None, edit: FileEdit) -> str | None:
    if edit.is_deleted:
        if text is None:
            raise Unplaced("there is no such file to delete")
        return None
    if edit.whole is not None:
        _require_whole(text or "", edit.whole)
        return edit.whole
    if edit.is_new and text:
        raise Unplaced("it is given as a new file, and exists already")
    if text is None and edit.moved_from:
        raise Unplaced("there is no such file to move")
    text = text or ""
    for old, new in edit.replacements:
        text = _replaced(text, old, new)
    return _with_hunks(text, edit.hunks) if edit.hunks else text


def _require_whole(old: str, new: str) -> None:
    """A fragment, taken for the file, would delete the rest."""
    before, after = FileLines(lines_of(old)), lines_of(new)
    if elision := next(
        (
            line
            for line in after
            if (is_elision(line) or LEFT_OUT.match(line)) and not before.has(line)
        ),
        None,
    ):
        raise Unplaced(f"a whole file cannot leave lines out, as `{elision.strip()}` does")
    code = [line for line in before.folded if line]
    kept = set(map(folded, after))
    imports = [
        folded(line) for line in before.lines if re.match(r"(?:public |meta )*import ", line)
    ]
    has_start = bool(code) and (code[0] in kept or any(line in kept for line in imports))
    if code and sum(line in kept for line in code) < len(code) * (0.3 if has_start else 0.5):
        raise Unplaced("the reply is neither a diff nor the whole file")


def _with_hunks(text: str, hunks: list[Hunk]) -> str:
    file = FileLines(lines_of(text))
    placed: dict[tuple[Change, ...], None] = {}
    for number, hunk in enumerate(hunks, 1):
        if not text:
            hunk = (
                Hunk([Line("+", line.text) for line in hunk.lines if line.kind != "-"])
                if _only_adds(hunk)
                else hunk
            )
        try:
            placed[exact_changes(file.lines, hunk) or place(file, hunk)] = None
        except Unplaced as failure:
            raise Unplaced(f"hunk {number}: {failure}") from None
    changes = [change for group in placed for change in group]
    added_at = [start for group in placed for start in {c.start for c in group if c.lines}]
    if text and len(added_at) != len(set(added_at)):
        raise Unplaced("two hunks add lines at one place, so their order is not clear")
    said = [hunk.ends_without_newline for hunk in hunks if hunk.ends_without_newline is not None]
    is_cut = said[-1] if said else bool(text) and not text.endswith("\n")
    lines = applied(file.lines, changes)
    return "\n".join(lines) + ("" if is_cut or not lines else "\n")


def _has_old_lines(hunk: Hunk) -> bool:
    return any(line.kind != "+" for line in hunk.lines)


def _only_adds(hunk: Hunk) -> bool:
    """In a new file, a line with no prefix can only be new."""
    return all(line.kind in "+?" or not line.text.strip() for line in hunk.lines)


def _replaced(text: str, old: str, new: str) -> str:
    if not old.strip():
        if text:
            raise Unplaced("a SEARCH block is empty, and the file is not")
        return new
    if f"\n{text}\n".count(f"\n{old}") == 1:
        return (
            f"\n{text}\n".replace(f"\n{old}", f"\n{new}")[1:-1]
            if text.endswith("\n")
            else _replaced(text + "\n", old, new).removesuffix("\n")
        )
    before, after = lines_of(old), lines_of(new)
    if len(before) == 1:
        part = re.compile(rf"(?<![\w'.]){re.escape(before[0])}(?![\w'.])")
        if len(part.findall(text)) == 1:
            return part.sub(lambda _: "\n".join(after), text)
    lines = []
    for how, start, stop, new_start, new_stop in difflib.SequenceMatcher(
        None, before, after
    ).get_opcodes():
        lines += [Line(" " if how == "equal" else "-", line) for line in before[start:stop]]
        lines += [Line("+", line) for line in after[new_start:new_stop] if how != "equal"]
    return _with_hunks(text, [Hunk(lines)])


def diff_of(read: Read, changed: Files) -> str:
    def name(side: str, path: str, text: str | None) -> str:
        return "/dev/null" if text is None else f"{side}/{path}"

    return "".join(
        file_diff(old or "", new or "", (name("a", path, old), name("b", path, new)))
        for path, new in sorted(changed.items())
        for old in [read(path)]
    )
