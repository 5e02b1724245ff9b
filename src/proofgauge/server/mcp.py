"""The tools over the Model Context Protocol, on its official SDK."""

import dataclasses
import logging
import math
from collections.abc import Callable
from contextlib import AbstractContextManager, closing
from importlib.metadata import version
from typing import Any

import anyio
import anyio.to_thread
import uvicorn
from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from proofgauge.api.desk import Desk
from proofgauge.core import ProofgaugeError
from proofgauge.core.keys import server_key
from proofgauge.core.search import EnvFault
from proofgauge.provers.agent.toolbox import Misuse
from proofgauge.server import ServerOptions
from proofgauge.server.app import BACKLOG, bind, configured, place_of
from proofgauge.server.gate import MB, Refused, authorise

log = logging.getLogger("proofgauge")
INSTRUCTIONS = (
    "Tools for proving a theorem, with a sound checker. Open a task first, and give its handle to "
    "the other tools. A proof counts only once `submit` has accepted it."
)


def make_server(desk: Desk) -> Server[Any]:
    tools = [
        types.Tool(name=spec.name, description=spec.description, input_schema=spec.parameters)
        for spec in desk.specs
    ]
    # The threads only wait for worker slots, so a slow call must hold up no other.
    threads = anyio.CapacityLimiter(math.inf)

    async def list_tools(_: Any, __: Any) -> types.ListToolsResult:
        return types.ListToolsResult(tools=tools)

    async def call_tool(_: Any, call: types.CallToolRequestParams) -> types.CallToolResult:
        try:
            is_error, text = (
                False,
                await anyio.to_thread.run_sync(
                    desk.use,
                    call.name,
                    call.arguments or {},
                    abandon_on_cancel=True,
                    limiter=threads,
                ),
            )
        except (Misuse, EnvFault, ProofgaugeError) as cause:
            is_error, text = True, str(cause)
        return types.CallToolResult(content=[types.TextContent(text=text)], is_error=is_error)

    schemas = {tool.name: tool.input_schema for tool in tools}
    server: Server[Any] = Server(
        "proofgauge",
        version=version("proofgauge"),
        instructions=INSTRUCTIONS,
        get_tool_input_schema=schemas.get,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )
    # The SDK's only middleware is its telemetry.
    server.middleware.clear()
    return server


def serve_stdio(desk: Desk) -> None:
    async def serve() -> None:
        server = make_server(desk)
        async with stdio_server() as (reading, writing):
            await server.run(reading, writing, server.create_initialization_options())

    anyio.run(serve)


def _guarded(app: ASGIApp, key: str | None) -> ASGIApp:
    async def guard(scope: Scope, receive: Receive, send: Send) -> None:
        try:
            if scope["type"] == "http":
                authorise(Request(scope), key)
        except Refused as refusal:
            await JSONResponse({"detail": str(refusal)}, refusal.status)(scope, receive, send)
        else:
            await app(scope, receive, send)

    return guard


def serve_http(options: ServerOptions, start: Callable[[], AbstractContextManager[Desk]]) -> None:
    options = dataclasses.replace(options, api_key=(options.api_key or server_key()).strip())
    options.validate()
    with closing(bind(options.host, options.port)) as listener, start() as desk:
        app = make_server(desk).streamable_http_app(
            json_response=True,
            stateless_http=True,
            max_request_body_size=options.max_body_mb * MB,
            host=options.host,
        )
        listener.listen(BACKLOG)
        log.info("Serving MCP at %s/mcp", place_of(listener))
        uvicorn.Server(configured(_guarded(app, options.api_key), lifespan=True)).run([listener])
