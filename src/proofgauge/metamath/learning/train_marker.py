"""`train --method refactor`."""

import logging
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from proofgauge.core import InputError
from proofgauge.metamath.learning.inlinings import baseline_scores, exact_share, examples_of
from proofgauge.metamath.learning.marker import Marker
from proofgauge.training.loop import Schedule, Training
from proofgauge.training.run import TrainingRun
from proofgauge.training.torch_learner import TorchLearner

if TYPE_CHECKING:
    from proofgauge.metamath.learning.train import Plan

log = logging.getLogger("proofgauge")
BATCH_SIZE, EPOCHS, LEARNING_RATE, VALID_ROWS, CHECKPOINT_EVERY = 128, 4, 0.004, 4096, 500


def train_model(plan: "Plan", run: TrainingRun) -> tuple[list[Path], Mapping[str, float]]:
    how, split = plan.how, plan.split
    marker = Marker.load(Path(how.base)) if how.base else Marker(how.layers, how.width, how.seed)
    rows = examples_of(split, "train", how.seed)
    valid = examples_of(split, "valid", 0)[: how.valid_rows or VALID_ROWS]
    if not rows:
        raise InputError("no training proof cites a theorem to inline", split.database.path)
    batch_size = how.batch_size or BATCH_SIZE
    schedule = Schedule(
        steps=how.updates(len(rows), batch_size, EPOCHS),
        batch_size=batch_size,
        learning_rate=how.learning_rate or LEARNING_RATE,
        seed=how.seed,
    )
    measures = run.follow(
        Training(
            TorchLearner(marker.model, marker.losses_of), rows, schedule, run.folder, run.settings
        ),
        how.checkpoint_every or CHECKPOINT_EVERY,
        lambda: marker.assess(valid) if valid else {},
    )
    if valid:
        baseline = exact_share(valid, baseline_scores(rows, valid))
        log.info("With no network, each label's odds give an exact match of %.3f.", baseline)
    return marker.save(run.folder), measures
