"""Finds out what kind of server is at a URL."""

from collections.abc import Sequence

import msgspec

from proofgauge.core import Backend, InputError, SetupError, Task
from proofgauge.core.keys import server_key
from proofgauge.core.options.checking import BackendOptions
from proofgauge.lean.checking.choosing import NEEDS_CONSENT
from proofgauge.lean.checking.config import CheckConfig
from proofgauge.lean.portable.weak import WEAK
from proofgauge.lean.toolchain.workspace import header_reader
from proofgauge.remote.connection import Connection
from proofgauge.remote.kimina import KiminaBackend
from proofgauge.remote.served import ServerBackend
from proofgauge.remote.wire import Info
from proofgauge.runs.domain import Domain


def open_server(
    url: str, domain: Domain, options: BackendOptions, tasks: Sequence[Task]
) -> Backend:
    if options.backend not in ("auto", "kimina", "metamath"):
        raise InputError("a server chooses its own back end: leave out --backend")
    if options.confirm_with or options.export_proofs:
        raise InputError("--confirm-with and --export-proofs are the server's to be given")
    connection = Connection(url, server_key())
    try:
        info = None if options.backend == "kimina" else _info(connection)
        settings = info and getattr(info, domain.settings_field)
        if not (settings or domain.is_lean_source):
            raise SetupError(f"the server at {connection.place} takes no {domain.name} tasks")
        # Whoever asks for APE-Bench's rule knows that it is weak.
        allow_weak = options.allow_weak or (settings or {}).get("edit_rule") is not None
        if info and settings and (allow_weak or settings.get("guarantee") != WEAK):
            return ServerBackend(connection, info, settings, options, domain.is_judged)
        if not info and connection.send("health").is_error:
            raise SetupError(f"{connection.place} is no proofgauge or Kimina server")
        if not allow_weak:
            kind = "server" if info else "Kimina server"
            raise SetupError(f"The {kind} at {connection.place} {NEEDS_CONSENT}")
        return KiminaBackend(
            connection, CheckConfig.of(options), header_reader(tasks, options.project)
        )
    except BaseException:
        connection.close()
        raise


def _info(connection: Connection) -> Info | None:
    try:
        return msgspec.json.decode(connection.send("v1/info").content, type=Info)
    except (msgspec.DecodeError, ValueError, RecursionError):
        return None
