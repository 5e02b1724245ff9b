"""Mathlib at a revision, with its build cache, as a Lake project in the user's cache."""

import logging
import re
from collections.abc import Sequence
from pathlib import Path

from proofgauge.core import InputError, Task
from proofgauge.core.files.cache import cache_dir, fill_once, is_complete
from proofgauge.lean.toolchain.git import git
from proofgauge.lean.toolchain.install import project_toolchain

log = logging.getLogger("proofgauge")
REPOSITORY = "https://github.com/leanprover-community/mathlib4"
IMPORTS_MATHLIB = re.compile(r"^(public )?import Mathlib\b", re.MULTILINE)


def _folder(revision: str) -> Path:
    return cache_dir() / "mathlib" / revision


def _tag(revision: str) -> str:
    """Mathlib is tagged for each release of Lean."""
    return f"v{revision}" if re.match(r"4\.\d+\.\d", revision) else revision


def install_mathlib(revision: str, repository: str = REPOSITORY) -> Path:
    revision = _tag(revision)
    if not re.fullmatch(r"\w[\w.-]*", revision):
        raise InputError(f"{revision!r} is not a tag or a commit, such as v4.28.0")

    def fill(folder: Path) -> None:
        log.info("Fetching Mathlib %s into %s", revision, folder)
        git(folder, "init", "--quiet")
        git(folder, "remote", "add", "--", "origin", repository)
        git(folder, "fetch", "--quiet", "--depth=1", "origin", revision)
        git(folder, "checkout", "--quiet", "FETCH_HEAD")
        toolchain = project_toolchain(folder)
        log.info("Downloading its build cache, which is several GB")
        toolchain.lake_aloud("exe", "cache", "get", cwd=folder)
        log.info("Building whatever the cache lacked")
        toolchain.lake_aloud("build", cwd=folder)

    return fill_once(_folder(revision), fill)


def mathlib_for(tasks: Sequence[Task]) -> Path | None:
    """The installed Mathlib of the tasks' own Lean version, if they import it."""
    versions = {task.toolchain for task in tasks if IMPORTS_MATHLIB.search(task.header[:4000])}
    if len(versions) != 1:
        return None
    revision = _tag(versions.pop() or "")
    if re.fullmatch(r"\w[\w.-]*", revision) and is_complete(_folder(revision)):
        return _folder(revision)
    log.warning(
        "These tasks import Mathlib. Give --project, or run `proofgauge setup mathlib --rev %s`.",
        revision or "REVISION",
    )
    return None
