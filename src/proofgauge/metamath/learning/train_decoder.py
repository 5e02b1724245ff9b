"""`train --method gpt-f`: the proof-step objective, and expert iteration."""

import logging
import random
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

from proofgauge.core import InputError
from proofgauge.core.files.jsonl import Rows, write_rows
from proofgauge.core.model import seed_from
from proofgauge.core.progress import progress
from proofgauge.metamath.learning import decoder
from proofgauge.models import Sampling
from proofgauge.models.local import LocalModel
from proofgauge.models.record import knows_outcomes
from proofgauge.training.causal import Pair, Student
from proofgauge.training.loop import Schedule, Training
from proofgauge.training.run import TrainingRun
from proofgauge.training.torch_learner import TorchLearner

if TYPE_CHECKING:
    from proofgauge.metamath.learning.train import Plan

log = logging.getLogger("proofgauge")
BLANK_WINDOW, BLANK_STEP_TOKENS, REPLY_TOKENS = 4096, 192, 96


class _Found(msgspec.Struct):
    prompt: str
    completion: str


class _Iterations:
    """Before each share of the updates, the model searches. Half of each batch is what it found."""

    def __init__(self, plan: "Plan", run: TrainingRun, student: Student, longest: int) -> None:
        self._plan, self._run, self._student, self._longest = plan, run, student, longest
        self._found: list[Pair] = []
        self._rounds = 0

    def batch_at(self, step: int, steps: int, known: Sequence[Pair]) -> list[Pair]:
        while self._rounds <= step * self._plan.how.iterations // steps:
            if not (kept := self._run.scratch / f"found-{self._rounds}.jsonl").exists():
                write_rows(kept, [_Found(*pair) for pair in self._search()])
            with Rows(kept, _Found) as rows:
                pairs = ((row.prompt, row.completion) for _, row in rows)
                self._found += _short(self._student, pairs, self._longest)
            self._rounds += 1
        rng = random.Random(f"{self._plan.how.seed} {step}")
        found = rng.sample(self._found, min(len(self._found), -(-len(known) // 2)))
        return [*found, *known[len(found) :]]

    def _search(self) -> Iterator[Pair]:
        import torch

        how, student = self._plan.how, self._student
        theorems = self._plan.searched[self._rounds :: how.iterations]
        sampling = Sampling(api="completions", max_tokens=REPLY_TOKENS)
        model = LocalModel("", sampling, (student.model.eval(), student.tokenizer))
        has_critic = bool(self._rounds) or knows_outcomes(self._plan.base)
        proved = 0
        with (
            torch.random.fork_rng(),
            progress(f"Searching, round {self._rounds + 1}", len(theorems)) as advance,
        ):
            for number, theorem in enumerate(theorems):
                seed = seed_from(how.seed, self._rounds, number) or 0
                is_proved, pairs = decoder.searched(
                    self._plan.split.database, theorem, model, how.search, has_critic, seed
                )
                proved += is_proved
                advance(f"{proved} proved")
                yield from pairs
        student.model.train()


def _short(student: Student, pairs: Iterable[Pair], tokens: int) -> list[Pair]:
    # No token is shorter than a character, or longer than a symbol with its space.
    pairs = (pair for pair in pairs if pair[0].count(" ") + pair[1].count(" ") < tokens)
    return [
        p for p in pairs if len(p[0] + p[1]) < tokens or student.count_tokens(p[0] + p[1]) < tokens
    ]


def train_model(plan: "Plan", run: TrainingRun) -> tuple[list[Path], Mapping[str, float]]:
    how, split = plan.how, plan.split
    if not how.base:
        decoder.write_blank_decoder(
            run.scratch / "blank", split.database, how.layers, how.width, BLANK_WINDOW, how.seed
        )
    student = Student(
        how.base or str(run.scratch / "blank"), how.lora, how.seed, how.micro_batch or 8
    )
    is_small = not how.base or student.tokenizer.eos_token == decoder.END
    longest = min(
        how.step_tokens or (BLANK_STEP_TOKENS if is_small else 1024), student.window or 1 << 30
    )
    sources = [
        (split.database, plan.train_theorems),
        *((db, list(new)) for db, new in plan.synthetic),
    ]
    rows: list[Pair] = []
    with progress("Reading proofs", sum(len(theorems) for _, theorems in sources)) as advance:
        for database, theorems in sources:
            for theorem in theorems:
                rows += _short(
                    student,
                    decoder.pairs_of(database, [theorem], how.steps_a_proof or 0, how.seed),
                    longest,
                )
                advance(f"{len(rows)} steps")
    if not rows:
        raise InputError("the train split has no step within --step-tokens", split.database.path)
    valid = _short(
        student, decoder.pairs_of(split.database, split.in_split("valid"), 1, 0), longest
    )
    valid = random.Random(0).sample(valid, min(len(valid), how.valid_rows or 200))
    batch_size = how.batch_size or 16
    usual_rate = (2e-3 if not how.base else 3e-4) if is_small else 2e-4 if how.lora else 2e-5
    schedule = Schedule(
        steps=how.updates(len(rows), batch_size, 1),
        batch_size=batch_size,
        learning_rate=how.learning_rate or usual_rate,
        seed=how.seed,
    )
    if how.searches and min(schedule.steps, how.searches) < how.iterations:
        raise InputError(
            "each of --iterations needs an update and a search: raise --steps or --searches"
        )
    iterations = _Iterations(plan, run, student, longest) if how.searches else None

    def losses_of(batch: Sequence[Pair]) -> Iterator[Any]:
        if iterations:
            batch = iterations.batch_at(len(training.losses), schedule.steps, batch)
        return student.losses_of(batch)

    learner = TorchLearner(student.model, losses_of)
    training = Training(learner, rows, schedule, run.folder, run.settings)
    measures = run.follow(training, how.checkpoint_every or 200, lambda: student.assess(valid))
    student.save(run.folder)
    parts = ("*.safetensors", "config.json", "tokenizer*.json")
    return sorted(path for part in parts for path in run.folder.glob(part)), measures
