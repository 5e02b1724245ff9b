"""Which proofs of a database may be learned from. All that learns reads them through this."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

from proofgauge.core import InputError, Task
from proofgauge.metamath import _native
from proofgauge.metamath.database.model import Database, theorems_of


@dataclass(frozen=True)
class TrainingSplit:
    database: Database
    # For each theorem that has a task.
    splits: Mapping[int, str | None]
    # The theorems whose proofs are read.
    train_theorems: Sequence[int]

    @classmethod
    def of_tasks(cls, tasks: Sequence[Task], source: str, folder: Path | None = None) -> Self:
        """A task of the split `train` with no `reference` lends only its statement."""
        database, by_theorem = theorems_of(tasks, source, folder)
        splits = {theorem: task.split for theorem, task in by_theorem.items()}
        return cls.of(database, splits, {t for t, task in by_theorem.items() if task.reference})

    @classmethod
    def of(cls, database: Database, splits: Mapping[int, str | None], with_proof: set[int]) -> Self:
        database.require_valid()
        database.prepare_for_search()
        train_theorems = sorted(
            t for t in with_proof if splits.get(t) == "train" and database.library.is_usable(t)
        )
        if not train_theorems:
            raise InputError("no theorem with a proof is in the split `train`", database.path)
        return cls(database, splits, train_theorems)

    def in_split(self, split: str) -> list[int]:
        is_usable = self.database.library.is_usable
        return [t for t, name in sorted(self.splits.items()) if name == split and is_usable(t)]

    @cached_property
    def held_out(self) -> list[int]:
        return [
            t
            for t in filter(self.database.library.is_usable, self.database.of_kinds("p"))
            if self.splits.get(t) != "train"
        ]

    @cached_property
    def citations(self) -> list[tuple[int, list[int]]]:
        is_usable, cited = self.database.library.is_usable, self.database.native.cited
        return [
            (theorem, list(filter(is_usable, cited(theorem)))) for theorem in self.train_theorems
        ]

    @cached_property
    def usage_stats(self) -> _native.UsageStats:
        return _native.UsageStats(self.database.library, self.citations)

    @cached_property
    def digest(self) -> str:
        named = (self.database.sha256, list(self.train_theorems), self.held_out)
        return hashlib.sha256(repr(named).encode()).hexdigest()[:16]
