"""The native code that a root loads: the project's own, and tactics compiled in the background."""

import logging
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from proofgauge.core import CheckerClosed, ProofgaugeError
from proofgauge.lean.syntax.imports import imports_in
from proofgauge.lean.toolchain.precompiling import Precompiled
from proofgauge.lean.toolchain.project_files import NativeLibraries, native_libraries
from proofgauge.lean.toolchain.staleness import BuildWatch
from proofgauge.lean.toolchain.workspace import Workspace

log = logging.getLogger("proofgauge")
# A command that ends sooner than this would only lose by the compiler's work.
SECONDS_BEFORE_COMPILING = 30.0


class NativeCode:
    def __init__(self, workspace: Workspace, builds: BuildWatch, closed: threading.Event) -> None:
        self._workspace, self._builds, self._closed = workspace, builds, closed
        self._precompiled = Precompiled(workspace)
        self._compiler = ThreadPoolExecutor(1, "proofgauge-compiler")
        self._begun: set[tuple[str, ...]] = set()
        self.folder = self._precompiled.folder
        if workspace.project:
            # The sandbox can be told only of a folder that is there.
            with suppress(OSError):
                self.folder.mkdir(parents=True, exist_ok=True)

    def for_imports(self, opening: str, on_more: Callable[[], None]) -> NativeLibraries:
        """`on_more` is called once there are tactics for these imports that are not given now."""
        lakes = native_libraries(self._workspace, opening)
        imports = imports_in(opening)
        # Lake's libraries have the code of all that they import.
        if lakes.dynlibs or lakes.plugins or not (modules := self._builds.closure(imports)):
            return lakes
        is_complete = self._precompiled.is_complete(modules, imports)
        tactics = self._precompiled.libraries(modules)
        if not is_complete and tuple(imports) not in self._begun:
            self._begun.add(tuple(imports))
            with suppress(RuntimeError):
                self._compiler.submit(self._compile, modules, imports, tactics, on_more)
        return NativeLibraries(tactics=tactics)

    def _compile(
        self, modules: list[str], imports: list[str], had: list[str], on_more: Callable[[], None]
    ) -> None:
        if self._closed.wait(SECONDS_BEFORE_COMPILING):
            return
        try:
            self._precompiled.compile(modules, imports, self._closed)
        except CheckerClosed:
            return
        except ProofgaugeError as error:
            log.warning("Tactics cannot be compiled, so Lean interprets them. %s", error)
            return
        self._begun.discard(tuple(imports))
        if self._precompiled.libraries(modules) != had:
            on_more()

    def refuse(self, native: NativeLibraries) -> None:
        self._precompiled.refuse(native.tactics)

    def close(self) -> None:
        """After `closed` is set."""
        self._compiler.shutdown(cancel_futures=True)
