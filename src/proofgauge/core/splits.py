"""Train, valid and test: about 80, 10 and 10 in a hundred."""

import hashlib
from collections.abc import Sequence

import msgspec

from proofgauge.core import InputError, Task

ENDS = {"train": 0.8, "valid": 0.9, "test": 1.0}


def in_split(tasks: Sequence[Task], split: str | None, source: str) -> list[Task]:
    """With no split, all of them."""
    if not (chosen := [task for task in tasks if split in (None, task.split)]):
        known = ", ".join(sorted({task.split for task in tasks if task.split})) or "none"
        raise InputError(f"no task is in the split {split!r} (splits here: {known})", source)
    return chosen


def _split_at(share: float) -> str:
    return next(name for name, end in ENDS.items() if share < end)


def split_of_file(name: str) -> str:
    """It stays the same as the library grows."""
    return _split_at(int.from_bytes(hashlib.sha256(name.encode()).digest()[:4]) / (1 << 32))


def by_file(tasks: Sequence[Task]) -> list[Task]:
    return [msgspec.structs.replace(t, split=split_of_file(t.file or t.id)) for t in tasks]


def by_date(tasks: Sequence[Task]) -> list[Task]:
    """The newest are the test, and one day is never divided. What has no date is old."""
    dates = [task.date or "" for task in tasks]
    first_of_day: dict[str, int] = {}
    for rank, date in enumerate(sorted(dates)):
        first_of_day.setdefault(date, rank)
    return [
        msgspec.structs.replace(task, split=_split_at(first_of_day[date] / len(tasks)))
        for task, date in zip(tasks, dates, strict=True)
    ]
