"""The real server in a process of its own, and the published Kimina client."""

import json
import os
import re
import socket
import subprocess
import sys
import threading
import typing
from contextlib import contextmanager

import httpx
import psutil
import typing_extensions
from helpers import command

SPIN = "partial def spin (n : Nat) : IO Unit := spin (n + 1)\n#eval spin 0\n"


def kimina_client():
    """Before Python 3.12, it imports only with the `TypedDict` that pydantic wants."""
    original = typing.TypedDict
    if sys.version_info < (3, 12):
        typing.TypedDict = typing_extensions.TypedDict
    try:
        import kimina_client
    finally:
        typing.TypedDict = original
    return kimina_client


class Server:
    def __init__(self, process):
        self.process = process
        self.log = []
        for line in process.stderr:
            self.log.append(line)
            if found := re.search(r"^Serving .* at (\S+)", line):
                break
        else:
            raise AssertionError("".join(self.log))
        threading.Thread(target=lambda: self.log.extend(process.stderr), daemon=True).start()
        self.url = found[1]
        self.http = httpx.Client(base_url=self.url, timeout=120, trust_env=False)

    def results(self, *codes, **settings):
        snippets = [{"id": str(n), "code": code} for n, code in enumerate(codes)]
        reply = self.http.post("/api/check", json={"snippets": snippets, **settings})
        assert reply.status_code == 200, reply.text
        return reply.json()["results"]

    def result(self, code, **settings):
        return self.results(code, **settings)[0]

    def metric(self, name):
        found = re.search(rf"^{re.escape(name)} (\S+)", self.http.get("/metrics").text, re.M)
        return float(found[1]) if found else 0.0

    def workers(self):
        return psutil.Process(self.process.pid).children(recursive=True)


@contextmanager
def serving(*flags, env=None, port=0):
    process = subprocess.Popen(
        command("serve", "--port", port, *flags),
        stderr=subprocess.PIPE,
        text=True,
        env={k: v for k, v in os.environ.items() if not k.endswith("_API_KEY")} | (env or {}),
    )
    try:
        server = Server(process)
        with server.http:
            yield server
    finally:
        process.kill()
        process.wait()
    assert "Traceback" not in "".join(server.log), "".join(server.log)


@contextmanager
def pending(server, path, body):
    """A request whose client hangs up at the end."""
    content = json.dumps(body).encode()
    key = server.http.headers.get("Authorization", "none")
    url = httpx.URL(server.url)
    with socket.create_connection((url.host, url.port)) as connection:
        head = f"POST {path} HTTP/1.1\r\nHost: x\r\nAuthorization: {key}\r\n"
        connection.sendall(f"{head}Content-Length: {len(content)}\r\n\r\n".encode() + content)
        yield


def errors(result):
    return [m["data"] for m in result["response"].get("messages", ()) if m["severity"] == "error"]


def is_valid(result):
    """As Kimina's client has it."""
    return "error" not in result and not errors(result) and not result["response"].get("sorries")
