"""Tells a name that a library once had from one that it never had, by its releases in git."""

import re
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Literal, NamedTuple

from proofgauge.core import InputError
from proofgauge.core.text import decoded
from proofgauge.lean.syntax.text import commands, last_part, masked
from proofgauge.lean.toolchain.git import git
from proofgauge.lean.toolchain.programs import run_program

Fate = Literal["invented", "removed", "renamed", "deprecated", "out of scope"]
# Mathlib keeps a deprecated name for six months, and Lean has a release each month.
EVERY = 4
RELEASE = re.compile(r"v4\.(\d+)\.0")
NAME = r"[^\s:({\[⦃)\]},⟩]+"
DECLARES = r"\b(?:theorem|lemma|def|abbrev|alias)\s+(?:⟨[^⟩\n]*?)?(?:\S*\.)?"


class Trace(NamedTuple):
    fate: Fate
    now: str | None = None
    seen_in: str | None = None


def _releases(clone: Path) -> list[str]:
    """The latest first."""
    tags = filter(None, map(RELEASE.fullmatch, git(clone, "tag", "--merged", "HEAD").split()))
    return [tag[0] for tag in sorted(tags, key=lambda tag: -int(tag[1]))][::EVERY]


def _lines(clone: Path, revision: str, words: Collection[str]) -> Iterator[tuple[str, int, str]]:
    """Each line that has one of the words, with its file and its number."""
    patterns = [part for word in words for part in ("-e", word)]
    command = ["git", "grep", "--no-color", "--no-column", "-nzFw", *patterns, revision]
    for line in decoded(run_program([*command, "--", "*.lean"], clone).stdout).split("\n"):
        if len(parts := line.split("\0")) == 3:
            yield parts[0], int(parts[1]), parts[2]


def _declared(clone: Path, file: str, number: int, name: str) -> tuple[bool, str | None]:
    """Whether the line declares that name, and what it is deprecated in favour of."""
    lines = masked(git(clone, "show", file)).split("\n")[: number + 1]
    line, last = lines[number - 1], re.escape(last_part(name))
    written = re.search(rf"({NAME}\.)?{last}(?![\w'.])", line.partition(":=")[0])
    namespace = commands("\n".join([*lines[: number - 1], "example"]))[-1].namespace
    full = f"{namespace}.{written[0]}".rpartition("_root_.")[2].lstrip(".") if written else ""
    if full != name:
        return False, None
    lead = "\n".join(lines[max(0, number - 3) : number]).rpartition("@[")[2]
    if not (deprecated := re.search(rf"\bdeprecated\b[ \t]*([^\W\d]{NAME})?", lead)):
        return True, None
    target = re.search(rf"\balias\b[^:]*:=\s*({NAME})", "\n".join(lines[number - 1 :]))
    return True, deprecated[1] or (target[1] if target else None)


def _seen_at(clone: Path, revision: str, names: Collection[str]) -> dict[str, str | None]:
    """Those that are declared there, with their successors, or used, as Lean's own may be."""
    seen: dict[str, str | None] = {}
    for file, number, line in _lines(clone, revision, set(map(last_part, names))):
        for name in (name for name in names if last_part(name) in line and not seen.get(name)):
            if re.search(rf"{DECLARES}{re.escape(last_part(name))}(?![\w'.])", line):
                is_it, successor = _declared(clone, file, number, name)
                seen |= {name: successor} if is_it else {}
            elif re.match(rf'(syntax|macro|elab)\b.*"{re.escape(name)} ?"', line) or (
                "." in name and re.search(rf"(?<![\w.']){re.escape(name)}(?![\w'])", masked(line))
            ):
                seen[name] = None
    return seen


def trace(project: Path, names: Collection[str]) -> dict[str, Trace]:
    """In the project's Mathlib, or else in the project itself."""
    clone = next(filter(Path.is_dir, [project / ".lake" / "packages" / "mathlib"]), project)
    if not (releases := _releases(clone)):
        cause = "it has no history with tags such as v4.28.0"
        raise InputError(f"{cause}: run `git fetch --unshallow --tags` there", clone)
    traces: dict[str, Trace] = {}
    for revision in ["HEAD", *releases]:
        left = [name for name in names if name not in traces]
        for name, now in _seen_at(clone, revision, left).items() if left else ():
            fate: Fate = "out of scope" if revision == "HEAD" else "renamed" if now else "removed"
            traces[name] = Trace(fate, now, None if revision == "HEAD" else revision)
    return {name: traces.get(name, Trace("invented")) for name in names}
