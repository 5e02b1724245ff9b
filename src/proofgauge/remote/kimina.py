"""A Kimina Lean Server, used as a compiler for the weak checks."""

import math
import re
import threading
from collections.abc import Callable, Sequence

import msgspec

from proofgauge.core import InputError, Session, Settings, SetupError, Task
from proofgauge.lean.checking.config import CheckConfig
from proofgauge.lean.portable.compiler import Compiled
from proofgauge.lean.portable.drafts import IMPORTS
from proofgauge.lean.portable.session import Setting
from proofgauge.lean.portable.weak import WEAK, WeakSession
from proofgauge.lean.sandbox.limits import Limits, WorkerError, WorkerTerminated
from proofgauge.lean.snippets.types import SnippetMessage
from proofgauge.lean.syntax.text import masked
from proofgauge.lean.worker.nodes import Context
from proofgauge.remote.connection import Connection, HttpBackend

DEFAULT_JOBS = 8
ONLY_IMPORTS = re.compile(r"(?>(?:\s*+import [ \t]*+\S++[ \t]*+(?:\n|\Z))*)")


class _Response(msgspec.Struct):
    messages: list[SnippetMessage] | None = None
    # The REPL's own failure.
    message: str | None = None


class _Result(msgspec.Struct):
    time: float = 0.0
    error: str | None = None
    response: _Response | None = None


class _Reply(msgspec.Struct):
    results: tuple[_Result]


class KiminaBackend(HttpBackend):
    def __init__(
        self, connection: Connection, config: CheckConfig, header_of: Callable[[Task], str]
    ) -> None:
        if config.native:
            raise InputError(
                "--allow-native needs the worker: a Kimina server cannot evaluate again"
            )
        compiler = _Compiler(connection, Context.of("", None, None))
        try:
            said = compiler.compile("#eval Lean.versionString\n", config.for_contexts).messages
        except (WorkerTerminated, WorkerError) as error:
            raise SetupError(
                f"{connection.place} is no proofgauge or Kimina server: {error}"
            ) from None
        version = said[0].data.strip('"\n')[:40] if said else "unknown"
        super().__init__(connection, config.jobs or DEFAULT_JOBS)
        self._config = config
        self._header_of = header_of
        self._settings = config.settings(version, None, WEAK) | {"backend": "kimina"}
        del self._settings["answer_memory_mb"]

    @property
    def settings(self) -> Settings:
        return self._settings

    def admit(self, tasks: Sequence[Task]) -> None:
        for task in tasks:
            self._header_of(task)

    def open_session(self, task: Task, shared: bool, abandoned: threading.Event) -> Session:
        header = self._header_of(task)
        setting = Setting(task, header, self._config, None, abandoned, self.closed.is_set)
        context = Context.of(header, task.module, task.options)
        return WeakSession(setting, _Compiler(self.connection, context))


class _Compiler:
    def __init__(self, connection: Connection, context: Context) -> None:
        self._connection = connection
        self._options = "".join(
            f"set_option {name} {_literal(value)} "
            for name, value in context.options
            if not name.startswith("weak.")
        )

    def compile(self, text: str, limits: Limits) -> Compiled:
        """Kimina gives HTTP 500 for an answer that ends its REPL, and for faults of its own."""
        try:
            return self._compile(text, limits)
        except WorkerTerminated as end:
            if end.cause == "crash":
                imports = IMPORTS.match(masked(text))
                try:
                    self._compile(text[: imports.end() if imports else 0] + "\n", limits)
                except WorkerTerminated:
                    raise WorkerError(str(end)) from None
            raise

    def _compile(self, text: str, limits: Limits) -> Compiled:
        code = masked(text)
        found = IMPORTS.match(code)
        stop = found.end() if found else 0
        # Kimina keeps a REPL for plain import lines, and for nothing else. With none at all, it
        # would show each snippet the declarations of its REPL's first.
        is_plain = ONLY_IMPORTS.fullmatch(code, 0, stop) is not None
        imports = (code[:stop] if is_plain else text[:stop]) or "import Init"
        request = {
            "snippets": [{"id": "0", "code": f"{imports}\n{self._options}\n{text[stop:]}"}],
            "timeout": math.ceil(limits.seconds),
            "reuse": is_plain,
        }
        response = self._connection.send("api/check", request, 2 * limits.seconds, limits.abandoned)
        if response.status_code == 500:
            raise WorkerTerminated(
                "crash", f"the server's REPL ended ({self._connection.words_of(response)})"
            )
        try:
            (result,) = msgspec.json.decode(response.content, type=_Reply).results
        except (msgspec.DecodeError, ValueError, RecursionError):
            raise WorkerError(self._connection.words_of(response)) from None
        compiled = self._read(result)
        last_import = imports.count("\n") + 1
        for message in compiled.messages:
            for place in filter(None, (message.pos, message.end_pos)):
                place.line = max(place.line - 2, min(place.line, last_import))
        return compiled

    def _read(self, result: _Result) -> Compiled:
        if result.response is not None and result.response.message is None and not result.error:
            return Compiled(result.response.messages or [], result.time)
        cause = result.error or (result.response and result.response.message) or "an empty result"
        cause = self._connection.redacted(cause)[:2000]
        if "timed out" in cause and "header" not in cause:
            raise WorkerTerminated("timeout", cause)
        if cause.startswith("Lean crashed") or result.response:
            raise WorkerTerminated("crash", cause)
        raise (
            WorkerTerminated("memory", cause)
            if cause.startswith("Lean ran out of memory")
            else WorkerError(cause)
        )

    def close(self) -> None:
        """The server holds nothing for a session."""


def _literal(value: str) -> str:
    return (
        value if re.fullmatch("true|false|[0-9]+", value) else msgspec.json.encode(value).decode()
    )
