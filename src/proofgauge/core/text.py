"""Bytes, half characters, byte order marks and line ends, each dealt with in one place."""

import difflib
import json
import re
from typing import Any

BOM = "\ufeff"


def decoded(data: bytes | bytearray) -> str:
    """For what a program or a server said, which must never fail to be shown."""
    return data.decode("utf-8-sig", "replace")


def encoded(text: str) -> bytes:
    """Half a surrogate pair, as in a reply that was cut short, becomes `?`."""
    return text.encode(errors="replace")


def json_of(value: Any) -> bytes:
    """For what Python's `json` read. It takes NaN and half characters, and msgspec does not."""
    return encoded(json.dumps(value, ensure_ascii=False))


def normalised(text: str) -> str:
    """As Lean reads it."""
    return encoded(text.removeprefix(BOM).replace("\r\n", "\n")).decode()


def line_end_of(saved: bytes) -> str:
    """That of most of its first lines, which new lines get."""
    start = saved[: 1 << 16]
    return "\r\n" if 2 * start.count(b"\r\n") > start.count(b"\n") else "\n"


def saved_like(saved: str, text: str) -> str:
    """`text` is `saved`, normalised and changed. Each line that stays keeps its own end, and the
    file its byte order mark."""
    old, new = normalised(saved).split("\n"), text.split("\n")
    own, usual = re.findall(r"\r?\n", saved), line_end_of(encoded(saved))
    ends = [usual] * len(new)
    if len(set(own)) > 1:
        for was, now, size in difflib.SequenceMatcher(None, old[:-1], new).get_matching_blocks():
            ends[now : now + size] = own[was : was + size]
    return BOM * saved.startswith(BOM) + "".join(map(str.__add__, new, [*ends[:-1], ""]))


def file_diff(old: str, new: str, names: tuple[str, str]) -> str:
    before, after = (re.findall(r"[^\n]*\n|[^\n]+", text) for text in (old, new))
    lines = difflib.unified_diff(before, after, *names)
    return "".join(
        line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n" for line in lines
    )
