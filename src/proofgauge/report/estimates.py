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


def clusters_of(tasks: Mapping[str, TaskTally]) -> list[object]:
    return [task.labels.file or (name,) for name, task in tasks.items()]


def estimates_of(
    tasks: Mapping[str, TaskTally], ks: Sequence[int], counts: Callable[[str], tuple[int, int]]
) -> Estimates:
    """`counts` gives a task's correct samples, and those of which that is not known."""
    clusters = clusters_of(tasks)
    estimates = {}
    for k in ks:
        bounds = (bounds_of(task.samples, *counts(name), k) for name, task in tasks.items())
        worst, best = zip(*bounds, strict=True)
        low, high = score_interval(worst, clusters)
        if best != worst:
            high = max(high, score_interval(best, clusters)[1])
        estimates[str(k)] = Estimate(fmean(worst), low, high, (fmean(worst), fmean(best)))
    return estimates
