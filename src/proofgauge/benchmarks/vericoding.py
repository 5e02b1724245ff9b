"""The vericoding benchmark: functions to write, and theorems about them. Its Lean files mark their
parts with comments, and its rows have a field for each part."""

import re
from pathlib import Path
from typing import Any

import msgspec

from proofgauge.benchmarks.hole_files import cut
from proofgauge.core import Task
from proofgauge.lean.syntax.imports import imports_in

MARK = re.compile(r"^[ \t]*-- <vc-definitions>", re.MULTILINE)
# By the second letter of an id.
SOURCES = {
    "A": "apps",
    "B": "bignum",
    "C": "clever",
    "D": "dafnybench",
    "F": "fvapps",
    "J": "verified_cogen",
    "S": "numpy_simple",
    "T": "numpy_triple",
    "V": "verina",
}
PARTS = ("preamble", "helpers", "definitions", "theorems", "postamble")


class Row(msgspec.Struct):
    id: str
    language: str = "lean"
    vc_description: str | None = None
    vc_preamble: str | None = None
    vc_helpers: str | None = None
    vc_definitions: str | None = None
    vc_theorems: str | None = None
    vc_postamble: str | None = None


def _task(name: str, text: str, informal: str | None = None) -> Task | None:
    # Its own harness puts this import before each file, and builds with these options.
    parts = cut(text if "Mathlib" in imports_in(text) else f"import Mathlib\n{text}")
    known = re.fullmatch(r"L([A-Z])\d{4}", name.rpartition("/")[2])
    return parts and Task(
        id=name,
        header=parts[0],
        statement=parts[1],
        definition_rule="program",
        options={"relaxedAutoImplicit": False},
        informal=informal,
        tags={"source": SOURCES[known[1]]} if known and known[1] in SOURCES else None,
    )


def owns(path: Path, text: str) -> bool:
    return MARK.search(text) is not None


def task_of(path: Path, name: str, text: str) -> Task | None:
    known = re.fullmatch(r"(L[A-Z]\d{4})_specs", path.stem)
    return _task(known[1] if known else name, text)


def recognises(row: dict[str, Any]) -> bool:
    return "vc_preamble" in row or "vc_definitions" in row


def load(fields: dict[str, Any]) -> Task:
    row = msgspec.convert(fields, Row, strict=False)
    if row.language != "lean":
        raise ValueError(f"the row is in {row.language}, and only vericoding's Lean rows are read")
    parts = ((getattr(row, f"vc_{part}") or "").replace("\r\n", "\n") for part in PARTS)
    text = "\n\n".join(part for part in parts if part.strip())
    # Its files of known issues have some with no `sorry`, which `audit` then shows as broken.
    return _task(row.id, text, (row.vc_description or "").strip() or None) or Task(
        id=row.id, header=f"{text}\n", statement="-- The row has no `sorry`.\n"
    )
