"""The one training loop. A resumed run takes the same steps as one that was never stopped."""

import json
import math
import random
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, Generic, TypeVar

import safetensors

from proofgauge.core import InputError, Settings
from proofgauge.core.files.jsonl import writing
from proofgauge.core.model import seed_from
from proofgauge.runs.resume import require_same

T = TypeVar("T")
CHECKPOINT_FORMAT = 2
CHECKPOINT = "checkpoint.tensors"
WARM_UP = 0.05


@dataclass(frozen=True, kw_only=True)
class Schedule:
    steps: int
    batch_size: int
    learning_rate: float
    seed: int
    # The rate at the end, as a share of its peak.
    last_share: float = 0.1

    def rate_at(self, step: int) -> float:
        """It rises for the first steps, and then falls along a cosine."""
        rise = (step + 1) / max(1, round(WARM_UP * self.steps))
        fall = (1 - self.last_share) / 2
        return self.learning_rate * min(
            rise, 1 - fall + fall * math.cos(math.pi * step / self.steps)
        )

    def batch_at(self, step: int, rows: int) -> list[int]:
        places = range(step * self.batch_size, (step + 1) * self.batch_size)
        return [_order(self.seed, place // rows, rows)[place % rows] for place in places]


@lru_cache(2)
def _order(seed: int, epoch: int, rows: int) -> list[int]:
    return random.Random(f"{seed} {epoch}").sample(range(rows), rows)


class Learner(ABC, Generic[T]):
    """A model with its optimiser."""

    # Whose tensors it reads from a checkpoint, as safetensors names them.
    framework: str
    device: str

    @abstractmethod
    def update(self, batch: Sequence[T], rate: float, seed: int) -> float:
        """Gives the batch's loss."""

    @abstractmethod
    def save(self, path: Path, losses: Sequence[float], about: dict[str, str]) -> None:
        """As a safetensors file that has the tensor `losses`."""

    @abstractmethod
    def restore(self, checkpoint: Any) -> list[float]:
        """Gives the losses of the steps that need not be taken again."""


class Training(Generic[T]):
    def __init__(
        self,
        learner: Learner[T],
        rows: Sequence[T],
        schedule: Schedule,
        folder: Path,
        settings: Settings,
    ) -> None:
        self.learner, self.rows, self.schedule = learner, rows, schedule
        self._path, self._settings = folder / CHECKPOINT, settings
        # One for each step that has been taken.
        self.losses: list[float] = []
        if self._path.exists():
            self._resume()

    def run(self, checkpoint_every: int) -> Iterator[float]:
        """Gives each step's loss."""
        schedule = self.schedule
        for step in range(len(self.losses), schedule.steps):
            batch = [self.rows[n] for n in schedule.batch_at(step, len(self.rows))]
            seed = seed_from(schedule.seed, step) or 0
            loss = self.learner.update(batch, schedule.rate_at(step), seed)
            if not math.isfinite(loss):
                raise InputError(f"the loss is {loss} at step {step + 1}: lower --learning-rate")
            self.losses.append(loss)
            if len(self.losses) % checkpoint_every == 0 or len(self.losses) == schedule.steps:
                self._save()
            yield loss

    def _save(self) -> None:
        about = {"format": str(CHECKPOINT_FORMAT), "settings": json.dumps(self._settings)}
        draft = self._path.with_suffix(".draft")
        with writing(self._path):
            try:
                self.learner.save(draft, self.losses, about)
            except safetensors.SafetensorError as error:
                draft.unlink(missing_ok=True)
                raise InputError(
                    f"cannot write ({error}). The last checkpoint is kept.", self._path
                ) from None
            draft.replace(self._path)

    def _resume(self) -> None:
        try:
            with safetensors.safe_open(self._path, self.learner.framework) as stored:
                about = stored.metadata()
                if int(about["format"]) > CHECKPOINT_FORMAT:
                    raise InputError(
                        f"checkpoint format {about['format']} needs a newer proofgauge", self._path
                    )
                require_same(json.loads(about["settings"]), self._settings, self._path.parent)
                self.losses = self.learner.restore(stored)
        except (
            safetensors.SafetensorError,
            KeyError,
            TypeError,
            ValueError,
            RuntimeError,
        ) as error:
            raise InputError(
                f"the checkpoint is damaged ({error}): delete it to start again", self._path
            ) from None
