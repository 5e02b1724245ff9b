"""A report as tables of plain text, which each output format then draws in its own way."""

from collections.abc import Iterator

from proofgauge.core.counting import counted, some
from proofgauge.core.terminal import Sheet
from proofgauge.lean.toolchain.kernels import describe_kernel
from proofgauge.report.estimates import Estimate
from proofgauge.report.failures import Name
from proofgauge.report.holes import RULES, Holes
from proofgauge.report.judged import Judgement
from proofgauge.report.scores import Difference, Report, Score

DISAGREEMENTS_SHOWN = 10


def _figure(estimate: Estimate, sign: str = "") -> list[str]:
    worst, best = estimate.bounds
    value = f"{worst:{sign}.1%} to {best:{sign}.1%}" if best != worst else f"{worst:{sign}.1%}"
    return [value, f"{estimate.low:{sign}.1%} to {estimate.high:{sign}.1%}"]


def _notes(score: Score) -> Iterator[str]:
    yield ", ".join(f"{name} {count:,}" for name, count in score.outcomes.items()) or "no verdicts"
    yield (
        f"broken tasks {score.broken_tasks:,}, missing verdicts {score.missing_verdicts:,}, "
        f"guarantee {score.guarantee or 'not stated'}"
    )
    for kernel in score.kernels:
        yield f"kernel {describe_kernel(kernel.removeprefix('Lean '))}"
    for kernel, count in score.confirmed_by.items():
        yield f"{counted(count, 'accepted answer')} confirmed by {kernel}"
    for name, period in score.periods.items():
        yield (
            f"made {name}: {counted(period.tasks, 'task')}, and {period.repeating:,} of "
            f"{period.accepted:,} accepted answers repeat the reference"
        )
    if usage := score.usage:
        about = "about " if usage.estimated else ""
        each = score.tokens_per_solved_task
        yield (
            f"model calls {usage.calls:,}, truncated replies {score.truncated:,}, tokens {about}"
            f"{usage.prompt_tokens:,} in and {usage.completion_tokens:,} out"
            + (f", {each:,.0f} for each solved task" if each else "")
            + (f", cost {about}{score.cost:,.4f}" if score.cost is not None else "")
        )


def _sheets(score: Score) -> Iterator[Sheet]:
    rows = [[f"pass@{k}", *_figure(estimate)] for k, estimate in score.pass_at_k.items()]
    headings = ["metric", "score", "95% interval"]
    if score.compiles_at_k:
        headings.append("if compiling were enough")
        for row, estimate in zip(rows, score.compiles_at_k.values(), strict=True):
            row.append(_figure(estimate)[0])
    title = f"{score.name}: {counted(score.tasks, 'task')}, {counted(score.samples, 'sample')}"
    title += f", a subset of {score.tasks + score.left_out_tasks:,}" * bool(score.left_out_tasks)
    yield Sheet(title, headings, rows, list(_notes(score)), score.warnings)
    if score.holes:
        yield _holes(score, score.holes)
    if score.judgement:
        yield from _judged_sheets(score, score.judgement)

    if curve := score.by_search_time:
        yield Sheet(
            f"{score.name} at shorter search times",
            ["seconds", "pass@1", "95% interval"],
            [[seconds, *_figure(estimate)] for seconds, estimate in curve.items()],
        )

    ks = list(dict.fromkeys([*score.pass_at_k][:: max(1, len(score.pass_at_k) - 1)]))
    groups = [(name, group) for name, group in score.groups() if group.tasks < score.tasks]
    if groups:
        yield Sheet(
            f"{score.name} by split and tag",
            ["group", "tasks", *(h for k in ks for h in (f"pass@{k}", "95% interval"))],
            [
                [
                    name,
                    f"{group.tasks:,}",
                    *(cell for k in ks for cell in _figure(group.pass_at_k[k])),
                ]
                for name, group in groups
            ],
        )
    yield from _failure_sheets(score)
    if disagreements := score.disagreements:
        hidden = len(disagreements) - DISAGREEMENTS_SHOWN
        yield Sheet(
            f"{score.name}: answers on which compiling and checking disagree",
            ["task", "sample", "compiles cleanly", "verdict"],
            [
                [
                    answer.task_id,
                    str(answer.sample),
                    "yes" if answer.compiles else "no",
                    answer.verdict,
                ]
                for answer in disagreements[:DISAGREEMENTS_SHOWN]
            ],
            [f"and {hidden:,} more, which --json and --html list"] if hidden > 0 else [],
        )


