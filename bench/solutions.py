"""Published solutions to tasks with holes: our verdict on each, beside that of plain `lean`."""

import argparse
import csv
import os
import re
import subprocess
import tempfile
import threading
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from common import read_rows
from msgspec.structs import replace

from proofgauge import Checker, Task, load_tasks
from proofgauge.core.files.jsonl import write_rows
from proofgauge.lean.toolchain.workspace import Workspace, open_workspace

OF_MATHLIB = re.compile(r"^import (?:Mathlib|Aesop|Batteries|Plausible)\b.*\n", re.MULTILINE)
TIMEOUT = 60


@dataclass(frozen=True)
class Solution:
    name: str
    task: Task
    text: str

    def over(self, stand_in: Sequence[str] | None) -> "Solution":
        """With these modules in place of Mathlib, in the task and in the solution alike."""

        def changed(text: str) -> str:
            rest, count = OF_MATHLIB.subn("", text)
            return "".join(f"import {module}\n" for module in stand_in or () if count) + rest

        if stand_in is None:
            return self
        task = replace(self.task, header=changed(self.task.header))
        return Solution(self.name, task, changed(self.text))


def vericoded(specs: Path, solved: Path) -> list[Solution]:
    tasks = {task.id: task for task in load_tasks(specs)}
    return [
        Solution(str(path.relative_to(solved)), tasks[path.stem], path.read_text("utf-8"))
        for path in sorted(solved.rglob("*.lean"), key=lambda path: (path.stem, path))
    ]


def by_lean(workspace: Workspace, solution: Solution) -> str:
    """`compiles`, `sorry` where it only warns of one, or `error`. It stops at the first error."""
    options = [f"-D{k}={str(v).lower()}" for k, v in (solution.task.options or {}).items()]
    with tempfile.NamedTemporaryFile("w", encoding="utf-8", suffix=".lean") as file:
        file.write(solution.text)
        file.flush()
        with subprocess.Popen(
            [workspace.toolchain.prefix / "bin" / "lean", "-j1", *options, file.name],
            env={"LEAN_PATH": os.pathsep.join(map(str, workspace.search_path))},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
        ) as lean:
            limit = threading.Timer(5 * TIMEOUT, lean.kill)
            limit.start()
            has_sorry = False
            for line in lean.stdout or ():
                has_sorry |= "declaration uses `sorry`" in line
                if re.match(rf"{re.escape(file.name)}:\d+:\d+: error", line):
                    lean.kill()
            limit.cancel()
    return "error" if lean.returncode else "sorry" if has_sorry else "compiles"


def judged(solutions: Sequence[Solution], options: argparse.Namespace) -> list[dict[str, Any]]:
    with ThreadPoolExecutor(options.jobs) as pool:
        leans = list(pool.map(partial(by_lean, open_workspace(options.project)), solutions))
    # A file that Lean refuses says nothing of the judge.
    asked = [one for one, lean in zip(solutions, leans, strict=True) if lean != "error"]
    with Checker(options.project, jobs=options.jobs, timeout=TIMEOUT) as checker:
        verdicts = iter(checker.check_batch((one.task, one.text) for one in asked))
    rows = []
    for solution, lean in zip(solutions, leans, strict=True):
        row = {"file": solution.name, "task_id": solution.task.id, "lean": lean}
        if lean != "error":
            verdict = next(verdicts)
            said = [
                message.text[:300] for message in verdict.messages if message.severity == "error"
            ]
            row |= {"ours": verdict.reason or "accepted", "why": "".join(said[:1])}
            row["holes"] = {hole.name: hole.reason or "accepted" for hole in verdict.holes}
        rows.append(row)
    return rows


def tell(rows: Sequence[dict[str, Any]], published: Path | None) -> None:
    print(f"{len(rows)} files. lean: {dict(Counter(row['lean'] for row in rows))}")
    for lean in ("compiles", "sorry"):
        ends = Counter(row["ours"] for row in rows if row["lean"] == lean)
        print(f"where lean says {lean}, we say {dict(ends.most_common())}")
    for row in rows:
        if row["lean"] == "compiles" and row["ours"] != "accepted":
            print(f"  {row['file']}: {row['ours']}: {' '.join(row['why'].split())}")
    if published:
        with published.open(encoding="utf-8") as file:
            tries = [row for row in csv.DictReader(file) if row["Language"] == "lean"]
        theirs = [row["Task ID"] for row in tries if row["Success"] == "1"]
        ours = [row["task_id"] for row in rows if row.get("ours") == "accepted"]
        tasks = len({row["Task ID"] for row in tries})
        for who, won in (("published", theirs), ("ours", ours)):
            print(
                f"{who}: {len(won)} of {len(tries)} tries ({len(won) / len(tries):.1%}), "
                f"{len(set(won))} of {tasks} tasks ({len(set(won)) / tasks:.1%})"
            )


def require_library(options: argparse.Namespace) -> None:
    """Without it Lean would refuse every file, which looks like a result."""
    probe = Solution("", Task(id=""), "import Mathlib\n").over(options.stand_in)
    if by_lean(open_workspace(options.project), probe) != "compiles":
        raise SystemExit(f"`{' '.join(probe.text.split())}` fails: see --project and --stand-in")


def add_library_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--project", type=Path, help="a Lake project with Mathlib built")
    parser.add_argument(
        "--stand-in", nargs="*", help="modules to import in place of Mathlib. None drops it"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", type=Path, help="vericoding's specs, or Verina's datasets/verina")
    parser.add_argument(
        "--solved", type=Path, help="vericoded/lean. Default: the tasks' references"
    )
    parser.add_argument("--published", type=Path, help="vericoding_results_v1.csv")
    parser.add_argument("--after", type=Path, help="an earlier output: only its errors are tried")
    parser.add_argument("--every", type=int, default=1, help="try only every so many files")
    parser.add_argument("--output", type=Path, required=True)
    parser.add_argument("--jobs", type=int, default=2)
    add_library_flags(parser)
    options = parser.parse_args()
    require_library(options)
    solutions = (
        vericoded(options.tasks, options.solved)
        if options.solved
        else [Solution(t.id, t, t.reference) for t in load_tasks(options.tasks) if t.reference]
    )
    known = {row["file"]: row for row in (read_rows(options.after) if options.after else ())}
    chosen = [one for one in solutions if "ours" not in known.get(one.name, ())][:: options.every]
    new = judged([one.over(options.stand_in) for one in chosen], options)
    print(f"{len(new)} tried. lean: {dict(Counter(row['lean'] for row in new))}")
    rows = list((known | {row["file"]: row for row in new}).values())
    write_rows(options.output, rows)
    tell(rows, options.published)


if __name__ == "__main__":
    main()
