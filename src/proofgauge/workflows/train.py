"""`train`."""

import dataclasses
import hashlib
import logging
import math
import random
from collections.abc import Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from proofgauge.benchmarks import load_tasks
from proofgauge.core import InputError, Settings, Task
from proofgauge.core.errors import needing_extra
from proofgauge.core.jsonl import Rows, write_rows
from proofgauge.lean.context import Fit
from proofgauge.lean.examples import Move, Worked, by_file, harvest
from proofgauge.lean.tactic_prompt import completion_of, tactic_prompt
from proofgauge.learning.record import MODEL_FORMAT, Record, mark_of, read_record, write_record
from proofgauge.provers.prompts import BUILT_IN, read_template
from proofgauge.runs.resume import claim_folder, require_same
from proofgauge.workflows.options import LocalOptions, require_positive
from proofgauge.workflows.progress import progress

if TYPE_CHECKING:
    from proofgauge.learning.causal import Pair, Student

log = logging.getLogger("proofgauge")
Row = tuple[Worked, Move]


@dataclass(frozen=True, kw_only=True)
class TrainOptions:
    """How a model is trained.

    Parameters
    ----------
    base
        The causal model to start from: a local folder, or hf:owner/name.
    context
        Show the goal alone (state-tactic tuning), or also the file up to the tactic (file-tuning).
    context_tokens
        The budget for the file before the theorem, and again for its proof so far.
    step_tokens
        A step is left out if its goal and its tactic are longer than this together.
    lora
        Train adapters of this rank, and not all weights.
    epochs
        Passes over the training steps.
    steps
        Updates of the weights, in place of --epochs.
    batch_size
        Tactics in one update.
    micro_batch
        Tactics in one pass through the model. It changes speed and memory alone.
    learning_rate
        At its peak. Default: 2e-5, or 2e-4 with --lora.
    checkpoint_every
        Updates between checkpoints.
    valid_rows
        How many tactics of the valid split the loss is measured on.
    seed
        For the order of the data, the adapters and dropout.
    """

    base: str = "hf:HuggingFaceTB/SmolLM2-135M-Instruct"
    context: Literal["state", "file"] = "file"
    context_tokens: int = 1024
    step_tokens: int = 1024
    lora: int | None = None
    epochs: float = 1.0
    steps: int | None = None
    batch_size: int = 16
    micro_batch: int = 1
    learning_rate: float | None = None
    checkpoint_every: int = 50
    valid_rows: int = 200
    seed: int = 0

    def __post_init__(self) -> None:
        for name, value in dataclasses.asdict(self).items():
            if isinstance(value, int | float) and name != "seed":
                require_positive(f"--{name.replace('_', '-')}", value)


class Lessons:
    """Makes a student's rows from tasks."""

    def __init__(self, student: "Student", how: TrainOptions, options: LocalOptions) -> None:
        self._student, self._how, self._options = student, how, options
        self._template = read_template(BUILT_IN / "next_tactic.txt", ("state",))
        longest = how.step_tokens + (2 * how.context_tokens + 16 if how.context == "file" else 0)
        if student.window and longest > student.window:
            raise InputError(
                f"a row may have {longest} tokens, and {how.base} takes {student.window}: "
                "lower --context-tokens or --step-tokens"
            )

    def proofs_of(self, tasks: Sequence[Task], held_out: Sequence[Task]) -> list[Worked]:
        fit = Fit(tokens=self._how.context_tokens, count=self._student.count_tokens)
        proofs: list[Worked] = []
        with (
            closing(self._options.start_worker("`train`", tasks)) as checker,
            progress("Reading proofs", len(by_file(tasks))) as advance,
        ):
            for found in harvest(
                checker, tasks, held_out, fit if self._how.context == "file" else None
            ):
                if found.failure:
                    log.warning("%s is not read to its end: %s", found.file, found.failure)
                proofs += found.proofs
                advance(f"{len(proofs)} tactic proofs")
        return proofs

    def rows_of(self, proofs: Sequence[Worked]) -> list[Row]:
        """The same with any context, so that losses compare."""

        def is_short(move: Move) -> bool:
            texts = tactic_prompt(self._template, move.state, ""), completion_of(move.tactic)
            return sum(map(self._student.count_tokens, texts)) < self._how.step_tokens

        return [(proof, move) for proof in proofs for move in proof.moves if is_short(move)]

    def pair(self, row: Row) -> "Pair":
        proof, move = row
        prompt = tactic_prompt(self._template, move.state, proof.before + move.so_far)
        return prompt, completion_of(move.tactic)


