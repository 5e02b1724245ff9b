"""PutnamBench leaves the answer to a "find all…" problem as `sorry`, with the official one in a
comment. Left to the model, the answer could simply restate the problem."""

import re
from contextlib import suppress
from pathlib import Path

import msgspec

HIDDEN_ANSWER = re.compile(
    r"^(?P<lead>(?:noncomputable )?abbrev \w+_solution\b[^\n]*?:=)"
    r"[ \t]*sorry[ \t]*\n--(?P<answer>[^\n]+)",
    re.MULTILINE,
)


class _Informal(msgspec.Struct):
    problem_name: str
    tags: list[str] = []


def with_official_answers(text: str) -> str:
    return HIDDEN_ANSWER.sub(lambda found: f"{found['lead']} {found['answer'].strip()}", text)


def subjects(folder: Path) -> dict[str, list[str]]:
    """Each problem's tags, if the folder lies in a checkout of the benchmark."""
    for checkout in (folder, *folder.resolve().parents[:2]):
        with suppress(OSError, msgspec.DecodeError):
            data = (checkout / "informal" / "putnam.json").read_bytes()
            return {
                row.problem_name: row.tags
                for row in msgspec.json.decode(data, type=list[_Informal])
            }
    return {}
