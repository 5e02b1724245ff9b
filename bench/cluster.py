"""Two Ray nodes of one core each, against the local pool on the same two cores."""

import argparse
import os
import sys
import tempfile
import threading
from pathlib import Path

from common import keep_to_cores, proofgauge, read_rows
from throughput import MODULES, answers_to

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from ray_cluster import kill_with_descendants, ray_cluster

from proofgauge import load_tasks
from proofgauge.core.files.jsonl import write_rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--copies", type=int, default=2, help="of each task's eight answers")
    parser.add_argument("--rounds", type=int, default=2)
    options = parser.parse_args()
    keep_to_cores(2)
    with tempfile.TemporaryDirectory() as folder:
        tasks, predictions, results = (Path(folder, name) for name in ("t", "p", "r.jsonl"))
        proofgauge("extract", *(f"lean:{module}" for module in MODULES), "-o", tasks)
        answers = [
            {"task_id": task.id, "text": f"{text}-- {copy}\n"}
            for task in load_tasks(tasks)
            for copy in range(options.copies)
            for text in answers_to(task)
        ]
        write_rows(predictions, answers)

        def check(*flags: object) -> tuple[float, list[tuple[object, ...]]]:
            results.unlink(missing_ok=True)
            seconds = proofgauge("check", tasks, predictions, *flags, "-o", results)
            keys = ("task_id", "sample", "accepted", "reason", "axioms", "messages")
            return seconds, [tuple(row[key] for key in keys) for row in read_rows(results)]

        print(f"{len(answers)} answers; the times include start-up")
        for is_last in [False] * (options.rounds - 1) + [True]:
            # An idle cluster takes some of the machine, so the local pool runs without one.
            here, expected = check("--jobs", 2)
            with ray_cluster(2) as cluster:
                os.environ.update(cluster.token)
                there, verdicts = check("--ray", cluster.address)
                print(
                    f"local {here:.1f} s, Ray {there:.1f} s: {here / there:.0%} of the throughput, "
                    f"same verdicts: {verdicts == expected}",
                    flush=True,
                )
                if is_last:
                    threading.Timer(there / 2, kill_with_descendants, cluster.nodes[:1]).start()
                    seconds, verdicts = check("--ray", cluster.address)
                    print(f"one killed: {seconds:.1f} s, same verdicts: {verdicts == expected}")


if __name__ == "__main__":
    main()
