"""`proofgauge mcp`, through the official client."""

import asyncio
import os
import re
import subprocess

import httpx
import pytest
from forged import ANSWERS, REWARDS, TIMEOUT
from helpers import TRUE, cli, command, write_jsonl
from serving import Server

from proofgauge.core.task import task_row

mcp = pytest.importorskip("mcp")


async def call(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    return result.is_error, result.content[0].text


async def opened(client, tool, **arguments):
    is_error, text = await call(client, tool, **arguments)
    assert not is_error, text
    return re.match(r"handle: (\w+)", text)[1]


def test_over_stdio_only_the_files_tasks_are_served_and_no_forgery_passes(tmp_path):
    rows = [task_row(task) | {"reference": "secret"} for task, _ in ANSWERS]
    program, *flags = command(
        "mcp", "--tasks", write_jsonl(tmp_path / "t", rows), "--timeout", TIMEOUT
    )

    async def main():
        started = mcp.StdioServerParameters(command=program, args=flags, env=dict(os.environ))
        async with mcp.Client(started, mode="legacy") as client:
            names = {tool.name for tool in (await client.list_tools()).tools}
            assert {"open_task", "apply", "split", "submit"} <= names
            assert (await call(client, "open_theorem", statement=TRUE))[0]
            assert (await call(client, "list_tasks"))[1].startswith(f"{len(rows)} tasks.")
            assert "secret" not in (await call(client, "open_task", id="goal"))[1]
            said = []
            for task, text in ANSWERS:
                handle = await opened(client, "open_task", id=task.id)
                said.append((await call(client, "submit", handle=handle, answer=text))[1])
            return said

    rulings = [text.partition(" (")[0] for text in asyncio.run(main())]
    assert rulings == ["Accepted." if reward else "Not accepted" for reward in REWARDS]


def test_over_http_each_agent_has_states_of_its_own(lean_server):
    flags = command("mcp", "--http", "--port", 0, "--server", lean_server.url)

    async def agent(url, n):
        async with mcp.Client(url) as client:
            statement = f"theorem t (a : Nat) : a + {n} = {n} + a ∧ True"
            handle = await opened(client, "open_theorem", statement=statement)
            _, said = await call(client, "apply", handle=handle, tactics=["refine ⟨?_, trivial⟩"])
            assert said.endswith(f"state 1:\na : Nat\n⊢ a + {n} = {n} + a")
            await call(client, "apply", handle=handle, state=1, tactics=["omega"])
            assert await call(client, "submit", handle=handle) == (False, "Accepted.")
            assert (await call(client, "apply", handle=handle))[0]
            assert await call(client, "close_task", handle=handle) == (False, "Closed.")
            assert "no open task" in (await call(client, "auto", handle=handle))[1]
            assert (
                "broken_task" in (await call(client, "open_theorem", statement="theorem t : +"))[1]
            )

    async def main(url):
        await asyncio.gather(*(agent(url, n) for n in range(1, 4)))

    process = subprocess.Popen(flags, stderr=subprocess.PIPE, text=True)
    try:
        server = Server(process)
        asyncio.run(main(server.url))
        assert httpx.post(server.url, headers={"Origin": "http://localhost:1"}).status_code == 403
    finally:
        process.terminate()
        process.wait()
    assert "Traceback" not in "".join(server.log)


def test_address_beyond_loopback_needs_a_key():
    assert "needs a key" in cli("mcp", "--http", "--host", "0.0.0.0", status=2).stderr
