"""Reports for the terminal. Whatever came from a file is shown as text, never as markup."""

from collections.abc import Iterator, Mapping

from rich import box
from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from proofgauge.report.scores import Comparison, Difference, Estimate, Score


def plain(text: str, style: str = "") -> Text:
    """Without the control characters that would drive a terminal."""
    return Text("".join(c if c.isprintable() or c == "\n" else "\ufffd" for c in text), style)


def table(*headings: str) -> Table:
    made = Table(box=box.SIMPLE_HEAD, pad_edge=False)
    for heading in headings:
        made.add_column(heading, overflow="fold")
    return made


def _estimates(groups: Mapping[str, Mapping[str, Estimate]], sign: str = "") -> Table:
    made = table("tasks", "metric", "score", "95% interval")
    for group, estimates in groups.items():
        for k, estimate in estimates.items():
            worst, best = estimate.bounds
            value = f"{worst:{sign}.1%}" + (f" to {best:{sign}.1%}" if best != worst else "")
            interval = f"{estimate.low:{sign}.1%} to {estimate.high:{sign}.1%}"
            made.add_row(plain(group), f"pass@{k}", value, interval)
    return made


def _score(score: Score) -> Iterator[RenderableType]:
    yield plain(f"{score.name}: {score.tasks:,} tasks, {score.samples:,} samples", "bold")
    yield _estimates({"all": score.pass_at_k, **(score.splits if len(score.splits) > 1 else {})})
    yield plain(
        ", ".join(f"{name} {count:,}" for name, count in score.outcomes.items()) or "no verdicts"
    )
    counts = f"broken tasks {score.broken_tasks:,}, missing verdicts {score.missing_verdicts:,}"
    yield plain(f"{counts}, guarantee {score.guarantee or 'not stated'}")
    if score.missing_verdicts:
        yield Text("Scores are ranges: every missing verdict wrong, to every one right.", "yellow")
    if score.native:
        yield Text(f"{score.native:,} accepted answers also trust Lean's compiler.", "yellow")
    if score.guarantee == "replay-unsandboxed":
        yield Text("No sandbox: an answer could have tampered with its checker.", "yellow")


def _difference(difference: Difference) -> Iterator[RenderableType]:
    title = f"{difference.name} minus {difference.baseline}: {difference.tasks:,} shared tasks"
    yield plain(title, "bold")
    if difference.pass_at_k:
        yield _estimates({"shared": difference.pass_at_k}, sign="+")


def render(report: Score | Comparison) -> RenderableType:
    if isinstance(report, Score):
        return Group(*_score(report))
    parts = [*map(_score, report.runs), *map(_difference, report.differences)]
    return Group(*(line for part in parts for line in (*part, "")))
