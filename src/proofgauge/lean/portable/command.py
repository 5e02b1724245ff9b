"""Runs `lean` once, in the sandbox, within limits."""

import os
import threading
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from proofgauge.lean.sandbox.limits import Limits
from proofgauge.lean.sandbox.program import Finished, Program
from proofgauge.lean.toolchain.workspace import Workspace


@lru_cache(64)
def _size_of(library: Path) -> int:
    """Once, since Mathlib has 100,000 files. The limit has room for what a later build adds."""
    size = 0
    for folder, _, names in os.walk(library):
        for name in (name for name in names if ".olean" in name or ".ir" in name):
            with suppress(OSError):
                size += os.stat(f"{folder}/{name}").st_size  # noqa: PTH116 (speed)
    return size


class LeanCommand:
    def __init__(self, workspace: Workspace, sandbox: bool, closed: threading.Event) -> None:
        self.workspace = workspace
        mapped = sum(map(_size_of, workspace.search_path))
        self._lean = Program(workspace.toolchain.prefix / "bin" / "lean", sandbox, closed, mapped)

    def run(
        self,
        arguments: Sequence[str | Path],
        limits: Limits,
        *,
        readable: Iterable[str | Path],
        writable: Path | None = None,
        more_path: Sequence[Path] = (),
    ) -> Finished:
        search_path = (*more_path, *self.workspace.search_path)
        environment = {"LEAN_PATH": os.pathsep.join(map(str, search_path)), "LEAN_BACKTRACE": "0"}
        if writable:
            # `bv_decide` opens a scratch file even where it needs no solver.
            environment["TMPDIR"] = str(writable)
        return self._lean.run(["--threads=1", *arguments], limits, readable, writable, environment)
