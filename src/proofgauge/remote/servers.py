"""Finds out what kind of server is at a URL."""

from collections.abc import Callable

import msgspec

from proofgauge.core import Checker, SetupError, Task
from proofgauge.core.keys import server_key
from proofgauge.core.wire import Info
from proofgauge.lean.backends import NEEDS_CONSENT
from proofgauge.lean.portable.weak import WEAK
from proofgauge.lean.rules import Rules
from proofgauge.remote.connection import Connection
from proofgauge.remote.kimina import KiminaChecker
from proofgauge.remote.served import ServedChecker


def open_server(
    url: str,
    rules: Rules,
    header_of: Callable[[Task], str],
    as_kimina: bool,
    allow_weak: bool,
    for_metamath: bool = False,
) -> Checker:
    connection = Connection(url, server_key())
    try:
        info = None if as_kimina else _info(connection)
        if for_metamath:
            if not (info and info.metamath_settings):
                raise SetupError(f"the server at {connection.place} takes no Metamath tasks")
            info = msgspec.structs.replace(info, settings=info.metamath_settings)
        if info and (allow_weak or info.settings.get("guarantee") != WEAK):
            return ServedChecker(connection, info, rules)
        if not info and connection.send("health").is_error:
            raise SetupError(f"{connection.place} is no proofgauge or Kimina server")
        if not allow_weak:
            kind = "server" if info else "Kimina server"
            raise SetupError(f"The {kind} at {connection.place} {NEEDS_CONSENT}")
        return KiminaChecker(connection, rules, header_of)
    except BaseException:
        connection.close()
        raise


def _info(connection: Connection) -> Info | None:
    try:
        return msgspec.json.decode(connection.send("v1/info").content, type=Info)
    except (msgspec.DecodeError, ValueError, RecursionError):
        return None
