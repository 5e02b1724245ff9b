"""Keeps on disk the axioms that each module's constants rest on, so that a build pays once.

`worker/src/Worker/Tables.lean` works them out.
"""

import hashlib
import logging
import os
import tempfile
import threading
import time
from collections.abc import Sequence
from contextlib import closing, suppress
from pathlib import Path

import msgspec

from proofgauge.core.files.cache import cache_dir
from proofgauge.lean.sandbox.limits import WorkerError
from proofgauge.lean.worker.process import Process, ProcessGroup, Reply
from proofgauge.lean.worker.protocol import SetAxioms, TableList, TabulateAxioms
from proofgauge.lean.worker.replies import MadeTable

log = logging.getLogger("proofgauge")
# Change it with the layout or the meaning of a table.
VERSION = 1
MANY_MODULES = 3000


class Table(msgspec.Struct, array_like=True):
    # Of its files and its imports' stamps, so that any change below it shows.
    stamp: bytes
    imports: list[str]
    sets: list[str]
    rows: bytes


class Tables:
    """A module is named by its path, as `Init/Prelude`."""

    def __init__(self) -> None:
        self._stored: dict[Path, dict[str, Table]] = {}
        self._lock = threading.Lock()

    def load_into(
        self,
        root: Process,
        modules: list[str],
        process_group: ProcessGroup,
        opening: str,
        since: int,
    ) -> None:
        """Tells a root, which began at `since` to import `modules`, what their constants need."""
        with self._lock:
            build = _Build(process_group.search_path, self._stored, since)
            if missing := [module for module in modules if not build.has_table(module)]:
                if len(missing) > MANY_MODULES:
                    log.info("Finding the axioms behind %d modules (once)", len(missing))
                # The root may have no proofs, and cannot map the same files again.
                with closing(process_group.base.fork()) as reader:
                    sets, tables, rows = _packed(build.valid)
                    build.store(reader.request(TabulateAxioms(sets, tables, opening), data=rows))
            if lost := next((module for module in modules if module not in build.valid), None):
                raise WorkerError(f"{lost} changed while it was imported")
        sets, tables, rows = _packed({module: build.valid[module] for module in modules})
        root.request(SetAxioms(sets, tables), data=rows)


def _packed(tables: dict[str, Table]) -> tuple[list[str], TableList, bytes]:
    sets: dict[str, int] = {}
    listed = [
        (module, ([sets.setdefault(one, len(sets)) for one in table.sets], len(table.rows)))
        for module, table in tables.items()
    ]
    return list(sets), listed, b"".join(table.rows for table in tables.values())


class _Build:
    """The modules as they are on disk now."""

    def __init__(
        self, search_path: Sequence[Path], stored: dict[Path, dict[str, Table]], since: int
    ) -> None:
        self._search_path = search_path
        self._stored = stored
        self._since = since
        self._libraries: dict[str, Path] = {}
        self._seen: set[str] = set()
        self.valid: dict[str, Table] = {}

    def _library(self, module: str) -> Path:
        """As Lean finds it: the first that has the name's first part."""
        top = module.partition("/")[0]
        if top not in self._libraries:
            holds = (
                folder
                for folder in self._search_path
                if (folder / top).is_dir() or (folder / f"{top}.olean").exists()
            )
            library = self._libraries[top] = next(holds, self._search_path[-1])
            if library not in self._stored:
                self._stored[library] = _read(library)
        return self._libraries[top]

    def _stamp(self, module: str, imports: list[str]) -> bytes:
        digest = hashlib.sha256(b"".join(self.valid[name].stamp for name in imports))
        for suffix in (".olean", ".olean.private"):
            with suppress(OSError):
                status = os.stat(f"{self._library(module)}/{module}{suffix}")  # noqa: PTH116 (speed)
                if self._since < status.st_mtime_ns <= time.time_ns():
                    raise WorkerError(f"{module} changed while it was imported")
                digest.update(b"%d %d," % (status.st_size, status.st_mtime_ns))
        return digest.digest()[:16]

    def has_table(self, wanted: str) -> bool:
        # A chain of imports can be deeper than Python's stack.
        pending = [(wanted, False)]
        while pending:
            module, imports_done = pending.pop()
            table = self._stored[self._library(module)].get(module)
            if table and imports_done:
                rests_on_valid = all(name in self.valid for name in table.imports)
                if rests_on_valid and table.stamp == self._stamp(module, table.imports):
                    self.valid[module] = table
            elif table and module not in self._seen:
                self._seen.add(module)
                pending.append((module, True))
                pending += [(name, False) for name in table.imports if name not in self._seen]
        return wanted in self.valid

    def store(self, reply: Reply[list[MadeTable]]) -> None:
        start, changed = 0, set()
        for made in reply.value:
            module, stop = made.module, start + made.size
            stamp = self._stamp(module, made.imports)
            table = Table(stamp, made.imports, made.sets, reply.data[start:stop])
            self.valid[module] = self._stored[self._library(module)][module] = table
            changed.add(self._library(module))
            start = stop
        for library in changed:
            _write(library, self._stored[library])


def _file(library: Path) -> Path:
    return cache_dir() / "axioms" / f"{VERSION}-{hashlib.sha256(bytes(library)).hexdigest()[:32]}"


def _read(library: Path) -> dict[str, Table]:
    with suppress(OSError, msgspec.DecodeError):
        content = _file(library).read_bytes()
        # A damaged table would be believed.
        if hashlib.sha256(content[32:]).digest() == content[:32]:
            return msgspec.msgpack.decode(content[32:], type=dict[str, Table])
    return {}


def _write(library: Path, tables: dict[str, Table]) -> None:
    """With a cache that cannot be written, each start pays again."""
    file, content = _file(library), msgspec.msgpack.encode(_read(library) | tables)
    with suppress(OSError):
        file.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=file.parent, delete=False) as draft:
            draft.write(hashlib.sha256(content).digest() + content)
        Path(draft.name).replace(file)
