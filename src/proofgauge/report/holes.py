"""The share of holes that are filled, beside that of whole tasks, and the disproofs."""

from collections import Counter
from statistics import fmean

import msgspec

from proofgauge.report.estimates import Estimate, clusters_of
from proofgauge.report.statistics import score_interval
from proofgauge.report.tally import Tally, TaskTally

RULES = {
    "program": "must be a program that can be run",
    "answer": "must not restate its question, and must equal the official answer if there is one",
    "any": "may be any term of its type, even one that restates its specification",
}


class Holes(msgspec.Struct):
    """Shares are means over the tasks of the means over their samples."""

    filled: Estimate
    # Of the holes for proofs alone, since nearly any value fills one for a definition.
    proved: Estimate
    # How many tasks have a definition under each rule.
    rules: dict[str, int]
    # The tasks that some sample has disproved. They are not in pass@k.
    disproved: list[str]


def _bounds(task: TaskTally, of_proofs: bool) -> tuple[float, float]:
    worst = best = 0.0
    for sample, verdict in task.verdicts.items():
        holes = [
            hole for hole in task.holes.get(sample, ()) if hole.kind == "proof" or not of_proofs
        ]
        ends = [hole.accepted for hole in holes] or [verdict == "accepted"]
        worst += ends.count(True) / len(ends)
        best += 1 - ends.count(False) / len(ends)
    return worst / task.samples, (best + task.missing) / task.samples


def _share(tally: Tally, of_proofs: bool) -> Estimate:
    worst, best = zip(*(_bounds(task, of_proofs) for task in tally.tasks.values()), strict=True)
    clusters = clusters_of(tally.tasks)
    low, high = score_interval(worst, clusters)
    high = max(high, score_interval(best, clusters)[1])
    return Estimate(fmean(worst), low, high, (fmean(worst), fmean(best)))


def holes_of(tally: Tally) -> Holes | None:
    """A task of one theorem counts as one hole."""
    tasks = tally.tasks
    if tally.stops_at_success or not any(task.holes for task in tasks.values()):
        return None
    kinds = ({hole.kind for of in task.holes.values() for hole in of} for task in tasks.values())
    return Holes(
        _share(tally, of_proofs=False),
        _share(tally, of_proofs=True),
        dict(sorted(Counter(kind for own in kinds for kind in own - {"proof"}).items())),
        [name for name, task in tasks.items() if "disproved" in task.verdicts.values()],
    )
