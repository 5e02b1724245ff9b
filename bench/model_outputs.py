"""Checks real models' raw outputs on Mathlib, here and through the community REPL, on one core."""

import argparse
import gzip
import json
import random
import re
import sys
import tempfile
import threading
import time
from pathlib import Path

from common import Repl, keep_to_cores, proofgauge, read_rows
from msgspec.structs import replace

from proofgauge import Task, load_tasks
from proofgauge.core.files.jsonl import write_rows
from proofgauge.core.task import task_row
from proofgauge.lean.syntax.text import without_body
from proofgauge.lean.toolchain.workspace import open_workspace


class PatientRepl:
    """It is started again after each answer that reaches the limit, as its users must."""

    def __init__(self, program: Path, project: Path, limit: float) -> None:
        listing = open_workspace(project).toolchain.run("lake", "env", cwd=project)
        self._environment = dict(line.partition("=")[::2] for line in listing.splitlines())
        self._program, self._limit = program, limit
        self._repl: Repl | None = None
        self._headers: dict[str, int] = {}

    def check(self, task: Task, text: str) -> tuple[bool | None, float]:
        """None at the limit. The seconds leave out the imports."""
        repl = self._repl = self._repl or Repl(self._program, self._environment)
        header = task.header.partition("/--")[0]
        if header not in self._headers:
            self._headers[header] = repl.command(header, None)[0]
        # These outputs go on after `:= by`, and their first lines have lost their indent.
        proof = "  " + text.partition("```")[0].lstrip(" ")
        request = {"cmd": f"{without_body(task.statement)} := by\n{proof}"}
        (timer := threading.Timer(self._limit, repl.close)).start()
        started = time.perf_counter()
        try:
            reply = repl.ask(request | {"env": self._headers[header]})
        except SystemExit:
            self._repl, self._headers = None, {}
            return None, time.perf_counter() - started
        finally:
            timer.cancel()
        said = reply.get("messages", ())
        has_failed = any(m["severity"] == "error" or "declaration uses" in m["data"] for m in said)
        return "env" in reply and not has_failed, time.perf_counter() - started

    def close(self) -> None:
        if self._repl:
            self._repl.close()


def pass_rate(rows: list[dict], field: str) -> str:
    solved = {row["task_id"] for row in rows if row.get(field)}
    return f"{len(solved)} of {len({row['task_id'] for row in rows})}"


def print_ratios(rows: list[dict], our_wall: float, repl_wall: float) -> None:
    print(f"all, by the clock: {our_wall:.0f} s against {repl_wall:.0f} s")
    both = [row for row in rows if row["repl"] is not None and row["reason"] != "timeout"]
    for name, some in (("both finish", both), ("correct", [r for r in both if r["accepted"]])):
        ours, theirs = (sum(row[field] for row in some) for field in ("seconds", "repl_seconds"))
        print(f"{name}: {len(some)} answers, {theirs / max(ours, 1e-9):.2f}× the REPL's speed")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", type=Path)
    parser.add_argument("outputs", type=Path, nargs="+", help="a .jsonl.gz for each model")
    parser.add_argument("--project", type=Path, required=True)
    parser.add_argument("--repl", type=Path, required=True)
    parser.add_argument("--imports", nargs="+", help="modules in place of all of Mathlib")
    parser.add_argument("--problems", type=int, help="drawn from those that elaborate")
    parser.add_argument("--samples", type=int, default=8)
    parser.add_argument("--timeout", type=float, default=20)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--keep", type=Path, help="a folder for the results")
    options = parser.parse_args()
    keep_to_cores(1)
    imports = "".join(f"import {name}\n" for name in options.imports or ["Mathlib"])
    tasks = [
        replace(task, header=re.sub(r"(?m)^import Mathlib\n", imports, task.header))
        for task in load_tasks(options.tasks)
    ]
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.keep or Path(scratch)

        def checked(name: str, answers: list[dict]) -> tuple[float, list[dict]]:
            write_rows(folder / "tasks.jsonl", map(task_row, tasks))
            write_rows(folder / "answers.jsonl", answers)
            (results := folder / f"{name}.jsonl").unlink(missing_ok=True)
            flags = ("--project", options.project, "--timeout", options.timeout, "--jobs", 1)
            files = (folder / "tasks.jsonl", folder / "answers.jsonl", "-o", results)
            return proofgauge("check", *files, *flags), read_rows(results)

        _, probes = checked("statements", [{"task_id": task.id, "text": ""} for task in tasks])
        sound = {row["task_id"] for row in probes if row["accepted"] is not None}
        print(f"{len(sound)} of {len(tasks)} statements elaborate")
        tasks = [task for task in tasks if task.id in sound]
        tasks = random.Random(options.seed).sample(tasks, options.problems or len(tasks))
        outputs = [
            json.loads(line) | {"model": path.name.partition(".")[0]}
            for path in options.outputs
            for line in gzip.decompress(path.read_bytes()).splitlines()
        ]
        rows = []
        for task in tasks:
            for model in dict.fromkeys(row["model"] for row in outputs):
                own = [r for r in outputs if (r["task_id"], r["model"]) == (task.id, model)]
                rows += own[: options.samples]
        answers = [{"task_id": row["task_id"], "text": row["text"]} for row in rows]
        our_wall, results = checked("results", answers)
    verdicts = {(result["task_id"], result["text"]): result for result in results}
    by_id, started = {task.id: task for task in tasks}, time.perf_counter()
    repl = PatientRepl(options.repl, options.project, options.timeout)
    for row in rows:
        row |= verdicts[row["task_id"], row["text"]]
        row["repl"], row["repl_seconds"] = repl.check(by_id[row["task_id"]], row["text"])
        if bool(row["repl"]) != bool(row["accepted"]):
            why = next((m["text"] for m in row["messages"] if m["severity"] == "error"), "")
            print(
                f"{row['model']} {row['task_id']}: REPL {row['repl']}, {row['reason']} {why[:99]!r}"
            )
            sys.stdout.flush()
    repl.close()
    print_ratios(rows, our_wall, time.perf_counter() - started)
    for model in dict.fromkeys(row["model"] for row in rows):
        own = [row for row in rows if row["model"] == model]
        rates = (
            f"{field} {pass_rate(own, field)}" for field in ("accepted", "repl", "published_ok")
        )
        print(f"{model}, pass@{options.samples}: {', '.join(rates)}")
    print(f"answers: {len(rows)}, accepted {sum(bool(row['accepted']) for row in rows)}")


if __name__ == "__main__":
    main()
