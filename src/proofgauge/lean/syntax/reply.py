"""Finds the blocks of a model's reply that may be Lean. What each one is, Lean's parser decides."""

import functools
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

import msgspec

from proofgauge.core import Message
from proofgauge.lean.syntax.marks import STARTS_PROSE, Stretch, stretches

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

MAX_BLOCKS = 32
Kind = Literal["lean", "bare", "loose"]
IN_BACKTICKS = re.compile(r"\s*+`(?P<code>[^`]++)`\.?\s*")
DECLARES = re.compile(r"^(?:theorem|lemma|example|def|instance|by)\b", re.MULTILINE)
CORRECTION = re.compile(
    r"(?i)\b(?:fix(?:ed)?|fail(?:s|ed)|wrong|mistake|oops|correct(?:ed|ion)|remove|simpler|shorter"
    r"|(?:not|n't) work)\b"
)
LAST_SENTENCE = re.compile(r"\n[A-Z][a-z']+(?: [\w`',-]+){2,40}[.!]\s*\Z")


@dataclass(frozen=True)
class Block:
    text: str
    # For each of its lines, the line and the column of the reply at which that starts.
    origins: tuple[tuple[int, int], ...] = ((1, 0),)
    kind: Kind = "loose"
    in_answer_tags: bool = False
    # Whether the words before it announce a correction.
    revises: bool = False


def locate(blocks: Sequence[Block], messages: Sequence[Message]) -> list[Message]:
    """From lines that count through the blocks, to places in the reply. Line 0 is no place."""
    origins = [origin for block in blocks for origin in block.origins] if messages else []

    def moved(line: int | None, column: int | None) -> tuple[int | None, int | None]:
        if not line or line < 0 or column is None:
            return None, None
        origin = origins[min(line, len(origins)) - 1]
        return origin[0], origin[1] + column

    def located(message: Message) -> Message:
        line, column = moved(message.line, message.column)
        end_line, end_column = moved(message.end_line, message.end_column)
        return msgspec.structs.replace(
            message, line=line, column=column, end_line=end_line, end_column=end_column
        )

    return [located(message) for message in messages]


def split_reply(reply: str) -> list[Block]:
    """The candidates, in order. `reply` has LF line ends."""
    found = stretches(reply)
    tags = {stretch.fence.tag for stretch in found if stretch.fence and not stretch.fence.is_inline}
    has_lean = any(not tag or tag.startswith("lean") for tag in tags)

    def is_candidate(stretch: Stretch) -> bool:
        fence, span = stretch.fence, (reply, stretch.start, stretch.stop)
        if fence is None:
            if len(found) == 1 or DECLARES.search(*span):
                return True
            return stretch.leads and not STARTS_PROSE.match(*span)
        if fence.tag.startswith("lean"):
            return True
        if fence.is_inline:
            return not tags or DECLARES.match(reply[stretch.start : stretch.stop]) is not None
        return not fence.tag or not has_lean

    candidates = [index for index, stretch in enumerate(found) if is_candidate(stretch)]
    # A long explanation must not push out the theorem that it follows.
    earlier = candidates[:-MAX_BLOCKS]
    declaring = [n for n in earlier if DECLARES.search(reply, found[n].start, found[n].stop)]
    chosen = declaring[-MAX_BLOCKS:] + candidates[-MAX_BLOCKS:]
    return [_block(reply, found[index], found[index - 1] if index else None) for index in chosen]


def _block(reply: str, stretch: Stretch, before: Stretch | None) -> Block:
    start, stop, fence = stretch.start, stretch.stop, stretch.fence
    kind: Kind = "loose" if fence is None else "lean" if fence.tag.startswith("lean") else "bare"
    if fence is None and (ticked := IN_BACKTICKS.fullmatch(reply, start, stop)):
        (start, stop), kind = ticked.span("code"), "bare"
    elif fence is None and (sentence := LAST_SENTENCE.search(reply, start, stop)):
        stop = sentence.start()
    lines = reply[start:stop].split("\n")
    is_block = fence is not None and not fence.is_inline
    margins = _margins(fence.containers, lines) if fence and is_block else [0] * len(lines)
    first, column = reply.count("\n", 0, start) + 1, start - reply.rfind("\n", 0, start) - 1
    is_prose = before is not None and before.fence is None
    words = reply[max(before.start, before.stop - 300) : before.stop] if before and is_prose else ""
    return Block(
        "\n".join(line[margin:] for line, margin in zip(lines, margins, strict=False)),
        tuple((first + n, margin + (0 if n else column)) for n, margin in enumerate(margins)),
        kind,
        stretch.in_answer_tags,
        CORRECTION.search(words) is not None,
    )


@functools.cache
def _commonmark() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    # Models indent a fence by four blanks, and mean no block of indented code.
    return MarkdownIt("zero").enable(["blockquote", "fence"]).disable("inline")


def _margins(containers: str, lines: list[str]) -> list[int]:
    """How much of each line belongs to the quotes and lists around the fence, while they last."""
    quotes, _, indent = re.sub(r"[^>\t]", " ", containers).rpartition(">")
    quotes += ">" if ">" in containers else ""
    # Code that stands left of its fence keeps its shape.
    inner = [line.split(">", quotes.count(">"))[-1] for line in lines]
    least = min((len(line) - len(line.lstrip()) for line in inner if line.strip()), default=0)
    # Whatever fence is left in the lines is inside a string or a comment.
    content = re.sub(r"[`\r\0]", "_", "\n".join(lines))
    tokens = _commonmark().parse(f"{quotes}{indent[:least]}```\n{content}")
    kept = next((token.content for token in tokens if token.type == "fence"), "").split("\n")
    return [max(0, len(line) - len(code)) for line, code in zip(lines, kept, strict=False)]
