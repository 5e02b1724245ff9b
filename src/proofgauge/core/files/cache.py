"""The user's cache, whose folders are complete or absent, whatever interrupts or races."""

import logging
import os
import shutil
from collections.abc import Callable
from pathlib import Path

import filelock
import platformdirs

from proofgauge.core.files.jsonl import writing

log = logging.getLogger("proofgauge")
COMPLETE = ".complete"


def cache_dir() -> Path:
    chosen = os.environ.get("PROOFGAUGE_CACHE")
    return (
        Path(chosen).expanduser().resolve()
        if chosen
        else platformdirs.user_cache_path("proofgauge")
    )


def is_complete(folder: Path) -> bool:
    return (folder / COMPLETE).exists()


def fill_once(folder: Path, fill: Callable[[Path], None], resumes: bool = False) -> Path:
    """Fills the folder in place, since conda packages and binaries record their own path.

    With `resumes`, `fill` finds what an interrupted one left.
    """
    if is_complete(folder):
        return folder
    with writing(folder):
        folder.parent.mkdir(parents=True, exist_ok=True)
        lock = filelock.FileLock(f"{folder}.lock")
        try:
            lock.acquire(timeout=0)
        except filelock.Timeout:
            log.info("Waiting for another process that is preparing %s", folder)
            lock.acquire()
        try:
            if not is_complete(folder):
                if not resumes:
                    shutil.rmtree(folder, ignore_errors=True)
                folder.mkdir(exist_ok=True)
                fill(folder)
                (folder / COMPLETE).touch()
        finally:
            lock.release()
    return folder
