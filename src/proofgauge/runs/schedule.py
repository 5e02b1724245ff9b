"""Takes samples from a prover or a file through the checker, and hands over each row at once."""

import math
from collections.abc import Callable, Sequence
from concurrent.futures import as_completed
from functools import partial
from typing import Any

import msgspec

from proofgauge.core import Attempt, Checker, Result, Session, Task


def shares(samples: Sequence[int], total: int, jobs: int) -> list[Sequence[int]]:
    """A task's samples stay together, unless that would leave cores idle."""
    size = max(1, math.ceil(total / jobs)) if jobs > 1 else max(1, total)
    return [samples[start : start + size] for start in range(0, len(samples), size)]


def check_samples(
    checker: Checker,
    work: Sequence[tuple[Task, Sequence[int]]],
    attempt: Callable[[Session, int], Attempt],
    keep: Callable[[Result], None],
    jobs: int,
) -> None:
    settings = checker.settings

    def serve(samples: Sequence[int], session: Session) -> None:
        task = session.task
        about: dict[str, Any] = {
            "task_id": task.id,
            "file": task.file,
            "split": task.split,
            "task_digest": task.digest,
            "checker": settings,
        }
        for sample in samples:
            made = attempt(session, sample)
            verdict = session.check(made.text) if made.fault is None else made.fault
            keep(Result(**msgspec.structs.asdict(verdict) | about, sample=sample, text=made.text))

    total = sum(len(samples) for _, samples in work)
    futures = checker.submit(
        [
            (task, partial(serve, share))
            for task, samples in work
            for share in shares(samples, total, jobs)
        ]
    )
    for future in as_completed(futures):
        future.result()
