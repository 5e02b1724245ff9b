"""Refuses imports whose compiled files are not those of their sources.

Lake decides, by the hashes of contents, so the dates of a fresh clone do not matter. It is asked
once about a module, and again only after a file that it read has been written to.
"""

import math
import os
import re
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

from proofgauge.core import InputError, Task
from proofgauge.core.text import decoded
from proofgauge.lean.syntax.imports import imports_in, module_stem
from proofgauge.lean.toolchain.workspace import Workspace

CONFIGURATION = ("lakefile.toml", "lakefile.lean", "lake-manifest.json", "lean-toolchain")
# A package is looked over again after this long for each of its files: a second for all Mathlib,
# and less than any check takes for a project of some dozens.
SECONDS_PER_FILE = 1e-4
# Between the tasks of one batch, where that would take a tenth of a core.
SECONDS_PER_FILE_IN_A_BATCH = 2e-3
FAILED_TARGET = re.compile(r"^- (?:\S+/)?\+?([^\n:]+)", re.MULTILINE)
Stamp = tuple[int, ...] | None
UNKNOWN: Stamp = ()


class StaleBuild(InputError):
    """A server's clients read it, so it names modules and no folder."""


def _stamp(path: str) -> Stamp:
    try:
        status = os.stat(path)  # noqa: PTH116 (pathlib would double the time for Mathlib)
    except (OSError, ValueError):
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _find(folders: Sequence[Path], relative: str) -> tuple[Path, Stamp] | None:
    for folder in folders:
        if stamp := _stamp(f"{folder}/{relative}"):
            return folder, stamp
    return None


@dataclass
class _Package:
    """The files of one source folder that Lake's answers rest on."""

    stamps: dict[str, Stamp] = field(default_factory=dict)
    last_look: float = -math.inf

    def has_changed(self, seconds_per_file: float) -> bool:
        if (now := time.monotonic()) < self.last_look + seconds_per_file * len(self.stamps):
            return False
        self.last_look = now
        return any(_stamp(path) != stamp for path, stamp in self.stamps.items())


