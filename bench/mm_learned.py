"""Trains and runs the learned Metamath provers. Whatever is finished in the folder is kept."""

import argparse
import json
import random
import subprocess
import sys
from pathlib import Path

from common import draw_split, proofgauge, read_rows

from proofgauge.core.files.jsonl import write_rows

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))
from databases import metamath_accepts

SHORT = "--steps-a-proof 4"
DECODER = "--method gpt-f --steps-a-proof 2 --step-tokens 128"
# Each is made by a command on a task file. A name in braces is another of them.
MADE = {
    "full": "train all",
    "online": f"train all {SHORT} --base {{all}} --searches 800 --search-time 0.3",
    "gpt-f": f"train all {DECODER} --steps 1000",
    "iterated": f"train all {DECODER} --steps 100 --base {{gpt-f}} --searches 100 --expansions 4",
}
for share in ("all", "tenth"):
    MADE |= {
        share: f"train {share} {SHORT}",
        f"{share}-generator": f"train {share} {SHORT} --method generator --epochs 1",
        f"{share}-random.mm": f"mm synth {share} -n 10000",
        f"{share}-learned.mm": f"mm synth {share} -n 10000 --model {{{share}-generator}}",
        f"{share}-random": f"train {share} {SHORT} --synthetic {{{share}-random.mm}}",
        f"{share}-learned": f"train {share} {SHORT} --synthetic {{{share}-learned.mm}}",
    }
ASKING = "--expansions 4 --tactics 8 --max-tokens 64"
ROWS = {
    "auto": "--prover auto",
    "best-first": "--prover best-first --model {all}",
    "bandit": "--prover bandit --model {all}",
    "htps": "--prover htps --model {all}",
    "htps-online": "--prover htps --model {online}",
    **{
        name: f"--prover best-first --model {{{name}}}"
        for name in ("all-random", "all-learned", "tenth", "tenth-random", "tenth-learned")
    },
    "gpt-f": f"--prover best-first --model {{gpt-f}} {ASKING}",
    "gpt-f-iterated": f"--prover best-first --model {{iterated}} {ASKING}",
    "headline": "--prover best-first --model {full}",
}


class Bench:
    def __init__(self, database: Path, folder: Path, jobs: int) -> None:
        self.folder, self.jobs = folder, ("--jobs", jobs)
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

    def run(self, row: str, theorems: int, seconds: float) -> None:
        tasks, run = self.folder / f"test-{theorems}.jsonl", self.folder / "runs" / row
        draw_split(self.folder / "all.jsonl", "test", theorems, tasks)
        proofgauge(
            "run", tasks, *self.words_of(ROWS[row]), "--search-time", seconds, *self.jobs, "-o", run
        )
        command = [sys.executable, "-m", "proofgauge", "report", run, "--json"]
        score = json.loads(subprocess.run(command, capture_output=True).stdout)
        figures = {row: score["pass_at_k"]["1"]}
        figures["  with no direct instance"] = score["tags"]["no direct instance"]["pass_at_k"]["1"]
        if row == "headline":
            figures |= {f"  within {time} s": x for time, x in score["by_search_time"].items()}
            proofgauge("mm", "write", tasks, "--answers", run, "-o", self.folder / "proved.mm")
            print(f"metamath accepts every proof: {metamath_accepts(self.folder / 'proved.mm')}")
        for name, x in figures.items():
            print(f"{name}: {x['value']:.1%} ({x['low']:.1%} to {x['high']:.1%})", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("database", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--rows", nargs="+", choices=ROWS, default=list(ROWS))
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--train-only", action="store_true")
    options = parser.parse_args()
    bench = Bench(options.database, options.folder, options.jobs)
    for row in options.rows:
        if options.train_only:
            bench.words_of(ROWS[row])
        else:
            bench.run(row, *((100_000, 10) if row == "headline" else (200, 0.5)))


if __name__ == "__main__":
    main()
