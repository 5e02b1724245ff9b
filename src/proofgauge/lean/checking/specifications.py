"""The audit's findings on tasks with holes, and on statements that a model has refuted."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial

from msgspec.structs import replace

from proofgauge.core import Attempt, Backend, Session, Task
from proofgauge.core.backend import Progress
from proofgauge.lean.proving.hole_search import HoleSearch, candidates

# No disproof can do without one of these.
NEGATION = re.compile(r"¬|≠|\b(?:Not|False)\b")


def trivial_program(
    session: Session, outline: Mapping[str, Sequence[str]], seconds: float
) -> Attempt:
    """A whole answer whose programs are constants or arguments. Empty if none is found."""
    kinds = set(outline.get("holes", ()))
    # An answer to a question is meant to be a constant.
    if "proof" not in kinds or "answer" in kinds or len(kinds) == 1:
        return Attempt("")
    attempt = HoleSearch(session, outline, seconds).attempt(candidates(outline, is_trivial=True))
    is_whole = attempt.fault is not None or (attempt.text and session.check(attempt.text))
    return attempt if is_whole else Attempt("")


def _first_disproof(texts: Iterable[str], session: Session) -> tuple[str, list[str]] | None:
    for text in dict.fromkeys(texts):
        if (verdict := session.check(text)).reason == "disproved":
            return text, [hole.name for hole in verdict.holes if hole.reason == "disproved"]
    return None


def refutations(
    checker: Backend,
    tasks: Sequence[Task],
    answers_to: Callable[[Task], Iterable[str]],
    progress: Progress,
) -> dict[str, tuple[str, list[str]]]:
    """By task: an answer that disproves some of its theorems, and their names. Each is checked
    here, whatever was said of it before, and whether or not its task allowed a disproof."""
    jobs = [
        (replace(task, allow_disproof=True), partial(_first_disproof, answers_to(task)))
        for task in tasks
    ]
    found = checker.gather(jobs, progress, "Checking disproofs")
    return {task.id: one for task, one in zip(tasks, found, strict=True) if one}
