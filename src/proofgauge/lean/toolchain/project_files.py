"""What a project has beside its compiled modules: native libraries, and files for a header."""

import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import msgspec

from proofgauge.core import SetupError
from proofgauge.core.text import decoded
from proofgauge.lean.sandbox.limits import WorkerError
from proofgauge.lean.toolchain.workspace import Workspace

LAKEFILES = ("lakefile.toml", "lakefile.lean")
# To ask Lake takes seconds on Mathlib, which has none of these.
NATIVE = re.compile(r"precompileModules\s*:?=\s*+(?!false)|\b(?:extern_lib|dynlibs|plugins)\b")
# A native library may need others.
OF_THE_SYSTEM = ("/etc/ld.so.cache", "/lib", "/lib64", "/usr/lib", "/usr/lib64", "/usr/local/lib")
MAX_PATHS = 5000


class NativeLibraries(msgspec.Struct):
    dynlibs: list[str] = []
    # Their form depends on Lean's version.
    plugins: list[object] = []
    # Ours, and not Lake's: the imports work without them.
    tactics: list[str] = []


def has_native_code(workspace: Workspace) -> bool:
    folders = {folder for library in workspace.libraries for folder in library.parents[:4]}
    for folder in filter(None, {workspace.project, *folders}):
        for name in LAKEFILES:
            with suppress(OSError):
                if NATIVE.search(decoded((folder / name).read_bytes())):
                    return True
    return False


def native_libraries(workspace: Workspace, opening: str) -> NativeLibraries:
    """What Lake has an editor load for a file with these imports. It links them if need be."""
    if not (workspace.project and has_native_code(workspace)):
        return NativeLibraries()
    with tempfile.NamedTemporaryFile("w", encoding="utf-8", suffix=".lean") as file:
        file.write(opening)
        file.flush()
        try:
            said = workspace.toolchain.run("lake", "setup-file", file.name, cwd=workspace.project)
        except SetupError as error:
            raise WorkerError(f"the project's native libraries cannot be had: {error}") from None
    return msgspec.json.decode(said.strip().rpartition("\n")[2], type=NativeLibraries)


def _in_sight(folder: str) -> list[str]:
    """The fewest paths that cover all below the folder but what is hidden, as `.env` and `.git`."""
    paths, is_whole = [], True
    with suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            if entry.name.startswith("."):
                is_whole = False
            elif entry.is_dir(follow_symlinks=False):
                paths += (inner := _in_sight(entry.path))
                is_whole &= inner == [entry.path]
            elif not entry.is_symlink():
                paths.append(entry.path)
    return [folder] if is_whole else paths


def readable_for(workspace: Workspace) -> Iterator[Path]:
    """For the imports and a header. An answer can read nothing."""
    if workspace.project is None:
        return
    if has_native_code(workspace):
        yield from (library.parent for library in workspace.libraries)
        yield from (workspace.toolchain.prefix / "lib", *map(Path, OF_THE_SYSTEM))
    paths = sorted(_in_sight(str(workspace.project)), key=lambda path: path.count("/"))
    yield from map(Path, paths[:MAX_PATHS])
