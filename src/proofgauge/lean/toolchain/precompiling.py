"""Compiles the C that Lake has written for a library's tactics, which Lean would interpret.

Each module becomes a shared library of its own, so a process loads those of the modules that it
imports and no others. Lean calls the native code wherever it finds some.
"""

import hashlib
import logging
import re
import shutil
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path

import filelock
import msgspec

from proofgauge.core import CheckerClosed
from proofgauge.core.backend import Progress
from proofgauge.core.counting import counted
from proofgauge.core.files.cache import cache_dir
from proofgauge.core.files.jsonl import writing
from proofgauge.lean.syntax.imports import module_stem
from proofgauge.lean.toolchain.workspace import Workspace

log = logging.getLogger("proofgauge")
# `-Og` compiles twice as fast as `-O1`, and the time goes to Lean's own code after either.
# With `now`, a library that lacks a symbol fails to load, and its module is interpreted.
FLAGS = (
    "-Og", "-DNDEBUG", "-DLEAN_EXPORTING", "-w", "-ffp-contract=off", "-fstack-clash-protection",
    "-fPIC", "-fno-semantic-interposition", "-shared", "-s",
    "-Wl,-Bsymbolic,-z,now,-z,norelro,-z,noseparate-code",
)  # fmt: skip
CALLS_THE_ELABORATOR = re.compile(rb" l_Lean_(?:Meta|Elab)_")
# Lean starts the names of a package's symbols with `lp_`.
DECLARED = re.compile(rb"\n(?:extern )?[\w*]+ (lp_\w+)[(;]")
DEFINED = re.compile(rb"\nLEAN_EXPORT (?:const )?[\w*]+ (lp_\w+)")
IMPORTS_INITIALIZER = re.compile(rb"\nlean_object\* (\w*initialize_\w+)\(uint8_t builtin\);")
INITIALIZING = re.compile(rb"\nres = (\w+)\(builtin\);")
LAKES_HASHES = """import Lake.Build.Trace
def main (lists : List String) : IO Unit := do
  for path in ← IO.FS.lines lists.head! do IO.println (← Lake.computeBinFileHash path)
"""


class _Outputs(msgspec.Struct):
    c: str


class _Trace(msgspec.Struct, rename="camel"):
    """Lake's record of one module's build. An output is named by its hash, as `1f3a….c`."""

    dep_hash: str
    outputs: _Outputs


@dataclass(frozen=True)
class _Source:
    path: Path
    trace: _Trace
    library: Path


