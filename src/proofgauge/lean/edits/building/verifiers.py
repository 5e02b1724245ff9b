"""Asks the verifier about an edit's modules: the worker's, or the portable back end's."""

import dataclasses
import json
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TypeVar

import msgspec

from proofgauge.core import Reason
from proofgauge.lean.checking.config import CheckConfig
from proofgauge.lean.portable.command import LeanCommand
from proofgauge.lean.sandbox.limits import Limits, WorkerError
from proofgauge.lean.sandbox.program import ended
from proofgauge.lean.worker.nodes import Context, Root
from proofgauge.lean.worker.process import BrokenTaskError, Reply, RequestFailed
from proofgauge.lean.worker.protocol import ReplayModule, SummariseModule, TranslateModule
from proofgauge.lean.worker.replies import ModuleReply
from proofgauge.lean.worker.tree import Tree
from proofgauge.lean.worker.verifier import Clash, Layer

R = TypeVar("R")


class Refused(Exception):
    def __init__(self, reason: Reason, cause: str) -> None:
        super().__init__(cause)
        self.reason: Reason = reason


@dataclasses.dataclass(frozen=True)
class SentModule:
    """A module's declarations as plain data, over its trusted imports and the rebuilt ones."""

    imports: Sequence[str]
    below: Layer | None
    declarations: bytes


class ModuleVerifier(ABC):
    @abstractmethod
    def imports_in(self, text: str) -> list[str] | None:
        """As Lean reads them. None if they do not parse."""

    @abstractmethod
    def translate(self, olean: Path, limits: Limits) -> bytes:
        """In a process that decides nothing. Raises `Refused`."""

    @abstractmethod
    def replay(
        self, module: SentModule, checks: bool, written: list[str], limits: Limits
    ) -> Reply[ModuleReply]: ...

    @abstractmethod
    def summarise(self, module: str, written: list[str]) -> Reply[ModuleReply]:
        """Of a module as the base has built it."""

    @abstractmethod
    def export(self, module: SentModule, limits: Limits) -> bytes: ...


def _no_module(olean: Path, cause: str) -> Refused:
    return Refused("kernel", f"{olean.name} is no compiled module: {cause[:500]}")


class WorkerVerifier(ModuleVerifier):
    def __init__(self, tree: Tree, config: CheckConfig) -> None:
        self._tree, self._config = tree, config

    @contextmanager
    def _root(self, imports: Sequence[str]) -> Iterator[Root]:
        quoted = (".".join(f"«{part}»" for part in name.split(".")) for name in imports)
        text = "".join(["prelude\n", *(f"import {name}\n" for name in quoted), "section\n"])
        root, _ = self._tree.root(Context(text, "", ()))
        try:
            root.ready()
            yield root
        finally:
            self._tree.release(root)

    def imports_in(self, text: str) -> list[str] | None:
        try:
            return list(self._tree.read_imports(text)[0].modules)
        except BrokenTaskError:
            return None

    def translate(self, olean: Path, limits: Limits) -> bytes:
        with self._root(()) as root, closing(root.fork()) as reader:
            try:
                return reader.request(TranslateModule(str(olean)), limits).data
            except RequestFailed as failure:
                raise _no_module(olean, failure.error) from None

    def replay(
        self, module: SentModule, checks: bool, written: list[str], limits: Limits
    ) -> Reply[ModuleReply]:
        try:
            with self._root(module.imports) as root:
                request = ReplayModule(checks, written)
                return root.verifier().ask(request, module.below, module.declarations, limits)
        except (BrokenTaskError, Clash) as failure:
            refusal = f"its imports do not go together: {failure}"
            return Reply(ModuleReply(refusal, [], None), b"", 0.0)

    def summarise(self, module: str, written: list[str]) -> Reply[ModuleReply]:
        with self._root([module]) as root:
            request = SummariseModule(module, written)
            return root.verifier().ask(request, None, b"", self._config.for_contexts)

    def export(self, module: SentModule, limits: Limits) -> bytes:
        with self._root(module.imports) as root:
            below, data = module.below, module.declarations
            return root.verifier().export("module", below, data, limits, self._config)


