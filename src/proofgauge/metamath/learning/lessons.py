"""Cuts proofs into the lessons that the networks learn from: see `native/learning/lessons.h`."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from proofgauge.metamath import _native
from proofgauge.metamath.database.model import Database

# A longer proof is learned in parts, so that no batch is all of one theorem.
STEPS_A_LESSON = 64


@dataclass
class Lessons:
    rows: list[_native.Lesson] = field(default_factory=list)
    steps: int = 0

    def add(
        self,
        database: Database,
        stats: _native.UsageStats,
        theorems: Iterable[int],
        steps_a_proof: int | None,
        horizons: Mapping[int, int] | None = None,
    ) -> None:
        """A theorem is told only of what is before its horizon, which is by default itself."""
        for theorem, count in database.step_counts(theorems).items():
            horizon = horizons[theorem] if horizons else theorem
            wanted = min(count, steps_a_proof or count)
            parts = -(-wanted // STEPS_A_LESSON)
            self.steps += wanted
            for part in range(parts):
                first, end = count * part // parts, count * (part + 1) // parts
                # A step may be met under several goals.
                most = -(-wanted // parts) * (2 if wanted == count else 1)
                self.rows.append(_native.Lesson(stats, theorem, horizon, first, end, most))

    def count_for(self, steps: int) -> int:
        """How many of them have about so many steps."""
        return max(1, round(steps * len(self.rows) / max(1, self.steps)))
