"""What tasks are checked against: a toolchain, and perhaps a Lake project's build."""

import functools
import hashlib
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from proofgauge.core import InputError, Task
from proofgauge.core.files.cache import cache_dir
from proofgauge.core.files.jsonl import writing
from proofgauge.core.files.source import read_source
from proofgauge.core.text import normalised
from proofgauge.lean.syntax.imports import module_stem
from proofgauge.lean.toolchain.install import Toolchain, default_toolchain, project_toolchain
from proofgauge.lean.toolchain.pins import PINS

TOOLCHAIN_SCHEME = "lean:"


@dataclass(frozen=True)
class Workspace:
    toolchain: Toolchain
    project: Path | None = None
    libraries: tuple[Path, ...] = ()
    # The folders of the sources of the project and its dependencies.
    sources: tuple[Path, ...] = ()

    @property
    def search_path(self) -> tuple[Path, ...]:
        return (*self.libraries, self.toolchain.library)

    def build_digest(self, modules: Sequence[str] | None = None) -> str | None:
        """Changes when a module of the project or of a dependency is built from other source."""
        if self.project is None:
            return None
        digest = hashlib.sha256()
        for library in self.libraries:
            named = (_olean(library, name) for name in modules or ())
            oleans = library.rglob("*.olean") if modules is None else filter(Path.exists, named)
            for olean in sorted(oleans):
                recorded = olean.with_suffix(".olean.hash")
                digest.update(str(olean.relative_to(library)).encode())
                digest.update((recorded if recorded.exists() else olean).read_bytes())
        return digest.hexdigest()[:16]

    def has_own_module(self, name: str) -> bool:
        """Of the project, and not of a dependency. With no project, all are the toolchain's."""
        root = self.project
        return root is None or any(
            library.is_relative_to(root)
            and not library.is_relative_to(root / ".lake" / "packages")
            and _olean(library, name).exists()
            for library in self.libraries
        )

    def header_of(self, task: Task) -> str:
        return header_of(task, lambda: self.toolchain.sources, self.project)


def _olean(library: Path, module: str) -> Path:
    return library / f"{module_stem(module)}.olean"


def header_of(task: Task, sources: Callable[[], Path], project: Path | None) -> str:
    """It ends where a command can start."""
    header = normalised(task.header)
    if task.source:
        pointer = task.source.path
        path = _locate(
            pointer, sources() if pointer.startswith(TOOLCHAIN_SCHEME) else project, task
        )
        # A server's clients read these errors, and need not learn where it keeps its files.
        source = read_source(path, pointer)
        if source.sha256 != task.source.sha256:
            raise InputError(
                f"the file has changed since task {task.id!r} was extracted from it"
                + (f" on Lean {task.toolchain}" if task.toolchain else "")
                + ". Extract again, with --inline for tasks that must outlive their source.",
                pointer,
            )
        header = source.text[: task.source.offset]
    return header + "\n" if header[header.rfind("\n") + 1 :].strip() else header


def _locate(pointer: str, root: Path | None, task: Task) -> Path:
    if root is None:
        raise InputError(f"task {task.id!r} points to {pointer} in a Lake project: give --project")
    relative = Path(pointer.removeprefix(TOOLCHAIN_SCHEME))
    if relative.is_absolute() or ".." in relative.parts or "\0" in pointer:
        raise InputError(f"task {task.id!r} points outside its project, to {pointer!r}")
    return root / relative


def open_workspace(project: str | os.PathLike[str] | None) -> Workspace:
    if project is None:
        return Workspace(default_toolchain())
    root = Path(project).resolve()
    if not any((root / name).is_file() for name in ("lakefile.toml", "lakefile.lean")):
        raise InputError("not a Lake project: it has no lakefile.toml or lakefile.lean", project)
    return lake_workspace(project_toolchain(root), root)


def lake_workspace(toolchain: Toolchain, root: Path) -> Workspace:
    def folders(variable: str, toolchains_own: Path) -> tuple[Path, ...]:
        entries = environment.get(variable, "").split(os.pathsep)
        found = ((root / entry).resolve() for entry in entries if entry)
        return tuple(dict.fromkeys(f for f in found if not f.is_relative_to(toolchains_own)))

    lines = toolchain.run("lake", "env", cwd=root).splitlines()
    environment = dict(line.partition("=")[::2] for line in lines)
    libraries = folders("LEAN_PATH", toolchain.library)
    return Workspace(toolchain, root, libraries, folders("LEAN_SRC_PATH", toolchain.sources))


def _trust_mark(project: str | Path) -> Path:
    return cache_dir() / "projects" / hashlib.sha256(str(project).encode()).hexdigest()[:32]


def remember_project(root: Path) -> None:
    mark = _trust_mark(root)
    with writing(mark):
        mark.parent.mkdir(parents=True, exist_ok=True)
        mark.write_text(f"{root}\n")


def project_of(tasks: Sequence[Task]) -> Path | None:
    """The project that the tasks name, if this user extracted from it.

    Opening a project runs its lakefile, so a downloaded task file must not get to choose one.
    """
    named = sorted({task.project for task in tasks if task.project} - PINS.keys())
    if not named:
        return None
    if len(named) > 1:
        raise InputError(
            f"the tasks come from several projects ({', '.join(named)}): give --project"
        )
    if not _trust_mark(named[0]).exists():
        raise InputError(
            f"the tasks were extracted from the Lake project {named[0]}: give --project"
        )
    return Path(named[0])


def header_reader(tasks: Sequence[Task], project: Path | None) -> Callable[[Task], str]:
    """Only a task that points into the toolchain's sources makes this look for a Lean."""
    sources = functools.cache(lambda: default_toolchain().sources)
    root = functools.cache(lambda: project or project_of([task for task in tasks if task.source]))
    return lambda task: header_of(task, sources, root() if task.source else None)
