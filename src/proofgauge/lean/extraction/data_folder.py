"""The folder of training data that `extract --data` fills, and fills again only where it must."""

import hashlib
from collections.abc import Callable, Sequence
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path

import msgspec

from proofgauge.core import InputError, Task
from proofgauge.core.files.jsonl import write_rows, write_whole, writing
from proofgauge.core.files.outputs import Kind, refuse_to_overwrite
from proofgauge.core.files.source import SourceFile
from proofgauge.lean.extraction.toolkit import TABLES, Toolkit
from proofgauge.lean.proving.context import Fit
from proofgauge.lean.toolchain.modules import Extraction, Module
from proofgauge.lean.toolchain.workspace import TOOLCHAIN_SCHEME, Workspace
from proofgauge.lean.worker.build import folder_for
from proofgauge.lean.worker.facts import Facts

RECORD_FORMAT = 1


class _Record(msgspec.Struct):
    """Written last, so a module that has one has all its files."""

    format: int
    key: str
    imports: list[str]
    files: list[str]
    tasks: list[Task]
    skipped: list[tuple[str, str]]


class DataFolder:
    def __init__(
        self, folder: Path, workspace: Workspace, fit: Fit, split_of: Callable[[str], str | None]
    ) -> None:
        self._folder = folder
        self._workspace = workspace
        self._fit = fit
        self._split_of = split_of
        self._makers = (version("proofgauge"), folder_for("", workspace.toolchain).name)

    def _path(self, kind: str, module: Module, suffix: str) -> Path:
        return self._folder / kind / f"{module.name.replace('/', '_')}{suffix}"

    def require_room(self, modules: Sequence[Module]) -> None:
        """Refuses to replace a file that holds no training data."""
        for module in modules:
            tables = [self._path(kind, module, ".jsonl") for kind in TABLES]
            for path in (*tables, self._path("Records", module, ".json")):
                refuse_to_overwrite(path, Kind.DATA)
            # It reads as any Lean file does, but is written only after the tables.
            commented = self._path("StateComments", module, ".lean")
            if commented.exists() and not any(path.exists() for path in tables):
                cause = "it would be overwritten with training data"
                raise InputError(f"{cause}. Choose another --data, or remove it first.", commented)

    def _key(self, module: Module, source: SourceFile, imports: Sequence[str]) -> str:
        """Changes with the file, with the build of what it imports, and with what is asked for."""
        fit = (self._fit.tokens, self._fit.cut, self._fit.without, self._split_of(module.name))
        parts = (self._makers, source.sha256, module, str(self._workspace.project), fit)
        return hashlib.sha256(
            f"{parts!r} {self._workspace.build_digest(imports)}".encode()
        ).hexdigest()

    def recall(self, module: Module, source: SourceFile) -> Extraction | None:
        with suppress(OSError, ValueError, msgspec.DecodeError):
            record = msgspec.json.decode(
                self._path("Records", module, ".json").read_bytes(), type=_Record
            )
            is_whole = all((self._folder / name).is_file() for name in record.files)
            is_current = record.key == self._key(module, source, record.imports)
            if record.format == RECORD_FORMAT and is_whole and is_current:
                return Extraction(module, record.tasks, record.skipped, was_unchanged=True)
        return None

    def store(self, extraction: Extraction, source: SourceFile, facts: Facts) -> None:
        module = extraction.module
        file = module.pointer.removeprefix(TOOLCHAIN_SCHEME)
        toolkit = Toolkit(
            module.name, file, source.text, facts, self._fit, self._split_of(module.name)
        )
        tables = {
            self._path(kind, module, ".jsonl"): rows for kind, rows in toolkit.tables().items()
        }
        commented, record = (
            self._path("StateComments", module, ".lean"),
            self._path("Records", module, ".json"),
        )
        with writing(self._folder):
            for path in (*tables, commented, record):
                path.parent.mkdir(parents=True, exist_ok=True)
            record.unlink(missing_ok=True)
        for path, rows in tables.items():
            write_rows(path, rows)
        write_whole(commented, [toolkit.source_with_states().encode()])
        imports = [one.name for one in facts.imports]
        files = [str(path.relative_to(self._folder)) for path in (*tables, commented)]
        key = self._key(module, source, imports)
        done = _Record(RECORD_FORMAT, key, imports, files, extraction.tasks, extraction.skipped)
        write_whole(record, [msgspec.json.encode(done)])
