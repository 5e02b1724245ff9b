"""The known cases on each back end: which it gets wrong, and how long it takes."""

import argparse
import time
from pathlib import Path
from typing import Any

from common import read_rows
from serve import kimina

from proofgauge import Checker, Task

CASES = read_rows(Path(__file__).parents[1] / "tests" / "data" / "lean-verdicts.jsonl")


def measure(name: str, **where: Any) -> None:
    pairs = [
        (Task(id=c["id"], header=c["header"], statement=c["statement"]), c["text"]) for c in CASES
    ]
    with Checker(jobs=2, timeout=3, allow_weak=True, **where) as checker:
        started = time.perf_counter()
        verdicts = checker.check_batch(pairs)
        seconds = time.perf_counter() - started
    wrong = [(c, v) for c, v in zip(CASES, verdicts, strict=True) if v.accepted is not c["accept"]]
    print(f"{name:<9} {len(CASES) - len(wrong)} of {len(CASES)} right in {seconds:.1f} s")
    for case, verdict in wrong:
        words = [message.text[:200] for message in verdict.messages[:1]]
        print(f"  {case['id']}: {verdict.reason or 'accepted'} {words}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kimina", type=Path, help="a checkout of Kimina Lean Server")
    parser.add_argument("--python", type=Path, help="a Python that has its requirements")
    parser.add_argument("--repl", type=Path, help="the REPL's program")
    parser.add_argument("--local", nargs="*", default=["worker", "portable", "weak"])
    options = parser.parse_args()
    for backend in options.local:
        measure(backend, backend=backend)
    if options.kimina:
        with kimina(options.kimina, options.python, options.repl, 2) as url:
            measure("kimina", server=url)


if __name__ == "__main__":
    main()
