"""Compiles modules with `lean` in the sandbox, over a project's build and apart from it."""

import dataclasses
import shutil
import stat
import tempfile
import threading
from collections.abc import Collection, Sequence
from pathlib import Path, PurePosixPath

from proofgauge.lean.edits.building.base import Unit, module_path
from proofgauge.lean.edits.building.snapshots import PRODUCTS
from proofgauge.lean.portable.command import LeanCommand
from proofgauge.lean.portable.compiler import Compiled, LocalCompiler
from proofgauge.lean.sandbox.limits import Limits, WorkerError
from proofgauge.lean.toolchain.workspace import Workspace
from proofgauge.lean.worker.nodes import Context


class Overlay:
    """A module's code may write to one empty folder, from which only its products are taken."""

    def __init__(
        self,
        workspace: Workspace,
        scratch: Path,
        stale: Collection[str],
        sandbox: bool,
        closed: threading.Event,
    ) -> None:
        try:
            self._folder = Path(tempfile.mkdtemp(dir=scratch))
            self.library = self._folder / "lib"
            _mirror(
                workspace.libraries,
                self.library,
                [module_path(name).removesuffix(".lean") for name in stale],
            )
        except OSError as error:
            raise WorkerError(f"no overlay can be made: {error}") from None
        self.workspace = dataclasses.replace(
            workspace, libraries=(self.library, *workspace.libraries)
        )
        self._command = LeanCommand(self.workspace, sandbox, closed)

    def olean_of(self, module: str) -> Path:
        return (self.library / module_path(module)).with_suffix(".olean")

    def compile(self, unit: Unit, limits: Limits) -> Compiled:
        compiler = LocalCompiler(self._command, Context.of("", unit.name, unit.options))
        try:
            target = self.olean_of(unit.name)
            made = compiler.empty_folder("products") / target.name
            compiled = compiler.compile(unit.text, limits, made)
            for ending in PRODUCTS if not compiled.errors else ():
                product = made.with_name(made.stem + ending)
                if product.exists() and stat.S_ISREG(product.lstat().st_mode):
                    target.parent.mkdir(parents=True, exist_ok=True)
                    shutil.move(product, target.with_name(product.name))
            return compiled
        except OSError as error:
            raise WorkerError(f"the overlay cannot be written: {error}") from None
        finally:
            compiler.close()

    def close(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)


def _mirror(libraries: Sequence[Path], target: Path, stems: Sequence[str]) -> None:
    """Links to all but the stale modules. Lean looks for a package's modules in one place only."""
    target.mkdir()
    opened = {parent for stem in stems for parent in PurePosixPath(stem).parents}
    hidden = {f"{stem}{ending}" for stem in stems for ending in PRODUCTS}
    roots = {PurePosixPath(stem).parts[0] for stem in stems}
    for folder in sorted(opened, key=lambda folder: len(folder.parts)):
        (target / folder).mkdir(exist_ok=True)
        for entry in (
            e
            for library in libraries
            if (library / folder).is_dir()
            for e in (library / folder).iterdir()
        ):
            name = folder / entry.name
            is_ours = name.parts[0].partition(".")[0] in roots
            if (
                is_ours
                and name not in opened
                and str(name) not in hidden
                and not (target / name).is_symlink()
            ):
                (target / name).symlink_to(entry)
