"""What a second kernel costs on a library's proofs, and whether it sees a change to an export."""

import argparse
import json
import random
import tempfile
import threading
import time
from collections import Counter
from contextlib import closing
from pathlib import Path

from library import BOTH, draw

from proofgauge import Checker
from proofgauge.lean.checking.backend import WorkerBackend
from proofgauge.lean.checking.config import CheckConfig
from proofgauge.lean.checking.second_kernel import SecondKernel
from proofgauge.lean.toolchain.workspace import open_workspace


def tampered(export: bytes) -> bytes:
    """The task's own statement is given the proof of the theorem before the answer's."""
    *lines, last = export.splitlines()
    goal = json.loads(last)
    theorems = [json.loads(line)["thm"] for line in lines if line.startswith(b'{"thm"')]
    goal["def"]["value"] = theorems[-2]["value"] if len(theorems) > 1 else goal["def"]["type"]
    return b"\n".join([*lines, json.dumps(goal).encode(), b""])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kernels", type=Path, nargs="+", help="lean4lean, nanoda_bin or the like")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--theorems", type=int, default=1000)
    parser.add_argument("--under", nargs="+", default=BOTH, help="the modules to draw from")
    options = parser.parse_args()
    with closing(WorkerBackend(open_workspace(None), CheckConfig())) as pool:
        extractions = draw(pool, options.seed, 15, options.theorems, options.under)
    tasks = [task for extraction in extractions for task in extraction.tasks]
    tasks = random.Random(options.seed).sample(tasks, min(len(tasks), options.theorems))
    batch, alone = [(task, task.reference or "") for task in tasks], 0.0
    for kernel in (None, *options.kernels):
        with Checker(confirm_with=kernel) as checker:
            started = time.perf_counter()
            verdicts = checker.check_batch(batch)
            seconds = time.perf_counter() - started
        alone = alone or seconds
        outcomes = Counter(v.confirmed_by or v.reason or "accepted" for v in verdicts)
        print(f"{dict(outcomes)} in {seconds:.0f} s, {seconds / alone:.1f}× the time with none")
        for task, verdict in zip(tasks, verdicts, strict=True):
            if not verdict:
                print(f"  {task.id}: {verdict.messages[0].text[:300]!r}")
    with tempfile.TemporaryDirectory() as folder:
        with Checker(export_proofs=folder) as checker:
            checker.check_batch(batch[:20])
        exports = [file.read_bytes() for file in Path(folder).iterdir()]
    sizes = sorted(map(len, exports))
    print(
        f"{len(sizes)} exports: median {sizes[len(sizes) // 2] >> 10} KB, most {sizes[-1] >> 10} KB"
    )
    for kernel in options.kernels:
        second = SecondKernel(kernel.resolve(), CheckConfig(), threading.Event())
        opinions = [
            second.check(tampered(one), None, CheckConfig().for_contexts) for one in exports
        ]
        refused = sum(opinion.holds is False for opinion in opinions)
        print(f"{second.name} refuses {refused} of {len(exports)} that were tampered with")


if __name__ == "__main__":
    main()
