"""CombiBench leaves an answer as `sorry`. A second file has the theorem with the official one."""

import re
from pathlib import Path

from proofgauge.benchmarks.hole_files import open_definitions
from proofgauge.core import InputError
from proofgauge.core.files.source import read_source
from proofgauge.lean.syntax.text import declarations, without_body, without_comments


def _statement(text: str, name: str) -> str:
    """The theorem that its file is named after, or else the last."""
    text = without_comments(text)
    found = declarations(text)
    chosen = [command for command in found if command.name == name] or found[-1:]
    return " ".join(without_body("".join(text[c.start : c.stop] for c in chosen)).split())


def official_answers(path: Path, text: str) -> dict[str, str]:
    """Empty for a file of any other benchmark."""
    solved = path.parent / "with_solution" / f"{path.stem}_sol.lean"
    if not solved.is_file():
        return {}
    names = [hole.name for hole in open_definitions(text)]
    pieces = re.split(rf"({'|'.join(map(re.escape, names))})(?![\w'])", _statement(text, path.stem))
    pattern = "".join(
        r"\s*(\(.+?\))\s*" if place % 2 else r"\s*".join(map(re.escape, "".join(piece.split())))
        for place, piece in enumerate(pieces)
    )
    found = re.fullmatch(pattern, _statement(read_source(solved).text, path.stem))
    answers = dict(zip(pieces[1::2], found.groups(), strict=True)) if found else {}
    if answers.keys() != set(names):
        raise InputError(f"its theorem is not that of {path.name} with answers put in", solved)
    return answers
