"""PutnamBench leaves the answer to a "find all…" problem as `sorry`, with the official one in a
comment. It is filled in, or kept from the model for the judge."""

import re
from contextlib import suppress
from pathlib import Path

import msgspec

HIDDEN_ANSWER = re.compile(
    r"^(?P<lead>(?:noncomputable )?abbrev (?P<name>\w+_solution)\b[^\n]*?:=)"
    r"[ \t]*sorry[ \t]*\n--(?P<answer>[^\n]+)",
    re.MULTILINE,
)


class _Informal(msgspec.Struct):
    problem_name: str
    tags: list[str] = []


def with_official_answers(text: str) -> str:
    return HIDDEN_ANSWER.sub(lambda found: f"{found['lead']} {found['answer'].strip()}", text)


def with_open_answers(text: str) -> str:
    return HIDDEN_ANSWER.sub(lambda found: f"{found['lead']} sorry", text)


def official_answers(text: str) -> dict[str, str]:
    return {found["name"]: found["answer"].strip() for found in HIDDEN_ANSWER.finditer(text)}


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
