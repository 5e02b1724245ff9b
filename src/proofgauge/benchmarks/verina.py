"""Verina's tasks, as a function to write and its proof. The specification is given."""

import re
from pathlib import Path

from proofgauge.benchmarks.hole_files import WORD, cut
from proofgauge.core import InputError, Task
from proofgauge.core.files.source import read_source
from proofgauge.lean.syntax.text import declarations, last_part, masked

PART = re.compile(
    r"^(?P<indent>[ ]*)-- !benchmark @start (?P<name>\w+)[^\n]*\n"
    r"(?P<text>.*?)^[ ]*-- !benchmark @end (?P=name)\b[^\n]*\n?",
    re.MULTILINE | re.DOTALL,
)


def owns(path: Path, text: str) -> bool:
    return "-- !benchmark @start " in text


def task_of(path: Path, name: str, text: str) -> Task | None:
    parts = {part["name"]: part["text"] for part in PART.finditer(text)}
    if lacking := {"code", "proof"} - parts.keys():
        raise InputError(f"no `!benchmark` marks enclose its {min(lacking)}", path)
    specified = WORD.findall(masked(parts.get("postcond", "") + parts.get("postcond_aux", "")))
    helpers = {last_part(helper.name) for helper in declarations(parts.get("code_aux", ""))}
    # The reference's helpers would give it away, but the specification may use one.
    hidden = {"proof_aux"} if helpers.intersection(specified) else {"proof_aux", "code_aux"}

    def shown(part: re.Match[str]) -> str:
        if part["name"] in ("code", "proof"):
            return f"{part['indent']}sorry\n"
        return "" if part["name"] in hidden or not part["text"].strip() else part["text"]

    pieces = cut(re.sub(r"\n{3,}", "\n\n", PART.sub(shown, text)).lstrip("\n"))
    name = path.resolve().parent.name if path.stem == "task" else name
    level = re.match(r"verina_(basic|advanced)_", name)
    described = path.with_name("description.txt")
    return pieces and Task(
        id=name,
        header=pieces[0],
        statement=pieces[1],
        definition_rule="program",
        reference=text,
        split=level and level[1],
        informal=read_source(described).text.strip() if described.is_file() else None,
    )
