"""pass@k, and 95% intervals for means over tasks."""

import math
from collections.abc import Sequence

Z = 1.959964
RESAMPLES = 2000


def pass_at_k(samples: int, correct: int, k: int) -> float:
    """The chance that k samples drawn without replacement hold a correct one."""
    if not 1 <= k <= samples:
        raise ValueError(f"pass@{k} needs at least {k} samples, and there are {samples}")
    return 1 - math.comb(samples - correct, k) / math.comb(samples, k)


def _bootstrap(values: Sequence[float], clusters: Sequence[object]) -> tuple[float, float]:
    import numpy as np

    sums: dict[object, list[float]] = {}
    for value, cluster in zip(values, clusters, strict=True):
        entry = sums.setdefault(cluster, [0.0, 0.0])
        entry[0] += value
        entry[1] += 1
    # Sorted, so that the order of the rows cannot move the interval.
    kinds, counts = np.unique(np.array(list(sums.values())).round(12), axis=0, return_counts=True)
    draws = np.random.default_rng(0).multinomial(len(sums), counts / len(sums), RESAMPLES) @ kinds
    low, high = np.quantile(draws[:, 0] / draws[:, 1], [0.025, 0.975])
    return float(low), float(high)


def score_interval(values: Sequence[float], clusters: Sequence[object]) -> tuple[float, float]:
    """Resamples whole clusters. That alone is too narrow with few clusters and near 0 or 1, so
    the interval also covers Wilson's."""
    count = len(values)
    mean = sum(values) / count
    centre = (mean + Z**2 / (2 * count)) / (1 + Z**2 / count)
    spread = Z * math.sqrt(max(0.0, mean * (1 - mean)) / count + Z**2 / (4 * count**2))
    margin = spread / (1 + Z**2 / count)
    low, high = _bootstrap(values, clusters)
    return max(0.0, min(low, mean, centre - margin)), min(1.0, max(high, mean, centre + margin))


def difference_interval(values: Sequence[float], clusters: Sequence[object]) -> tuple[float, float]:
    """For paired differences. It covers a normal interval with one win and one loss added."""
    padded = [*values, 1.0, -1.0]
    mean = sum(padded) / len(padded)
    margin = Z * math.sqrt(sum((value - mean) ** 2 for value in padded)) / len(padded)
    low, high = _bootstrap(values, clusters)
    return max(-1.0, min(low, mean - margin)), min(1.0, max(high, mean + margin))
