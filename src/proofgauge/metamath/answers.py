"""Finds the proof in a reply, and makes a whole proof of one that has no syntax steps."""

import re
from collections.abc import Callable
from contextlib import suppress

from proofgauge.core.model import after_reasoning
from proofgauge.metamath import _native
from proofgauge.metamath.database.model import Database, NoGrammar
from proofgauge.metamath.database.reading import words_of
from proofgauge.metamath.written_steps import NUMBERED, WORKSHEET, StepReader, Unreadable

FENCE = re.compile(r"^[ \t]*```(?:(?P<inline>[^`\n]+)```)?.*$", re.MULTILINE)
NO_PROOF = re.compile(r"\$=\s*(\?\s*)?(\$|\Z)")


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
    if opening >= 0 and NO_PROOF.match(reply, opening, end) and _has_steps(reply[start:end]):
        return reply[start:end], reply.count("\n", 0, start)
    start = start if opening < 0 else opening + 2
    closing = reply.find("$.", start, end)
    if closing >= 0 and (opening >= 0 or not reply[closing + 2 : end].strip()):
        end = closing
    return reply[start:end], reply.count("\n", 0, start)


def _ends_a_completion(before: str, is_label: Callable[[str], bool]) -> bool:
    """Whether a lone fence closes a block that the prompt opened."""
    words = before.split(maxsplit=2)[:2]
    is_labels = all(word in ("(", ")", "?", "$.") or is_label(word) for word in words)
    return bool(words) and (is_labels or WORKSHEET.match(before) is not None)


def _has_steps(text: str) -> bool:
    lines = text.split("\n")
    return any(WORKSHEET.match(line) or NUMBERED.match(line) or "|-" in line[:9] for line in lines)


def _whole_proof(database: Database, theorem: int, text: str) -> str:
    """What the verifier is to read. Raises `Unreadable` for a step that does not follow."""
    with suppress(NoGrammar):
        if database.library.tree(theorem) is None or database.is_syntax(theorem):
            return text
        reader = StepReader(database, theorem)
        labels = reader.logical_labels(text)
        if steps := labels or reader.written(text):
            try:
                return database.library.proof_of_steps(theorem, steps, bool(labels))
            except _native.Refusal as refusal:
                raise Unreadable(words_of(refusal.args[0]), refusal.args[0].line) from None
    return text


def checked(
    database: Database, theorem: int, text: str
) -> tuple[str, "_native.Fault | None", list[int], list[tuple[str, str]]]:
    """The whole proof, and what the verifier says of it. Raises `Unreadable`."""
    fault, assertions, pairs = database.native.check(theorem, text)
    is_compressed = text.lstrip().startswith("(") and not _has_steps(text)
    if fault and not is_compressed and (proof := _whole_proof(database, theorem, text)) != text:
        return proof, *database.native.check(theorem, proof)
    return text, fault, assertions, pairs
