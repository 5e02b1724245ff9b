"""Trains and runs the learned Metamath provers. Whatever is finished in the folder is kept."""

import argparse
import json
import random
import re
import subprocess
import sys
from pathlib import Path
from typing import Any

from common import draw_split, proofgauge, read_rows

from proofgauge.core.files.jsonl import write_rows
from proofgauge.metamath.database.model import Database
from proofgauge.metamath.database.tasks import INSTANCE, NO_INSTANCE
from proofgauge.report.statistics import score_interval

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))
from databases import metamath_accepts

ONLINE = "--searches 3200 --search-time 0.1 --batch-size 48"
DECODER = "--method gpt-f --steps-a-proof 2 --step-tokens 128"
# Each is made by a command on a task file. A name in braces is another of them.
MADE = {
    "all": "train all",
    "tenth": "train tenth",
    "online": f"train all --base {{all}} {ONLINE}",
    "tenth-online": f"train tenth --base {{tenth}} {ONLINE}",
    "generator": "train tenth --method generator",
    "random.mm": "mm synth tenth -n 10000",
    "learned.mm": "mm synth tenth -n 10000 --model {generator}",
    "random": "train tenth --synthetic {random.mm}",
    "learned": "train tenth --synthetic {learned.mm}",
    "gpt-f": f"train all {DECODER} --steps 1000",
}
# Each has its flags, and the row that it is compared with.
ABLATIONS = {
    "all": ("--prover best-first --model {all}", None),
    "tenth": ("--prover best-first --model {tenth}", "all"),
    "online": ("--prover best-first --model {online}", "all"),
    "tenth-online": ("--prover best-first --model {tenth-online}", "tenth"),
    "htps": ("--prover htps --model {all}", "all"),
    "bandit": ("--prover bandit --model {all}", "all"),
    "auto": ("--prover auto", "all"),
    "random": ("--prover best-first --model {random}", "tenth"),
    "learned": ("--prover best-first --model {learned}", "tenth"),
    "gpt-f": ("--prover best-first --model {gpt-f} --expansions 4 --max-tokens 64", "all"),
}
VALID_THEOREMS, LEAST_STEPS, LONG_THEOREMS = 150, 8, 50
TWIN = re.compile(r"(ALT|OLD)\w*$")


def report_of(*runs: Path) -> Any:
    command = [sys.executable, "-m", "proofgauge", "report", *runs, "--json"]
    return json.loads(subprocess.run(command, capture_output=True).stdout)


def show(name: str, x: dict[str, float]) -> None:
    print(f"{name}: {x['value']:.1%} ({x['low']:.1%} to {x['high']:.1%})", flush=True)


def show_shorter_times(score: Any) -> None:
    for time, x in score["by_search_time"].items():
        show(f"  within {time} s", x)


class Bench:
    def __init__(self, database: Path, folder: Path, jobs: int) -> None:
        self.database, self.folder, self.jobs = database, folder, ("--jobs", jobs)
        if not (folder / "tenth.jsonl").exists():
            proofgauge("extract", database, "-o", folder / "all.jsonl")
            rows, rng = read_rows(folder / "all.jsonl"), random.Random(0)
            few = (row if rng.random() < 0.1 else row | {"reference": None} for row in rows)
            write_rows(folder / "tenth.jsonl", few)

    def words_of(self, command: str) -> list[object]:
        return [self.made(word[1:-1]) if word[0] == "{" else word for word in command.split()]

    def made(self, name: str) -> Path:
        path = self.folder / "made" / name
        if not (path.is_file() or (path / "proofgauge.json").exists()):
            words = self.words_of(MADE[name])
            words = [self.folder / f"{w}.jsonl" if w in ("all", "tenth") else w for w in words]
            seconds = proofgauge(*words, *(self.jobs if words[0] == "train" else ()), "-o", path)
            print(f"made {name} in {seconds:.0f} s", flush=True)
        return path

    def draw(self, split: str, count: int, name: str) -> tuple[Path, list[dict[str, Any]]]:
        path = self.folder / f"{name}.jsonl"
        return path, draw_split(self.folder / "all.jsonl", split, count, path)

    def run(self, name: str, tasks: Path, flags: str, seconds: float) -> Any:
        run = self.folder / "runs" / name
        words = self.words_of(flags)
        proofgauge("run", tasks, *words, "--search-time", seconds, *self.jobs, "-o", run)
        show(name, (score := report_of(run))["pass_at_k"]["1"])
        return score

    def ablation(self, row: str) -> None:
        tasks, rows = self.draw("valid", sys.maxsize, "valid")
        database = Database(self.database)
        counts = database.step_counts(database.required(row["id"]) for row in rows)
        long = [row for row in rows if counts.get(database.required(row["id"]), 0) >= LEAST_STEPS]
        write_rows(tasks, long[:VALID_THEOREMS])
        flags, other = ABLATIONS[row]
        self.run(row, tasks, flags, 3)
        if other:
            runs = self.folder / "runs"
            (difference,) = report_of(runs / other, runs / row)["differences"]
            show(f"  less {other}", difference["pass_at_k"]["1"])

    def headline(self) -> None:
        tasks, rows = self.draw("test", sys.maxsize, "test")
        score = self.run("headline", tasks, ABLATIONS["all"][0], 10)
        show_shorter_times(score)
        run, results = self.folder / "runs/headline", self.folder / "headline.jsonl"
        proofgauge("mm", "write", tasks, "--answers", run, "-o", self.folder / "proved.mm")
        print(f"metamath accepts every proof: {metamath_accepts(self.folder / 'proved.mm')}")
        proofgauge("export", run, "-o", results)
        labels = [row["id"] for row in read_rows(self.folder / "all.jsonl")]
        twins = {
            name for label in labels if TWIN.search(label) for name in (label, TWIN.sub("", label))
        }
        kept = {row["id"] for row in rows if INSTANCE not in row["tags"]} - twins
        values = [row["accepted"] is True for row in read_rows(results) if row["task_id"] in kept]
        low, high = score_interval(values, range(len(values)))
        figure = {"value": sum(values) / len(values), "low": low, "high": high}
        show("  with no direct instance", score["tags"][NO_INSTANCE]["pass_at_k"]["1"])
        show(f"  and no twin, of {len(values)}", figure)

    def long(self) -> None:
        tasks, _ = self.draw("test", LONG_THEOREMS, "sample")
        score = self.run("long", tasks, ABLATIONS["all"][0], 100)
        show_shorter_times(score)


def main() -> None:
    rows = ["headline", "long", *ABLATIONS]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("database", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--rows", nargs="+", choices=rows, default=rows)
    parser.add_argument("--jobs", type=int, default=1)
    options = parser.parse_args()
    bench = Bench(options.database, options.folder, options.jobs)
    for row in options.rows:
        if row in ABLATIONS:
            bench.ablation(row)
        else:
            getattr(bench, row)()


if __name__ == "__main__":
    main()