def _what_it_is(name: Name) -> str:
    if name.fate is None:
        return "unknown"
    now = f", now {name.now}" if name.now else ""
    return name.fate + now + (f" (it was in {name.seen_in})" if name.seen_in else "")


def _failure_sheets(score: Score) -> Iterator[Sheet]:
    failures = score.failures
    if total := sum(failures.first_errors.values()):
        yield Sheet(
            f"{score.name}: the first error of each answer that has one",
            ["cause", "answers", "share"],
            [[cause, f"{n:,}", f"{n / total:.1%}"] for cause, n in failures.first_errors.items()],
        )
    if names := [*failures.unknown_names, *failures.deprecated_names]:
        hint = "`report --project` tells invented names from those that the library once had."
        yield Sheet(
            f"{score.name}: the unknown and deprecated names that are most used",
            ["name", "answers", "it is"],
            [[name.name, f"{name.answers:,}", _what_it_is(name)] for name in names],
            [hint] * any(name.fate is None for name in names),
        )


def _holes(score: Score, holes: Holes) -> Sheet:
    shares = {
        "whole tasks": score.pass_at_k.get("1"),
        "holes": holes.filled,
        "proofs": holes.proved,
    }
    notes = [
        f"rule `{rule}`, in {counted(count, 'task')}: a definition {RULES[rule]}"
        for rule, count in holes.rules.items()
    ]
    if disproved := holes.disproved:
        notes.append(
            f"disproved, and counted apart: {counted(len(disproved), 'task')}: {some(disproved)}"
        )
    return Sheet(
        f"{score.name}: what one sample fills",
        ["of", "share", "95% interval"],
        [[name, *_figure(share)] for name, share in shares.items() if share],
        notes,
    )


def _judged_sheets(score: Score, judged: Judgement) -> Iterator[Sheet]:
    columns = {
        "compiled": score.pass_at_k,
        "judged": judged.judged_at_k,
        "corrected": judged.corrected_at_k,
    }
    columns = {name: estimates for name, estimates in columns.items() if estimates}
    notes = [
        f"{counted(judged.votes, 'vote')}, of which {judged.unreadable_votes:,} cannot be read"
    ]
    if judged.corrected_at_k:
        notes.append("The correction assumes that the judge errs here as it does on the controls.")
    yield Sheet(
        f"{score.name}, judged by {', '.join(judged.judges)}",
        ["metric", *(heading for name in columns for heading in (name, "95% interval"))],
        [
            [f"pass@{k}", *(cell for one in columns.values() for cell in _figure(one[k]))]
            for k in score.pass_at_k
        ],
        notes,
    )
    if judged.rates:
        yield Sheet(
            f"{score.name}: the judge's errors",
            ["control", "error", "count", "rate", "95% interval"],
            [
                [
                    r.kind,
                    r.error,
                    f"{r.errors} of {r.controls}",
                    f"{r.errors / r.controls:.1%}",
                    f"{r.low:.1%} to {r.high:.1%}",
                ]
                for r in judged.rates
            ],
        )


def _approvals(report: Report) -> Iterator[Sheet]:
    judged = [(score, score.judgement) for score in report.runs if score.judgement]
    judges = sorted({one.judge for _, judgement in judged for one in judgement.approvals})
    rows = []
    for score, judgement in judged:
        cells = {
            a.judge: f"{a.approved / a.judged:.1%} of {a.judged:,}"
            for a in judgement.approvals
            if a.judged
        }
        author = judgement.approvals[0].author if judgement.approvals else score.name
        rows.append([author, *(cells.get(judge, "") for judge in judges)])
    if judges:
        yield Sheet("Accepted edits that each judge approves, by author", ["author", *judges], rows)


def _difference(difference: Difference) -> Sheet:
    return Sheet(
        f"{difference.name} minus {difference.baseline}: "
        + counted(difference.tasks, "shared task"),
        ["metric", "difference", "95% interval"],
        [[f"pass@{k}", *_figure(estimate, "+")] for k, estimate in difference.pass_at_k.items()],
        warnings=difference.warnings,
    )


def lay_out(report: Report) -> list[Sheet]:
    return [
        *(sheet for score in report.runs for sheet in _sheets(score)),
        *_approvals(report),
        *map(_difference, report.differences),
    ]
