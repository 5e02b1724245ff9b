"""A report as CSV, Markdown or LaTeX. Each escapes by its own rules whatever came from a file."""

import csv
import io
import re
from collections.abc import Iterable

from proofgauge.core.terminal import Sheet, printable
from proofgauge.report.estimates import Estimates
from proofgauge.report.scores import Report

LATEX = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"},
    **{"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "]": "{]}"},
    **{"*": "{*}", "–": "--", "−": "$-$"},
}


def _cell(value: object) -> object:
    """A spreadsheet would run text that starts like a formula."""
    if not isinstance(value, str):
        return value
    text = _one_line(value)
    return f"'{text}" if text.lstrip().startswith(tuple("=+-@＝＋－＠")) else text


def _one_line(text: str) -> str:
    return printable(text).replace("\n", " ")


def as_csv(report: Report) -> str:
    """One row for each figure, unrounded."""
    rows: list[Iterable[object]] = [
        ("run", "group", "tasks", "metric", "value", "low", "high", "if_missing_are_right")
    ]

    def add(run: str, group: str, tasks: int, metric: str, estimates: Estimates) -> None:
        rows.extend(
            (run, group, tasks, f"{metric}@{k}", e.value, e.low, e.high, e.bounds[1])
            for k, e in estimates.items()
        )

    for score in report.runs:
        for name, group in score.groups():
            add(score.name, name, group.tasks, "pass", group.pass_at_k)
        add(score.name, "all", score.tasks, "compiles", score.compiles_at_k)
        rows.extend(
            (score.name, "all", score.tasks, name, value, "", "", "")
            for name, value in score.counts()
        )
    for difference in report.differences:
        name = f"{difference.name} minus {difference.baseline}"
        add(name, "shared", difference.tasks, "pass", difference.pass_at_k)
    text = io.StringIO()
    csv.writer(text, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC).writerows(
        [_cell(value) for value in row] for row in rows
    )
    return text.getvalue()


def _markdown(text: str) -> str:
    text = re.sub(r"[\\`*_\[\]|~$#!@]|(?<=\w):(?=/)|(?<=www)\.", r"\\\g<0>", _one_line(text))
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def as_markdown(sheets: Iterable[Sheet]) -> str:
    parts = []
    for sheet in sheets:
        parts.append(f"### {_markdown(sheet.title)}")
        if sheet.rows:
            lines = [list(map(_markdown, row)) for row in (sheet.headings, *sheet.rows)]
            lines.insert(1, ["---"] * len(sheet.headings))
            parts.append("\n".join(f"| {' | '.join(line)} |" for line in lines))
        notes = [*sheet.notes, *(f"Warning: {warning}" for warning in sheet.warnings)]
        parts += ["\n".join(f"- {_markdown(note)}" for note in notes)] if notes else []
    return "\n\n".join(parts) + "\n"


def _latex(text: str) -> str:
    return "".join(LATEX.get(character, character) for character in _one_line(text))


def as_latex(sheets: Iterable[Sheet]) -> str:
    """Tables for a document that loads booktabs."""
    lines = []
    for sheet in sheets:
        if not sheet.rows:
            continue
        heading, *rows = (
            " & ".join(map(_latex, row)) + r" \\" for row in (sheet.headings, *sheet.rows)
        )
        caption = " ".join([f"{sheet.title}.", *sheet.warnings])
        lines += [
            r"\begin{table}",
            r"\centering",
            rf"\caption{{{_latex(caption)}}}",
            rf"\begin{{tabular}}{{l{'r' * (len(sheet.headings) - 1)}}}",
            *(r"\toprule", heading, r"\midrule", *rows, r"\bottomrule"),
            r"\end{tabular}",
            r"\end{table}",
            "",
        ]
    return "\n".join(lines)
