"""MA-ProofBench's own predictions, prompts and rule, so that its scores can stand beside ours.

The rule is the benchmark's, weaknesses included. It never decides what we accept.
"""

import ast
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

BANNED = re.compile(r"\b(?:axiom|opaque|unsafe|unsound)\b")
PREAMBLE = ("import ", "open ", "set_option ")
BLOCK_START = re.compile(
    r"^(?=(?:noncomputable|def|lemma|theorem|instance|example|variable|open|namespace|section|end"
    r"|class|structure)\b)",
    re.MULTILINE,
)
HELPERS = (
    "def ",
    "noncomputable def ",
    "instance ",
    "noncomputable instance ",
    "structure ",
    "class ",
    "lemma ",
)


class Problem(msgspec.Struct):
    id: int | str
    split: str
    formal_statement: str
    header: str
    informal_statement: str = ""
    topic: str = ""
    tag: str = ""


class Predictions(msgspec.Struct):
    id: int | str
    lean_candidates: list[str | None] = []
    raw_outputs: list[str | None] = []
    # Our additions: each reply's finish reason and tokens, and whether the prompt was theirs.
    details: list[dict[str, Any]] = []
    comparable_prompt: bool = True

    def answers(self) -> list[str | None]:
        """An empty raw output is a failed request. Files with none at all still have their code."""
        if not self.raw_outputs:
            return [code or "" for code in self.lean_candidates]
        return [raw if raw and raw.strip() else None for raw in self.raw_outputs]


def prompts_in(checkouts: Iterable[Path]) -> dict[str, str]:
    """Read as data: the file is not run."""
    for checkout in checkouts:
        with suppress(OSError, SyntaxError, ValueError, RecursionError):
            for statement in ast.parse((checkout / "evaluation" / "config.py").read_bytes()).body:
                match statement:
                    case ast.Assign(targets=[ast.Name("INFERENCE_PROMPT_TEMPLATES")], value=value):
                        return msgspec.convert(ast.literal_eval(value), dict[str, str])
    return {}


def candidate(reply: str, header: str, whole_reply: bool = False) -> str:
    """The file that the benchmark would compile for a reply."""
    if whole_reply:
        return with_header(reply, header)
    thoughts = re.split(r"(?i)(</?think>)", reply)
    kept: list[str] = []
    opened_at = None
    for piece in thoughts:
        if piece.lower() == "</think>":
            del kept[opened_at or 0 :]
            opened_at = None
        else:
            opened_at = len(kept) if piece.lower() == "<think>" and opened_at is None else opened_at
            kept.append(piece)
    parts = "".join(kept).split("```")
    blocks = [part.partition("\n")[2] for part in parts[1:-1:2] if "\n" in part]
    code = blocks[-1] if blocks else parts[-1].partition("\n")[2] if len(parts) > 1 else ""
    return with_header(code, header)


def with_header(code: str, header: str) -> str:
    """The reply's leading `import`, `open` and `set_option` lines are pooled with the header's."""
    lines = code.strip().split("\n")
    if not code.strip():
        return ""
    leading = 0
    for number, line in enumerate(map(str.strip, lines), 1):
        if line.startswith(PREAMBLE):
            leading = number
        elif line and not line.startswith("--"):
            break
    pooled = sorted({line.strip() for line in header.split("\n") + lines[:leading]})
    scoped = [line for line in pooled if line.startswith("open scoped ")]
    plain = [line for line in pooled if line.startswith("open ") and line not in scoped]
    opens = [
        " ".join(
            [keyword, *sorted({n for line in group for n in line.removeprefix(keyword).split()})]
        )
        for keyword, group in (("open", plain), ("open scoped", scoped))
        if group
    ]
    body = "\n".join(line for line in lines[leading:] if not line.strip().startswith("import "))
    groups = (
        [line for line in pooled if line.startswith("import ")],
        opens,
        [line for line in pooled if line.startswith("set_option ")],
        [body.strip()],
    )
    return "\n\n".join(filter(None, map("\n".join, groups)))


def _uncommented(code: str) -> str:
    # The benchmark does not know that comments nest.
    pieces = code.split("-/")
    closed = [piece.partition("/-")[0] if "/-" in piece else piece + "-/" for piece in pieces[:-1]]
    return re.sub(r"--.*", "", "".join([*closed, pieces[-1]]))


def _respaced(code: str) -> str:
    code = "\n".join(line.rstrip() for line in code.splitlines())
    code = " := ".join(part.strip() for part in code.split(":="))
    return re.sub(r"\n{3,}", "\n\n", re.sub(r"[ \t]{2,}", " ", code)).strip()


def text_check_fault(code: str, formal_statement: str) -> str | None:
    """Why the benchmark would not even compile this."""
    if not code.strip():
        return "empty code"
    if word := BANNED.search(_uncommented(code)):
        return f"the word `{word[0]}`"
    blocks = BLOCK_START.split(_uncommented(formal_statement))
    respaced = _respaced(code)
    for block in blocks:
        required = re.split(r":=\s*by", block)[0] if block.startswith("lemma ") else block
        if block.startswith(HELPERS) and _respaced(required) not in respaced:
            return f"a helper is missing or changed: {block.splitlines()[0][:100]}"
    names = [
        found[1] for block in blocks if (found := re.match(r"theorem\s+([A-Za-z_][\w']*)", block))
    ]
    if names and names[-1] not in _uncommented(code):
        return f"the name `{names[-1]}` is missing"
    return None


def first_statement(code: str) -> str | None:
    """The benchmark takes a difference in this text for a changed statement."""
    code = _uncommented(code)
    start = re.search(r"theorem\s+\S", code)
    stop = start and re.compile(r":=\s*by").search(code, start.end())
    return " ".join(code[start.start() : stop.start()].split()) if start and stop else None
