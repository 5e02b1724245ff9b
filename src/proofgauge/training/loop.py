"""The one training loop. A resumed run takes the same steps as one that was never stopped."""

import json
import math
import random
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, Generic, TypeVar

import safetensors.torch
import torch

from proofgauge.core import InputError, Settings
from proofgauge.core.files.jsonl import writing
from proofgauge.core.model import seed_from
from proofgauge.runs.resume import require_same

T = TypeVar("T")
CHECKPOINT_FORMAT = 1
CHECKPOINT = "checkpoint.tensors"
WARM_UP = 0.05
LARGEST_GRADIENT = 1.0


@dataclass(frozen=True, kw_only=True)
class Schedule:
    steps: int
    batch_size: int
    learning_rate: float
    seed: int

    def rate_at(self, step: int) -> float:
        """It rises for the first steps, and then falls along a cosine."""
        rise = (step + 1) / max(1, round(WARM_UP * self.steps))
        return self.learning_rate * min(rise, 0.55 + 0.45 * math.cos(math.pi * step / self.steps))

    def batch_at(self, step: int, rows: int) -> list[int]:
        places = range(step * self.batch_size, (step + 1) * self.batch_size)
        return [_order(self.seed, place // rows, rows)[place % rows] for place in places]


@lru_cache(2)
def _order(seed: int, epoch: int, rows: int) -> list[int]:
    return random.Random(f"{seed} {epoch}").sample(range(rows), rows)


class Training(Generic[T]):
    """`losses_of` gives a batch's loss in parts, so that only one is in memory at a time."""

    def __init__(
        self,
        model: Any,
        rows: Sequence[T],
        losses_of: Callable[[Sequence[T]], Iterator[Any]],
        schedule: Schedule,
        folder: Path,
        settings: Settings,
    ) -> None:
        self._model, self.rows, self._losses_of, self.schedule = model, rows, losses_of, schedule
        self._path, self._settings = folder / CHECKPOINT, settings
        self._weights = {n: p for n, p in model.named_parameters() if p.requires_grad}
        self.device = next(iter(self._weights.values())).device
        self._optimiser = torch.optim.AdamW(self._weights.values(), weight_decay=0.0, fused=True)
        # One for each step that has been taken.
        self.losses: list[float] = []
        if self._path.exists():
            self._resume()

    def run(self, checkpoint_every: int) -> Iterator[float]:
        """Gives each step's loss."""
        schedule = self.schedule
        self._model.train()
        for step in range(len(self.losses), schedule.steps):
            torch.manual_seed(seed_from(schedule.seed, step))
            self._optimiser.param_groups[0]["lr"] = schedule.rate_at(step)
            total = 0.0
            for part in self._losses_of(
                [self.rows[n] for n in schedule.batch_at(step, len(self.rows))]
            ):
                part.backward()
                total += part.item()
            if not math.isfinite(total):
                raise InputError(f"the loss is {total} at step {step + 1}: lower --learning-rate")
            torch.nn.utils.clip_grad_norm_(self._weights.values(), LARGEST_GRADIENT)
            self._optimiser.step()
            self._optimiser.zero_grad()
            self.losses.append(total)
            if len(self.losses) % checkpoint_every == 0 or len(self.losses) == schedule.steps:
                self._save()
            yield total
        self._model.eval()

    def _save(self) -> None:
        tensors = {"losses": torch.tensor(self.losses, dtype=torch.float64)}
        for name, weight in self._weights.items():
            parts = {"weight": weight.detach(), **self._optimiser.state.get(weight, {})}
            tensors |= {f"{kind}/{name}": part.contiguous() for kind, part in parts.items()}
        about = {"format": str(CHECKPOINT_FORMAT), "settings": json.dumps(self._settings)}
        draft = self._path.with_suffix(".draft")
        with writing(self._path):
            try:
                safetensors.torch.save_file(tensors, draft, about)
            except safetensors.SafetensorError as error:
                draft.unlink(missing_ok=True)
                raise InputError(
                    f"cannot write ({error}). The last checkpoint is kept.", self._path
                ) from None
            draft.replace(self._path)

    def _resume(self) -> None:
        try:
            with safetensors.safe_open(self._path, "pt") as stored:
                about = stored.metadata()
                if int(about["format"]) > CHECKPOINT_FORMAT:
                    raise InputError(
                        f"checkpoint format {about['format']} needs a newer proofgauge", self._path
                    )
                require_same(json.loads(about["settings"]), self._settings, self._path.parent)
                self.losses = stored.get_tensor("losses").tolist()
                keys = set(stored.keys())
                for name, weight in self._weights.items():
                    weight.data.copy_(stored.get_tensor(f"weight/{name}"))
                    if f"step/{name}" in keys:
                        self._optimiser.state[weight] = {
                            kind: stored.get_tensor(f"{kind}/{name}").to(weight.device, copy=True)
                            for kind in ("step", "exp_avg", "exp_avg_sq")
                        }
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
