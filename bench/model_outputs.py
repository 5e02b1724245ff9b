"""Checks real models' raw outputs on Mathlib, here and through the community REPL."""

import argparse
import gzip
import hashlib
import itertools
import json
import random
import re
import tempfile
import threading
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from queue import SimpleQueue

from common import Repl, lake_environment, proofgauge, read_rows, resumed
from msgspec.structs import replace

from proofgauge import Task, load_tasks
from proofgauge.core.files.jsonl import write_rows
from proofgauge.core.task import task_row
from proofgauge.lean.syntax.text import without_body


def without_imports(header: str) -> str:
    return re.sub(r"(?m)^import .*\n", "", header.partition("/--")[0])


def theorem_of(task: Task, text: str) -> str:
    """These outputs go on after `:= by`, and their first lines have lost their indent."""
    return f"{without_body(task.statement)} := by\n  " + text.partition("```")[0].lstrip(" ")


def as_file(task: Task, text: str) -> str:
    return without_imports(task.header) + theorem_of(task, text)


class PatientRepl:
    """It is started again after each answer that reaches the limit, as its users must."""

    def __init__(self, program: Path, project: Path, limit: float) -> None:
        self._environment = lake_environment(project)
        self._program, self._limit = program, limit
        self._repl: Repl | None = None
        self._headers: dict[str, int] = {}

    def check(self, task: Task, text: str) -> tuple[bool | None, float]:
        """None at the limit. The seconds leave out the imports."""
        repl = self._repl = self._repl or Repl(self._program, self._environment)
        header = task.header.partition("/--")[0]
        if header not in self._headers:
            self._headers[header] = repl.command(header, None)[0]
        (timer := threading.Timer(self._limit, repl.close)).start()
        started = time.perf_counter()
        try:
            reply = repl.ask({"cmd": theorem_of(task, text), "env": self._headers[header]})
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


def add_arguments(parser: argparse.ArgumentParser, problems: int | None, samples: int) -> None:
    parser.add_argument("--tasks", type=Path, help="those that the outputs answer")
    parser.add_argument("--outputs", type=Path, nargs="+", help="a .jsonl.gz for each model")
    parser.add_argument("--problems", type=int, default=problems, help="of those that elaborate")
    parser.add_argument("--samples", type=int, default=samples)
    parser.add_argument("--timeout", type=float, default=20)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--keep", type=Path, help="a folder for the results")
    parser.set_defaults(jobs=1, resumes=False)


def check_here(
    options: argparse.Namespace, tasks: dict[str, Task], rows: list[dict], *flags: str
) -> tuple[float, list[dict]]:
    """The command's seconds, and a result for each row."""
    with tempfile.TemporaryDirectory() as scratch:
        (folder := options.keep or Path(scratch)).mkdir(parents=True, exist_ok=True)
        files = folder / "tasks.jsonl", folder / "answers.jsonl"
        write_rows(files[0], map(task_row, tasks.values()))
        write_rows(files[1], ({"task_id": row["task_id"], "text": row["text"]} for row in rows))
        results = folder / f"results-{len(rows)}{''.join(flags)}.jsonl"
        if not options.resumes:
            results.unlink(missing_ok=True)
        usual = ("--project", options.project, "--timeout", options.timeout, "--jobs", options.jobs)
        seconds = proofgauge("check", *files, "-o", results, *usual, *flags)
        found = {(result["task_id"], result["sample"]): result for result in read_rows(results)}
    samples = {name: itertools.count() for name in tasks}
    ordered = [found[row["task_id"], next(samples[row["task_id"]])] for row in rows]
    # A row repeats the time of an identical answer, which was checked once.
    seen = set()
    for result in ordered:
        result["seconds"] *= (key := (result["task_id"], result["text"])) not in seen
        seen.add(key)
    return seconds, ordered


def check_in_repl(
    options: argparse.Namespace, tasks: dict[str, Task], rows: list[dict]
) -> tuple[float, list[tuple[bool | None, float]]]:
    started = time.perf_counter()
    with closing(PatientRepl(options.repl, options.project, options.timeout)) as repl:
        verdicts = [repl.check(tasks[row["task_id"]], row["text"]) for row in rows]
    return time.perf_counter() - started, verdicts


