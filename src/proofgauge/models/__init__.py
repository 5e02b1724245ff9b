"""Language models, at an endpoint or on this machine."""

from typing import Literal

import msgspec


class Sampling(msgspec.Struct, frozen=True, kw_only=True):
    """What is None is left to the model's own default."""

    api: Literal["chat", "completions"] = "chat"
    max_tokens: int
    temperature: float | None = None
    top_p: float | None = None
    reasoning_effort: str | None = None
    extra_body: dict[str, object] = {}
