"""`report`."""

import sys
from collections.abc import Sequence
from datetime import date
from pathlib import Path
from typing import Literal

import msgspec

from proofgauge.core import InputError, Prices
from proofgauge.core.files.jsonl import write_whole
from proofgauge.core.files.outputs import Kind, refuse_to_overwrite
from proofgauge.core.terminal import Terminal, render
from proofgauge.lean.toolchain.former_names import trace
from proofgauge.report.formats import as_csv, as_latex, as_markdown
from proofgauge.report.layout import lay_out
from proofgauge.report.page import page
from proofgauge.report.scores import Report, make_report
from proofgauge.report.tally import read_tally

Format = Literal["table", "json", "csv", "markdown", "latex"]


def _as_text(figures: Report, form: Format) -> str:
    if form == "json":
        shown = figures.runs[0] if len(figures.runs) == 1 else figures
        return msgspec.json.format(msgspec.json.encode(shown)).decode() + "\n"
    if form == "csv":
        return as_csv(figures)
    if form == "table":
        console = Terminal(color_system=None, width=120)
        with console.capture() as captured:
            console.print(render(lay_out(figures)))
        return captured.get()
    return (as_markdown if form == "markdown" else as_latex)(lay_out(figures))


def _trace_names(figures: Report, project: Path) -> None:
    if not project.is_dir():
        raise InputError("there is no such folder", project)
    names = [name for score in figures.runs for name in score.failures.unknown_names]
    traces = trace(project, {name.name for name in names})
    for name in names:
        name.fate, name.now, name.seen_in = traces[name.name]


def report(
    paths: Sequence[Path],
    ks: Sequence[int] = (),
    form: Format = "table",
    *,
    output: Path | None = None,
    html: Path | None = None,
    prices: Prices | None = None,
    cutoff: date | None = None,
    project: Path | None = None,
) -> int:
    """Prints the report, and gives the number of answers that have no verdict."""
    if html:
        refuse_to_overwrite(html, Kind.PAGE, *paths)
    if output:
        refuse_to_overwrite(output, Kind.REPORT, *paths)
    if html and output and html.resolve() == output.resolve():
        raise InputError("--html and -o name the same file", output)
    tallies = [read_tally(path) for path in paths]
    for tally in tallies:
        tally.prices = prices or tally.prices
        tally.cutoff = cutoff.isoformat() if cutoff else None
    figures = make_report(tallies, ks)
    if project:
        _trace_names(figures, project)
    if html:
        write_whole(html, page(figures, tallies))
    if output:
        write_whole(output, [_as_text(figures, form).encode()])
    elif form == "table":
        Terminal().print(render(lay_out(figures)))
    else:
        sys.stdout.buffer.write(_as_text(figures, form).encode())
    tasks = (task for tally in tallies for task in tally.tasks.values() if not task.unanswered)
    unjudged = (score.judgement.unjudged for score in figures.runs if score.judgement)
    return sum(task.missing for task in tasks) + sum(unjudged)
