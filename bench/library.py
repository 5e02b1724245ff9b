"""How many of a library's own proofs are accepted. A theorem that is skipped is a miss."""

import argparse
import random
import re
import sys
import tempfile
from collections import Counter
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from common import proofgauge, read_rows

from proofgauge.core.files.jsonl import write_rows
from proofgauge.core.task import task_row
from proofgauge.lean.checking.backend import WorkerBackend
from proofgauge.lean.checking.config import CheckConfig
from proofgauge.lean.extraction.theorems import extract_modules
from proofgauge.lean.syntax.imports import module_stem
from proofgauge.lean.toolchain.modules import (
    Extraction,
    Module,
    project_modules,
    toolchain_modules,
)
from proofgauge.lean.toolchain.workspace import Workspace, open_workspace

BOTH = ("Init", "Std")
# A count that owes nothing to the extractor.
THEOREM_LINE = re.compile(
    r"^(@\[.*\] )?((private|protected|public|nonrec) )*(theorem|lemma)\b", re.MULTILINE
)


def is_built(workspace: Workspace, module: Module) -> bool:
    name = f"{module_stem(module.name)}.olean"
    return any((folder / name).exists() for folder in workspace.libraries)


def draw(
    checker: WorkerBackend, seed: int, modules: int, theorems: int, under: Sequence[str] = BOTH
) -> list[Extraction]:
    """Whole modules, in a seeded order, until there are enough of both."""
    workspace = checker.workspace
    if workspace.project:
        # Lake would build the imports of any other.
        everything = [m for m in project_modules(workspace, under) if is_built(workspace, m)]
    else:
        everything = [m for name in under for m in toolchain_modules(workspace.toolchain, name)]
    random.Random(seed).shuffle(everything)
    drawn, count = [], 0
    for module in everything:
        if len(drawn) >= modules and count >= 1.05 * theorems:
            break
        if found := len(THEOREM_LINE.findall(module.path.read_text("utf-8"))):
            drawn.append(module)
            count += found
    return list(extract_modules(checker, drawn))


def results_of(tasks: Path, *flags: object) -> tuple[float, list[dict]]:
    run, results = tasks.with_suffix(".run"), tasks.with_suffix(".results")
    seconds = proofgauge("run", tasks, "--prover", "reference", *flags, "-o", run)
    proofgauge("export", run, "-o", results)
    return seconds, read_rows(results)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--modules", type=int, default=30)
    parser.add_argument("--theorems", type=int, default=3000)
    parser.add_argument("--project", type=Path, help="a Lake project, in place of Init and Std")
    parser.add_argument("--module", action="append", default=[], help="only this part of it")
    parser.add_argument("--all", action="store_true", help="every module of it, and no draw")
    parser.add_argument("--minictx", action="store_true", help="as miniCTX's rows")
    options = parser.parse_args()
    with closing(WorkerBackend(open_workspace(options.project), CheckConfig())) as checker:
        under = options.module or (() if options.project else BOTH)
        size = (sys.maxsize, 0) if options.all else (options.modules, options.theorems)
        extractions = draw(checker, options.seed, *size, under)
    project = ("--project", options.project) if options.project else ()
    with tempfile.TemporaryDirectory() as folder:
        tasks = Path(folder, "tasks.jsonl")
        write_rows(tasks, (task_row(task) for e in extractions for task in e.tasks))
        if options.minictx:
            to = ("--to", "minictx", *project)
            proofgauge("convert", tasks, *to, "-o", tasks := tasks.with_stem("rows"))
        seconds, rows = results_of(tasks, *project)

    misses = Counter[str]()
    for row in rows:
        if not row["accepted"]:
            misses[row["reason"]] += 1
            print(f"{row['task_id']}: {row['reason']}: {row['messages'][0]['text'][:200]!r}")
    for extraction in extractions:
        lines = len(THEOREM_LINE.findall(extraction.module.path.read_text("utf-8")))
        for why, count in Counter(why for _, why in extraction.skipped).items():
            misses["skipped"] += count
            print(f"{extraction.module.name}: {count} skipped: {why}")
        if extraction.failure:
            misses["file not read"] += lines
            print(f"{extraction.module.name}: {extraction.failure}")
        elif lines > len(extraction.tasks) + len(extraction.skipped):
            print(
                f"{extraction.module.name}: {lines} `theorem` lines, {len(extraction.tasks)} tasks"
            )
    accepted = sum(row["accepted"] is True for row in rows)
    total = accepted + misses.total()
    print(
        f"{accepted} of {total} theorems accepted ({accepted / total:.2%}), misses {dict(misses)}"
    )
    print(f"{len(extractions)} modules, checked in {seconds:.0f} s")


if __name__ == "__main__":
    main()
