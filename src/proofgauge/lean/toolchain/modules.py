"""Finds the modules of a toolchain or of a Lake project."""

import logging
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from proofgauge.core import InputError, SetupError, Task
from proofgauge.lean.toolchain.install import Toolchain
from proofgauge.lean.toolchain.workspace import TOOLCHAIN_SCHEME, Workspace

log = logging.getLogger("proofgauge")
Options = dict[str, bool | int | str]


@dataclass(frozen=True)
class Module:
    path: Path
    pointer: str
    name: str
    options: Options = field(default_factory=dict)


@dataclass(frozen=True)
class Extraction:
    """What became of one file. `failure` is why it could not be read at all."""

    module: Module
    tasks: list[Task] = field(default_factory=list)
    skipped: list[tuple[str, str]] = field(default_factory=list)
    failure: str | None = None
    was_unchanged: bool = False


class _LakeSetup(msgspec.Struct):
    name: str = "_unknown"
    options: Options = {}
    # What an older Lake has in place of both.
    older_options: Options = msgspec.field(default_factory=dict, name="setupOptions")


def toolchain_modules(toolchain: Toolchain, prefix: str) -> list[Module]:
    """The module of that name and all below it."""
    if not re.fullmatch(r"\w+(\.\w+)*", prefix):
        raise InputError(f"{prefix!r} is not a module's name, such as Init.Data.List.Lemmas")
    base = toolchain.sources.joinpath(*prefix.split("."))
    paths = [path for path in (base.with_suffix(".lean"), *base.rglob("*.lean")) if path.is_file()]
    if not paths:
        raise InputError(f"Lean {toolchain.version} has no module {prefix} in {toolchain.sources}")
    relatives = sorted(path.relative_to(toolchain.sources) for path in paths)
    return [
        Module(toolchain.sources / path, TOOLCHAIN_SCHEME + str(path), _dotted(path))
        for path in relatives
    ]


def _dotted(path: Path) -> str:
    return ".".join(path.with_suffix("").parts)


def sources_below(folder: Path) -> list[Path]:
    """Hidden folders, such as Lake's own, are passed over."""
    paths = []
    for place, subfolders, names in os.walk(folder):
        subfolders[:] = [name for name in subfolders if not name.startswith(".")]
        paths += [Path(place, name) for name in names if name.endswith(".lean")]
    return sorted(path for path in paths if path.name != "lakefile.lean")


def project_modules(workspace: Workspace, prefixes: Sequence[str]) -> list[Module]:
    """Builds the project. Lake says later what each file's module and options really are."""
    root = workspace.project
    assert root
    paths = (path.relative_to(root) for path in sources_below(root))
    modules = [Module(root / path, str(path), _dotted(path)) for path in paths]
    if not modules:
        raise InputError("it has no .lean file", root)
    if prefixes:
        return list(
            {m.pointer: m for p in prefixes for m in _below(workspace, modules, p)}.values()
        )
    log.info("Running `lake build` in %s", root)
    try:
        workspace.toolchain.lake_aloud("build", *workspace.toolchain.quiet_lake, cwd=root)
    except SetupError as error:
        log.warning("%s. Going on with the files whose imports build.", error)
    return modules


def _below(workspace: Workspace, modules: Sequence[Module], prefix: str) -> list[Module]:
    """A library may lie in a subfolder, so a path that only holds the name is put to Lake."""

    def is_below(module: Module) -> bool:
        return f"{module.name}.".startswith(f"{prefix}.")

    candidates = (module for module in modules if f".{prefix}." in f".{module.name}.")
    found = [m for m in candidates if is_below(m) or is_below(as_lake_builds_it(workspace, m))]
    if not found:
        raise InputError(f"it has no module {prefix}", workspace.project)
    return found


def project_around(file: Path) -> Path | None:
    lakefiles = ("lakefile.toml", "lakefile.lean")
    return next(
        (f for f in file.resolve().parents if any((f / n).is_file() for n in lakefiles)), None
    )


def module_at(workspace: Workspace, file: Path) -> Module:
    """In a project, Lake builds what it imports."""
    module = Module(file.resolve(), str(file), "Main")
    return as_lake_builds_it(workspace, module) if workspace.project else module


def as_lake_builds_it(workspace: Workspace, module: Module) -> Module:
    output = workspace.toolchain.run("lake", "setup-file", module.path, cwd=workspace.project)
    try:
        setup = msgspec.json.decode(output.strip().rpartition("\n")[2], type=_LakeSetup)
    except msgspec.DecodeError as error:
        raise SetupError(f"`lake setup-file` gave what cannot be read: {error}") from None
    name = module.name if setup.name == "_unknown" else setup.name
    return Module(module.path, module.pointer, name, setup.options | setup.older_options)