class PortableVerifier(ModuleVerifier):
    """See `worker/src/PortableEdits.lean`."""

    def __init__(self, command: LeanCommand, scripts: Path, config: CheckConfig) -> None:
        self._command, self._scripts, self._config = command, scripts, config

    @contextmanager
    def _folder(self) -> Iterator[Path]:
        try:
            with tempfile.TemporaryDirectory(prefix="proofgauge-") as folder:
                yield Path(folder).resolve()
        except OSError as error:
            raise WorkerError(f"a scratch file cannot be written: {error}") from None

    def _ask(
        self,
        step: str,
        reply: type[R],
        limits: Limits,
        file: bytes | Path = b"",
        writable: Path | None = None,
        below: Sequence[bytes] = (),
        **fields: object,
    ) -> Reply[R]:
        """Each process loads the imports anew, which is not charged to the edit."""
        free = self._config.for_contexts
        limits = dataclasses.replace(
            limits, seconds=limits.seconds + free.seconds, memory=limits.memory + free.memory
        )
        with self._folder() as folder:
            paths = [folder / str(number) for number in range(len(below) + 1)]
            for path, data in zip(paths, [*below, file], strict=True):
                path.write_bytes(data if isinstance(data, bytes) else b"")
            request = {"step": step, "imports": [], "checks": False, "written": []} | {
                "file": str(file if isinstance(file, Path) else paths[-1]),
                "below": list(map(str, paths[:-1])),
                "output": str(writable / "data") if writable else "",
            }
            (folder / "request").write_text(
                json.dumps(request | fields, ensure_ascii=False), "utf-8"
            )
            # What decides cannot open a module that an edit has made.
            given = [file.parent] if isinstance(file, Path) else []
            finished = self._command.run(
                ["--run", self._scripts / "RunPortableEdits.lean", folder / "request"],
                limits,
                readable=[self._scripts, folder, *given, *self._command.workspace.search_path],
                writable=writable,
                more_path=[self._scripts],
            )
        line, _, data = finished.output.partition(b"\n")
        if finished.status == 1 and writable:
            raise RequestFailed(line.decode(errors="replace"), finished.seconds)
        if finished.status:
            raise ended(finished)
        try:
            return Reply(msgspec.json.decode(line, type=reply), data, finished.seconds)
        except msgspec.DecodeError:
            raise WorkerError(f"the replay gave no reply: {ended(finished)}") from None

    def _about(
        self, step: str, module: SentModule, limits: Limits, **fields: object
    ) -> Reply[ModuleReply]:
        below, layer = list[bytes](), module.below
        while layer:
            below, layer = [layer.data, *below], layer.below
        imports = [name.split(".") for name in module.imports]
        return self._ask(
            step, ModuleReply, limits, module.declarations, None, below, imports=imports, **fields
        )

    def imports_in(self, text: str) -> list[str] | None:
        return self._ask("imports", list[str], self._config.for_contexts, text.encode()).value

    def translate(self, olean: Path, limits: Limits) -> bytes:
        with self._folder() as folder:
            try:
                self._ask("translate", type(None), limits, olean, folder)
            except RequestFailed as failure:
                raise _no_module(olean, failure.error) from None
            return (folder / "data").read_bytes()

    def replay(
        self, module: SentModule, checks: bool, written: list[str], limits: Limits
    ) -> Reply[ModuleReply]:
        return self._about("replay", module, limits, checks=checks, written=written)

    def summarise(self, module: str, written: list[str]) -> Reply[ModuleReply]:
        sent = SentModule([module], None, b"")
        return self._about("summarise", sent, self._config.for_contexts, written=written)

    def export(self, module: SentModule, limits: Limits) -> bytes:
        reply = self._about("export", module, limits, checks=True)
        if reply.value.refusal is not None:
            raise WorkerError(f"the module cannot be exported: {reply.value.refusal}")
        return reply.data
