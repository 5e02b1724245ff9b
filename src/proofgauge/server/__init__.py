"""The checker over HTTP: a thin shell over `api.service`."""

import ipaddress
from dataclasses import dataclass

from proofgauge.core import InputError
from proofgauge.core.keys import require_sendable


@dataclass(frozen=True, kw_only=True)
class ServerOptions:
    """Where the server listens, and how much it takes.

    Parameters
    ----------
    host
        The address to listen on. Any but loopback needs an API key.
    port
        With 0, any free one.
    api_key
        What clients must send as a bearer token. Default: PROOFGAUGE_API_KEY, which other users
        of the machine cannot see.
    max_body_mb
        A larger request gets 413.
    max_batch
        A request with more snippets or answers gets 413.
    max_queue
        While this many snippets and answers wait, a request gets 429.
    """

    host: str = "127.0.0.1"
    port: int = 8000
    api_key: str | None = None
    max_body_mb: int = 64
    max_batch: int = 4096
    max_queue: int = 65536

    def validate(self) -> None:
        if not 0 <= self.port < 1 << 16:
            raise InputError(f"--port must be from 0 to 65535, not {self.port}")
        for flag in ("max_body_mb", "max_batch", "max_queue"):
            if getattr(self, flag) < 1:
                raise InputError(f"--{flag.replace('_', '-')} must be at least 1")
        require_sendable(self.api_key or "")
        if not self.api_key and not self.is_loopback:
            raise InputError(
                f"{self.host!r} is not loopback, so it needs a key: set PROOFGAUGE_API_KEY"
            )

    @property
    def is_loopback(self) -> bool:
        try:
            return ipaddress.ip_address(self.host).is_loopback
        except ValueError:
            return self.host == "localhost"
