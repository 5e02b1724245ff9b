"""Asks a model whether an edit does what was asked. It sees the edit, and nothing of its author."""

import hashlib
import re
from typing import cast, get_args

from proofgauge.core import Task, Turn
from proofgauge.core.edit import EditFacts, Grade
from proofgauge.core.model import after_reasoning
from proofgauge.core.text import encoded
from proofgauge.lean.edits.prompts import shown_files
from proofgauge.lean.proving.context import Fit
from proofgauge.provers.prompts import fill

GRADE = re.compile(
    rf"[\W_]*(?:final )?grade[\W_]+({'|'.join(get_args(Grade))})[\W_]*", re.IGNORECASE
)
CHANGES_SHOWN = 60


def judge_prompt(template: str, task: Task, edit: EditFacts, fit: Fit) -> list[Turn]:
    values = {
        "instruction": task.instruction or "",
        "files": shown_files(task, fit, fenced=False),
        "diff": edit.diff.rstrip("\n"),
        "declarations": _in_words(edit),
    }
    # An edit cannot hold its own hash, and so cannot close the fence that it stands in.
    digest = hashlib.sha256(encoded(repr(values))).hexdigest()[:16]
    return [Turn("user", fill(template, values | {"fence": f"===== {digest} ====="}))]


def _in_words(edit: EditFacts) -> str:
    if edit.changes is None:
        return "They have not been compared."
    lines = [
        f"{change.how}: {change.kind} {change.name}" for change in edit.changes[:CHANGES_SHOWN]
    ]
    if len(edit.changes) > CHANGES_SHOWN:
        lines.append(f"and {len(edit.changes) - CHANGES_SHOWN} more changes")
    lines = lines or ["No declaration is added, removed or changed."]
    if edit.provided or edit.lacking:
        lines.append(
            f"It has {len(edit.provided)} of the {len(edit.provided) + len(edit.lacking)} "
            "new statements of one correct edit."
        )
    if edit.lacking:
        lines.append(f"It lacks, in that exact form: {', '.join(edit.lacking[:CHANGES_SHOWN])}.")
    return "\n".join(lines)


def grade_in(reply: str) -> Grade | None:
    """Only the last line counts, so that a grade which the judge quotes from the edit does not."""
    lines = [line for line in after_reasoning(reply).splitlines() if line.strip("` \t")]
    found = GRADE.fullmatch(lines[-1][:200]) if lines else None
    return cast(Grade, found[1].lower()) if found else None
