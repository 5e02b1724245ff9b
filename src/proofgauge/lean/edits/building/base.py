"""A built project as it stands before an edit: its sources, its modules, and what imports what."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

from proofgauge.core import Task
from proofgauge.core.files.source import read_source
from proofgauge.core.text import normalised
from proofgauge.lean.edits.building.store import Library
from proofgauge.lean.edits.patching.hunks import Unplaced
from proofgauge.lean.edits.patching.patch import Files, safe_path
from proofgauge.lean.syntax.imports import imports_in, module_stem
from proofgauge.lean.toolchain.workspace import Workspace

PLAIN_PART = re.compile(r"[^\W\d][\w']*")


def module_path(name: str) -> str:
    return f"{module_stem(name)}.lean"


def files_of(task: Task) -> dict[str, str | None]:
    """Raises `Unplaced`. The paths of new files are read too, so none may leave the project."""
    files = task.files or {}
    return {safe_path(path): normalised(text) if text else None for path, text in files.items()}


def plain_imports(text: str) -> list[str]:
    return [name.replace("«", "").replace("»", "") for name in imports_in(text)]


@dataclass(frozen=True)
class Unit:
    """A module that must be built again."""

    name: str
    path: str
    text: str
    options: dict[str, bool | int | str]
    # The rebuilt modules that it imports at any depth, in order, and the others that those import.
    rebuilt_imports: tuple[str, ...]
    trusted_imports: tuple[str, ...]


@dataclass
class Base:
    workspace: Workspace
    root: Path
    libraries: Sequence[Library]
    # Unless so, the task's one file has no compiled module.
    is_built: bool = True
    # That file, where the task has another text for it than the commit.
    instead: Files = field(default_factory=dict)

    @cached_property
    def paths(self) -> dict[str, str]:
        """By module."""
        return {
            name: library.folder + module_path(name)
            for library in self.libraries
            for name in library.modules
        }

    @cached_property
    def _imports(self) -> dict[str, list[str]]:
        return {name: plain_imports(self.read(path) or "") for name, path in self.paths.items()}

    def read(self, path: str) -> str | None:
        if path in self.instead:
            return self.instead[path]
        return read_source(self.root / path).text if (self.root / path).is_file() else None

    def with_importers(self, modules: set[str]) -> set[str]:
        found = set(modules)
        while (
            more := {name for name, used in self._imports.items() if found.intersection(used)}
            - found
        ):
            found |= more
        return found

    def is_broken(self, path: str) -> bool:
        return any(
            path == library.folder + module_path(name)
            for library in self.libraries
            for name in library.broken
        )

    @cached_property
    def _later(self) -> set[str]:
        """Where the commit is past the edit, the importers of its file may use the answer."""
        edited = {name for name, path in self.paths.items() if path in self.instead}
        return {self.paths[name] for name in self.with_importers(edited) - edited}

    def shown(self, path: str) -> str | None:
        """For an agent."""
        return None if path in self._later else self.read(path)

    def sources(self) -> Iterator[str]:
        yield from sorted(self.paths.values())

    def module_at(self, path: str) -> tuple[str, Library]:
        """A new file belongs to the library that has modules under the same first name."""
        if self.is_broken(path):
            raise Unplaced(f"{path} does not build on Lean {self.workspace.toolchain.version}")
        for library in self.libraries if path.endswith(".lean") else ():
            parts = path.removeprefix(library.folder).removesuffix(".lean").split("/")
            name = ".".join(parts)
            is_new = self.read(path) is None and all(map(PLAIN_PART.fullmatch, parts))
            homes = {module.partition(".")[0] for module in (*library.modules, *library.broken)}
            is_at_home = not homes or parts[0] in homes
            if path.startswith(library.folder) and (
                name in library.modules or (is_new and is_at_home)
            ):
                return name, library
        raise Unplaced(f"{path} is no module of the project's libraries")

    def plan(self, changed: Files, with_dependents: bool) -> list[Unit]:
        """In an order that they can be built in."""
        if self.instead and (others := changed.keys() - self.instead.keys()):
            raise Unplaced(f"this task is of one file, and not of {min(others)}")
        with_dependents &= not self.instead
        paths = self.paths | {self.module_at(path)[0]: path for path in changed}
        edited = {name: changed[path] for name, path in paths.items() if path in changed}
        imports = self._imports | {name: plain_imports(text or "") for name, text in edited.items()}
        try:
            order = list(TopologicalSorter(imports).static_order())
        except CycleError as cycle:
            raise Unplaced(f"the imports go in a circle: {' → '.join(cycle.args[1])}") from None
        stale: dict[str, list[str]] = {}
        for name in order:
            direct = [other for other in imports.get(name, ()) if other in stale]
            if direct or name in edited:
                stale[name] = list(
                    dict.fromkeys(m for other in direct for m in (*stale[other], other))
                )
        gone = {name for name, text in edited.items() if text is None}
        wanted = (
            set(stale) if with_dependents else {m for name in edited for m in (*stale[name], name)}
        )
        units = []
        for name in (name for name in stale if name in wanted - gone):
            if missing := gone.intersection(imports[name]):
                raise Unplaced(f"{paths[name]} imports {min(missing)}, which is deleted")
            trusted = {
                m for other in (*stale[name], name) for m in imports[other] if m not in stale
            }
            text = edited[name] if name in edited else self.read(paths[name])
            options = self.module_at(paths[name])[1].options
            units.append(
                Unit(
                    name,
                    paths[name],
                    text or "",
                    options,
                    tuple(stale[name]),
                    tuple(sorted(trusted)),
                )
            )
        return units
