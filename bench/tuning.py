"""State-tactic tuning against file-tuning of one small model, on files that neither has seen."""

import argparse
import random
from pathlib import Path
from statistics import fmean

from common import proofgauge
from held_out import draw

from proofgauge import Task, load_tasks
from proofgauge.api.report import report
from proofgauge.core.files.jsonl import write_rows
from proofgauge.core.options.checking import LocalOptions
from proofgauge.core.task import task_row
from proofgauge.lean.training import Examples
from proofgauge.report.statistics import mean_interval
from proofgauge.training.causal import Student
from proofgauge.training.options import SMALL_MODEL, TrainOptions

CONTEXTS = ("state", "file")


def losses(
    model: str, how: TrainOptions, tasks: list[Task], count: int
) -> tuple[list[float], list[str]]:
    """The mean loss of a token for each of some tactics, and their modules."""
    student = Student(model)
    examples = Examples(student, how, LocalOptions())
    rows = random.Random(0).sample(examples.rows_of(examples.proofs_of(tasks, [])), count)
    measured = [student.measure(examples.pair(row)) for row in rows]
    return [loss / tokens for loss, tokens in measured], [
        proof.task_id.partition(":")[0] for proof, _ in rows
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "folder", type=Path, help="for the tasks, the models and the runs, which resume"
    )
    parser.add_argument("--base", default=SMALL_MODEL)
    parser.add_argument("--steps", type=int, default=100)
    parser.add_argument("--batch-size", type=int, default=4)
    parser.add_argument("--context-tokens", type=int, default=256)
    parser.add_argument("--step-tokens", type=int, default=256)
    parser.add_argument("--tactics", type=int, default=150, help="on which the loss is measured")
    parser.add_argument("--theorems", type=int, default=40, help="that are searched")
    parser.add_argument("--expansions", type=int, default=2)
    options = parser.parse_args()
    folder, sizes = (
        options.folder,
        {name: getattr(options, name) for name in ("context_tokens", "step_tokens")},
    )
    if not (folder / "searched.jsonl").exists():
        tests = draw("test", 300, 12, seed=0)
        write_rows(folder / "tasks.jsonl", map(task_row, draw("train", 800, 12, seed=0) + tests))
        write_rows(
            folder / "searched.jsonl", map(task_row, random.Random(0).sample(tests, len(tests)))
        )
    tests = [task for task in load_tasks(folder / "tasks.jsonl") if task.split == "test"]
    training = {
        "steps": options.steps,
        "batch_size": options.batch_size,
        "lora": 16,
        "learning_rate": 1e-3,
    }
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in (training | sizes).items()]
    tuned = {}
    for context in CONTEXTS:
        proofgauge(
            "train",
            folder / "tasks.jsonl",
            "--base",
            options.base,
            "--context",
            context,
            *flags,
            "-o",
            folder / context,
        )
        how = TrainOptions(context=context, **sizes)
        tuned[context], modules = losses(str(folder / context), how, tests, options.tactics)
        print(f"{context}: loss {fmean(tuned[context]):.3f}", flush=True)
    gains = [file - state for state, file in zip(*tuned.values(), strict=True)]
    low, high = mean_interval(gains, modules)
    print(
        f"file less state: {sum(gains) / len(gains):+.3f} ({low:+.3f} to {high:+.3f})", flush=True
    )
    for context in CONTEXTS:
        search = (
            "--prover",
            "best-first",
            "--expansions",
            options.expansions,
            "--seed",
            0,
            "--limit",
            options.theorems,
        )
        model_options = ("--model", folder / context, "--max-tokens", 32, "--temperature", 0.7)
        proofgauge(
            "run",
            folder / "searched.jsonl",
            *search,
            *model_options,
            "-o",
            folder / f"{context}-run",
        )
    report([folder / f"{context}-run" for context in CONTEXTS])


if __name__ == "__main__":
    main()
