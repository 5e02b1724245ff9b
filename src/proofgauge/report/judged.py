"""The figures of a run whose edits a model has judged."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence

import msgspec
import numpy as np

from proofgauge.core.edit import Control, majority
from proofgauge.report.correction import ErrorRate, Judged, corrected, error_rate
from proofgauge.report.estimates import Estimate, Estimates, clusters_of, estimates_of
from proofgauge.report.statistics import score_interval
from proofgauge.report.tally import Tally

# With this many right and this many wrong answers labelled, made-up controls are not needed.
ENOUGH_LABELS = 20
# Past this many formally accepted samples of one task, the correction's system is too large.
MOST_COMPILED = 64


class Rate(msgspec.Struct):
    """How often the judge errs on one kind of control."""

    kind: str
    error: str
    controls: int
    errors: int
    low: float
    high: float


class Approval(msgspec.Struct):
    """One judge's own majority, on the answers that it voted on."""

    judge: str
    author: str
    judged: int
    approved: int


class Judgement(msgspec.Struct):
    judges: list[str]
    judged_at_k: Estimates
    corrected_at_k: Estimates
    rates: list[Rate]
    approvals: list[Approval]
    # Accepted edits with no vote that counts.
    unjudged: int
    votes: int
    unreadable_votes: int
    warnings: list[str]


def _same_model(one: str, other: str) -> bool:
    return one.rpartition("/")[2].lower() == other.rpartition("/")[2].lower()


def own_judges(judges: Iterable[str], author: object) -> list[str]:
    return [judge for judge in judges if isinstance(author, str) and _same_model(judge, author)]


def _errors(controls: Iterable[Control], panel: Sequence[str]) -> Iterator[tuple[Control, bool]]:
    for control in controls:
        if (said := majority(vote for vote in control.votes if vote.judge in panel)) is not None:
            yield control, said != control.is_right


def _rates(errors: Sequence[tuple[Control, bool]]) -> list[Rate]:
    groups: defaultdict[tuple[bool, str], list[tuple[str, bool]]] = defaultdict(list)
    for control, is_wrong in errors:
        groups[control.is_right, control.kind].append((control.task_id, is_wrong))
    return [
        Rate(
            kind,
            "false negative" if is_right else "false positive",
            len(rows),
            sum(wrong for _, wrong in rows),
            *score_interval([float(wrong) for _, wrong in rows], [task for task, _ in rows]),
        )
        for (is_right, kind), rows in sorted(groups.items())
    ]


def _posterior(
    errors: Sequence[tuple[Control, bool]], is_right: bool, chance: np.random.Generator
) -> ErrorRate | None:
    errors = [(control, wrong) for control, wrong in errors if control.is_right == is_right]
    labelled = [(control, wrong) for control, wrong in errors if control.kind == "labelled"]
    errors = labelled if len(labelled) >= ENOUGH_LABELS else errors
    seen, wrong = (
        Counter(c.task_id for c, _ in errors),
        Counter(c.task_id for c, is_wrong in errors if is_wrong),
    )
    return (
        error_rate([(count, wrong[task]) for task, count in seen.items()], chance) if seen else None
    )


def judgement(tally: Tally, ks: Sequence[int]) -> Judgement | None:
    votes = [vote for task in tally.tasks.values() for cast in task.votes.values() for vote in cast]
    panel = tally.panel or sorted({vote.judge for vote in votes})
    if not panel:
        return None
    said = {
        name: Counter(majority(v for v in cast if v.judge in panel) for cast in task.votes.values())
        for name, task in tally.tasks.items()
    }
    counts = {
        name: (said[name][True], task.missing + said[name][None])
        for name, task in tally.tasks.items()
    }
    author = (tally.settings or {}).get("model")
    warnings = [
        f"{judge} judged its own answers, and may favour them."
        for judge in own_judges(panel, author)
    ]
    if unjudged := sum(one[None] for one in said.values()):
        warnings.append(
            f"{unjudged:,} accepted edits have no vote: scores run from all wrong to all right."
        )
    errors = list(_errors(tally.controls, panel))
    chance = np.random.default_rng(0)
    false_positive, false_negative = (
        _posterior(errors, is_right, chance) for is_right in (False, True)
    )
    figures = None
    if not (false_positive and false_negative):
        warnings.append(
            "The judge's errors are not known, and pass@k inflates them: run `calibrate`."
        )
    elif any(unknown for _, unknown in counts.values()) or any(
        t.accepted > MOST_COMPILED for t in tally.tasks.values()
    ):
        warnings.append(
            f"A correction needs every verdict and vote, and at most {MOST_COMPILED} samples."
        )
    else:
        rows = zip(tally.tasks.items(), clusters_of(tally.tasks), strict=True)
        tasks = [
            Judged(task.samples, task.accepted, counts[name][0], cluster)
            for (name, task), cluster in rows
        ]
        if not (figures := corrected(tasks, ks, false_positive, false_negative, chance)):
            warnings.append(
                "The judge is little better than chance on the controls, so no score is corrected."
            )
    approvals = []
    for judge in sorted({vote.judge for vote in votes}):
        own = Counter(
            majority(v for v in cast if v.judge == judge)
            for task in tally.tasks.values()
            for cast in task.votes.values()
        )
        approvals.append(
            Approval(judge, str(author or tally.name), own[True] + own[False], own[True])
        )
    return Judgement(
        judges=panel,
        judged_at_k=estimates_of(tally.tasks, ks, counts.__getitem__),
        corrected_at_k={
            str(k): Estimate(value, low, high, (value, value))
            for k, (value, low, high) in (figures or {}).items()
        },
        rates=_rates(errors),
        approvals=approvals,
        unjudged=unjudged,
        votes=sum(vote.judge in panel for vote in votes),
        unreadable_votes=sum(vote.judge in panel and vote.grade is None for vote in votes),
        warnings=warnings,
    )
