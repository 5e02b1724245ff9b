"""pass@k, corrected for a judge's errors.

Within a task, the judge's false positives and false negatives are each beta-binomial: they have a
rate, and a correlation from 0 (independent) to 1 (all samples or none). From how many of
a task's samples it passes, one linear system then gives an unbiased estimate of the true pass@k.
The interval draws rates and correlations from their posterior, and weights for the tasks.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from math import comb

import numpy as np
from numpy.typing import NDArray

from proofgauge.report.statistics import pass_at_k

Floats = NDArray[np.float64]
# For each task: how many controls the judge saw, and on how many it erred.
Errors = Sequence[tuple[int, int]]
DRAWS = 1000
# Even steps here are Jeffreys' prior for the rate.
RATES = np.sin((np.arange(400) + 0.5) / 400 * np.pi / 2) ** 2
CORRELATIONS = np.linspace(0, 1, 21).clip(1e-9, 1 - 1e-9)
# Each end is a case of its own, and has a quarter of the prior.
CORRELATION_PRIOR = np.array([0.25, *[0.5 / 19] * 19, 0.25])
# Past this sum of the two rates, a judge tells too little.
WORST_JUDGE = 0.7


@dataclass(frozen=True)
class Judged:
    """A task's samples: all, those that pass the formal checks, and those the judge passes."""

    samples: int
    compiled: int
    approved: int
    cluster: object


@dataclass(frozen=True)
class ErrorRate:
    """Draws from the posterior."""

    rates: Floats
    correlations: Floats


def _chances(count: int, rate: Floats, correlation: Floats) -> Floats:
    """Of 0 to `count` errors, along a new last axis."""
    spread = correlation / (1 - correlation)
    steps = np.arange(count) * spread[..., None]
    ones = np.ones((*steps.shape[:-1], 1))
    wrong, right = (
        np.concatenate([ones, np.cumprod(p[..., None] + steps, -1)], -1) for p in (rate, 1 - rate)
    )
    ways = np.array([float(comb(count, errors)) for errors in range(count + 1)])
    chances: Floats = ways * wrong * right[..., ::-1] / np.prod(1 + steps, -1, keepdims=True)
    return chances


def error_rate(errors: Errors, chance: np.random.Generator) -> ErrorRate:
    rates, correlations = np.meshgrid(RATES, CORRELATIONS, indexing="ij")
    score = np.log(CORRELATION_PRIOR) + np.zeros_like(rates)
    for (seen, wrong), tasks in Counter(
        (min(seen, 24), round(wrong * min(seen, 24) / seen)) for seen, wrong in errors
    ).items():
        score += tasks * np.log(_chances(seen, rates, correlations)[..., wrong] + 1e-300)
    weights = np.exp(score - score.max()).ravel()
    drawn = chance.choice(weights.size, DRAWS, p=weights / weights.sum())
    return ErrorRate(rates.ravel()[drawn], correlations.ravel()[drawn])


def _confusion(compiled: int, false_positive: ErrorRate, false_negative: ErrorRate) -> Floats:
    """By draw, number of right samples, and number that the judge passes."""
    table = np.zeros((DRAWS, compiled + 1, compiled + 1))
    for right in range(compiled + 1):
        kept = _chances(right, false_negative.rates, false_negative.correlations.clip(max=0.9999))[
            :, ::-1
        ]
        gained = _chances(
            compiled - right, false_positive.rates, false_positive.correlations.clip(max=0.9999)
        )
        for count in range(right + 1):
            table[:, right, count : count + compiled - right + 1] += kept[:, count, None] * gained
    return table


def corrected(
    tasks: Sequence[Judged],
    ks: Sequence[int],
    false_positive: ErrorRate,
    false_negative: ErrorRate,
    chance: np.random.Generator,
) -> dict[int, tuple[float, float, float]] | None:
    """For each k, the estimate and its 95% interval. None if the judge errs too often."""
    if np.median(false_positive.rates + false_negative.rates) > WORST_JUDGE:
        return None
    clusters = {key: n for n, key in enumerate(dict.fromkeys(task.cluster for task in tasks))}
    weights = chance.exponential(size=(DRAWS, len(clusters)))
    sums, total = np.zeros((DRAWS, len(ks))), np.zeros(DRAWS)
    solutions: dict[tuple[int, int], Floats] = {}
    for task in tasks:
        if (key := (task.samples, task.compiled)) not in solutions:
            wanted = np.array(
                [
                    [pass_at_k(task.samples, right, k) for k in ks]
                    for right in range(task.compiled + 1)
                ]
            )
            solutions[key] = (
                np.linalg.pinv(_confusion(task.compiled, false_positive, false_negative)) @ wanted
            )
        weight = weights[:, clusters[task.cluster]]
        sums += weight[:, None] * solutions[key][:, task.approved]
        total += weight
    low, middle, high = np.quantile((sums / total[:, None]).clip(0, 1), [0.025, 0.5, 0.975], axis=0)
    # No weighting of a few tasks that all agree shows what they leave open.
    least = 1.5 / len(tasks)
    return {
        k: (
            float(middle[n]),
            float(max(0, min(low[n], middle[n] - least))),
            float(min(1, max(high[n], middle[n] + least))),
        )
        for n, k in enumerate(ks)
    }
