"""The messages that OpenAI-compatible servers take, and their replies, streamed or whole."""

import json
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from proofgauge.core import Reply, Turn, Usage
from proofgauge.core.model import ToolCall
from proofgauge.core.text import json_of
from proofgauge.models.refusals import Refusal

MAX_BODY_BYTES = 256 << 20
CHARACTERS_PER_TOKEN = 3


class Garbled(Exception):
    """The body is not a finished reply."""


def message_of(turn: Turn) -> dict[str, object]:
    message: dict[str, object] = {"role": turn.role, "content": turn.content}
    if turn.calls:
        message["content"] = turn.content or None
        message["tool_calls"] = [
            {"id": c.id, "type": "function", "function": {"name": c.name, "arguments": c.arguments}}
            | ({"extra_content": c.extra_content} if c.extra_content else {})
            for c in turn.calls
        ]
    if turn.reasoning:
        message["reasoning_content"] = turn.reasoning
    return message | ({"tool_call_id": turn.call_id} if turn.call_id else {})


@dataclass
class _Call:
    index: object
    id: str
    name: str = ""
    arguments: list[str] = field(default_factory=list)
    extra_content: dict[str, Any] | None = None


@dataclass
class Assembly:
    """A reply, as its pieces arrive."""

    text: list[str] = field(default_factory=list)
    reasoning: list[str] = field(default_factory=list)
    finish_reason: str | None = None
    counts: tuple[int, int] | None = None
    log_probability: float | None = None
    calls: list[_Call] = field(default_factory=list)
    has_reasoning_content: bool = False

    def read(self, chunks: Iterable[bytes]) -> None:
        """Goes by content, since servers label streams wrongly and may ignore `stream`."""
        whole: list[bytes] = []
        streamed = is_error = False
        for line in _lines(chunks):
            if line.startswith(b"error:") or (is_error and line.startswith(b"data:")):
                raise Refusal.in_bytes(line.partition(b":")[2].strip())
            if line.startswith((b"event: error", b"event:error")):
                is_error = True
            elif line.startswith(b"data:"):
                streamed = True
                data = line[5:].strip()
                if data == b"[DONE]":
                    return
                if data:
                    self._add(data)
            elif not streamed and not line.startswith(b":"):
                whole.append(line)
        if is_error:
            raise Garbled("the server reports an error")
        if not streamed:
            self._add(b"\n".join(whole))
        elif self.finish_reason is None:
            raise Garbled("the stream ended early")

    def _add(self, data: bytes) -> None:
        try:
            body = json.loads(data)
            if body.get("error") or body.get("object") == "error":
                raise Refusal(body)
            match body.get("usage"):
                case {"prompt_tokens": int(prompt), "completion_tokens": int(completion)}:
                    self.counts = prompt, completion
            for choice in body.get("choices") or ():
                if not choice.get("index"):
                    self._add_choice(choice)
        except (ValueError, TypeError, AttributeError, KeyError, OverflowError, RecursionError):
            raise Garbled(f"the reply is malformed: {data[:100]!r}") from None

    def _add_choice(self, choice: dict[str, Any]) -> None:
        if choice.get("error"):
            raise Refusal(choice)
        part = choice.get("delta") or choice.get("message") or {}
        content = part.get("content") or part.get("refusal") or choice.get("text") or ""
        if isinstance(content, list):
            content = "".join(piece["text"] for piece in content if piece.get("type") == "text")
        reasoning = part.get("reasoning_content") or part.get("reasoning") or ""
        finish_reason = choice.get("finish_reason") or self.finish_reason
        if not all(isinstance(value, str) for value in (content, reasoning, finish_reason or "")):
            raise TypeError
        self.text.append(content)
        self.reasoning.append(reasoning)
        self.has_reasoning_content |= bool(part.get("reasoning_content"))
        self.finish_reason = finish_reason
        for piece in part.get("tool_calls") or ():
            self._add_call(piece, is_whole="message" in choice)
        if isinstance(scores := choice.get("logprobs"), dict):
            of_chat = (token.get("logprob") for token in scores.get("content") or ())
            for score in scores.get("token_logprobs") or of_chat:
                if isinstance(score, int | float) and -math.inf < score <= 0:
                    self.log_probability = (self.log_probability or 0.0) + score

    def _add_call(self, piece: dict[str, Any], is_whole: bool) -> None:
        """A stream's pieces go by their index. Some servers give none, or 0 for every call."""
        function, index, id_ = (
            piece.get("function") or {},
            piece.get("index"),
            piece.get("id") or "",
        )
        name, arguments = function.get("name") or "", function.get("arguments") or ""
        if not (isinstance(id_, str) and isinstance(name, str)):
            raise TypeError
        call = next((call for call in reversed(self.calls) if call.index == index), None)
        if call is None or is_whole or (name and call.name and (id_ != call.id or not id_)):
            self.calls.append(call := _Call(index, id_))
        call.name = call.name or name
        if isinstance(extra := piece.get("extra_content"), dict):
            call.extra_content = json.loads(json_of(extra))
        call.arguments.append(arguments if isinstance(arguments, str) else json.dumps(arguments))

    def usage(self, prompt: Sequence[Turn]) -> Usage:
        if self.counts:
            return Usage(calls=1, prompt_tokens=self.counts[0], completion_tokens=self.counts[1])
        written = sum(map(len, self.text + self.reasoning))
        written += sum(len(piece) for call in self.calls for piece in call.arguments)
        if not written:
            return Usage(calls=1)
        return Usage(
            calls=1,
            prompt_tokens=sum(len(turn.text) for turn in prompt) // CHARACTERS_PER_TOKEN,
            completion_tokens=-(-written // CHARACTERS_PER_TOKEN),
            estimated=True,
        )

    def reply(self) -> Reply:
        text, reasoning = _joined(self.text), _joined(self.reasoning)
        if self.finish_reason in (
            "content_filter",
            "error",
            "abort",
            "insufficient_system_resource",
        ):
            raise Garbled(f"the server stopped the reply ({self.finish_reason})")
        # A model that spends all its tokens on hidden reasoning did answer, with nothing.
        if not (text.strip() or reasoning.strip() or self.calls or self.finish_reason == "length"):
            raise Garbled("the reply is empty")
        return Reply(
            text=text,
            reasoning=reasoning or None,
            finish_reason=self.finish_reason,
            log_probability=self.log_probability,
            calls=tuple(
                ToolCall(_joined([c.name]), _joined(c.arguments), _joined([c.id]), c.extra_content)
                for c in self.calls
            ),
            wants_reasoning_back=bool(self.calls) and self.has_reasoning_content,
        )


def _joined(pieces: list[str]) -> str:
    """A surrogate pair may have been split between two events."""
    return "".join(pieces).encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _lines(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """Cuts at LF only: replies hold characters that Unicode takes for line ends."""
    pending = bytearray()
    size = 0
    for chunk in chunks:
        size += len(chunk)
        if size > MAX_BODY_BYTES:
            raise Garbled(f"the reply is over {MAX_BODY_BYTES >> 20} MB")
        pending += chunk
        if b"\n" in chunk:
            *complete, pending = pending.split(b"\n")
            yield from map(bytes, complete)
    yield bytes(pending)
