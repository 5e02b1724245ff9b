"""What every kind of training does with its folder: claim it, show progress, and finish it."""

import logging
import math
import shutil
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from statistics import fmean
from typing import Any

from proofgauge.core import InputError, Settings
from proofgauge.core.files.jsonl import Rows, write_rows
from proofgauge.core.progress import progress
from proofgauge.models.record import Record, read_record, write_record
from proofgauge.runs.resume import claim_folder, require_same
from proofgauge.training.loop import CHECKPOINT, Training

log = logging.getLogger("proofgauge")
BARS, CURVE_POINTS = "▁▂▃▄▅▆▇█", 40


def is_trained(folder: Path, settings: Settings) -> bool:
    if record := read_record(folder):
        require_same(record.settings, settings, folder)
        log.info("%s is trained already.", folder)
        return True
    has_model = (folder / "config.json").exists() or any(folder.glob("*.safetensors"))
    if has_model and not (folder / "lock").exists():
        raise InputError("it holds another model: choose another -o", folder)
    return False


def curve_of(losses: Sequence[float]) -> str:
    size = -(-len(losses) // CURVE_POINTS)
    means = [fmean(losses[start : start + size]) for start in range(0, len(losses), size)]
    low, span = min(means), max(means) - min(means) or 1
    bars = "".join(BARS[round((mean - low) / span * (len(BARS) - 1))] for mean in means)
    return f"{means[0]:.3f} {bars} {means[-1]:.3f}"


class TrainingRun:
    def __init__(self, folder: Path, settings: Settings) -> None:
        self.folder, self.settings = folder, settings
        # For what a resumed run needs, and a finished model does not.
        self.scratch = folder / ".proofgauge-unfinished"
        self._curve: list[dict[str, Any]] = []

    def follow(
        self,
        training: Training[Any],
        every: int,
        assess: Callable[[], Mapping[str, float]] = dict,
    ) -> Mapping[str, float]:
        """Trains to the end. Gives the last of the measures that `assess` takes at checkpoints."""
        done, steps, kept = (
            len(training.losses),
            training.schedule.steps,
            self.scratch / "valid.jsonl",
        )
        measured: dict[int, dict[str, Any]] = {}
        if done and kept.exists():
            with Rows(kept, dict) as rows:
                measured = {row["step"]: row["valid"] for _, row in rows}
        resumed = f", resuming after {done}" if done else ""
        log.info(
            "%d examples, %d updates on %s%s.",
            len(training.rows),
            steps,
            training.learner.device,
            resumed,
        )
        note = ""
        with progress("Training", steps, done) as advance:
            for step, _ in enumerate(training.run(every), done + 1):
                if step % every == 0 and step < steps and (measures := dict(assess())):
                    measured[step], note = measures, f", valid {in_words(measures)}"
                    write_rows(kept, ({"step": n, "valid": m} for n, m in measured.items()))
                advance(f"loss {fmean(training.losses[-10:]):.3f}{note}")
        measured[steps] = dict(assess())
        if not all(map(math.isfinite, measured[steps].values())):
            raise InputError("the model has diverged: train anew with a lower --learning-rate")
        self._curve = [
            {"step": n, "loss": loss, **({"valid": measured[n]} if measured.get(n) else {})}
            for n, loss in enumerate(training.losses, 1)
        ]
        log.info("Loss: %s", curve_of(training.losses))
        return measured[steps]

    def finish(self, record: Record) -> None:
        write_rows(self.folder / "losses.jsonl", self._curve)
        write_record(self.folder, record)
        shutil.rmtree(self.scratch, ignore_errors=True)
        for leftover in (CHECKPOINT, "lock"):
            (self.folder / leftover).unlink()


def in_words(measures: Mapping[str, float]) -> str:
    return ", ".join(f"{name} {value:.3f}" for name, value in measures.items())


@contextmanager
def training_run(folder: Path, settings: Settings) -> Iterator[TrainingRun]:
    with ExitStack() as stack:
        claim_folder(folder, stack)
        yield TrainingRun(folder, settings)
