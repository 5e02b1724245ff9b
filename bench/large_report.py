"""Time and memory of a report on 100,000 made-up answers, and how fast its page responds."""

import argparse
import json
import os
import random
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from proofgauge import Message, Task, Verdict
from proofgauge.core import Attempt, Reply, Usage
from proofgauge.runs.rows import result_of
from proofgauge.runs.store import open_run

WORDS = [f"{stem}_{n}" for stem in ("simp", "exact", "have", "rw", "Nat.lemma") for n in range(40)]


def make_run(folder: Path, tasks: int, samples: int) -> None:
    """Each reply has about 2,000 characters, and most have an error."""
    rng = random.Random(0)
    lines = ["  " + " ".join(rng.choices(WORDS, k=6)) for _ in range(5000)]
    made = [
        Task(
            id=f"t{n}",
            statement=f"theorem t{n} : {n} = {n}",
            module=f"M{n // 50}",
            tags=[f"topic {n % 27}"],
        )
        for n in range(tasks)
    ]
    with open_run(folder, write=True) as store:
        store.plan(made, samples, {"model": "made-up"})
        for task in made:
            ease = rng.random() ** 3
            for sample in range(samples):
                text = "\n".join(rng.choices(lines, k=36))
                error = Message(severity="error", text=rng.choice(lines) * 4, line=9, column=2)
                passes = rng.random() < ease
                verdict = Verdict(accepted=passes, compiles=passes, guarantee="replay")
                if not passes:
                    verdict = Verdict(
                        accepted=False, compiles=False, reason="error", messages=(error,)
                    )
                reply = Reply(
                    text=text, usage=Usage(calls=1, prompt_tokens=300, completion_tokens=700)
                )
                store.add_reply(task, sample, 0, reply)
                store.add(result_of(task, sample, Attempt(text, replies=(reply,)), verdict, {}))


def measured(*arguments: object) -> str:
    started = time.perf_counter()
    process = subprocess.Popen(
        [sys.executable, "-m", "proofgauge", *map(str, arguments)], stdout=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit("the report failed")
    return f"{time.perf_counter() - started:.1f} s, {usage.ru_maxrss / 1024:.0f} MB"


def browse(page_file: Path, program: str) -> None:
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=program).new_page()
        steps = {
            "opens": lambda: (
                page.goto(page_file.as_uri()),
                page.wait_for_selector("details.task"),
            ),
            "searches": lambda: page.get_by_label("Search").fill("t777"),
            "shows an answer": lambda: (
                page.click("details.task > summary"),
                page.wait_for_selector(".line"),
            ),
        }
        for name, step in steps.items():
            started = time.perf_counter()
            step()
            print(f"the page {name} in {time.perf_counter() - started:.2f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tasks", type=int, default=6250)
    parser.add_argument("--samples", type=int, default=16)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        run, rows, page = (Path(folder, name) for name in ("run", "rows.jsonl", "page.html"))
        make_run(run, options.tasks, options.samples)
        measured("export", run, "-o", rows)
        started = time.perf_counter()
        with rows.open("rb") as file:
            count = sum(1 for _ in map(json.loads, file))
        print(f"{count} answers; Python's json reads them in {time.perf_counter() - started:.1f} s")
        for source in (run, rows):
            print(f"report {source.name}: {measured('report', source)}")
            print(f"report {source.name} --html: {measured('report', source, '--html', page)}")
        print(f"the page has {page.stat().st_size / 1e6:.0f} MB")
        if program := shutil.which("chromium"):
            browse(page, program)


if __name__ == "__main__":
    main()
