"""Puts the routes together, listens, and drains."""

import dataclasses
import logging
import signal
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from types import FrameType

import msgspec
import uvicorn
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from starlette import routing
from starlette.applications import Starlette
from starlette.responses import HTMLResponse, Response
from starlette.types import ASGIApp

from proofgauge.api.service import Service
from proofgauge.core import SetupError
from proofgauge.core.keys import server_key
from proofgauge.server import ServerOptions, openapi
from proofgauge.server.gate import Gate, Route
from proofgauge.server.kimina import kimina_routes
from proofgauge.server.metrics import Metrics
from proofgauge.server.v1 import v1_routes

log = logging.getLogger("proofgauge")
BACKLOG = 4096


class Health(msgspec.Struct):
    status: str


def make_app(service: Service, options: ServerOptions) -> Starlette:
    metrics = Metrics(service)
    gate = Gate(options, metrics)

    async def health(_: None) -> Health:
        return Health("ok")

    async def scrape(_: None) -> Response:
        return Response(generate_latest(metrics.registry), media_type=CONTENT_TYPE_LATEST)

    async def specification(_: None) -> object:
        return description

    async def manual(_: None) -> Response:
        return HTMLResponse(openapi.page(description))

    public = partial(Route, needs_key=False)
    routes = [
        *v1_routes(service, gate, metrics),
        *kimina_routes(service, gate, metrics),
        public("/health", "Tell that the server is up.", health, Health, aliases=("/health/", "/")),
        Route("/metrics", "Counters for Prometheus.", scrape, None),
    ]
    description = openapi.describe(routes, has_key=bool(options.api_key))
    routes += [
        public("/openapi.json", "", specification, None, aliases=("/api/openapi.json",)),
        public("/docs", "", manual, None),
    ]
    return Starlette(
        routes=[
            routing.Route(
                path, partial(gate.serve, route), methods=["POST" if route.takes else "GET"]
            )
            for route in routes
            for path in (route.path, *route.aliases)
        ]
    )


class _Server(uvicorn.Server):
    """A first signal lets the requests that have come finish. A second one fails them."""

    def __init__(self, config: uvicorn.Config, service: Service) -> None:
        super().__init__(config)
        self._service = service
        self._signals = 0

    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        before = {n: signal.signal(n, self.handle_exit) for n in (signal.SIGINT, signal.SIGTERM)}
        try:
            yield
        finally:
            for number, handler in before.items():
                signal.signal(number, handler)

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        self._signals += 1
        self.should_exit = True
        if self._signals == 1:
            log.info("Finishing the requests that have come. Signal again to fail them.")
        elif self._signals == 2:
            threading.Thread(target=self._service.close).start()
        else:
            self.force_exit = True


def serve(options: ServerOptions, start: Callable[[], Service]) -> None:
    key = options.api_key or server_key()
    options = dataclasses.replace(options, api_key=key.strip())
    options.validate()
    # Bound at once, so that a port in use is told at once. Clients get in when Lean is ready.
    with closing(bind(options.host, options.port)) as listener, closing(start()) as service:
        config = configured(make_app(service, options))
        listener.listen(BACKLOG)
        log.info("Serving %s at %s", service.description, place_of(listener))
        if service.has_lean and service.obstacle:
            log.warning("Note that %s.", service.obstacle)
        elif service.has_lean and not (service.replays or service.tasks):
            log.warning("Kimina's routes tell only what compiles, so a forged proof is valid.")
        _Server(config, service).run([listener])


def configured(app: ASGIApp, lifespan: bool = False) -> uvicorn.Config:
    return uvicorn.Config(
        app,
        lifespan="on" if lifespan else "off",
        ws="none",
        log_config=None,
        log_level="error",
        access_log=False,
        server_header=False,
        backlog=BACKLOG,
        timeout_keep_alive=75,
    )


def place_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def bind(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    listener = socket.socket(family, socket.SOCK_STREAM, socket.IPPROTO_TCP)
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    try:
        listener.bind((host, port))
    except (OSError, TypeError) as error:
        listener.close()
        raise SetupError(f"cannot listen on {host} port {port}: {error}") from None
    return listener
