"""The figures of a report. These types are what `report --json` prints."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from statistics import fmean

import msgspec

from proofgauge.core import InputError, Settings, Usage
from proofgauge.core.counting import counted
from proofgauge.core.files.spelling import usual_spellings
from proofgauge.lean.toolchain.kernels import bugs_of
from proofgauge.report.cautions import cautions
from proofgauge.report.estimates import (
    Estimate,
    Estimates,
    bounds_in_order,
    bounds_of,
    clusters_of,
    estimates_by,
    estimates_of,
)
from proofgauge.report.failures import Failures
from proofgauge.report.holes import Holes, holes_of
from proofgauge.report.judged import Judgement, judgement
from proofgauge.report.statistics import difference_interval
from proofgauge.report.tally import Disagreement, Tally, TaskTally

# They should be the same in runs that are compared.
CHECKER_SETTINGS = (
    "lean",
    "project_build",
    "timeout",
    "allow_axioms",
    "allow_native",
    "guarantee",
    "dependents",
)


class Group(msgspec.Struct):
    tasks: int
    pass_at_k: Estimates


class Period(Group):
    """Tasks made before a model's training cutoff, or after it."""

    accepted: int
    # Accepted answers that have the reference's own proof.
    repeating: int


class Score(msgspec.Struct):
    name: str
    tasks: int
    samples: int
    solved: int
    pass_at_k: Estimates
    splits: dict[str, Group]
    tags: dict[str, Group]
    periods: dict[str, Period]
    outcomes: dict[str, int]
    failures: Failures
    broken_tasks: int
    missing_verdicts: int
    # The tasks that had no prediction. They are in the count, unlike those left out by a flag.
    unanswered: list[str]
    left_out_tasks: int
    compiles_at_k: Estimates
    disagreements: list[Disagreement]
    truncated: int
    usage: Usage | None
    tokens_per_solved_task: float | None
    cost: float | None
    native: int
    guarantee: str | None
    # Each kernel that ruled, with whether it has known soundness bugs.
    kernels: dict[str, bool]
    confirmed_by: dict[str, int]
    warnings: list[str]
    settings: Settings | None
    # For shorter limits on a search, in seconds, the pass@1 that it had reached by then.
    by_search_time: Estimates
    judgement: Judgement | None = None
    holes: Holes | None = None

    def groups(self) -> Iterator[tuple[str, Group]]:
        yield "all", Group(self.tasks, self.pass_at_k)
        yield from ((f"split: {name}", group) for name, group in self.splits.items())
        yield from ((f"made {name}", group) for name, group in self.periods.items())
        yield from (("tag: all" if name == "all" else name, g) for name, g in self.tags.items())

    def counts(self) -> Iterator[tuple[str, float]]:
        yield from self.outcomes.items()
        yield from ((f"first error: {c}", n) for c, n in self.failures.first_errors.items())
        yield "unanswered_tasks", len(self.unanswered)
        if self.holes:
            yield "holes_filled", self.holes.filled.value
            yield "proofs_filled", self.holes.proved.value
            yield "disproved_tasks", len(self.holes.disproved)
        names = (
            "samples",
            "solved",
            "broken_tasks",
            "missing_verdicts",
            "left_out_tasks",
            "truncated",
            "tokens_per_solved_task",
            "cost",
        )
        yield from (
            (name, getattr(self, name)) for name in names if getattr(self, name) is not None
        )


class Difference(msgspec.Struct):
    """`name` minus `baseline`, on the tasks that they share."""

    name: str
    baseline: str
    tasks: int
    pass_at_k: Estimates
    warnings: list[str]


class Report(msgspec.Struct):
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


def _bounds(task: TaskTally, k: int, in_order: bool) -> tuple[float, float]:
    if in_order:
        return bounds_in_order(task, k)
    return bounds_of(task.samples, task.accepted, task.missing, k)


def _estimates(tasks: Mapping[str, TaskTally], ks: Sequence[int], in_order: bool) -> Estimates:
    return estimates_by(tasks, ks, lambda name, k: _bounds(tasks[name], k, in_order))


def _compiling(tally: Tally, ks: Sequence[int]) -> Estimates:
    if tally.stops_at_success or not tally.knows_compiling:
        return {}
    tasks = tally.tasks
    return estimates_of(tasks, ks, lambda name: (tasks[name].compiling, tasks[name].missing))


def _grouped(
    tally: Tally, ks: Sequence[int], keys: Callable[[TaskTally], Iterable[str]]
) -> dict[str, Group]:
    """A task with no row could be in any group, so it widens the bounds of each."""
    groups: defaultdict[str, dict[str, TaskTally]] = defaultdict(dict)
    for name, task in tally.tasks.items():
        for key in () if name in tally.nameless else keys(task):
            groups[key][name] = task
    in_order = tally.stops_at_success
    return {
        key: Group(len(groups[key]), _estimates(groups[key] | tally.nameless, ks, in_order))
        for key in sorted(groups)
    }


def _periods(tally: Tally, ks: Sequence[int]) -> dict[str, Period]:
    def period(task: TaskTally) -> list[str]:
        if not tally.cutoff:
            return []
        if not (made := task.labels.created):
            return ["at an unknown date"]
        return [f"after {tally.cutoff}" if made > tally.cutoff else f"by {tally.cutoff}"]

    periods = {}
    for name, group in _grouped(tally, ks, period).items():
        tasks = [task for task in tally.tasks.values() if name in period(task)]
        counts = sum(task.accepted for task in tasks), sum(task.repeating for task in tasks)
        periods[name] = Period(group.tasks, group.pass_at_k, *counts)
    return periods


