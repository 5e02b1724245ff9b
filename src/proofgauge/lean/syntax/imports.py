"""Reads which modules a Lean file imports, and no further."""

import re
from collections.abc import Iterator

from proofgauge.core.text import BOM

PART = re.compile(r"«[^»]*»|(?:[\w'!?]|[^\x00-\x7f\s«»])+")
WORD = re.compile(rf"(?:{PART.pattern})(?:\.(?:{PART.pattern}))*")
BLANKS = re.compile(r"(?>(?:\s+|--[^\n]*)*)")
NESTING = re.compile(r"/-|-/")


def _words(text: str) -> Iterator[str]:
    position = 0
    while blanks := BLANKS.match(text, position):
        position = blanks.end()
        if word := WORD.match(text, position):
            position = word.end()
            yield word[0]
        elif text.startswith("/-", position) and not text.startswith(("/--", "/-!"), position):
            depth, position = 1, position + 2
            while depth and (bracket := NESTING.search(text, position)):
                depth, position = depth + (1 if bracket[0] == "/-" else -1), bracket.end()
            if depth:
                return
        else:
            return


def imports_in(text: str) -> list[str]:
    """As they are written, after the `Init` that Lean adds."""
    names, has_prelude = [], False
    words = _words(text.removeprefix(BOM))
    for word in words:
        if word == "import":
            name = next(words, "")
            names.append(next(words, "") if name == "all" else name)
        elif word == "prelude":
            has_prelude = True
        elif word not in ("module", "public", "meta"):
            break
    return ([] if has_prelude else ["Init"]) + [name for name in names if name]


def module_stem(name: str) -> str:
    """The path of its source or its compiled file, with no suffix."""
    return "/".join(part.strip("«»") for part in re.findall(r"«[^»]*»|[^.]+", name))
