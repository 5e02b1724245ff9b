"""`best-first` with the default policy against `auto`, and against itself on the state alone."""

import argparse
from pathlib import Path

from common import proofgauge
from held_out import draw

from proofgauge.api.report import report
from proofgauge.core.files.jsonl import write_rows
from proofgauge.core.task import task_row

PROVERS = {
    "auto": ("--prover", "auto"),
    "state": ("--prover", "best-first", "--context", "state"),
    "premises": ("--prover", "best-first"),
    "file": ("--prover", "best-first", "--context", "file"),
    "htps": ("--prover", "htps"),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="for the tasks and the runs, which resume")
    parser.add_argument("--split", default="test")
    parser.add_argument("--theorems", type=int, default=300)
    parser.add_argument("--per-module", type=int, default=12)
    parser.add_argument("--seconds", type=float, default=10)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--provers", nargs="+", choices=PROVERS, default=list(PROVERS)[:3])
    options = parser.parse_args()
    tasks = options.folder / "tasks.jsonl"
    if not tasks.exists():
        drawn = draw(options.split, options.theorems, options.per_module, options.seed)
        write_rows(tasks, map(task_row, drawn))
    runs = [options.folder / name for name in options.provers]
    for run in runs:
        seconds = proofgauge(
            "run", tasks, *PROVERS[run.name], "--search-time", options.seconds, "-o", run
        )
        print(f"{run.name}: {seconds:.0f} s", flush=True)
    report(runs)
    if "state" in options.provers:
        report(
            [options.folder / "state", *(run for run in runs if run.name not in ("auto", "state"))]
        )


if __name__ == "__main__":
    main()
