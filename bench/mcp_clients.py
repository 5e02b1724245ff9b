"""Official MCP clients prove one theorem through the tools: first one, and then many at once.
Gives the memory of all that serves them, and the time of a trivial call.

    python bench/mcp_clients.py --project path/to/mathlib4 --imports Mathlib

Mathlib.Algebra.Order.Ring.Basic and Mathlib.Algebra.Order.Group.Abs are enough for `--imports`.
"""

import argparse
import asyncio
import os
import random
import re
import statistics
import subprocess
import sys
import time
from contextlib import AsyncExitStack, suppress

import mcp
import psutil

PLAIN = (
    "theorem goal (a b : Nat) (h : a < b) : a ≤ b ∧ a.gcd b ∣ b",
    "gcd dvd right",
    ["omega", "exact Nat.gcd_dvd_right a b"],
)
# Mathlib's `two_mul_le_add_sq` and `abs_sub_comm`, proved from the lemmas before them.
MATHLIB = (
    "theorem goal {R : Type*} [CommRing R] [LinearOrder R] [IsStrictOrderedRing R] (a b : R) :\n"
    "    2 * a * b ≤ a ^ 2 + b ^ 2 ∧ |a - b| = |b - a|",
    "abs neg",
    ["· rw [← sub_nonneg, ← sub_sq']; exact sq_nonneg _", "rw [← neg_sub, abs_neg]"],
)


async def call(client: mcp.Client, tool: str, **arguments: object) -> str:
    result = await client.call_tool(tool, arguments)
    if result.is_error:
        sys.exit(f"{tool}: {result.content[0].text}")
    return result.content[0].text


async def begin(client: mcp.Client, header: str, theorem: tuple) -> str:
    """It stops half way, so that its proof states are held when the memory is read."""
    statement, words, (first, _) = theorem
    opened = await call(client, "open_theorem", statement=statement, header=header)
    handle = re.match(r"handle: (\w+)", opened)[1]
    await call(client, "search_name", handle=handle, words=words)
    await call(client, "apply", handle=handle, tactics=["constructor"])
    await call(client, "apply", handle=handle, state=1, tactics=["exact trivial", first])
    return handle


async def finish(client: mcp.Client, handle: str, theorem: tuple) -> bool:
    await call(client, "apply", handle=handle, state=2, tactics=[theorem[2][1]])
    return await call(client, "submit", handle=handle) == "Accepted."


async def trivial_calls(client: mcp.Client, handle: str, pause: float) -> list[float]:
    times = []
    # Agents do not keep in step with each other.
    await asyncio.sleep(random.Random(handle).uniform(0, pause))
    for _ in range(20):
        started = time.perf_counter()
        await call(client, "apply", handle=handle, tactics=["skip"])
        times.append(1000 * (time.perf_counter() - started))
        await asyncio.sleep(pause)
    return times


def megabytes() -> float:
    """The proportional set size of all descendants, in which shared pages count once."""
    total = 0
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            total += process.memory_full_info().pss
    return total / 2**20


async def measure(target: object, flags: argparse.Namespace) -> None:
    theorem = MATHLIB if flags.project else PLAIN
    header = "".join(f"import {module}\n" for module in flags.imports)
    first = None
    for count in (1, flags.clients):
        async with AsyncExitStack() as stack:
            clients = [await stack.enter_async_context(mcp.Client(target)) for _ in range(count)]
            handles = await asyncio.gather(*(begin(client, header, theorem) for client in clients))
            pairs = list(zip(clients, handles, strict=True))
            now = megabytes()
            first = first or now
            print(f"{count} at once: {now:,.0f} MB, {now / first:.2f} times one")
            for name, pause in (("0.5 s apart", 0.5), ("with no pause", 0)):
                times = await asyncio.gather(*(trivial_calls(*pair, pause) for pair in pairs))
                times = sorted(one for own in times for one in own)
                median, high = statistics.median(times), times[len(times) * 95 // 100]
                print(f"  a trivial tactic, {name}: median {median:.1f} ms, 95% {high:.1f} ms")
            proved = await asyncio.gather(*(finish(*pair, theorem) for pair in pairs))
            print(f"  accepted by submit: {sum(proved)} of {count}")
            await asyncio.gather(*(call(c, "close_task", handle=handle) for c, handle in pairs))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--project", help="with it, the theorem is one that needs Mathlib")
    parser.add_argument("--imports", nargs="*", default=[])
    parser.add_argument("--clients", type=int, default=16)
    parser.add_argument("--stdio", action="store_true", help="a server for each, on one pool")
    flags = parser.parse_args()
    command = ["-m", "proofgauge", "mcp", *(["--project", flags.project] if flags.project else [])]
    if flags.stdio:
        target = mcp.StdioServerParameters(command=sys.executable, args=command, env={**os.environ})
        asyncio.run(measure(target, flags))
        return
    command = [sys.executable, *command, "--http", "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            line = next((line for line in server.stderr if line.startswith("Serving")), None)
            asyncio.run(measure((line or sys.exit("the server did not start")).split()[-1], flags))
        finally:
            server.terminate()


if __name__ == "__main__":
    main()
