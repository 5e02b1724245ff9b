"""API keys, for clients and for the server."""

import os

from proofgauge.core.errors import InputError

SERVER_KEY_VARIABLES = ("PROOFGAUGE_API_KEY", "LEAN_SERVER_API_KEY")


def server_key() -> str:
    return next(filter(None, map(os.environ.get, SERVER_KEY_VARIABLES)), "").strip()


def bearer_headers(key: str) -> dict[str, str]:
    require_sendable(key)
    return {"Authorization": f"Bearer {key}"} if key else {}


def require_sendable(key: str) -> None:
    if not (key.isascii() and key.isprintable()):
        raise InputError("the API key holds a character that cannot be sent in a header")
