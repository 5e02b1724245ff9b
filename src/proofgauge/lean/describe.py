"""A Lean task in the words that prompt templates use."""

import re

from proofgauge.core import Task
from proofgauge.core.lean_text import masked, without_body

OMISSION = "-- (the middle of the file is left out)\n\n"


def describe(task: Task, header: str, max_header: int) -> dict[str, str]:
    header = _shortened(header, max_header)
    signature = without_body(task.statement)
    is_sketch = re.search(r"\bsorry\b", masked(task.statement))
    sketch = task.statement.strip("\n") if is_sketch else f"{signature} := by\n  sorry"
    return {
        "header": header,
        "statement": signature,
        "formal_statement": header + sketch,
        "informal_statement": task.informal or "",
    }


def _shortened(header: str, limit: int) -> str:
    """Keeps the start, with its imports and `open`s, and what is nearest the theorem."""
    if len(header) <= limit:
        return header
    start = header[: limit // 4]
    end = header[len(header) - (limit - len(start)) :]
    return start[: start.rfind("\n\n") + 1] + "\n" + OMISSION + end.partition("\n\n")[2]
