"""The networks in the training loop. `native/learning/trainer.h` does the work."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from proofgauge.metamath import _native
from proofgauge.metamath.learning.migration import FORMAT_1, from_format_1
from proofgauge.metamath.learning.shapes import Weights, packed
from proofgauge.training.loop import Learner

log = logging.getLogger("proofgauge")


class NetworkLearner(Learner[_native.Lesson]):
    framework, device = "np", "cpu"

    def __init__(
        self, stats: _native.UsageStats, start: Weights, course: _native.Course, threads: int
    ) -> None:
        self.stats = stats
        self.network = _native.Network(stats, packed(start))
        self._trainer = _native.Trainer(self.network, course, threads)

    def update(self, batch: Sequence[_native.Lesson], rate: float, seed: int) -> float:
        measures = dict(self._trainer.update(batch, rate, seed % (1 << 32)))
        return sum(value for name, value in measures.items() if name != "right first")

    def assess(self, lessons: Sequence[_native.Lesson]) -> dict[str, float]:
        return {name: round(value, 4) for name, value in self._trainer.measure(lessons)}

    def save(self, path: Path, losses: Sequence[float], about: dict[str, str]) -> None:
        tensors: dict[str, Any] = {
            "losses": np.array(losses, np.float64),
            "weights": np.frombuffer(self.network.weights(), np.float32),
            "optimiser": np.frombuffer(self._trainer.state(), np.float32),
        }
        safetensors.numpy.save_file(tensors, path, about)

    def restore(self, checkpoint: Any) -> list[float]:
        if checkpoint.metadata()["format"] == "1":
            log.info("The checkpoint is of format 1: training starts anew from its weights.")
            old = {name: checkpoint.get_tensor(f"weight/{name}") for name in FORMAT_1}
            self.network.load(packed(from_format_1(old)))
            return []
        self.network.load(checkpoint.get_tensor("weights").tobytes())
        self._trainer.restore(checkpoint.get_tensor("optimiser").tobytes())
        return list(checkpoint.get_tensor("losses").tolist())
