"""The kinds of task."""

from collections.abc import Sequence

from proofgauge.core import InputError, Task
from proofgauge.lean.domain import LeanProofs
from proofgauge.lean.edits.domain import LeanEdits
from proofgauge.metamath.domain import Metamath
from proofgauge.runs.domain import Domain

LEAN, EDITS, METAMATH = LeanProofs(), LeanEdits(), Metamath()
DOMAINS = (METAMATH, EDITS, LEAN)


def domain_of(task: Task) -> Domain:
    return next(domain for domain in DOMAINS if domain.claims(task))


def domain_of_all(
    tasks: Sequence[Task], backend: str = "auto", source: str | None = None
) -> Domain:
    """With no tasks, that of the `backend` that was chosen."""
    found = set(map(domain_of, tasks)) or {METAMATH if backend == "metamath" else LEAN}
    if len(found) > 1:
        names = " and ".join(sorted(domain.name for domain in found))
        raise InputError(f"there are {names} tasks, which must be run apart", source)
    return found.pop()
