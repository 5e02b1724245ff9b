"""A PyTorch model in the training loop."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import safetensors.torch
import torch

from proofgauge.training.loop import Learner, T

LARGEST_GRADIENT = 1.0


class TorchLearner(Learner[T]):
    """`losses_of` gives a batch's loss in parts, so that only one is in memory at a time."""

    framework = "pt"

    def __init__(self, model: Any, losses_of: Callable[[Sequence[T]], Iterator[Any]]) -> None:
        self._model, self._losses_of = model, losses_of
        self._weights = {n: p for n, p in model.named_parameters() if p.requires_grad}
        self.device = str(next(iter(self._weights.values())).device)
        self._optimiser = torch.optim.AdamW(self._weights.values(), weight_decay=0.0, fused=True)

    def update(self, batch: Sequence[T], rate: float, seed: int) -> float:
        self._model.train()
        torch.manual_seed(seed)
        self._optimiser.param_groups[0]["lr"] = rate
        total = 0.0
        for part in self._losses_of(batch):
            part.backward()
            total += part.item()
        torch.nn.utils.clip_grad_norm_(self._weights.values(), LARGEST_GRADIENT)
        self._optimiser.step()
        self._optimiser.zero_grad()
        self._model.eval()
        return total

    def save(self, path: Path, losses: Sequence[float], about: dict[str, str]) -> None:
        tensors = {"losses": torch.tensor(losses, dtype=torch.float64)}
        for name, weight in self._weights.items():
            parts = {"weight": weight.detach(), **self._optimiser.state.get(weight, {})}
            tensors |= {f"{kind}/{name}": part.contiguous() for kind, part in parts.items()}
        safetensors.torch.save_file(tensors, path, about)

    def restore(self, checkpoint: Any) -> list[float]:
        keys = set(checkpoint.keys())
        for name, weight in self._weights.items():
            weight.data.copy_(checkpoint.get_tensor(f"weight/{name}"))
            if f"step/{name}" in keys:
                self._optimiser.state[weight] = {
                    kind: checkpoint.get_tensor(f"{kind}/{name}").to(weight.device, copy=True)
                    for kind in ("step", "exp_avg", "exp_avg_sq")
                }
        return list(checkpoint.get_tensor("losses").tolist())
