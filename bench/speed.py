"""Checking speed on each kind of work, as ratios to the community REPL and Kimina Lean Server."""

import argparse
import os
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import model_outputs
import serve
import short_tasks
import throughput
from common import Repl, keep_to_cores, lake_environment, proofgauge

from proofgauge.lean.toolchain.precompiling import Precompiled
from proofgauge.lean.toolchain.staleness import BuildWatch
from proofgauge.lean.toolchain.workspace import open_workspace

Options = argparse.Namespace


@contextmanager
def on_cores(count: int) -> Iterator[None]:
    allowed = os.sched_getaffinity(0)
    keep_to_cores(count)
    yield
    os.sched_setaffinity(0, allowed)


def row(work: str, ours: float, theirs: float, floor: float | None = None) -> None:
    line = f"{work:<58} {ours:8.2f} s {theirs:8.2f} s {theirs / ours:6.2f}×"
    print(line + (f"   {ours / floor:.2f}× the floor's time" if floor else ""), flush=True)


def in_rounds(options: Options, work: str, measure: Callable[[], tuple[float, ...]]) -> None:
    """A machine's speed drifts, so the sides take turns, and the median round counts."""
    found = sorted((measure() for _ in range(options.rounds)), key=lambda one: one[1] / one[0])
    row(work, *found[(len(found) - 1) // 2])
    print("  all rounds:", *(f"{theirs / ours:.2f}×" for ours, theirs, *_ in found), flush=True)


def imports_of(options: Options) -> str:
    return "".join(f"import {name}\n" for name in options.imports)


def floor_seconds(options: Options, texts: Sequence[str]) -> float:
    """Of `lean` on one file of them all, with our compiled tactics and no linters, less imports."""
    workspace = open_workspace(options.project)
    (builds := BuildWatch(workspace)).require(options.imports)
    libraries = Precompiled(workspace).libraries(builds.closure(options.imports))
    flags = [f"--load-dynlib={path}" for path in libraries]
    flags += ["-Dlinter.all=false", "-DElab.async=false", "-DmaxErrors=1000000"]
    search_path = os.pathsep.join(map(str, workspace.search_path))

    def seconds(body: str) -> float:
        with tempfile.NamedTemporaryFile("w", encoding="utf-8", suffix=".lean") as file:
            file.write(imports_of(options) + body)
            file.flush()
            started = time.perf_counter()
            workspace.toolchain.run("lean", *flags, file.name, LEAN_PATH=search_path)
            return time.perf_counter() - started

    body = "".join(f"namespace N{n}\n{text}\nend N{n}\n" for n, text in enumerate(texts))
    return seconds(body) - min(seconds("") for _ in range(2))


def outputs(options: Options) -> None:
    with on_cores(1):
        tasks, rows = model_outputs.draw(options)
        ours = {
            name: model_outputs.check_here(options, tasks, rows, *flags)
            for name, flags in (("all errors", ()), ("first error", ["--first-error"]))
        }
        repl_wall, theirs = model_outputs.check_in_repl(options, tasks, rows)
        for name, (wall, results) in ours.items():
            row(f"{len(rows)} real outputs, {name}", wall, repl_wall)
            pairs = list(zip(results, theirs, strict=True))
            both = [(a, b) for a, b in pairs if a["reason"] != "timeout" and b[0] is not None]
            right = [(a, b) for a, b in both if a["accepted"] and b[0]]
            texts = (model_outputs.as_file(tasks[a["task_id"]], a["text"]) for a, _ in right)
            floor = floor_seconds(options, list(texts)) if name == "first error" else None
            for kind, some, least in (("both finish", both, None), ("correct", right, floor)):
                seconds = sum(a["seconds"] for a, _ in some), sum(b[1] for _, b in some)
                row(f"  {len(some)} that {'are ' * (some is right)}{kind}", *seconds, least)
            late = sum(result["reason"] == "timeout" for result in results)
            differ = sum(bool(a["accepted"]) != bool(b[0]) for a, b in pairs)
            print(f"  {late} reach the limit; {differ} verdicts differ from the REPL's")


def short(options: Options) -> None:
    imports = imports_of(options)
    problems = [short_tasks.problem(n, imports) for n in range(options.short_tasks)]
    repl = partial(Repl, options.repl, lake_environment(options.project))
    ours = partial(short_tasks.our_seconds, imports=imports, project=options.project, jobs=1)
    theirs = partial(short_tasks.repl_seconds, imports=imports, start=repl, jobs=1)
    right = [one for one in problems if one[2]]
    with on_cores(1):
        work = f"{len(problems)} short tasks"
        in_rounds(options, work, lambda: (ours(problems)[1], theirs(problems)[1]))
        floor = floor_seconds(options, [short_tasks.text_of(one, imports) for one in right])
        print(f"  those that are correct take {ours(right)[1] / floor:.2f}× the floor's time")
        work = "from the start to the first verdict"
        in_rounds(options, work, lambda: (ours([])[0], theirs([])[0]))


def jobs(options: Options) -> None:
    imports = imports_of(options)
    problems = [short_tasks.problem(n, imports) for n in range(2 * options.short_tasks)]
    seconds = partial(short_tasks.our_seconds, problems, imports, options.project)
    with on_cores(2):
        in_rounds(options, "two jobs against one", lambda: (seconds(2)[1], seconds(1)[1]))


def library(options: Options) -> None:
    def measure() -> tuple[float, ...]:
        times = throughput.measure(options.modules, options.project, options.repl, 2)
        return tuple(1000 * seconds for seconds in times)

    with on_cores(2):
        in_rounds(options, "a thousand answers in library files", measure)


def snippets(options: Options) -> None:
    imports, count = imports_of(options), options.short_tasks
    workload = serve.Workload("short", [serve.short(n, imports) for n in range(count)], imports)

    def measure() -> tuple[float, ...]:
        ours, theirs, wrong = serve.compare(workload, options, 2)
        if wrong:
            sys.exit(f"{wrong} snippets got the wrong status, so the sides did unlike work")
        return count / ours, count / theirs

    with on_cores(2):
        in_rounds(options, f"{count} short snippets, against Kimina", measure)


def memory(options: Options) -> None:
    used = short_tasks.memory_over(options.memory_tasks, imports_of(options), options.project, 2)
    print(f"MB after each tenth of {10 * options.memory_tasks:,} answers: {used}")


PARTS: dict[str, Callable[[Options], None]] = {
    part.__name__: part for part in (outputs, short, jobs, library, snippets, memory)
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="+", choices=PARTS)
    parser.add_argument("--project", type=Path, help="a built Mathlib")
    parser.add_argument("--repl", type=Path, required=True, help="built on the same Lean")
    parser.add_argument("--imports", nargs="+", help="in place of Mathlib, or of Lean without it")
    parser.add_argument("--rounds", type=int, default=5, help="of all but `outputs` and `memory`")
    parser.add_argument("--short-tasks", type=int, default=300)
    parser.add_argument("--memory-tasks", type=int, default=10_000)
    parser.add_argument("--modules", nargs="+", default=throughput.MODULES, help="of `library`")
    model_outputs.add_arguments(parser, problems=30, samples=3)
    serve.add_arguments(parser)
    options = parser.parse_args()
    options.imports = options.imports or ["Mathlib" if options.project else "Lean"]
    if "outputs" in options.parts and not (options.project and options.tasks and options.outputs):
        sys.exit("`outputs` needs --project, --tasks and --outputs")
    if "snippets" in options.parts and not (options.kimina and options.python):
        sys.exit("`snippets` needs --kimina and --python")
    if options.project:
        proofgauge("setup", "tactics", *options.imports, "--project", options.project)
    # The first start on a build finds its axioms.
    short_tasks.our_seconds([], imports_of(options), options.project, 1)
    print(f"{'':<58} {'ours':>10} {'theirs':>10}")
    for name in options.parts:
        PARTS[name](options)


if __name__ == "__main__":
    main()