def verdicts_of_repl(
    options: argparse.Namespace, tasks: dict[str, Task], rows: list[dict]
) -> list[bool | None]:
    """For the verdicts alone: on all cores, and each distinct text once."""
    names = [f"{row['task_id']} {hashlib.sha256(row['text'].encode()).hexdigest()}" for row in rows]
    named = dict(zip(names, rows, strict=True))
    idle: SimpleQueue[PatientRepl] = SimpleQueue()

    def check(name: str) -> dict:
        repl, row = idle.get(), named[name]
        try:
            verdict, seconds = repl.check(tasks[row["task_id"]], row["text"])
        finally:
            idle.put(repl)
        return {"verdict": verdict, "seconds": seconds}

    with ExitStack() as stack:
        for _ in range(options.jobs):
            idle.put(
                stack.enter_context(
                    closing(PatientRepl(options.repl, options.project, options.timeout))
                )
            )
        stack.callback((pool := ThreadPoolExecutor(options.jobs)).shutdown, cancel_futures=True)
        settings = options.project, options.imports, options.timeout
        done = resumed(options.keep / "repl.jsonl", settings, list(named), partial(pool.map, check))
    verdicts = {row["name"]: row["verdict"] for row in done}
    return [verdicts[name] for name in names]


def draw(options: argparse.Namespace) -> tuple[dict[str, Task], list[dict]]:
    imports = "".join(f"import {name}\n" for name in options.imports or ["Mathlib"])
    tasks = {
        task.id: replace(task, header=re.sub(r"(?m)^import Mathlib\n", imports, task.header))
        for task in load_tasks(options.tasks)
    }
    _, probes = check_here(options, tasks, [{"task_id": name, "text": ""} for name in tasks])
    sound = [row["task_id"] for row in probes if row["accepted"] is not None]
    print(f"{len(sound)} of {len(tasks)} statements elaborate")
    drawn = random.Random(options.seed).sample(sound, options.problems or len(sound))
    outputs: defaultdict[str, dict[str, list[dict]]] = defaultdict(dict)
    for path in options.outputs:
        model = path.name.partition(".")[0]
        for row in map(json.loads, gzip.decompress(path.read_bytes()).splitlines()):
            outputs[row["task_id"]].setdefault(model, []).append(row | {"model": model})
    rows = [
        row for name in drawn for own in outputs[name].values() for row in own[: options.samples]
    ]
    return {name: tasks[name] for name in drawn}, rows


def pass_rate(rows: list[dict], field: str) -> str:
    solved = {row["task_id"] for row in rows if row.get(field)}
    return f"{len(solved)} of {len({row['task_id'] for row in rows})}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--project", type=Path, required=True)
    parser.add_argument("--repl", type=Path, required=True)
    parser.add_argument("--imports", nargs="+", help="modules in place of all of Mathlib")
    add_arguments(parser, problems=None, samples=8)
    parser.add_argument("--jobs", type=int, default=2)
    parser.set_defaults(resumes=True)
    options = parser.parse_args()
    if not (options.tasks and options.outputs and options.keep):
        parser.error("give --tasks, --outputs and --keep, in which a run goes on")
    tasks, rows = draw(options)
    ours = check_here(options, tasks, rows, "--first-error")[1]
    for row, result, verdict in zip(
        rows, ours, verdicts_of_repl(options, tasks, rows), strict=True
    ):
        row |= result | {"repl": verdict}
        if bool(verdict) != bool(row["accepted"]):
            why = next((m["text"] for m in row["messages"] if m["severity"] == "error"), "")
            print(f"{row['model']} {row['task_id']}: REPL {verdict}, {row['reason']} {why[:99]!r}")
    for model in dict.fromkeys(row["model"] for row in rows):
        own = [row for row in rows if row["model"] == model]
        rates = (
            f"{field} {pass_rate(own, field)}" for field in ("accepted", "repl", "published_ok")
        )
        print(f"{model}, pass@{options.samples}: {', '.join(rates)}")
    print(f"answers: {len(rows)}, accepted {sum(bool(row['accepted']) for row in rows)}")


if __name__ == "__main__":
    main()
