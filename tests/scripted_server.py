"""An OpenAI-compatible server on loopback that does what a test tells it to."""

import json
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

USAGE = {"prompt_tokens": 100, "completion_tokens": 10}


class Exchange(BaseHTTPRequestHandler):
    disable_nagle_algorithm = True

    def do_POST(self):
        self.body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        with self.server.lock:
            self.number = len(self.server.requests)
            self.server.requests.append(self)
        with suppress(ConnectionError):
            self.server.script(self)

    def log_message(self, *_):
        pass

    @property
    def prompt(self):
        return self.body.get("prompt") or self.body["messages"][0]["content"]

    def raw(self, data, status=200, **headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        self.wfile.write(data if isinstance(data, bytes) else json.dumps(data).encode())

    def refuse(self, status, message, **headers):
        self.raw({"error": {"message": message}}, status, **headers)

    def say(self, text, finish="stop", reasoning=None, usage=USAGE, cut=False):
        """Streams if asked to. `cut` ends the connection half way."""
        key = "message" if "messages" in self.body else None
        if not self.body.get("stream"):
            content = (
                {key: {"content": text, "reasoning_content": reasoning}} if key else {"text": text}
            )
            self.raw({"choices": [{"finish_reason": finish, **content}], "usage": usage})
            return
        pieces = [text[n : n + 5] for n in range(0, len(text), 5)]
        choices = [{"delta": {"reasoning_content": reasoning}}] if reasoning else []
        role = {"role": "assistant"}
        choices += [
            {"delta": {**(role if not n else {}), "content": piece}} if key else {"text": piece}
            for n, piece in enumerate(pieces)
        ]
        self._stream(choices, finish, usage, cut)

    def _stream(self, choices, finish, usage, cut=False):
        choices = [*choices, {"delta": {}, "finish_reason": finish}]
        usage = usage and {"total_tokens": sum(usage.values()), **usage}
        events = [
            *({"choices": [{"index": 0, **c}]} for c in choices),
            {"choices": [], "usage": usage},
        ]
        about = {"id": "reply", "object": "chat.completion.chunk", "created": 0, "model": "m"}
        lines = [*(json.dumps(about | event) for event in events), "[DONE]"]
        data = "".join(f"data: {line}\n\n" for line in lines[: 1 if cut else None]).encode()
        self.raw(data, Content_Type="text/event-stream")

    def call(self, *calls, text="", reasoning=None, **extra):
        """Native calls, each a name and its arguments, streamed in pieces."""
        deltas = [{"role": "assistant", "content": text, "reasoning_content": reasoning}]
        for index, (name, arguments) in enumerate(calls):
            written = arguments if isinstance(arguments, str) else json.dumps(arguments)
            pieces = [
                {
                    "id": f"call_{self.number}_{index}",
                    "type": "function",
                    "function": {"name": name},
                    **extra,
                }
            ]
            pieces += [
                {"function": {"arguments": written[n : n + 7]}} for n in range(0, len(written), 7)
            ]
            deltas += [
                {"tool_calls": [{"index": index, **piece}]} for n, piece in enumerate(pieces)
            ]
        self._stream([{"delta": delta} for delta in deltas], "tool_calls", USAGE)

    @property
    def turn(self):
        return sum(message["role"] == "assistant" for message in self.body["messages"])


class ScriptedServer(ThreadingHTTPServer):
    request_queue_size = 256

    def __init__(self, script):
        super().__init__(("127.0.0.1", 0), Exchange)
        self.script = script
        self.requests = []
        self.lock = threading.Lock()
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()
