"""Eight model-written answers for each of some vericoding tasks, against `lean` on each file."""

import argparse
import itertools
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from common import keep_to_cores, proofgauge, read_rows
from solutions import Solution, add_library_flags, by_lean, require_library, vericoded

from proofgauge import Checker
from proofgauge.core.files.jsonl import write_rows
from proofgauge.core.task import task_row
from proofgauge.lean.toolchain.workspace import open_workspace

ANSWERS = 8


def answers_of(solutions: list[Solution]) -> list[Solution]:
    """A task with fewer takes them again. A comment keeps each from being found in the cache."""
    chosen = itertools.islice(itertools.cycle(solutions), ANSWERS)
    return [Solution(s.name, s.task, f"{s.text}\n-- {n}\n") for n, s in enumerate(chosen)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("specs", type=Path, help="vericoding's specs")
    parser.add_argument("solved", type=Path, help="its vericoded/lean")
    parser.add_argument("--among", type=Path, help="an output of solutions.py: only what compiled")
    parser.add_argument("--tasks", type=int, default=30)
    parser.add_argument("--lean-samples", type=int, default=1, help="for each task")
    parser.add_argument("--jobs", type=int, default=2)
    add_library_flags(parser)
    options = parser.parse_args()
    require_library(options)
    keep_to_cores(options.jobs)
    solutions = [one.over(options.stand_in) for one in vericoded(options.specs, options.solved)]
    if options.among:
        compiled = {row["name"] for row in read_rows(options.among) if row["lean"] == "compiles"}
        solutions = [one for one in solutions if one.name in compiled]
    groups = [list(group) for _, group in itertools.groupby(solutions, lambda one: one.task.id)]
    groups = list(map(answers_of, groups[:: max(1, len(groups) // options.tasks)][: options.tasks]))
    answers = list(itertools.chain(*groups))
    sampled = [
        group[(place + n) % ANSWERS]
        for place, group in enumerate(groups)
        for n in range(options.lean_samples)
    ]
    with Checker(options.project) as checker:  # builds, and tabulates the imports' axioms, untimed
        checker.check_batch((group[0].task, "") for group in groups)

    with tempfile.TemporaryDirectory() as folder:
        tasks, predictions, results = (Path(folder, f"{name}.jsonl") for name in "tpr")
        write_rows(tasks, (task_row(group[0].task) for group in groups))
        write_rows(predictions, ({"task_id": one.task.id, "text": one.text} for one in answers))
        project = ("--project", options.project) if options.project else ()
        ours = proofgauge(
            "check", tasks, predictions, *project, "--jobs", options.jobs, "-o", results
        )
        accepted = sum(row["accepted"] is True for row in read_rows(results))
    lean, started = partial(by_lean, open_workspace(options.project)), time.perf_counter()
    with ThreadPoolExecutor(options.jobs) as pool:
        compiling = list(pool.map(lean, sampled)).count("compiles")
    theirs = time.perf_counter() - started
    print(f"{len(groups)} tasks, {options.jobs} cores")
    print(f"accepted {accepted} of {len(answers)}; lean compiles {compiling} of {len(sampled)}")
    speeds = len(answers) / ours, len(sampled) / theirs
    print(f"{speeds[0]:.2f} answers a second, {speeds[0] / speeds[1]:.2f}× those of lean")


if __name__ == "__main__":
    main()
