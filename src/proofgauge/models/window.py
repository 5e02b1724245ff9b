"""Finds, in a server's refusal, a limit on the reply that it would take."""

from typing import NamedTuple

from proofgauge.models.refusals import Refusal

WINDOW = (
    r"(?:context (?:length|size|window) (?:is only|is|of)|max_model_len\D{0,20}"
    r"|`max_new_tokens` must be <=|context limit: \d+ \+ \d+ >) ?(\d{1,9})"
)
# Newer vLLMs stop counting at the first token too many, so their "at least" is no count.
PROMPT = (
    r"(?:request has|prompt contains) (\d{1,9}) input tokens|input \((\d{1,9}) tokens\)"
    r"|(\d{1,9}) (?:in the messages|in your prompt|tokens from the input|`inputs` tokens)"
    r"|context limit: (\d{1,9}) \+"
)
CAP = r"(?:at most|less than or equal to|<=|\d >|\[1,) ?`?(\d{1,9})"
LIMITS = ("max_tokens", "max_completion_tokens")
# With less room than this, the prompt is what is too long.
LEAST = 16


class Room(NamedTuple):
    tokens: int
    # The most that any prompt leaves.
    at_best: int


def room_for_reply(refusal: Refusal, limit: int, estimate: int) -> Room | None:
    """Less than the refused `limit`, or None if a lower one is of no use.

    `estimate` is our own count of the prompt's tokens.
    """
    if refusal.is_overflow and (found := refusal.says(WINDOW)):
        window = int(found[1])
        if counted := refusal.says(PROMPT):
            # Some SGLangs refuse a request that fills the window exactly.
            tokens = min(window - int(next(filter(None, counted.groups()))), limit) - 1
        elif refusal.says(r"\brequest(ed)?\b"):
            tokens = window - max(estimate, (window - limit) * 5 // 4 + 32)
            tokens = tokens if LEAST <= tokens < limit else min(limit, window) // 2
        else:
            return None
        return Room(tokens, window) if tokens >= LEAST else None
    found = refusal.says(CAP) if refusal.objected_to(LIMITS) else None
    cap = int(found[1]) if found else 0
    return Room(cap, cap) if LEAST <= cap < limit else None
