"""Runs git."""

import shutil
from pathlib import Path

from proofgauge.core import SetupError
from proofgauge.lean.toolchain.programs import output_of

# The user's settings must not change the output's form.
GIT = (
    "git",
    "-c",
    "log.showSignature=false",
    "-c",
    "log.showRoot=true",
    "-c",
    "diff.relative=false",
)


def git(folder: Path, *arguments: str) -> str:
    if not shutil.which("git"):
        raise SetupError("git is not installed")
    return output_of([*GIT, *arguments], folder, name=f"git {arguments[0]}")


def check_out(folder: Path, repository: str, revision: str, history: bool = False) -> None:
    """It may be repeated."""
    git(folder, "init", "--quiet")
    git(folder, "config", "--", "remote.origin.url", repository)
    git(folder, "fetch", "--quiet", "--tags" if history else "--depth=1", "origin", revision)
    git(folder, "checkout", "--quiet", "--force", "FETCH_HEAD")


def why_undated(project: Path) -> str | None:
    if not shutil.which("git"):
        return "git is not installed"
    try:
        git(project, "rev-parse", "--verify", "HEAD")
    except SetupError:
        return f"{project} is in no git repository that has a commit"
    return None
