"""Requests to a checking server, which are retried, and which end when nobody waits for them."""

import asyncio
import concurrent.futures
import logging
import threading
import time

import httpx
import msgspec
from tenacity import AsyncRetrying, retry_always

from proofgauge.core import Backend, CheckerClosed, SetupError
from proofgauge.core.backoff import backoff
from proofgauge.core.keys import bearer_headers
from proofgauge.core.scheduler import Abandoned
from proofgauge.core.urls import http_url

log = logging.getLogger("proofgauge")
# Long enough for a server to restart.
ABSENCE_SECONDS = 120.0
# For a reply, on top of the time that its checks may take.
QUEUE_SECONDS = 3600.0
BUSY, AWAY = 429, (502, 503, 504)


class Connection:
    def __init__(self, url: str, key: str) -> None:
        """`url` may also be `unix:` and the path of a socket."""
        path = url.removeprefix("unix:") if url.startswith("unix:") else None
        base = http_url("http://localhost" if path else url, "server", "http://host:8000")
        self.place = url if path else str(base.copy_with(userinfo=b"", query=None))
        limits = httpx.Limits(max_connections=None, max_keepalive_connections=None)
        self._secrets = [secret for secret in (key, base.password) if secret]
        self._client = httpx.AsyncClient(
            base_url=base,
            headers={"Content-Type": "application/json"} | bearer_headers(key),
            limits=limits,
            transport=httpx.AsyncHTTPTransport(uds=path, limits=limits) if path else None,
        )
        self._closed = threading.Event()
        self._has_answered = False
        # Only an asynchronous request can be broken off, which tells the server to drop its work.
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()

    def send(
        self,
        path: str,
        body: object = None,
        seconds: float = 0.0,
        abandoned: threading.Event | None = None,
    ) -> httpx.Response:
        """GET without a body. `seconds` is what the server's checks may take."""
        content = None if body is None else msgspec.json.encode(body)
        timeout = httpx.Timeout(30.0 if body is None else QUEUE_SECONDS + seconds, connect=30)
        reply = asyncio.run_coroutine_threadsafe(self._send(path, content, timeout), self._loop)
        try:
            while not concurrent.futures.wait([reply], 0.1).done:
                if self._closed.is_set():
                    raise CheckerClosed
                if abandoned and abandoned.is_set():
                    raise Abandoned
            return reply.result()
        finally:
            reply.cancel()

    async def _send(
        self, path: str, content: bytes | None, timeout: httpx.Timeout
    ) -> httpx.Response:
        away_since = None
        async for attempt in AsyncRetrying(retry=retry_always, wait=backoff(0.1, 10)):
            try:
                response = await self._client.request(
                    "GET" if content is None else "POST", path, content=content, timeout=timeout
                )
            except httpx.HTTPError as error:
                trouble = self.redacted(str(error) or type(error).__name__)
            else:
                if response.status_code in (401, 403):
                    raise SetupError(
                        f"{self.place} refuses the API key. It is read from PROOFGAUGE_API_KEY."
                    )
                if response.status_code not in (BUSY, *AWAY):
                    self._has_answered = True
                    return response
                trouble = "" if response.status_code == BUSY else self.words_of(response)
            if not trouble:
                away_since = None
            elif not self._has_answered or (
                away_since and time.monotonic() - away_since > ABSENCE_SECONDS
            ):
                raise SetupError(f"nothing answers at {self.place}: {trouble}")
            elif away_since is None:
                away_since = time.monotonic()
                if attempt.retry_state.attempt_number > 1:
                    log.warning("Waiting for %s: %s", self.place, trouble)
            attempt.retry_state.set_result(trouble)
        raise AssertionError

    def words_of(self, response: httpx.Response) -> str:
        try:
            words = str(msgspec.json.decode(response.content)["detail"])
        except (msgspec.DecodeError, KeyError, TypeError, ValueError, RecursionError):
            words = response.text
        return f"HTTP {response.status_code}: {' '.join(self.redacted(words).split())[:500]}"

    def redacted(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, "[secret]")
        return text

    def interrupt(self) -> None:
        self._closed.set()

    def close(self) -> None:
        self.interrupt()
        if self._thread.is_alive():
            asyncio.run_coroutine_threadsafe(self._client.aclose(), self._loop).result()
            self._loop.call_soon_threadsafe(self._loop.stop)
            self._thread.join()
            self._loop.close()


class HttpBackend(Backend):
    def __init__(self, connection: Connection, jobs: int) -> None:
        super().__init__(jobs)
        self.connection = connection

    def _interrupt(self) -> None:
        self.connection.interrupt()

    def close(self) -> None:
        super().close()
        self.connection.close()
