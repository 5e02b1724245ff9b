"""Shares a batch of answers among worker slots."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future
from functools import partial

from proofgauge.core import Backend, Session, Task, Verdict

Checked = list[tuple[int, Verdict]]


def shares(samples: Sequence[int], total: int, jobs: int) -> list[Sequence[int]]:
    """A task's samples stay together, unless that would leave cores idle."""
    size = max(1, math.ceil(total / jobs)) if jobs > 1 else max(1, total)
    return [samples[start : start + size] for start in range(0, len(samples), size)]


def submit_answers(
    backend_of: Callable[[Task], Backend],
    pairs: Sequence[tuple[Task, str]],
    timeout: float | None = None,
    load: int = 0,
) -> list[Future[Checked]]:
    """Each future gives some verdicts with their places in `pairs`."""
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

    jobs: defaultdict[Backend, list[tuple[Task, Callable[[Session], Checked]]]] = defaultdict(list)
    for digest, task in tasks.items():
        chosen = backend_of(task)
        for share in shares(indices[digest], max(load, len(pairs)), chosen.jobs):
            jobs[chosen].append((task, partial(serve, share)))
    return [future for chosen, own in jobs.items() for future in chosen.submit(own)]


def in_order(parts: Iterable[Checked]) -> list[Verdict]:
    verdicts = dict(pair for part in parts for pair in part)
    return [verdicts[index] for index in range(len(verdicts))]
