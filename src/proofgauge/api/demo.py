"""`demo`: the whole flow on Lean's standard library."""

import random
import tempfile
from contextlib import closing
from pathlib import Path

from proofgauge.api.extract import extract
from proofgauge.api.run import Selection, run
from proofgauge.benchmarks import load_tasks
from proofgauge.core import SetupError
from proofgauge.core.options.checking import CheckerOptions
from proofgauge.core.options.extraction import ExtractOptions
from proofgauge.core.options.search import SearchOptions
from proofgauge.core.terminal import Terminal, plain, render, table
from proofgauge.lean.checking.choosing import open_lean
from proofgauge.lean.checking.selftest import FALSE, FORGERIES, Case, try_cases
from proofgauge.lean.toolchain.install import Toolchain
from proofgauge.report.layout import lay_out
from proofgauge.report.scores import make_report
from proofgauge.report.tally import read_tally
from proofgauge.runs.store import open_run

MODULES = ("Init.Data.List.Count", "Init.Data.Nat.Gcd", "Init.Data.Nat.MinMax")
THEOREMS = 36
SEARCH_TIME = 2.0


def demo(options: CheckerOptions) -> bool:
    """Tells whether every forgery was rejected."""
    console = Terminal(highlight=False)
    with tempfile.TemporaryDirectory() as scratch:
        _prove_theorems(console, Path(scratch), options)
        return _reject_forgeries(console, Path(scratch), options)


def _prove_theorems(console: Terminal, scratch: Path, options: CheckerOptions) -> None:
    console.print(f"[bold]1. Extract the theorems of {', '.join(MODULES)}")
    extract(
        [f"lean:{name}" for name in MODULES], scratch / "tasks.jsonl", ExtractOptions(), options
    )
    tasks = random.Random(0).sample(load_tasks(scratch / "tasks.jsonl"), THEOREMS)
    console.print(f"\n[bold]2. Let Lean's automation try {THEOREMS} of them")
    run(
        Selection(tasks),
        "auto",
        1,
        scratch / "run",
        options,
        search=SearchOptions(search_time=SEARCH_TIME),
    )
    proofs = table("theorem", "proof found and checked")
    with open_run(scratch / "run") as store:
        for row in [row for row in store.results() if row.accepted][:8]:
            proofs.add_row(plain(row.task_id.partition(":")[2]), plain(" ".join(row.text.split())))
    console.print(proofs, render(lay_out(make_report([read_tally(scratch / "run", "auto")]))))


def _reject_forgeries(console: Terminal, scratch: Path, options: CheckerOptions) -> bool:
    console.print(f"\n[bold]3. Forged proofs of a false statement:[/] {FALSE}")
    verdicts = table("forgery", "plain lean", "proofgauge")
    with closing(open_lean(options)) as checker:
        outcomes = try_cases(checker, FORGERIES)
    for case, verdict in outcomes:
        theirs = _plain_lean(checker.workspace.toolchain, case, scratch / "Forgery.lean")
        verdicts.add_row(
            case.name, theirs, "ACCEPTED" if verdict else f"rejected: {verdict.reason}"
        )
    console.print(verdicts)
    return all(verdict.accepted is False for _, verdict in outcomes)


def _plain_lean(toolchain: Toolchain, case: Case, path: Path) -> str:
    path.write_text(f"{case.header}{case.text}\n", "utf-8")
    try:
        return "warns of sorry" if "sorry" in toolchain.run("lean", path) else "compiles cleanly"
    except SetupError:
        return "fails"