class Precompiled:
    """`modules` is always some imports with all that they import, each after those it imports."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        toolchain = workspace.toolchain
        digest = hashlib.sha256(f"{toolchain.prefix} {toolchain.commit} {FLAGS}".encode())
        self.folder = cache_dir() / "tactics" / f"{toolchain.version}-{digest.hexdigest()[:12]}"

    def _source(self, module: str) -> _Source | None:
        """A user's own modules change often, and their constants, which native code computes as it
        is loaded, may take long or never end."""
        is_own = not module.startswith("Mathlib.") and self._workspace.has_own_module(module)
        return None if is_own else self._built(module)

    def _built(self, module: str) -> _Source | None:
        stem = module_stem(module)
        for library in self._workspace.libraries:
            with suppress(OSError, msgspec.DecodeError):
                trace = msgspec.json.decode((library / f"{stem}.trace").read_bytes(), type=_Trace)
                name = f"{_file_name(module)}-{Path(trace.outputs.c).stem}.so"
                return _Source(library.parents[1] / "ir" / f"{stem}.c", trace, self.folder / name)
        return None

    def libraries(self, modules: Sequence[str]) -> list[str]:
        """Those that are compiled so far, in an order to load them in."""
        names = {path.name for path in self.folder.glob("*.so")}
        known = {name.rpartition("-")[0] for name in names}
        sources = (self._source(module) for module in modules if _file_name(module) in known)
        found = [str(one.library) for one in sources if one and one.library.name in names]
        return [] if found and self._mark("refused", *found).exists() else found

    def refuse(self, libraries: Sequence[str]) -> None:
        """For those that Lean could not import with, where it can without."""
        log.warning("The compiled tactics do not load, so Lean interprets them.")
        with suppress(OSError):
            self._mark("refused", *libraries).touch()

    def _mark(self, kind: str, *facts: str) -> Path:
        return self.folder / f"{kind}-{hashlib.sha256(' '.join(facts).encode()).hexdigest()[:32]}"

    def _completion(self, modules: Sequence[str], imports: Sequence[str]) -> Path:
        # The hash of a module's inputs covers those of its imports.
        sources = (self._built(name) for name in imports)
        return self._mark(
            "done", *sorted(modules), *sorted({one.trace.dep_hash for one in sources if one})
        )

    def is_complete(self, modules: Sequence[str], imports: Sequence[str]) -> bool:
        return self._completion(modules, imports).exists()

    def _needed(self, modules: Sequence[str], stop: threading.Event) -> Iterator[_Source]:
        """The modules that call Lean's elaborator, and those whose code they use."""
        wanted: set[bytes] = set()
        for source in filter(None, map(self._source, reversed(modules))):
            _heed(stop)
            with suppress(OSError):
                code = source.path.read_bytes()
                if CALLS_THE_ELABORATOR.search(code) or not wanted.isdisjoint(
                    DEFINED.findall(code)
                ):
                    wanted.update(DECLARED.findall(code))
                    yield source

    def _as_built(self, sources: Sequence[_Source], scratch: Path) -> list[_Source]:
        """Leaves out C that is not what Lean wrote together with the compiled module."""
        (scratch / "Hashes.lean").write_text(LAKES_HASHES, "utf-8")
        (scratch / "paths").write_text("".join(f"{one.path}\n" for one in sources), "utf-8")
        said = self._workspace.toolchain.run("lean", "--run", "Hashes.lean", "paths", cwd=scratch)
        pairs = zip(sources, said.split(), strict=False)
        return [one for one, found in pairs if one.trace.outputs.c == f"{found}.c"]

    def _compile(self, source: _Source, scratch: Path, stop: threading.Event) -> None:
        draft, toolchain = scratch / source.library.name, self._workspace.toolchain
        code = draft.with_suffix(".c")
        code.write_bytes(_initializing_itself_alone(source.path.read_bytes()))
        include = toolchain.prefix / "include"
        toolchain.run_until(stop, "cc", *FLAGS, "-I", include, code, "-o", draft)
        code.unlink()
        draft.replace(source.library)

    def compile(
        self,
        modules: Sequence[str],
        imports: Sequence[str],
        stop: threading.Event,
        jobs: int = 1,
        progress: Progress = lambda title, total: nullcontext(lambda note: None),
    ) -> None:
        """Goes on where it, or another process, has stopped. Raises `CheckerClosed` at `stop`."""
        with writing(self.folder), ExitStack() as stack:
            self.folder.mkdir(parents=True, exist_ok=True)
            lock = filelock.FileLock(f"{self.folder}.lock")
            while not _took(lock):
                _heed(stop)
            stack.callback(lock.release)
            if (completion := self._completion(modules, imports)).exists():
                return
            missing = [one for one in self._needed(modules, stop) if not one.library.exists()]
            if missing:
                log.info("Compiling the tactics of %s (once)", counted(len(missing), "module"))
                scratch = self.folder / "scratch"
                scratch.mkdir(exist_ok=True)
                stack.callback(shutil.rmtree, scratch, ignore_errors=True)
                sources = self._as_built(missing[::-1], scratch)
                pool = stack.enter_context(ThreadPoolExecutor(jobs))
                stack.callback(pool.shutdown, wait=False, cancel_futures=True)
                try:
                    with progress("Compiling", len(sources)) as advance:
                        for _ in pool.map(lambda one: self._compile(one, scratch, stop), sources):
                            advance("")
                except KeyboardInterrupt:
                    stop.set()
                    raise
            completion.touch()


def _took(lock: filelock.BaseFileLock) -> bool:
    with suppress(filelock.Timeout):
        return bool(lock.acquire(timeout=0.2))
    return False


def _heed(stop: threading.Event) -> None:
    if stop.is_set():
        raise CheckerClosed


def _file_name(module: str) -> str:
    return module.replace("/", "_")


def _initializing_itself_alone(code: bytes) -> bytes:
    """Lean initializes each import in turn, be it native or interpreted."""
    imported = set(IMPORTS_INITIALIZER.findall(code))
    nothing = b"\nres = lean_io_result_mk_ok(lean_box(0));"
    return INITIALIZING.sub(lambda call: nothing if call[1] in imported else call[0], code)
