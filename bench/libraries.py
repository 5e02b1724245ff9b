"""Two pieces of our own plumbing against the libraries that could replace them.

It needs `pip install openai litestar`.
"""

import http.client
import json
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

import openai

from proofgauge import Turn
from proofgauge.models.options import ModelOptions

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from ray_cluster import free_port
from scripted_server import ScriptedServer

EVENT = b'data: {"choices": [{"index": 0, "delta": {"content": "by simp"}%s}]}\n\n'
WHOLE = {"choices": [{"finish_reason": "stop", "message": {"content": "by simp"}}]}
# What a server sends for a streamed request, and the text that is right, if there is one.
FAULTS = {
    "`stream` is ignored": (json.dumps(WHOLE).encode(), "by simp"),
    "the stream ends early": (EVENT % b"", None),
    "an `error:` line": (EVENT % b"" + b'error: {"message": "out of memory"}\n\n', None),
    "an error with no `error` key": (EVENT % b"" + b'data: {"object": "error"}\n\n', None),
}
LITESTAR = """
import asyncio, sys, uvicorn
from litestar import Litestar, post

@post("/")
async def work(data: dict[str, str]) -> None:
    try:
        await asyncio.sleep(2)
        print("goes on", flush=True)
    except asyncio.CancelledError:
        print("stops", flush=True)

uvicorn.run(Litestar([work]), host="127.0.0.1", port=int(sys.argv[1]), log_level="error")
"""


def cpu_of(ask: Callable[[], str]) -> float:
    ask()
    started = time.thread_time()
    for _ in range(10):
        ask()
    return (time.thread_time() - started) / 10


def clients() -> None:
    with ScriptedServer(lambda exchange: exchange.say("token" * 8000)) as server:
        client = openai.OpenAI(base_url=server.url, api_key="none", max_retries=0)
        model = ModelOptions(model="m", base_url=server.url, retries=0).open_model()

        def theirs() -> str:
            messages = [{"role": "user", "content": "?"}]
            stream = client.chat.completions.create(model="m", messages=messages, stream=True)
            deltas = (choice.delta for chunk in stream for choice in chunk.choices or ())
            return "".join(delta.content or "" for delta in deltas if delta)

        def ours() -> str:
            return model.complete([Turn("user", "?")], None).text

        mine, other = cpu_of(ours), cpu_of(theirs)
        print(f"8,000 streamed tokens: ours {mine:.3f} s of CPU, the SDK {other / mine:.1f}× that")
        for fault, (body, right) in FAULTS.items():
            server.script = lambda exchange, body=body: exchange.raw(body)
            for name, ask in (("ours", ours), ("the SDK", theirs)):
                try:
                    text = ask()
                except Exception:
                    text = None
                print(f"{fault}: {name} is {'right' if text == right else f'wrong ({text!r})'}")


def framework() -> None:
    command = [sys.executable, "-c", LITESTAR, str(port := free_port())]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:

        def post(body: bytes) -> http.client.HTTPConnection:
            connection = http.client.HTTPConnection("127.0.0.1", port)
            connection.request("POST", "/", body, {"Content-Type": "application/json"})
            return connection

        try:
            time.sleep(10)
            with closing(post(b'{"text": "\\ud83d"}')) as cut:
                print(f"half a character in one answer: Litestar gives {cut.getresponse().status}")
            with closing(post(b"{}")):
                time.sleep(0.5)
            print(f"the client hangs up: Litestar's handler {server.stdout.readline().strip()}")
        finally:
            server.kill()


if __name__ == "__main__":
    clients()
    framework()