def train(source: str, folder: Path, how: TrainOptions, options: LocalOptions) -> None:
    tasks = load_tasks(source)
    splits = {
        name: [t for t in tasks if t.split == name and t.reference] for name in ("train", "valid")
    }
    if not splits["train"]:
        raise InputError(
            "no task with a `reference` is in the split `train`: extract with --split-by", source
        )
    settings = _settings(tasks, how)
    if record := read_record(folder):
        require_same(record.settings, settings, folder)
        log.info("%s is trained already.", folder)
        return
    if (folder / "config.json").exists() and not (folder / "lock").exists():
        raise InputError("it holds another model: choose another -o", folder)
    with needing_extra("local", "training"):
        from proofgauge.learning.causal import Student
        from proofgauge.learning.loop import CHECKPOINT, Schedule, Training
    student = Student(how.base, how.lora, how.seed, how.micro_batch)
    lessons = Lessons(student, how, options)
    with ExitStack() as stack:
        claim_folder(folder, stack)
        rows = {}
        for split, chosen in splits.items():
            kept = folder / f"proofs-{split}-{_digest(settings)}.jsonl"
            if not kept.exists():
                held_out = [task for task in tasks if task.split not in ("train", split)]
                write_rows(kept, lessons.proofs_of(chosen, held_out) if chosen else [])
            with Rows(kept, Worked) as reader:
                rows[split] = lessons.rows_of([proof for _, proof in reader])
        if not rows["train"]:
            raise InputError("the train split has no tactic step to learn from", source)
        schedule = Schedule(
            steps=how.steps or math.ceil(how.epochs * len(rows["train"]) / how.batch_size),
            batch_size=how.batch_size,
            learning_rate=how.learning_rate or (2e-4 if how.lora else 2e-5),
            seed=how.seed,
        )
        training = Training(
            student.model,
            rows["train"],
            lambda batch: student.losses_of([lessons.pair(row) for row in batch]),
            schedule,
            folder,
            settings,
        )
        resumed = f", resuming after {len(training.losses)}" if training.losses else ""
        log.info(
            "%d tactics, %d updates on %s%s.",
            len(rows["train"]),
            schedule.steps,
            student.model.device,
            resumed,
        )
        with progress("Training", schedule.steps, len(training.losses)) as advance:
            for _ in training.run(how.checkpoint_every):
                advance(f"loss {sum(recent := training.losses[-10:]) / len(recent):.3f}")
        sample = random.Random(0).sample(rows["valid"], min(how.valid_rows, len(rows["valid"])))
        measured = [student.measure(lessons.pair(row)) for row in sample]
        loss = sum(total for total, _ in measured) / sum(n for _, n in measured) if sample else None
        student.save(folder)
        write_rows(
            folder / "losses.jsonl",
            ({"step": n, "loss": x} for n, x in enumerate(training.losses, 1)),
        )
        marks = sorted(map(mark_of, splits["train"]))
        write_record(
            folder,
            Record(format=MODEL_FORMAT, settings=settings, trained_on=marks, valid_loss=loss),
        )
        for leftover in (folder / CHECKPOINT, folder / "lock", *folder.glob("proofs-*.jsonl")):
            leftover.unlink()
    if loss is not None:
        log.info("Loss on %d tactics of the valid split: %.3f for a token.", len(sample), loss)
    log.info("Use it as in: proofgauge run TASKS --prover best-first --model %s -o RUN", folder)


def _digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:16]


def _settings(tasks: Sequence[Task], how: TrainOptions) -> Settings:
    idle = ("micro_batch", "checkpoint_every", "valid_rows")
    chosen = {key: value for key, value in dataclasses.asdict(how).items() if key not in idle}
    return {
        "objective": "next-tactic",
        "tasks": _digest([(t.digest, t.split) for t in tasks]),
        **chosen,
    }
