"""Takes samples from a prover or a file through the checker, and hands over each row at once."""

import math
from collections.abc import Callable, Sequence
from concurrent.futures import as_completed
from functools import partial

from proofgauge.core import Attempt, Checker, Result, Session, Task
from proofgauge.runs.rows import result_of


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
        for sample in samples:
            made = attempt(session, sample)
            verdict = session.check(made.text)
            if made.fault is not None and verdict.reason != "broken_task":
                verdict = made.fault
            keep(result_of(session.task, sample, made, verdict, settings))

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
