"""Published solutions: our verdict on each, beside that of plain `lean`."""

import argparse
import csv
import os
import re
import subprocess
import tempfile
import threading
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from common import read_rows, resumed
from msgspec.structs import replace

from proofgauge import Checker, Task, load_tasks
from proofgauge.lean.syntax.text import body_start, declarations, masked
from proofgauge.lean.toolchain.workspace import Workspace, open_workspace

OF_MATHLIB = re.compile(r"^import (?:Mathlib|Aesop|Batteries|Plausible)\b.*\n", re.MULTILINE)
AXIOMS = re.compile(r"depends on axioms: \[([^]]*)]")
TIMEOUT = 60


@dataclass(frozen=True)
class Solution:
    name: str
    task: Task
    text: str
    # The theorem whose axioms `lean` is asked for.
    theorem: str | None = None

    def over(self, stand_in: Sequence[str] | None) -> "Solution":
        """With these modules in place of Mathlib, in the task and in the solution alike."""

        def changed(text: str) -> str:
            rest, count = OF_MATHLIB.subn("", text)
            return "".join(f"import {module}\n" for module in stand_in or () if count) + rest

        if stand_in is None:
            return self
        task = replace(self.task, header=changed(self.task.header))
        return Solution(self.name, task, changed(self.text), self.theorem)


def vericoded(specs: Path, solved: Path) -> list[Solution]:
    tasks = {task.id: task for task in load_tasks(specs)}
    return [
        Solution(str(path.relative_to(solved)), tasks[path.stem], path.read_text("utf-8"))
        for path in sorted(solved.rglob("*.lean"), key=lambda path: (path.stem, path))
    ]


def proved_in(folder: Path) -> Iterator[Solution]:
    """Files that each prove the theorem of their name. Their other declarations are helpers."""
    for path in sorted(folder.rglob("*.lean")):
        text = path.read_text("utf-8")
        found = declarations(text)
        if last := next((one for one in found[::-1] if one.name == path.stem), None):
            statement = text[last.keyword_at : body_start(masked(text), last.keyword_at, last.stop)]
            task = Task(id=path.stem, header=text[: found[0].start], statement=statement)
            yield Solution(str(path.relative_to(folder)), task, text, last.full_name)
        elif path.name != "lakefile.lean":
            print(f"{path}: no theorem has the file's name")


def by_lean(workspace: Workspace, solution: Solution, timeout: float = TIMEOUT) -> str:
    """`compiles`, `axiom`, `sorry` where it only warns of one, `timeout`, or its first `error`."""
    options = [f"-D{k}={str(v).lower()}" for k, v in (solution.task.options or {}).items()]
    with tempfile.NamedTemporaryFile("w", encoding="utf-8", suffix=".lean") as file:
        file.write(solution.text)
        file.write(f"\n#print axioms {solution.theorem}\n" if solution.theorem else "")
        file.flush()
        with subprocess.Popen(
            [workspace.toolchain.prefix / "bin" / "lean", "-j1", *options, file.name],
            env={"LEAN_PATH": os.pathsep.join(map(str, workspace.search_path))},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
        ) as lean:
            limit = threading.Timer(5 * timeout, lean.kill)
            limit.start()
            said = ""
            for line in lean.stdout or ():
                said += line
                if re.match(rf"{re.escape(file.name)}:\d+:\d+: error", line):
                    limit.cancel()
                    lean.kill()
                    return "error"
            is_late = limit.finished.is_set()
            limit.cancel()
    if lean.returncode:
        return "timeout" if is_late else "error"
    listed = AXIOMS.findall(said)[-1:] if solution.theorem else []
    axioms = {name.strip() for names in listed for name in names.split(",")}
    if "sorryAx" in axioms or (not solution.theorem and "declaration uses `sorry`" in said):
        return "sorry"
    return "compiles" if axioms <= {"propext", "Classical.choice", "Quot.sound"} else "axiom"


def judged(solutions: Sequence[Solution], options: argparse.Namespace) -> Iterator[dict[str, Any]]:
    workspace = open_workspace(options.project)

    def row_of(solution: Solution) -> dict[str, Any]:
        lean = by_lean(workspace, solution, options.timeout)
        row: dict[str, Any] = {"task_id": solution.task.id, "lean": lean}
        # A file with holes that Lean refuses says nothing of the judge.
        if lean not in ("error", "timeout") or solution.theorem:
            verdict = checker.check(solution.task, solution.text)
            said = [one.text[:300] for one in verdict.messages if one.severity == "error"]
            row |= {"ours": verdict.reason or "accepted", "why": "".join(said[:1])}
            row["holes"] = {hole.name: hole.reason or "accepted" for hole in verdict.holes}
        return row

    limits = {"jobs": options.jobs, "timeout": options.timeout, "first_error": True}
    with Checker(options.project, **limits) as checker, ThreadPoolExecutor(options.jobs) as pool:
        try:
            yield from pool.map(row_of, solutions)
        finally:
            pool.shutdown(wait=False, cancel_futures=True)


def tell(rows: Sequence[dict[str, Any]], published: Path | None) -> None:
    print(f"{len(rows)} files. lean: {dict(Counter(row['lean'] for row in rows))}")
    asked = [row for row in rows if "ours" in row]
    for lean in sorted({row["lean"] for row in asked}):
        ends = Counter(row["ours"] for row in asked if row["lean"] == lean)
        print(f"where lean says {lean}, we say {dict(ends.most_common())}")
    for row in asked:
        if (row["lean"] == "compiles") != (row["ours"] == "accepted"):
            print(f"  {row['name']}: {row['ours']}: {' '.join(row['why'].split())}")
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


def solutions_for(options: argparse.Namespace) -> list[Solution]:
    if options.whole_files:
        return list(proved_in(options.tasks))
    if options.solved:
        return vericoded(options.tasks, options.solved)
    return [Solution(t.id, t, t.reference) for t in load_tasks(options.tasks) if t.reference]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", type=Path, help="vericoding's specs, or Verina's datasets/verina")
    parser.add_argument(
        "--solved", type=Path, help="vericoded/lean. Default: the tasks' references"
    )
    parser.add_argument("--whole-files", action="store_true", help="TASKS is a folder of proofs")
    parser.add_argument("--published", type=Path, help="vericoding_results_v1.csv")
    parser.add_argument("--after", type=Path, help="an earlier output: only its errors are tried")
    parser.add_argument("--every", type=int, default=1, help="try only every so many files")
    parser.add_argument("--output", type=Path, required=True, help="a run goes on in it")
    parser.add_argument("--jobs", type=int, default=2)
    parser.add_argument("--timeout", type=float, default=TIMEOUT)
    add_library_flags(parser)
    options = parser.parse_args()
    require_library(options)
    known = {row["name"]: row for row in (read_rows(options.after) if options.after else ())}
    left = [one for one in solutions_for(options) if "ours" not in known.get(one.name, ())]
    chosen = {one.name: one.over(options.stand_in) for one in left[:: options.every]}

    def rows_for(names: Sequence[str]) -> Iterator[dict[str, Any]]:
        with closing(judged([chosen[name] for name in names if name in chosen], options)) as new:
            yield from (next(new) if name in chosen else known[name] for name in names)

    settings = {name: value for name, value in vars(options).items() if name != "jobs"}
    rows = resumed(options.output, settings, list(known | chosen), rows_for)
    tried = Counter(row["lean"] for row in rows if row["name"] in chosen)
    print(f"{len(chosen)} tried. lean: {dict(tried)}")
    tell(rows, options.published)


if __name__ == "__main__":
    main()
