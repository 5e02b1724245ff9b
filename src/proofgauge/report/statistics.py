"""pass@k, and 95% intervals for means over tasks."""

import functools
import math
from collections.abc import Sequence

Z = 1.959964
# With fewer files than this, their spread is too unsteady to rest an interval on.
ENOUGH_CLUSTERS = 8


@functools.lru_cache(maxsize=1 << 16)
def pass_at_k(samples: int, correct: int, k: int) -> float:
    """The chance that k samples drawn without replacement hold a correct one."""
    if not 1 <= k <= samples:
        raise ValueError(f"pass@{k} needs at least {k} samples, and there are {samples}")
    return 1 - math.comb(samples - correct, k) / math.comb(samples, k)


def _jackknife(values: Sequence[float], clusters: Sequence[object]) -> tuple[float, int]:
    """The mean's variance, by leaving out one cluster at a time; and the number of clusters."""
    sums: dict[object, list[float]] = {}
    for value, cluster in zip(values, clusters, strict=True):
        entry = sums.setdefault(cluster, [0.0, 0])
        entry[0] += value
        entry[1] += 1
    count, total = len(sums), math.fsum(values)
    if count < 2:
        return 0.0, count
    mean = total / len(values)
    shifts = ((total - part) / (len(values) - size) - mean for part, size in sums.values())
    return math.fsum(shift**2 for shift in shifts) * (count - 1) / count, count


def _student(freedom: int) -> float:
    """The 97.5% point of Student's t, within 0.2% from 7 degrees of freedom on."""
    return Z + (Z**3 + Z) / (4 * freedom) + (5 * Z**5 + 16 * Z**3 + 3 * Z) / (96 * freedom**2)


def _variance(values: Sequence[float], clusters: Sequence[object]) -> float:
    """Enlarged for what is not known of it, so that Z can stand where t would."""
    variance, count = _jackknife(values, clusters)
    if count >= ENOUGH_CLUSTERS:
        return variance * (_student(count - 1) / Z) ** 2
    return max(variance, _jackknife(values, range(len(values)))[0])


def score_interval(values: Sequence[float], clusters: Sequence[object]) -> tuple[float, float]:
    """Wilson's interval, for as many coin tosses as would give the same variance."""
    mean = math.fsum(values) / len(values)
    variance = _variance(values, clusters)
    tosses = mean * (1 - mean) / variance if variance > 1e-20 else len(values)
    centre = (mean + Z**2 / (2 * tosses)) / (1 + Z**2 / tosses)
    spread = Z * math.sqrt(max(0.0, mean * (1 - mean)) / tosses + Z**2 / (4 * tosses**2))
    margin = spread / (1 + Z**2 / tosses)
    return max(0.0, min(mean, centre - margin)), min(1.0, max(mean, centre + margin))


def mean_interval(values: Sequence[float], clusters: Sequence[object]) -> tuple[float, float]:
    mean, margin = math.fsum(values) / len(values), Z * math.sqrt(_variance(values, clusters))
    return mean - margin, mean + margin


def difference_interval(values: Sequence[float], clusters: Sequence[object]) -> tuple[float, float]:
    """For paired differences. It is never narrower than what no disagreement at all leaves open."""
    low, high = mean_interval(values, clusters)
    mean, least = math.fsum(values) / len(values), 3 / len(values)
    return max(-1.0, min(low, mean - least)), min(1.0, max(high, mean + least))
