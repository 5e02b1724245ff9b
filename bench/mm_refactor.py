"""`mm refactor` from each source of candidates, and the network's accuracy beside its baseline."""

import argparse
import os
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

from common import proofgauge

from proofgauge import load_tasks
from proofgauge.metamath.database.model import Database
from proofgauge.metamath.learning.inlinings import baseline_scores, exact_share, examples_of
from proofgauge.metamath.learning.training_split import TrainingSplit

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from databases import markup_faults, metamath_accepts


def refactor(database: Path, output: Path, *flags: object) -> None:
    command = [sys.executable, "-m", "proofgauge", "mm", "refactor", database, "-o", output, *flags]
    command += ["--limit", 500]
    started = time.perf_counter()
    process = subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE, text=True)
    summary = process.stdout.read()
    _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - started
    if status or not metamath_accepts(output):
        sys.exit(f"{output} is missing or wrong")
    old, new = Database(database), Database(output)
    users = Counter(cited for t in new.of_kinds("p") for cited in new.native.cited(t))
    uses = [users[t] for t in new.of_kinds("p") if not old.has_label(new.label(t))]
    print(f"{output.stem}: {summary.strip()}")
    print(f"  {seconds:.0f} s, {usage.ru_maxrss >> 10} MB; metamath verifies it")
    print(f"  each lemma is used in {min(uses, default=0)} to {max(uses, default=0)} proofs")
    print(f"  markup faults: {markup_faults(database)} before, {markup_faults(output)} after")


def accuracy(tasks: Path, model: Path, name: str) -> None:
    from proofgauge.metamath.learning.marker import Marker

    split = TrainingSplit.of_tasks(load_tasks(tasks), str(tasks))
    held = examples_of(split, name, 0)
    baseline = exact_share(held, baseline_scores(examples_of(split, "train", 0), held))
    print(f"{len(held)} examples of the split {name}: {Marker.load(model).assess(held)}")
    print(f"  the baseline's exact match: {baseline:.4f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("database", type=Path)
    parser.add_argument("folder", type=Path, help="for the outputs and the model, which is kept")
    parser.add_argument("--network", action="store_true", help="also train and use the network")
    parser.add_argument("--split", default="test")
    options = parser.parse_args()
    database, folder = options.database, options.folder
    refactor(database, folder / "compressor.mm")
    if options.network:
        tasks, model = folder / "tasks.jsonl", folder / "model"
        proofgauge("extract", database, "-o", tasks)
        seconds = proofgauge("train", tasks, "--method", "refactor", "-o", model)
        print(f"training: {seconds:.0f} s")
        accuracy(tasks, model, options.split)
        for source in ("network", "both"):
            refactor(database, folder / f"{source}.mm", "--model", model, "--candidates", source)


if __name__ == "__main__":
    main()
