"""Memory over many answers, and extraction's cost as the source grows."""

import argparse
import tempfile
import time
from contextlib import closing, suppress
from pathlib import Path

import psutil
from common import proofgauge, require

from proofgauge import Checker, load_tasks
from proofgauge.core.files.jsonl import write_rows
from proofgauge.core.task import task_row
from proofgauge.lean.checking.backend import WorkerBackend
from proofgauge.lean.checking.config import CheckConfig
from proofgauge.lean.extraction.theorems import extract_modules
from proofgauge.lean.toolchain.modules import Module
from proofgauge.lean.toolchain.workspace import open_workspace


def megabytes() -> tuple[float, float, int]:
    """Of the harness and of all workers, shared pages counted once; and the number of workers."""
    ours = psutil.Process()
    workers = []
    for worker in ours.children(recursive=True):
        with suppress(psutil.Error):
            workers.append(worker.memory_full_info().pss)
    return ours.memory_full_info().pss / 2**20, sum(workers) / 2**20, len(workers)


def memory(scratch: Path, answers: int) -> None:
    """One long-lived checker. No two answers are the same; some fail, and some run code."""
    proofgauge("extract", "lean:Init.Data.Nat.Gcd", "-o", scratch / "tasks.jsonl")
    tasks = load_tasks(scratch / "tasks.jsonl")[:125]
    print("answers   harness MB   workers MB   workers")
    with Checker() as checker:
        for start in range(0, answers, 1000):
            batch, expected = [], []
            for n in range(start, start + 1000):
                task = tasks[n % len(tasks)]
                extra = f"#eval {n}" if n % 16 == 0 else f"example : {n} % 2 = 0 := by decide"
                batch.append((task, f"{task.statement}{task.reference}\n\n{extra}"))
                expected.append(n % 2 == 0)
            require("proofgauge", [v.accepted for v in checker.check_batch(batch)], expected)
            print("{:7} {:12.0f} {:12.0f} {:9}".format(start + 1000, *megabytes()))


def extraction(scratch: Path) -> None:
    print("theorems   source kB   seconds   ms/theorem   tasks kB   bytes/theorem")
    with closing(WorkerBackend(open_workspace(None), CheckConfig(jobs=1))) as checker:
        for count in (1000, 2000, 4000, 8000):
            source, tasks = scratch / "Long.lean", scratch / "long.jsonl"
            theorem = "theorem t{0} (a : Nat) : a + {0} = {0} + a := by\n  omega\n\n"
            source.write_text("".join(map(theorem.format, range(count))))
            started = time.perf_counter()
            (found,) = extract_modules(checker, [Module(source, "lean:Long.lean", "Long")])
            write_rows(tasks, map(task_row, found.tasks))
            seconds, size = time.perf_counter() - started, tasks.stat().st_size
            print(
                f"{len(found.tasks):8} {source.stat().st_size / 1000:11.0f} {seconds:9.1f} "
                f"{1000 * seconds / count:12.2f} {size / 1000:10.0f} {size / count:15.0f}"
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--answers", type=int, default=10_000)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        memory(Path(folder), options.answers)
        extraction(Path(folder))


if __name__ == "__main__":
    main()
