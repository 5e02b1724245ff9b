"""Rows of MA-ProofBench, and of miniF2F and ProofNet as DeepSeek and miniCTX publish them."""

import re
from typing import Any

import msgspec

from proofgauge.benchmarks import hole_files
from proofgauge.benchmarks.putnam import with_official_answers
from proofgauge.core import Task
from proofgauge.lean.syntax.sorries import commands_of
from proofgauge.lean.syntax.text import DECLARATIONS, masked

# For rows that come with no header. It opens what miniF2F's statements use unqualified.
DEFAULT_HEADER = "import Mathlib\n\nopen BigOperators Real Nat Topology\n\n"


class Row(msgspec.Struct):
    id: str | int | None = None
    name: str | None = None
    full_name: str | None = None
    problem_id: str | int | None = None
    header: str | None = None
    formal_statement: str | None = None
    statement: str | None = None
    informal_statement: str | None = None
    informal_prefix: str | None = None
    split: str | None = None
    topic: str | None = None
    tag: str | None = None
    tags: Any = None
    version: str | None = None


def recognises(row: dict[str, Any]) -> bool:
    is_ours = "id" in row and "statement" in row
    return not is_ours and ("formal_statement" in row or "full_name" in row)


def load(fields: dict[str, Any]) -> Task:
    row = msgspec.convert(fields, Row, strict=False)
    text = with_official_answers(
        (row.formal_statement or row.statement or "").replace("\r\n", "\n")
    )
    found = [command for command in commands_of(text) if command.keyword in DECLARATIONS]
    if not found:
        raise ValueError("the statement holds no theorem or definition")
    # Whatever precedes the last declaration is context. A whole file needs no other header.
    lead, statement = text[: found[-1].start], text[found[-1].start : found[-1].stop]
    if is_whole := hole_files.holes_depend(text):
        lead, statement = hole_files.cut(text) or (lead, statement)
    if masked(lead).split()[:1] not in (["import"], ["module"]):
        header = DEFAULT_HEADER if row.header is None else row.header
        lead = header + ("\n\n" if header and not header.endswith("\n") else "") + lead
    name = next(
        (n for n in (row.id, row.name, row.full_name, row.problem_id) if n is not None),
        found[-1].full_name,
    )
    if name == "":
        raise ValueError("the row has no `id` or `name`")
    docstring = re.sub(r"\A/-[-!]?|-/\Z", "", (row.informal_prefix or "").strip())
    listed = list(map(str, row.tags)) if isinstance(row.tags, list) else None
    tags = {"topic": row.topic, "subcategory": row.tag}
    return Task(
        id=str(name),
        header=lead,
        statement=statement,
        definition_rule=hole_files.rule_for(text) if is_whole else None,
        split=row.split,
        tags={key: value for key, value in tags.items() if value} or listed or None,
        informal=(row.informal_statement or docstring).strip() or None,
        toolchain=row.version,
    )
