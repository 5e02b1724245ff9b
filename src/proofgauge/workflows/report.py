"""`report`."""

from collections.abc import Sequence
from pathlib import Path

import msgspec
from rich.console import Console

from proofgauge.report.scores import compare, score
from proofgauge.report.tables import render
from proofgauge.report.tally import read_tally


def report(paths: Sequence[Path], ks: Sequence[int] = (), as_json: bool = False) -> int:
    """Prints the report, and gives the number of samples that have no verdict."""
    tallies = [read_tally(path) for path in paths]
    figures = score(tallies[0], ks) if len(tallies) == 1 else compare(tallies, ks)
    if as_json:
        print(msgspec.json.format(msgspec.json.encode(figures)).decode())
    else:
        Console().print(render(figures))
    return sum(task.missing for tally in tallies for task in tally.tasks.values())
