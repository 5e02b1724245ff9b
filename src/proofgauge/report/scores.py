"""The figures of a report. These types are what `report --json` prints."""

from collections.abc import Mapping, Sequence
from statistics import fmean

import msgspec

from proofgauge.core import InputError, Settings
from proofgauge.report.statistics import difference_interval, pass_at_k, score_interval
from proofgauge.report.tally import Tally, TaskTally


class Estimate(msgspec.Struct):
    """`bounds` take all missing verdicts the worst way and the best. The interval covers both."""

    value: float
    low: float
    high: float
    bounds: tuple[float, float]


class Score(msgspec.Struct):
    name: str
    tasks: int
    samples: int
    pass_at_k: dict[str, Estimate]
    splits: dict[str, dict[str, Estimate]]
    outcomes: dict[str, int]
    broken_tasks: int
    missing_verdicts: int
    native: int
    guarantee: str | None
    settings: Settings | None


class Difference(msgspec.Struct):
    """`name` minus `baseline`, on the tasks that they share."""

    name: str
    baseline: str
    tasks: int
    pass_at_k: dict[str, Estimate]


class Comparison(msgspec.Struct):
    runs: list[Score]
    differences: list[Difference]


def _ks(tally: Tally, wanted: Sequence[int]) -> list[int]:
    fewest = min(task.samples for task in tally.tasks.values())
    for k in wanted:
        if not 1 <= k <= fewest:
            raise InputError(
                f"no pass@{k}: k runs from 1 to the sample count, {fewest}", tally.name
            )
    return sorted(set(wanted) or {*(1 << power for power in range(fewest.bit_length())), fewest})


def _bounds(task: TaskTally, k: int) -> tuple[float, float]:
    accepted = task.accepted
    return pass_at_k(task.samples, accepted, k), pass_at_k(task.samples, accepted + task.missing, k)


def _clusters(tasks: Mapping[str, TaskTally]) -> list[object]:
    return [task.file or (name,) for name, task in tasks.items()]


def _estimates(tasks: Mapping[str, TaskTally], ks: Sequence[int]) -> dict[str, Estimate]:
    clusters = _clusters(tasks)
    estimates = {}
    for k in ks:
        worst, best = zip(*(_bounds(task, k) for task in tasks.values()), strict=True)
        low, high = score_interval(worst, clusters)[0], score_interval(best, clusters)[1]
        estimates[str(k)] = Estimate(fmean(worst), low, high, (fmean(worst), fmean(best)))
    return estimates


def score(tally: Tally, wanted_ks: Sequence[int] = ()) -> Score:
    ks = _ks(tally, wanted_ks)
    tasks = tally.tasks.values()
    splits = sorted({task.split for task in tasks if task.split})
    return Score(
        name=tally.name,
        tasks=len(tasks),
        samples=sum(task.samples for task in tasks),
        pass_at_k=_estimates(tally.tasks, ks),
        splits={
            split: _estimates({n: t for n, t in tally.tasks.items() if t.split == split}, ks)
            for split in splits
        },
        outcomes=dict(tally.outcomes().most_common()),
        broken_tasks=sum(task.broken for task in tasks),
        missing_verdicts=sum(task.missing for task in tasks),
        native=tally.native,
        guarantee=next(iter(tally.guarantees), None),
        settings=tally.settings,
    )


def _difference(tally: Tally, baseline: Tally, wanted_ks: Sequence[int]) -> Difference:
    shared = {
        name: task
        for name, task in tally.tasks.items()
        if (other := baseline.tasks.get(name))
        and (task.digest == other.digest or None in (task.digest, other.digest))
    }
    ks = sorted(set(_ks(tally, wanted_ks)) & set(_ks(baseline, wanted_ks))) if shared else []
    clusters = _clusters(shared)
    estimates = {}
    for k in ks:
        pairs = [
            (_bounds(task, k), _bounds(baseline.tasks[name], k)) for name, task in shared.items()
        ]
        worst = [ours[0] - theirs[1] for ours, theirs in pairs]
        best = [ours[1] - theirs[0] for ours, theirs in pairs]
        low, high = difference_interval(worst, clusters)[0], difference_interval(best, clusters)[1]
        value = fmean(ours[0] - theirs[0] for ours, theirs in pairs)
        estimates[str(k)] = Estimate(value, low, high, (fmean(worst), fmean(best)))
    return Difference(tally.name, baseline.name, len(shared), estimates)


def compare(tallies: Sequence[Tally], wanted_ks: Sequence[int] = ()) -> Comparison:
    return Comparison(
        [score(tally, wanted_ks) for tally in tallies],
        [_difference(tally, tallies[0], wanted_ks) for tally in tallies[1:]],
    )
