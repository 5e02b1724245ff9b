"""Compiles a file with `lean`, and reads its messages."""

import dataclasses
import re
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import msgspec

from proofgauge.core.text import decoded
from proofgauge.lean.portable.command import LeanCommand
from proofgauge.lean.sandbox.limits import Limits, WorkerError
from proofgauge.lean.sandbox.program import ended
from proofgauge.lean.snippets.types import Position, SnippetMessage
from proofgauge.lean.worker.nodes import Context

FIRST_WITH_JSON = 8
PLAIN_MODULE = re.compile(r"\w{1,100}(\.\w{1,100}){0,20}")


@dataclass(frozen=True)
class Compiled:
    messages: list[SnippetMessage]
    seconds: float
    memory: int = 0

    @property
    def errors(self) -> list[SnippetMessage]:
        return [message for message in self.messages if message.severity == "error"]


class LocalCompiler:
    """Owns a scratch folder. Every file is compiled as the same module, so private names agree."""

    def __init__(self, command: LeanCommand, context: Context) -> None:
        self.command = command
        self._options = [f"-D{name}={value}" for name, value in context.options]
        module = context.module if PLAIN_MODULE.fullmatch(context.module) else "Main"
        self._relative = Path(*module.split(".")).with_suffix(".lean")
        self._scratch: Path | None = None
        self.modules: Iterable[str | Path] = command.workspace.search_path

    def empty_folder(self, name: str) -> Path:
        try:
            self._scratch = self._scratch or Path(tempfile.mkdtemp(prefix="proofgauge-")).resolve()
            shutil.rmtree(self._scratch / name, ignore_errors=True)
            (self._scratch / name).mkdir(parents=True)
        except OSError as error:
            raise WorkerError(f"no scratch folder can be made: {error}") from None
        return self._scratch / name

    def compile(self, text: str, limits: Limits, olean: Path | None = None) -> Compiled:
        root = self.empty_folder("source")
        source = root / self._relative
        try:
            source.parent.mkdir(parents=True, exist_ok=True)
            source.write_text(text, "utf-8")
        except OSError as error:
            raise WorkerError(f"a scratch file cannot be written: {error}") from None
        output = ["-o", str(olean)] if olean else []
        has_json = self.command.workspace.toolchain.minor >= FIRST_WITH_JSON
        finished = self.command.run(
            [*["--json"] * has_json, f"--root={root}", *self._options, *output, source],
            dataclasses.replace(limits, untrusted=True),
            readable=[source, *self.modules],
            writable=olean.parent if olean else self.empty_folder("scratch"),
        )
        said = _messages(finished.output) if has_json else _plain_messages(finished.output, source)
        compiled = Compiled(list(said), finished.seconds, finished.memory)
        if not compiled.errors and (finished.status or (olean and not olean.exists())):
            require_room(root)
            raise ended(finished)
        return compiled

    def close(self) -> None:
        if self._scratch:
            shutil.rmtree(self._scratch, ignore_errors=True)
            self._scratch = None


def require_room(folder: Path) -> None:
    with suppress(OSError):
        if shutil.disk_usage(folder).free < 1 << 20:
            raise WorkerError("the disk for scratch files is full")


def _plain_messages(output: bytes, source: Path) -> Iterator[SnippetMessage]:
    """With no `--json`, only errors and warnings have places. Lists of axioms matter too."""
    placed = re.escape(str(source)) + r":(\d{1,9}):(\d{1,9}): (?:(error|warning)\S*: )?"
    heading = re.compile(rf"^(?:{placed}|(?='.*' (?:depends|does not)))", re.MULTILINE)
    text = decoded(output)
    found = list(heading.finditer(text))
    for one, following in zip(found, [*found[1:], None], strict=False):
        yield SnippetMessage(
            severity="error" if one[3] == "error" else "warning" if one[3] else "info",
            pos=Position(int(one[1] or 1), int(one[2] or 0)),
            data=text[one.end() : following.start() if following else None].strip(),
        )


def _messages(output: bytes) -> Iterator[SnippetMessage]:
    """An answer can write other lines among them."""
    for line in output.split(b"\n"):
        with suppress(ValueError, msgspec.DecodeError, RecursionError):
            fields = msgspec.json.decode(line, type=dict[str, object])
            if fields.get("severity") == "information":
                fields["severity"] = "info"
            message = msgspec.convert(fields, SnippetMessage)
            message.data = message.data.strip()
            yield message
