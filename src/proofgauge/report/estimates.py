"""pass@k over tasks, with its interval and its bounds."""

from collections.abc import Callable, Mapping, Sequence
from statistics import fmean

import msgspec

from proofgauge.report.statistics import pass_at_k, score_interval
from proofgauge.report.tally import TaskTally


class Estimate(msgspec.Struct):
    """`bounds` take all missing verdicts the worst way and the best. The interval covers both."""

    value: float
    low: float
    high: float
    bounds: tuple[float, float]


Estimates = dict[str, Estimate]


def bounds_of(samples: int, correct: int, unknown: int, k: int) -> tuple[float, float]:
    return pass_at_k(samples, correct, k), pass_at_k(samples, correct + unknown, k)


def bounds_in_order(task: TaskTally, k: int) -> tuple[float, float]:
    """By its first k samples alone, for where those after a success were skipped."""
    if any(task.verdicts.get(sample) == "accepted" for sample in range(k)):
        return 1.0, 1.0
    return 0.0, float(any(sample not in task.verdicts for sample in range(k)))


def clusters_of(tasks: Mapping[str, TaskTally]) -> list[object]:
    return [task.labels.file or (name,) for name, task in tasks.items()]


def estimates_of(
    tasks: Mapping[str, TaskTally], ks: Sequence[int], counts: Callable[[str], tuple[int, int]]
) -> Estimates:
    """`counts` gives a task's correct samples, and those of which that is not known."""
    return estimates_by(tasks, ks, lambda name, k: bounds_of(tasks[name].samples, *counts(name), k))


def estimates_by(
    tasks: Mapping[str, TaskTally],
    ks: Sequence[int],
    bounds: Callable[[str, int], tuple[float, float]],
) -> Estimates:
    clusters = clusters_of(tasks)
    estimates = {}
    for k in ks:
        worst, best = zip(*(bounds(name, k) for name in tasks), strict=True)
        low, high = score_interval(worst, clusters)
        if best != worst:
            high = max(high, score_interval(best, clusters)[1])
        estimates[str(k)] = Estimate(fmean(worst), low, high, (fmean(worst), fmean(best)))
    return estimates
