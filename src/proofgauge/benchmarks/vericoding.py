"""The vericoding benchmark: functions to write, and theorems about them. Its Lean files mark their
parts with comments, and its rows have a field for each part."""

import re
from pathlib import Path
from typing import Any

import msgspec

from proofgauge.benchmarks.hole_files import cut, open_definitions
from proofgauge.core import Task
from proofgauge.lean.syntax.holes import open_declarations
from proofgauge.lean.syntax.imports import imports_in
from proofgauge.lean.syntax.sorries import HOLE, PROOFS
from proofgauge.lean.syntax.text import masked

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


def _last_given(text: str, preamble_end: int) -> int:
    """Where the preamble last leaves a definition open. Those are the specification's, and an
    answer that filled them would choose what it has to prove."""
    code = masked(text)
    places = [
        hole.keyword_at
        for hole in open_definitions(text)
        if hole.keyword_at < preamble_end
        and HOLE.search(code[hole.keyword_at : hole.stop].partition("decreasing_by")[0])
    ]
    holes = open_declarations(text)
    if all(hole.keyword_at < preamble_end for hole in holes):
        # Some files have the whole task there. The function is the last before a theorem.
        theorem = next((hole.keyword_at for hole in holes if hole.keyword in PROOFS), len(text))
        places = [place for place in places if place < theorem][:-1]
    return max(places, default=-1)


def _task(name: str, text: str, preamble_end: int, informal: str | None = None) -> Task | None:
    # Its own harness puts this import before each file, and builds with these options.
    lead = "" if "Mathlib" in imports_in(text) else "import Mathlib\n"
    parts = cut(lead + text, _last_given(lead + text, len(lead) + preamble_end))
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
    return _task(known[1] if known else name, text, text.find("-- </vc-preamble>"))


def recognises(row: dict[str, Any]) -> bool:
    return "vc_preamble" in row or "vc_definitions" in row


def load(fields: dict[str, Any]) -> Task:
    row = msgspec.convert(fields, Row, strict=False)
    if row.language != "lean":
        raise ValueError(f"the row is in {row.language}, and only vericoding's Lean rows are read")
    parts = [(getattr(row, f"vc_{part}") or "").replace("\r\n", "\n") for part in PARTS]
    text = "\n\n".join(part for part in parts if part.strip())
    informal = (row.vc_description or "").strip() or None
    # Its files of known issues have some with no `sorry`, which `audit` then shows as broken.
    return _task(row.id, text, len(parts[0].rstrip()), informal) or Task(
        id=row.id, header=f"{text}\n", statement="-- The row has no `sorry`.\n"
    )
