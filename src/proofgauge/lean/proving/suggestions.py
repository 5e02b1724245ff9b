"""Puts what `exact?`, `simp?` and their kin suggest in their place."""

import re
import textwrap
from collections import defaultdict
from collections.abc import Sequence

from proofgauge.lean.worker.replies import Note

SUGGESTION = re.compile(
    r"Try (?:this|these):\s*(?:\[apply\] |• )?(.*?)(?=\n\s*(?:\[apply\]|• |-- )|\Z)", re.DOTALL
)


def with_suggestions(step: str, notes: Sequence[Note]) -> str:
    starts = [0, *(found.end() for found in re.finditer("\n", step))]
    by_place: defaultdict[tuple[int, int], list[str]] = defaultdict(list)
    for note in notes:
        if (found := SUGGESTION.match(note.text)) and 1 <= note.line <= note.end_line <= len(
            starts
        ):
            place = starts[note.line - 1] + note.column, starts[note.end_line - 1] + note.end_column
            by_place[place].append(" ".join(textwrap.dedent(found[1]).split()))
    for (start, stop), texts in sorted(by_place.items(), reverse=True):
        # After `<;>`, one question has an answer for each goal.
        answers = list(dict.fromkeys(texts))
        text = answers[0] if len(answers) == 1 else f"(first | {' | '.join(answers)})"
        step = step[:start] + text + step[stop:]
    return step
