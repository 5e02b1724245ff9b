"""Reads a project's git history. Nothing here writes to the repository."""

import datetime
import os
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from proofgauge.core import InputError, SetupError
from proofgauge.core.text import normalised
from proofgauge.lean.toolchain.git import GIT, git, why_undated
from proofgauge.lean.toolchain.programs import output_of

HASH = re.compile(r"[0-9a-fA-F]{7,64}")


@dataclass(frozen=True)
class Commit:
    hash: str
    parent: str
    date: str
    message: str


class Repository:
    """The project may lie in a folder of it, and paths are within the project."""

    def __init__(self, project: Path) -> None:
        self.project = project.resolve()
        if not self.project.is_dir():
            raise InputError("there is no such folder", project)
        if obstacle := why_undated(self.project):
            raise InputError(f"edits need a git history, and {obstacle}")
        self._prefix = git(self.project, "rev-parse", "--show-prefix").strip()
        self._folder = git(self.project, "rev-parse", "--absolute-git-dir").strip()

    @property
    def origin(self) -> str | None:
        """Without any password, and only if it is no folder of this machine."""
        url = git(self.project, "config", "--default", "", "--get", "remote.origin.url").strip()
        return re.sub(r"//[^/]*@", "//", url) if re.match(r"https?://|\w+@", url) else None

    def is_in_history(self, commit: str) -> bool:
        with suppress(SetupError):
            if HASH.fullmatch(commit):
                git(self.project, "merge-base", "--is-ancestor", commit, "HEAD")
                return True
        return False

    def tree_of(self, commit: str) -> str:
        """The hash of the project's folder at that commit."""
        try:
            if HASH.fullmatch(commit):
                return git(
                    self.project, "rev-parse", "--verify", f"{commit}^{{commit}}:{self._prefix}"
                ).strip()
        except SetupError:
            pass
        raise InputError(
            f"it has no commit {commit[:64]!r} with this project: fetch its whole history",
            self.project,
        )

    def file_in(self, tree: str, path: str) -> str | None:
        entry = git(self.project, "ls-tree", "--full-tree", tree, path).split()
        return self.text_of(entry[2]) if entry else None

    def write_out(self, tree: str, folder: Path, index: Path) -> list[str]:
        """Makes the folder hold that tree, touching only what differs. Gives its files."""
        environment = os.environ | {"GIT_INDEX_FILE": str(index)}
        plain = (
            "-c",
            "core.sparseCheckout=false",
            "-c",
            "core.autocrlf=false",
            "-c",
            "core.splitIndex=false",
            "-c",
            "core.fsmonitor=false",
        )
        command = [*GIT, *plain, f"--git-dir={self._folder}", f"--work-tree={folder}"]
        Path(f"{index}.lock").unlink(missing_ok=True)
        output_of(
            [*command, "read-tree", "--reset", "-u", "--no-recurse-submodules", tree],
            folder,
            environment,
        )
        return output_of([*command, "ls-files", "-z"], folder, environment).split("\0")[:-1]

    def commits(self, count: int) -> list[Commit]:
        """The newest on the main line, oldest first. The first of all has nothing before it."""
        log = git(
            self.project,
            "log",
            "--first-parent",
            f"--max-count={count}",
            "-z",
            "--format=%H%n%P%n%at %ct%n%B",
            "--",
            ".",
        )
        found = []
        for entry in filter(None, log.split("\0")):
            name, parents, times, message = entry.split("\n", 3)
            if parents:
                found.append(
                    Commit(
                        name,
                        parents.split()[0],
                        day_of(min(map(int, times.split()))),
                        message.strip(),
                    )
                )
        return found[::-1]

    def changed(self, commit: Commit) -> dict[str, tuple[str | None, str | None]]:
        """The blob of each changed file, before and after."""
        fields = git(
            self.project,
            "diff-tree",
            "-r",
            "-z",
            "--no-renames",
            "--relative",
            commit.parent,
            commit.hash,
        ).split("\0")
        blobs = (
            [blob if blob.strip("0") else None for blob in head.split()[2:4]]
            for head in fields[:-1:2]
        )
        return {path: (old, new) for path, (old, new) in zip(fields[1::2], blobs, strict=True)}

    def text_of(self, blob: str | None) -> str | None:
        return blob and normalised(git(self.project, "cat-file", "blob", blob))


def day_of(seconds: int) -> str:
    return datetime.datetime.fromtimestamp(seconds, datetime.UTC).date().isoformat()
