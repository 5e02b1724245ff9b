"""`train` on Lean tasks: the next tactic, from a proof state."""

import dataclasses
import hashlib
import logging
import random
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

from proofgauge.core import InputError, Task
from proofgauge.core.errors import needing_extra
from proofgauge.core.files.jsonl import Rows, write_rows
from proofgauge.core.options.checking import LocalOptions
from proofgauge.core.progress import progress
from proofgauge.lean.checking.choosing import open_worker
from proofgauge.lean.extraction.traces import ProofTrace, TacticStep, by_file, trace_files
from proofgauge.lean.proving.context import Fit
from proofgauge.lean.proving.tactic_prompt import completion_of, tactic_prompt
from proofgauge.models.record import MODEL_FORMAT, Record, mark_of
from proofgauge.provers.prompts import BUILT_IN, read_template
from proofgauge.training.loop import Schedule, Training
from proofgauge.training.options import SMALL_MODEL, TrainOptions
from proofgauge.training.run import is_trained, training_run

if TYPE_CHECKING:
    from proofgauge.training.causal import Pair, Student

log = logging.getLogger("proofgauge")
Row = tuple[ProofTrace, TacticStep]


class Examples:
    """Makes a student's rows from tasks."""

    def __init__(self, student: "Student", how: TrainOptions, options: LocalOptions) -> None:
        self._student, self._how, self._options = student, how, options
        self._template = read_template(BUILT_IN / "next_tactic.txt", ("state",))
        self._step_tokens = how.step_tokens or 1024
        longest = self._step_tokens + (2 * how.context_tokens + 16 if how.context == "file" else 0)
        if student.window and longest > student.window:
            raise InputError(
                f"a row may have {longest} tokens, and {how.base} takes {student.window}: "
                "lower --context-tokens or --step-tokens"
            )

    def proofs_of(self, tasks: Sequence[Task], held_out: Sequence[Task]) -> list[ProofTrace]:
        fit = Fit(tokens=self._how.context_tokens, count=self._student.count_tokens)
        proofs: list[ProofTrace] = []
        with (
            closing(open_worker(self._options, "`train`", tasks)) as checker,
            progress("Reading proofs", len(by_file(tasks))) as advance,
        ):
            for found in trace_files(
                checker, tasks, held_out, fit if self._how.context == "file" else None
            ):
                if found.failure:
                    log.warning("%s is not read to its end: %s", found.file, found.failure)
                proofs += found.proofs
                advance(f"{len(proofs)} tactic proofs")
        return proofs

    def rows_of(self, proofs: Sequence[ProofTrace]) -> list[Row]:
        """The same with any context, so that losses compare."""

        def is_short(step: TacticStep) -> bool:
            texts = tactic_prompt(self._template, step.state, ""), completion_of(step.tactic)
            return sum(map(self._student.count_tokens, texts)) < self._step_tokens

        return [(proof, step) for proof in proofs for step in proof.steps if is_short(step)]

    def pair(self, row: Row) -> "Pair":
        proof, step = row
        prompt = tactic_prompt(self._template, step.state, proof.before + step.so_far)
        return prompt, completion_of(step.tactic)


def train(
    tasks: Sequence[Task], source: str, folder: Path, how: TrainOptions, options: LocalOptions
) -> None:
    splits = {
        name: [t for t in tasks if t.split == name and t.reference] for name in ("train", "valid")
    }
    if not splits["train"]:
        raise InputError(
            "no task with a `reference` is in the split `train`: extract with --split-by", source
        )
    base = how.base or SMALL_MODEL
    how = dataclasses.replace(how, base=base)
    settings = {**how.settings, "tasks": _digest([(t.digest, t.split) for t in tasks])}
    if is_trained(folder, settings):
        return
    with needing_extra("local", "training"):
        from proofgauge.training.causal import Student
        from proofgauge.training.torch_learner import TorchLearner
    student = Student(base, how.lora, how.seed, how.micro_batch or 1)
    examples = Examples(student, how, options)
    with training_run(folder, settings) as run:
        rows = {}
        for split, chosen in splits.items():
            kept = run.scratch / f"proofs-{split}-{_digest(settings)}.jsonl"
            if not kept.exists():
                held_out = [task for task in tasks if task.split not in ("train", split)]
                write_rows(kept, examples.proofs_of(chosen, held_out) if chosen else [])
            with Rows(kept, ProofTrace) as reader:
                rows[split] = examples.rows_of([proof for _, proof in reader])
        if not rows["train"]:
            raise InputError("the train split has no tactic step to learn from", source)
        batch_size = how.batch_size or 16
        schedule = Schedule(
            steps=how.updates(len(rows["train"]), batch_size, 1),
            batch_size=batch_size,
            learning_rate=how.learning_rate or (2e-4 if how.lora else 2e-5),
            seed=how.seed,
        )
        learner: TorchLearner[Row] = TorchLearner(
            student.model, lambda batch: student.losses_of([examples.pair(row) for row in batch])
        )
        training = Training(learner, rows["train"], schedule, folder, settings)
        run.follow(training, how.checkpoint_every or 50)
        sample = random.Random(0).sample(
            rows["valid"], min(how.valid_rows or 200, len(rows["valid"]))
        )
        loss = student.assess(list(map(examples.pair, sample))).get("loss")
        student.save(folder)
        marks = sorted(map(mark_of, splits["train"]))
        run.finish(
            Record(format=MODEL_FORMAT, settings=settings, trained_on=marks, valid_loss=loss)
        )
    if loss is not None:
        log.info("Loss on %d tactics of the valid split: %.3f for a token.", len(sample), loss)
    log.info("Use it as in: proofgauge run TASKS --prover best-first --model %s -o RUN", folder)


def _digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:16]
