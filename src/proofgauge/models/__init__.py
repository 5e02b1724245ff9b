"""Language models, at an endpoint or on this machine."""

from collections.abc import Sequence
from typing import Literal

import msgspec

from proofgauge.core import Turn

FENCE = "```"


class Sampling(msgspec.Struct, frozen=True, kw_only=True):
    """What is None is left to the model's own default."""

    api: Literal["chat", "completions"] = "chat"
    max_tokens: int
    temperature: float | None = None
    top_p: float | None = None
    reasoning_effort: str | None = None
    extra_body: dict[str, object] = {}

    def stop_for(self, turns: Sequence[Turn]) -> str | None:
        """A plain completion inside an open fence ends with it. Left alone, a model would go on to
        theorems of its own."""
        is_open = sum(turn.content.count(FENCE) for turn in turns) % 2
        return FENCE if self.api == "completions" and is_open else None
