"""Finds the blocks of a model's reply that may be Lean. What each one is, Lean's parser decides."""

import re
from dataclasses import dataclass

from proofgauge.core import Message

MAX_BLOCKS = 32
FENCE = re.compile(r"(?P<before>[^`\n]*?)(?P<ticks>`{3,}|~{3,})[ \t]*(?P<tag>[\w+-]*)[^`\n]*")
ONE_LINE = re.compile(r"[^`\n]*```(?:lean4?\s)?(?P<code>.+?)```[^`\n]*", re.IGNORECASE)
LEXEME = re.compile(r'/-|-/|--|"(?:[^"\\]|\\.)*+"')
THINKING_ENDS = re.compile(r"</think(?:ing)?>")
THINKING_STARTS = re.compile(r"\s*<think(?:ing)?>")


@dataclass(frozen=True)
class Block:
    text: str
    line: int = 0
    column: int = 0

    def locate(self, message: Message) -> Message:
        """From positions in the block to positions in the reply."""

        def moved(line: int | None, column: int | None) -> tuple[int | None, int | None]:
            if line is None or column is None:
                return None, None
            return line + self.line, column + (self.column if line == 1 else 0)

        line, column = moved(message.line, message.column)
        end_line, end_column = moved(message.end_line, message.end_column)
        return Message(
            severity=message.severity,
            text=message.text,
            line=line,
            column=column,
            end_line=end_line,
            end_column=end_column,
        )

    def after(self, count: int) -> "Block":
        skipped = self.text[:count]
        lines = skipped.count("\n")
        column = count - skipped.rfind("\n") - 1 if lines else self.column + count
        return Block(self.text[count:], self.line + lines, column)


def split_reply(reply: str, header: str) -> tuple[list[Block], bool]:
    """The candidate blocks, and whether they stood in fences. `reply` has LF line ends."""
    whole = Block(reply)
    if ends := list(THINKING_ENDS.finditer(reply)):
        whole = whole.after(ends[-1].end())
    elif THINKING_STARTS.match(reply):
        return [], False
    fenced = _fenced(whole)
    blocks = [_without_header(block, header) for block in (fenced or [whole])[-MAX_BLOCKS:]]
    return blocks, bool(fenced)


def _comment_depth(line: str, depth: int) -> int:
    for lexeme in LEXEME.finditer(line[:2000]):
        if lexeme[0] == "/-":
            depth += 1
        elif lexeme[0] == "-/":
            depth = max(0, depth - 1)
        elif lexeme[0] == "--" and depth == 0:
            break
    return depth


def _fenced(whole: Block) -> list[Block]:
    lines = whole.text.split("\n")
    found: list[tuple[str, Block]] = []
    opened: re.Match[str] | None = None
    start = depth = 0
    last_comment_end = max((n for n, line in enumerate(lines) if "-/" in line), default=-1)

    def block(stop: int, tail: str = "") -> Block:
        column = whole.column if start == 0 else 0
        return Block("\n".join([*lines[start:stop], tail]), whole.line + start, column)

    for number, line in enumerate(lines):
        # A docstring may hold fences of its own. A comment that never ends hides none.
        hidden = depth > 0 and number <= last_comment_end
        has_fence = ("```" in line or line.lstrip().startswith("~~~")) and len(line) < 2000
        fence = FENCE.fullmatch(line) if has_fence and not hidden else None
        if fence and ("--" in fence["before"] or _comment_depth(fence["before"], 0)):
            fence = None
        if fence is None:
            if has_fence and not (opened or hidden) and (inline := ONE_LINE.fullmatch(line)):
                column = inline.start("code") + (whole.column if number == 0 else 0)
                if "--" not in line[: inline.start("code")]:
                    found.append(("", Block(inline["code"], whole.line + number, column)))
            depth = _comment_depth(line, depth)
        elif opened and not _is_lean(fence["tag"], or_blank=False):
            found.append((opened["tag"], block(number, fence["before"])))
            opened, depth = None, 0
        else:
            if not opened and not found and not fence["tag"] and _is_last_fence(lines, number):
                # The prompt opened the fence that this line closes, or the reply was cut short.
                found.append(("", block(number, fence["before"])))
            opened, start, depth = fence, number + 1, 0
    if opened and (rest := block(len(lines))).text.strip():
        found.append((opened["tag"], rest))
    return [block for tag, block in found if _is_lean(tag)] or [block for _, block in found]


def _is_lean(tag: str, or_blank: bool = True) -> bool:
    return tag.lower().startswith("lean") or (or_blank and not tag)


def _is_last_fence(lines: list[str], number: int) -> bool:
    return not any("```" in line or "~~~" in line for line in lines[number + 1 :])


def _without_header(block: Block, header: str) -> Block:
    """A whole file repeats the header, which has been elaborated already."""
    repeated = header.strip()
    start = len(block.text) - len(block.text.lstrip())
    if repeated and block.text.startswith(repeated + "\n", start):
        block = block.after(start + len(repeated) + 1)
    return block
