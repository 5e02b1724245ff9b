"""A shorter proof of one theorem: by `native/curation/shortener.h`, and then by a prover."""

from collections.abc import Callable
from typing import NamedTuple

from proofgauge.core import Attempt, Session, Task, Verdict
from proofgauge.metamath import _native
from proofgauge.metamath.curation.conventions import Conventions
from proofgauge.metamath.curation.guard import respects_mathboxes
from proofgauge.metamath.database.model import Database

# It changes whenever a stored journal's proofs would be found otherwise.
SHORTENER_VERSION = 1


class Shortest(NamedTuple):
    proof: str
    size: int
    steps: int


class ShorteningSession(Session):
    """A session that keeps the shortest proof that it sees, within the conventions."""

    def __init__(self, task: Task, conventions: Conventions, shortener: _native.Shortener) -> None:
        self.task, self._conventions, self._shortener = task, conventions, shortener
        self._database = database = conventions.database
        self._theorem = self._database.required(self.task.id)
        own = self._database.native.proof(self._theorem)
        self._to_beat = size_of(database, self._theorem)
        self._best, self._found_by = self._shortened(own), "replacement"

    def _shortened(self, proof: str) -> Shortest:
        return Shortest(*self._shortener.shorten(self._theorem, proof))

    def search(self, attempt: Callable[[Session], Attempt], most_steps: int) -> str | None:
        """Gives the cause, if a fault ended the search."""
        own_steps = self._best.steps - len(self._database.essentials(self._theorem))
        return attempt(self).why_faulty if 1 < own_steps <= most_steps else None

    @property
    def improvement(self) -> tuple[str, str] | None:
        """A shorter proof, and what found it."""
        is_better = self._best.size < self._to_beat and respects_mathboxes(
            self._conventions, self._theorem, self._best.proof
        )
        return (self._best.proof, self._found_by) if is_better else None

    def check(self, text: str, timeout: float | None = None) -> Verdict:
        """It accepts none, so that the search goes on for all its time."""
        native = self._database.native
        fault, _, pairs = native.check(self._theorem, text)
        if not fault and not native.undeclared(self._theorem, pairs):
            found = self._shortened(text)
            is_better = found.size < self._best.size and found.steps <= self._best.steps
            if is_better and respects_mathboxes(self._conventions, self._theorem, found.proof):
                self._best, self._found_by = found, "search"
        return Verdict(accepted=False, reason="error")

    def close(self) -> None:
        """It holds nothing."""


def size_of(database: Database, theorem: int) -> int:
    """The bytes of its compressed proof on one line: as it is written, or as we would write it."""
    native = database.native
    own = native.proof(theorem)
    ours = len(native.recode(theorem, own, True))
    labels, bracket, letters = own.partition(")")
    if not bracket or "$(" in own:
        return ours
    return min(ours, len(f"{' '.join(labels.split())} ) {''.join(letters.split())}"))