class BuildWatch:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._lock = threading.Lock()
        self._current: set[str] = set()
        self._packages: defaultdict[Path, _Package] = defaultdict(_Package)
        # The compiled file of each module, as a worker may have loaded it.
        self._compiled: dict[str, Stamp] = {}
        self._imports: dict[str, list[str]] = {}
        # Makes the workers load a new build. With none, that is refused: a run has one build.
        self.on_rebuild: Callable[[], None] | None = None

    def require_for(
        self,
        tasks: Iterable[Task],
        is_admitted: bool = False,
        meanwhile: Callable[[], None] | None = None,
    ) -> None:
        if self._workspace.project:
            headers = map(self._workspace.header_of, one_for_each_import_list(tasks))
            modules = (name for header in headers for name in imports_in(header))
            self.require(modules, is_admitted, meanwhile)

    def require(
        self,
        modules: Iterable[str],
        is_admitted: bool = False,
        meanwhile: Callable[[], None] | None = None,
    ) -> None:
        """Raises `StaleBuild` unless these, and all that they import, are built as they stand.

        `meanwhile` is called just before Lake is asked.
        """
        if not self._workspace.project:
            return
        wanted = set(modules)
        with self._lock:
            pace = SECONDS_PER_FILE_IN_A_BATCH if is_admitted else SECONDS_PER_FILE
            if any(package.has_changed(pace) for package in self._packages.values()):
                self._current.clear()
                self._packages.clear()
            if built := [name for name in sorted(wanted - self._current) if self._is_built(name)]:
                self._verify(built, meanwhile)

    def closure(self, modules: Iterable[str]) -> list[str]:
        """Modules that were required, and all that they import of the project and its
        dependencies. Each comes after those that it imports."""
        graph: dict[str, list[str]] = {}
        waiting = list(modules)
        while waiting:
            if (name := waiting.pop()) not in graph and name in self._imports:
                graph[name] = self._imports[name]
                waiting += graph[name]
        # Lake reports a cycle.
        with suppress(CycleError):
            return [name for name in TopologicalSorter(graph).static_order() if name in graph]
        return []

    def _compiled_now(self, name: str) -> Stamp:
        found = _find(self._workspace.libraries, f"{module_stem(name)}.olean")
        # With no time of change, which a new hard link to the file would move.
        return found[1][:-1] if found and found[1] else None

    def _is_built(self, name: str) -> bool:
        """If not, it is the toolchain's, or its import fails."""
        if self._compiled_now(name):
            return True
        if _find(self._workspace.sources, f"{module_stem(name)}.lean"):
            self._compiled.setdefault(name, None)
        return False

    def _verify(self, modules: Sequence[str], meanwhile: Callable[[], None] | None) -> None:
        reached = self._watch(modules)
        for name in reached - self._compiled.keys():
            self._compiled[name] = self._compiled_now(name)
        try:
            if meanwhile:
                meanwhile()
            self._ask_lake(modules)
        except BaseException:
            # What was loaded meanwhile is of no build, even if the files come back as they were.
            self._compiled |= dict.fromkeys(reached if meanwhile else (), UNKNOWN)
            raise
        now = {name: self._compiled_now(name) for name in reached}
        if rebuilt := sorted(name for name in reached if now[name] != self._compiled[name]):
            if self.on_rebuild is None:
                raise StaleBuild(
                    f"{_listed(rebuilt)}: built again while this ran, so the verdicts would be "
                    "of two builds. Start again."
                )
            self.on_rebuild()
            self._compiled |= now
        self._current |= reached

    def _watch(self, modules: Sequence[str]) -> set[str]:
        """Stamps the sources before Lake reads them, so that no change falls between the two."""
        root = self._workspace.project
        assert root
        for folder in (root, *self._workspace.sources):
            for path in (f"{folder}/{name}" for name in CONFIGURATION):
                self._packages[root].stamps.setdefault(path, _stamp(path))
        reached, seen, waiting = set(modules), set(modules), list(modules)
        while waiting:
            name = waiting.pop()
            relative = f"{module_stem(name)}.lean"
            if found := _find(self._workspace.sources, relative):
                reached.add(name)
                path = f"{found[0]}/{relative}"
                self._packages[found[0]].stamps[path] = found[1]
                # Lake reports a file that cannot be read.
                with suppress(OSError, ValueError):
                    self._imports[name] = imports_in(Path(path).read_text("utf-8"))
                    more = set(self._imports[name]) - seen - self._current
                    seen |= more
                    waiting += more
        return reached

    def _ask_lake(self, modules: Sequence[str]) -> None:
        workspace = self._workspace
        assert workspace.project
        targets = [f"+{name}" for name in modules]
        done = workspace.toolchain.lake("build", "--no-build", *targets, cwd=workspace.project)
        if done.returncode == 0:
            return
        output = decoded(done.stdout + done.stderr)
        _, is_listed, failures = output.rpartition("logged failures:")
        stale = sorted(set(FAILED_TARGET.findall(failures))) if is_listed else []
        sourceless = (m for m in stale if not _find(workspace.sources, f"{module_stem(m)}.lean"))
        if gone := [name for name in sourceless if self._compiled_now(name)]:
            raise StaleBuild(
                f"{_listed(gone)}: the source is gone, and only an old build is left. "
                "Restore the file, or import it no more."
            )
        if stale:
            raise StaleBuild(
                f"{_listed(stale)}: the build is out of date, so verdicts would not be about the "
                f"sources. Run `lake build {' '.join(modules[:5])}"
                f"{' …' * (len(modules) > 5)}` in the project."
            )
        words = output.strip().rpartition("\n")[2].replace(f"{workspace.project}/", "")
        raise StaleBuild(f"{_listed(modules)}: Lake cannot confirm the build ({words[:300]})")


def _listed(modules: Sequence[str]) -> str:
    more = f" and {len(modules) - 5} more" if len(modules) > 5 else ""
    return f"module{'s' * (len(modules) > 1)} {', '.join(modules[:5])}{more}"


def one_for_each_import_list(tasks: Iterable[Task]) -> list[Task]:
    """The tasks of a source file all have its imports."""
    return list(
        {
            task.source.path if task.source else tuple(imports_in(task.header)): task
            for task in tasks
        }.values()
    )
