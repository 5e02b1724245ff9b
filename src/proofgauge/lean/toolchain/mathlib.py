"""Mathlib at a revision, or a project that rests on it, built in the user's cache."""

import logging
import os
import re
from collections.abc import Sequence
from pathlib import Path

from proofgauge.core import InputError, Task
from proofgauge.core.files.cache import cache_dir, fill_once, is_complete
from proofgauge.lean.syntax.imports import imports_in
from proofgauge.lean.toolchain.elan import install_elan, users_elan
from proofgauge.lean.toolchain.git import check_out
from proofgauge.lean.toolchain.install import TESTED_VERSION, project_toolchain
from proofgauge.lean.toolchain.pins import PINS, RELEASE, Pin, mathlib_at

log = logging.getLogger("proofgauge")
REVISION = re.compile(r"\w[\w.-]*")


def _folder(pin: Pin) -> Path:
    return cache_dir() / "mathlib" / pin.revision


def install(pin: Pin, advice: str = "") -> Path:
    if not REVISION.fullmatch(pin.revision):
        raise InputError(f"{pin.revision!r} is not a tag or a commit, such as v4.28.0")

    def fill(folder: Path) -> None:
        lacks_elan = not (users_elan() or os.environ.get("PROOFGAUGE_LEAN"))
        log.info(
            "Fetching %s into %s, with %sits Lean%s. %s",
            pin,
            folder,
            "elan and " * lacks_elan,
            " and its build: several GB" if pin.is_cached else ". To build it takes hours",
            advice,
        )
        # Reports look up former names in its history.
        check_out(folder, pin.repository, pin.revision, history=True)
        if lacks_elan:
            install_elan()
        toolchain = project_toolchain(folder)
        if pin.is_cached:
            toolchain.lake_aloud("exe", "cache", "get", cwd=folder)
        toolchain.lake_aloud("build", cwd=folder)

    return fill_once(_folder(pin), fill, resumes=True)


def _pin_of(task: Task) -> Pin | None:
    if task.project in PINS:
        return PINS[task.project]
    if any(name.partition(".")[0] == "Mathlib" for name in imports_in(task.header)):
        return mathlib_at(task.toolchain or f"{TESTED_VERSION}.0")
    return None


def _pins_of(tasks: Sequence[Task]) -> list[Pin]:
    return sorted(set(filter(None, map(_pin_of, tasks))), key=str)


def _is_installed(pin: Pin) -> bool:
    return bool(REVISION.fullmatch(pin.revision)) and is_complete(_folder(pin))


def installed_for(tasks: Sequence[Task]) -> Path | None:
    pins = _pins_of(tasks)
    return _folder(pins[0]) if len(pins) == 1 and _is_installed(pins[0]) else None


def mathlib_for(tasks: Sequence[Task]) -> Path | None:
    """What the tasks are written for, if they need Mathlib. It is fetched at its first use."""
    match _pins_of(tasks):
        case []:
            return None
        case [pin] if _is_installed(pin):
            return _folder(pin)
        case [pin] if str(pin) in PINS or RELEASE.fullmatch(pin.revision):
            return install(pin, "The tasks need it. To use a project of your own, give --project.")
        case [pin]:
            raise InputError(f"Mathlib has no release for Lean {pin.revision!r}: give --project")
        case several:
            revisions = ", ".join(pin.revision[:12] for pin in several)
            raise InputError(f"the tasks are for several Mathlibs ({revisions}): give --project")
