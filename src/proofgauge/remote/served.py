"""Another proofgauge, through its own routes."""

import threading
from collections.abc import Iterable, Mapping, Sequence
from typing import TypeVar, cast

import msgspec

from proofgauge.core import InputError, Query, Session, Settings, SetupError, Task, Verdict
from proofgauge.core.options.checking import DEFAULT_ANSWER_MEMORY_MB, BackendOptions
from proofgauge.core.search import EnvFault
from proofgauge.core.task import task_row
from proofgauge.core.text import normalised
from proofgauge.core.verdict import no_verdict
from proofgauge.lean.checking.config import CheckConfig
from proofgauge.remote.connection import Connection, HttpBackend
from proofgauge.remote.wire import (
    Answer,
    CheckReply,
    CheckRequest,
    Info,
    OutlineReply,
    OutlineRequest,
    QueryReply,
    QueryRequest,
)

T = TypeVar("T")
TOO_LARGE, REFUSED = 413, 422


class ServerBackend(HttpBackend):
    """The time limit is the client's. The other rules are the server's, and must match."""

    def __init__(
        self,
        connection: Connection,
        info: Info,
        settings: Settings,
        options: BackendOptions,
        sends_references: bool,
    ) -> None:
        config = CheckConfig.of(options)
        asked = config.settings("", None, "") | {
            "edit_rule": options.edit_rule,
            "dependents": options.dependents,
        }
        flags = {
            key: f"--{key.replace('_', '-')}" for key in ("allow_native", "edit_rule", "dependents")
        }
        flags["allow_axioms"] = "--allow-axiom"
        if config.answer_memory_mb != DEFAULT_ANSWER_MEMORY_MB:
            flags["answer_memory_mb"] = "--answer-memory-mb"
        for key, flag in flags.items():
            if settings.get(key, asked[key]) != asked[key]:
                raise InputError(
                    f"{connection.place} has {key} = {settings[key]}, and this command "
                    f"{asked[key]}: give both the same {flag}"
                )
        if config.timeout > info.max_timeout:
            raise InputError(
                f"{connection.place} allows a --timeout of {info.max_timeout:g} at most"
            )
        # With two requests for each of its worker slots, none waits for the network.
        super().__init__(connection, config.jobs or 2 * info.jobs)
        self.answers_queries, self.sends_references = info.queries, sends_references
        self._settings = settings | {"timeout": float(config.timeout)}

    @property
    def settings(self) -> Settings:
        return self._settings

    def open_session(self, task: Task, shared: bool, abandoned: threading.Event) -> Session:
        return _Session(self, task, abandoned)


class _Session(Session):
    def __init__(self, checker: ServerBackend, task: Task, abandoned: threading.Event) -> None:
        self.task = task
        self._checker = checker
        self._connection = checker.connection
        self._abandoned = abandoned
        reference = task.reference if checker.sends_references else None
        self._row = task_row(msgspec.structs.replace(task, reference=reference, informal=None))

    def check(self, text: str, timeout: float | None = None) -> Verdict:
        (verdict,) = self.check_all([text], timeout)
        return verdict

    def check_all(self, texts: Sequence[str], timeout: float | None = None) -> Iterable[Verdict]:
        settings = self._checker.settings
        seconds = min(timeout or settings["timeout"], settings["timeout"])
        answers = [Answer(self.task.id, normalised(text)) for text in texts]
        request = CheckRequest(tasks=[self._row], answers=answers, timeout=seconds)
        response = self._connection.send(
            "v1/check", request, 4 * seconds * len(texts), self._abandoned
        )
        if response.status_code == TOO_LARGE and (half := len(texts) // 2):
            return [*self.check_all(texts[:half], timeout), *self.check_all(texts[half:], timeout)]
        if response.status_code == REFUSED:
            raise InputError(self._connection.words_of(response), self._connection.place)
        try:
            reply = msgspec.json.decode(response.content, type=CheckReply)
        except (msgspec.DecodeError, ValueError, RecursionError):
            reply = None
        if response.is_error or reply is None or len(reply.verdicts) != len(texts):
            cause = self._connection.words_of(response)
            return [no_verdict("checker_fault", cause, settings["guarantee"])] * len(texts)
        if reply.settings != settings | {"timeout": seconds}:
            raise SetupError(f"{self._connection.place} has been restarted with other settings")
        return reply.verdicts

    def outline(self, for_audit: bool = False) -> Mapping[str, Sequence[str]]:
        response = self._connection.send(
            "v1/outline", OutlineRequest(self._row), 0, self._abandoned
        )
        try:
            return msgspec.json.decode(response.content, type=OutlineReply).outline
        except (msgspec.DecodeError, ValueError, RecursionError):
            # The next check will report it.
            return {}

    def ask(self, query: Query[T]) -> T:
        request = QueryRequest(self._row, msgspec.to_builtins(query))
        response = self._connection.send("v1/query", request, 0, self._abandoned)
        if response.status_code == REFUSED:
            raise InputError(self._connection.words_of(response), self._connection.place)
        try:
            told = msgspec.json.decode(response.content, type=QueryReply)
            if told.fault is None and not response.is_error:
                return cast(T, msgspec.convert(told.reply, query.reply))
        except (msgspec.DecodeError, ValueError, RecursionError):
            told = QueryReply()
        raise EnvFault(told.fault or self._connection.words_of(response))

    def close(self) -> None:
        """The server holds nothing for a session."""
