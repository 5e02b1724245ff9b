"""Finds the proof in a reply."""

import re
from collections.abc import Callable

from proofgauge.core.model import after_reasoning

FENCE = re.compile(r"^[ \t]*```(?:(?P<inline>[^`\n]+)```)?.*$", re.MULTILINE)


def proof_in(reply: str, is_label: Callable[[str], bool]) -> tuple[str, int]:
    """The text to be read as a proof, and the number of lines before it.

    That is the whole reply, less its reasoning, unless it has a fenced block. Of a whole theorem,
    only the proof is taken.
    """
    start, end = len(reply) - len(after_reasoning(reply)), len(reply)
    if not start and reply.lstrip().startswith("<think>"):
        return "", 0
    marks = list(FENCE.finditer(reply, start))
    fences = [mark for mark in marks if not mark["inline"]]
    if len(fences) == 1 and _ends_a_completion(reply[start : fences[0].start()], is_label):
        end = fences[0].start()
    elif fences:
        last = (len(fences) - 1) // 2 * 2
        start = fences[last].end()
        end = fences[last + 1].start() if last + 1 < len(fences) else end
    elif marks:
        start, end = marks[-1].span("inline")
    opening = reply.rfind("$=", start, end)
    start = start if opening < 0 else opening + 2
    closing = reply.find("$.", start, end)
    if closing >= 0 and (opening >= 0 or not reply[closing + 2 : end].strip()):
        end = closing
    return reply[start:end], reply.count("\n", 0, start)


def _ends_a_completion(before: str, is_label: Callable[[str], bool]) -> bool:
    """Whether a lone fence closes a block that the prompt opened."""
    words = before.split(maxsplit=2)[:2]
    return bool(words) and all(word in ("(", ")", "?", "$.") or is_label(word) for word in words)
