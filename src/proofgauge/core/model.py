"""What passes between provers and language models."""

import hashlib
from collections.abc import Sequence
from typing import Any, Literal, Protocol

import msgspec


def estimate_tokens(text: str) -> int:
    """Where no tokenizer is at hand. It errs on the high side for Lean."""
    return -(-len(text.encode()) // 3)


def seed_from(seed: int | None, *place: object) -> int | None:
    """One seed for all calls would make every sample the same."""
    if seed is None:
        return None
    return int.from_bytes(hashlib.sha256(repr((seed, *place)).encode()).digest()[:4]) >> 1


class ToolSpec(msgspec.Struct, frozen=True):
    """`parameters` is the JSON Schema of an object."""

    name: str
    description: str
    parameters: dict[str, Any]


class ToolCall(msgspec.Struct, frozen=True, omit_defaults=True):
    """`arguments` is as the model wrote it, and may not be JSON."""

    name: str
    arguments: str
    id: str = ""
    # Gemini signs a call in this field, and refuses a conversation that has lost it.
    extra_content: dict[str, Any] | None = None


class Turn(msgspec.Struct, frozen=True, omit_defaults=True):
    role: Literal["system", "user", "assistant", "tool"]
    content: str
    # An assistant's calls, and the one that a tool's turn answers.
    calls: tuple[ToolCall, ...] = ()
    call_id: str = ""
    # What led to the calls, for a server that wants it back.
    reasoning: str = ""

    @property
    def text(self) -> str:
        """All of it that takes tokens."""
        calls = "".join(call.name + call.arguments for call in self.calls)
        return self.reasoning + self.content + calls


class Usage(msgspec.Struct, frozen=True, kw_only=True):
    """Reasoning counts as completion. `estimated` is set where a server gave no counts."""

    calls: int = 0
    prompt_tokens: int = 0
    completion_tokens: int = 0
    estimated: bool = False

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            calls=self.calls + other.calls,
            prompt_tokens=self.prompt_tokens + other.prompt_tokens,
            completion_tokens=self.completion_tokens + other.completion_tokens,
            estimated=self.estimated or other.estimated,
        )

    @property
    def tokens(self) -> int:
        return self.prompt_tokens + self.completion_tokens


class Prices(msgspec.Struct, frozen=True):
    """For a million tokens."""

    prompt: float
    completion: float

    def of(self, usage: Usage) -> float:
        return (usage.prompt_tokens * self.prompt + usage.completion_tokens * self.completion) / 1e6


class Reply(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """`adjusted` names the sampling settings that the server refused, and that were left out."""

    text: str
    reasoning: str | None = None
    finish_reason: str | None = None
    usage: Usage = Usage()
    adjusted: tuple[str, ...] = ()
    log_probability: float | None = None
    calls: tuple[ToolCall, ...] = ()
    # DeepSeek refuses earlier calls without their `reasoning_content`, and others that field.
    wants_reasoning_back: bool = False


class NoReply(Exception):
    """One sample could not be had, through no fault of the model's. Others may be."""

    def __init__(self, cause: str, usage: Usage | None = None) -> None:
        super().__init__(cause)
        self.usage = usage or Usage()


class PromptTooLong(NoReply):
    """Asking again would not help."""


class NoToolCalls(NoReply):
    """The model or its server takes no `tools`."""


Prompts = Sequence[Sequence[Turn]]
Replies = Sequence[Sequence[Reply | NoReply]]


class Model(Protocol):
    # The tokens of a prompt and its reply together, if that is known.
    window: int | None

    @property
    def settings(self) -> dict[str, Any]:
        """All that a reply depends on, besides the prompt and the seed. It has `max_tokens`."""

    def count_tokens(self, text: str) -> int: ...

    def complete(
        self, turns: Sequence[Turn], seed: int | None, tools: Sequence[ToolSpec] = ()
    ) -> Reply:
        """Thread-safe. `NoReply` costs one sample, and `ProofgaugeError` ends the run."""

    def sample(self, prompts: Prompts, count: int, seed: int | None, stop: str | None) -> Replies:
        """A batch, with up to `count` replies to each prompt and their log-probabilities."""

    def close(self) -> None: ...


def after_reasoning(reply: str) -> str:
    return reply.rpartition("</think>")[2]
