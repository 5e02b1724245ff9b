"""What every request goes through: the key, the limits, decoding, and the watch for a hang-up."""

import asyncio
import hmac
import json
import logging
import time
from collections.abc import Awaitable, Callable
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any

import msgspec
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response

from proofgauge.core import CheckerClosed, InputError
from proofgauge.core.errors import in_row_terms
from proofgauge.core.text import encoded, json_of
from proofgauge.server import ServerOptions
from proofgauge.server.metrics import Metrics

log = logging.getLogger("proofgauge")
MB = 1 << 20
# All waiting requests together may be this many times the largest.
BODIES_HELD = 16
UPLOAD_SECONDS = 120.0
HUNG_UP = 499


class Refused(Exception):
    def __init__(self, status: int, detail: str) -> None:
        super().__init__(detail)
        self.status = status


class Problem(msgspec.Struct):
    detail: str


@dataclass(frozen=True)
class Route:
    """With no `takes` it is a GET. `size` counts the checks that a request asks for."""

    path: str
    summary: str
    handle: Callable[[Any], Awaitable[object]]
    gives: type | None
    takes: type | None = None
    size: Callable[[Any], int] = lambda _: 1
    aliases: tuple[str, ...] = ()
    needs_key: bool = True
    example: object = None


class Gate:
    def __init__(self, options: ServerOptions, metrics: Metrics) -> None:
        self._options = options
        self._metrics = metrics
        self.max_batch = min(options.max_batch, options.max_queue)
        self.queued = 0
        self._bytes_held = 0
        metrics.queued.set_function(lambda: self.queued)

    async def serve(self, route: Route, request: Request) -> Response:
        started = time.monotonic()
        try:
            with ExitStack() as holdings:
                reply = await self._reply(route, request, holdings)
            response = reply if isinstance(reply, Response) else _json(reply)
        except Refused as refusal:
            response = _problem(refusal.status, str(refusal))
        except InputError as error:
            response = _problem(422, str(error))
        except ClientDisconnect:
            response = _problem(HUNG_UP, "the client has gone")
        except CheckerClosed:
            response = _problem(503, "the server is stopping")
        except Exception as error:  # one request's fault must not show as a dropped connection
            log.error("A request to %s failed: %r", route.path, error)
            response = _problem(500, "the server failed; its log has the cause")
        self._metrics.requests.labels(route.path, response.status_code).inc()
        self._metrics.request_seconds.labels(route.path).observe(time.monotonic() - started)
        return response

    async def _reply(self, route: Route, request: Request, holdings: ExitStack) -> object:
        if route.needs_key:
            authorise(request, self._options.api_key)
        if route.takes is None:
            return await route.handle(None)
        try:
            async with asyncio.timeout(UPLOAD_SECONDS):
                asked = _decode(await self._body(request, holdings), route.takes)
        except TimeoutError:
            raise Refused(408, f"the body did not arrive within {UPLOAD_SECONDS:g} s") from None
        self._enqueue(route.size(asked), holdings)
        work = asyncio.ensure_future(route.handle(asked))
        hang_up = asyncio.ensure_future(request.receive())
        try:
            await asyncio.wait((work, hang_up), return_when=asyncio.FIRST_COMPLETED)
            if not work.done():
                raise ClientDisconnect
            return work.result()
        finally:
            work.cancel()
            hang_up.cancel()

    async def _body(self, request: Request, holdings: ExitStack) -> bytearray:
        limit = self._options.max_body_mb * MB
        too_large = Refused(413, f"the body is over {self._options.max_body_mb} MB")
        if int(request.headers.get("content-length", 0)) > limit:
            raise too_large
        body = bytearray()

        def release() -> None:
            self._bytes_held -= size

        size = 0
        holdings.callback(release)
        async for chunk in request.stream():
            body += chunk
            size += len(chunk)
            self._bytes_held += len(chunk)
            if size > limit:
                raise too_large
            if self._bytes_held > BODIES_HELD * limit:
                raise Refused(429, "the waiting requests fill the server's memory")
        return body

    def _enqueue(self, count: int, holdings: ExitStack) -> None:
        if count > self.max_batch:
            raise Refused(413, f"the batch has {count} items, and the limit is {self.max_batch}")
        if self.queued + count > self._options.max_queue:
            raise Refused(429, f"the queue is full: {self.queued} items wait")

        def release() -> None:
            self.queued -= count

        self.queued += count
        holdings.callback(release)


def authorise(request: Request, key: str | None) -> None:
    if key:
        given = request.headers.get("authorization", "").removeprefix("Bearer ").strip()
        if not hmac.compare_digest(given.encode(), key.encode()):
            raise Refused(401, "Invalid API key" if given else "Missing API key")
    elif "origin" in request.headers:
        # Any page that the user visits could otherwise post to loopback.
        raise Refused(403, "a server with no API key takes no requests from web pages")


def _decode(body: bytearray, kind: type) -> object:
    try:
        try:
            return msgspec.json.decode(body, type=kind)
        except msgspec.ValidationError:
            raise
        except (msgspec.DecodeError, UnicodeDecodeError):
            # A model's reply may hold half of a surrogate pair, which must not fail its batch.
            mended = json_of(json.loads(body))
            return msgspec.json.decode(mended, type=kind)
    except msgspec.ValidationError as error:
        raise Refused(422, in_row_terms(error)) from None
    except (ValueError, msgspec.DecodeError) as error:
        raise Refused(422, f"the body is not JSON: {error}") from None
    except RecursionError:
        raise Refused(422, "the body is nested too deeply") from None


def _json(value: object, status: int = 200) -> Response:
    return Response(msgspec.json.encode(value), status, media_type="application/json")


def _problem(status: int, detail: str) -> Response:
    response = _json(Problem(encoded(detail).decode()), status)
    if status in (429, 503):
        response.headers["Retry-After"] = "1"
    if status == 401:
        response.headers["WWW-Authenticate"] = "Bearer"
    return response