def _curve(tally: Tally) -> Estimates:
    settings, tasks = tally.settings or {}, tally.tasks
    limit = settings.get("search_time")
    # A language model's time is not counted, so its curve would say nothing.
    if tally.usage.calls or tally.stops_at_success or not isinstance(limit, int | float):
        return {}

    def within(seconds: float) -> Estimate:
        def counts(name: str) -> tuple[int, int]:
            return sum(one <= seconds for one in tasks[name].search_seconds), tasks[name].missing

        return estimates_of(tasks, [1], counts)["1"]

    shares = (0.01, 0.03, 0.1, 0.3) if any(task.search_seconds for task in tasks.values()) else ()
    return {f"{share * limit:g}": within(share * limit) for share in shares}


def score(tally: Tally, wanted_ks: Sequence[int] = ()) -> Score:
    ks = _ks(tally, wanted_ks)
    tasks = tally.tasks.values()
    solved = sum(task.accepted > 0 for task in tasks)
    judged = judgement(tally, ks)
    splits = usual_spellings(filter(None, (task.labels.split for task in tasks)))
    usage = tally.usage if tally.usage.calls else None
    return Score(
        name=tally.name,
        tasks=len(tasks),
        samples=sum(task.samples for task in tasks),
        solved=solved,
        pass_at_k=_estimates(tally.tasks, ks, tally.stops_at_success),
        splits=_grouped(
            tally, ks, lambda task: filter(None, [splits.get(task.labels.split or "")])
        ),
        tags=_grouped(tally, ks, lambda task: task.labels.tags),
        periods=_periods(tally, ks),
        outcomes=dict(tally.outcomes().most_common()),
        failures=tally.failures.figures(),
        broken_tasks=sum(task.broken for task in tasks),
        missing_verdicts=sum(task.missing for task in tasks),
        unanswered=[name for name, task in tally.tasks.items() if task.unanswered],
        left_out_tasks=tally.left_out,
        compiles_at_k=_compiling(tally, ks),
        disagreements=tally.disagreements,
        truncated=tally.truncated,
        usage=usage,
        tokens_per_solved_task=usage.tokens / solved if usage and solved else None,
        cost=tally.prices.of(usage) if usage and tally.prices else None,
        native=tally.native,
        guarantee=next(iter(tally.guarantees), None),
        kernels={
            f"Lean {version}": bool(bugs_of(str(version)))
            for version in sorted(tally.kernels)
            or filter(None, [(tally.settings or {}).get("lean")])
        },
        confirmed_by=dict(tally.confirmed),
        warnings=[*cautions(tally), *(judged.warnings if judged else ())],
        settings=tally.settings,
        by_search_time=_curve(tally),
        judgement=judged,
        holes=holes_of(tally),
    )


def _counterparts(tally: Tally, baseline: Tally) -> dict[str, TaskTally]:
    """For each task, the same one in the baseline, where it may have another name."""
    renamed = {t.digest: t for name, t in baseline.tasks.items() if name not in tally.tasks}
    found = {}
    for name, task in tally.tasks.items():
        other = baseline.tasks.get(name) or (
            renamed.pop(task.digest, None) if task.digest else None
        )
        is_same = other and (task.digest == other.digest or None in (task.digest, other.digest))
        if other and is_same and name not in tally.nameless:
            found[name] = other
    return found


def _difference(tally: Tally, baseline: Tally, wanted_ks: Sequence[int]) -> Difference:
    counterparts = _counterparts(tally, baseline)
    shared = {name: tally.tasks[name] for name in counterparts}
    ks = sorted(set(_ks(tally, wanted_ks)) & set(_ks(baseline, wanted_ks))) if shared else []
    clusters = clusters_of(shared)
    both = [(task, counterparts[name]) for name, task in shared.items()]
    estimates, in_order = {}, tally.stops_at_success or baseline.stops_at_success
    for k in ks:
        pairs = [(_bounds(a, k, in_order), _bounds(b, k, in_order)) for a, b in both]
        worst = [ours[0] - theirs[1] for ours, theirs in pairs]
        best = [ours[1] - theirs[0] for ours, theirs in pairs]
        low, high = difference_interval(worst, clusters)[0], difference_interval(best, clusters)[1]
        value = fmean(ours[0] - theirs[0] for ours, theirs in pairs)
        estimates[str(k)] = Estimate(value, low, high, (fmean(worst), fmean(best)))
    warnings = []
    renamed = len(shared.keys() - baseline.tasks.keys())
    if left_out := len(tally.tasks.keys() | baseline.tasks.keys()) - len(shared) - renamed:
        some = counted(left_out, "task is", "tasks are")
        warnings.append(f"{some} left out, as missing or not the same in one run.")
    ours, theirs = tally.settings, baseline.settings
    if (
        ours
        and theirs
        and (unlike := [k for k in CHECKER_SETTINGS if ours.get(k) != theirs.get(k)])
    ):
        warnings.append(f"The runs were checked differently: {', '.join(unlike)}.")
    return Difference(tally.name, baseline.name, len(shared), estimates, warnings)


def make_report(tallies: Sequence[Tally], wanted_ks: Sequence[int] = ()) -> Report:
    return Report(
        [score(tally, wanted_ks) for tally in tallies],
        [_difference(tally, tallies[0], wanted_ks) for tally in tallies[1:]],
    )
