"""Takes samples from a prover or a file through the checker, and hands over each row at once."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future, as_completed
from functools import partial

from proofgauge.core import Attempt, Checker, Result, Session, Task, Verdict
from proofgauge.runs.rows import result_of

# Answers that exist already go to a far checker this many at a time.
AT_ONCE = 16
Checked = list[tuple[int, Verdict]]


def shares(samples: Sequence[int], total: int, jobs: int) -> list[Sequence[int]]:
    """A task's samples stay together, unless that would leave cores idle."""
    size = max(1, math.ceil(total / jobs)) if jobs > 1 else max(1, total)
    return [samples[start : start + size] for start in range(0, len(samples), size)]


def submit_answers(
    checker: Checker,
    pairs: Sequence[tuple[Task, str]],
    timeout: float | None = None,
    load: int = 0,
    metamath: Checker | None = None,
) -> list[Future[Checked]]:
    """Each future gives some verdicts with their places in `pairs`. `metamath` takes the tasks of
    that language."""
    tasks: dict[str, Task] = {}
    digests: dict[int, str] = {}
    indices: defaultdict[str, list[int]] = defaultdict(list)
    for index, (task, _) in enumerate(pairs):
        digest = digests[id(task)] = digests.get(id(task)) or task.digest
        tasks.setdefault(digest, task)
        indices[digest].append(index)

    def serve(share: Sequence[int], session: Session) -> Checked:
        verdicts = session.check_all([pairs[index][1] for index in share], timeout)
        return list(zip(share, verdicts, strict=True))

    jobs: defaultdict[Checker, list[tuple[Task, Callable[[Session], Checked]]]] = defaultdict(list)
    for digest, task in tasks.items():
        chosen = metamath if task.database and metamath else checker
        for share in shares(indices[digest], max(load, len(pairs)), chosen.jobs):
            jobs[chosen].append((task, partial(serve, share)))
    return [future for chosen, own in jobs.items() for future in chosen.submit(own)]


def in_order(parts: Iterable[Checked]) -> list[Verdict]:
    verdicts = dict(pair for part in parts for pair in part)
    return [verdicts[index] for index in range(len(verdicts))]


def check_samples(
    checker: Checker,
    work: Sequence[tuple[Task, Sequence[int]]],
    attempt: Callable[[Session, int], Attempt],
    keep: Callable[[Result], None],
    at_once: int = 1,
) -> None:
    settings = checker.settings

    def serve(samples: Sequence[int], session: Session) -> None:
        for start in range(0, len(samples), at_once):
            made = {n: attempt(session, n) for n in samples[start : start + at_once]}
            verdicts = session.check_all([one.text for one in made.values()])
            for (sample, one), verdict in zip(made.items(), verdicts, strict=True):
                if one.fault is not None and verdict.reason != "broken_task":
                    verdict = one.fault
                keep(result_of(session.task, sample, one, verdict, settings))

    total = sum(len(samples) for _, samples in work)
    futures = checker.submit(
        [
            (task, partial(serve, share))
            for task, samples in work
            for share in shares(samples, total, checker.jobs)
        ]
    )
    for future in as_completed(futures):
        future.result()
