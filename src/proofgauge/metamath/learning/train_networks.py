"""`train --method holophrasm`, from proofs or online, and `--method generator`."""

import logging
import math
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from proofgauge.core import InputError
from proofgauge.core.cluster import connect
from proofgauge.core.machine import usable_cores
from proofgauge.core.progress import progress
from proofgauge.metamath import _native
from proofgauge.metamath.learning import examples, online
from proofgauge.metamath.learning.folder import read_weights, save_networks
from proofgauge.metamath.learning.network import Networks
from proofgauge.metamath.learning.searchers import SearcherConfig, local_searchers, ray_searchers
from proofgauge.metamath.learning.shapes import Examples
from proofgauge.training.loop import Schedule, Training
from proofgauge.training.run import TrainingRun

if TYPE_CHECKING:
    from proofgauge.metamath.learning.train import Plan

log = logging.getLogger("proofgauge")
BATCH_SIZE, EPOCHS, VALID_ROWS, CHECKPOINT_EVERY = 1024, 2, 4096, 200
LEARNING_RATE, FURTHER_RATE = 0.01, 0.0005
# So that a small database still gets enough updates.
BATCHES_AN_EPOCH = 150


def _examples(plan: "Plan") -> tuple[Examples, Examples]:
    how, split, jobs = plan.how, plan.split, plan.jobs or usable_cores()
    kind = examples.forward if how.method == "generator" else examples.backward

    def of_library(theorems: Sequence[int]) -> Examples:
        add_examples = kind(split.database, how.steps_a_proof)
        return examples.examples_of(
            split.database, split.usage_stats, theorems, add_examples, how.seed, jobs, progress
        )

    parts = [of_library(plan.train_theorems)]
    for database, horizons in plan.synthetic:
        stats = _native.UsageStats(database.library, split.citations)
        add_examples = kind(database, how.steps_a_proof)
        parts.append(
            examples.examples_of(
                database,
                stats,
                list(horizons),
                add_examples,
                how.seed,
                jobs,
                progress,
                horizons.__getitem__,
            )
        )
    rows, valid = how.valid_rows or VALID_ROWS, split.in_split("valid")
    measured = of_library(valid[:: max(1, len(valid) * 8 // rows)])[:rows]
    return np.concatenate(parts) if plan.synthetic else parts[0], measured


def train_model(plan: "Plan", run: TrainingRun) -> tuple[list[Path], Mapping[str, float]]:
    how, split = plan.how, plan.split
    start = read_weights(Path(how.base)) if how.base else None
    rows, valid = _examples(plan)
    if not len(rows):
        raise InputError("the train split has no step to learn from", split.database.path)
    networks = Networks(split.usage_stats, how.seed, start)
    batch_size = how.batch_size or min(BATCH_SIZE, max(16, len(rows) // BATCHES_AN_EPOCH))
    schedule = Schedule(
        steps=math.ceil(how.searches / online.SEARCHES_AN_UPDATE)
        if how.searches
        else how.updates(len(rows), batch_size, EPOCHS),
        batch_size=batch_size,
        learning_rate=how.learning_rate or (FURTHER_RATE if start else LEARNING_RATE),
        seed=how.seed,
    )
    with ExitStack() as stack:
        trainer = _trainer(plan, networks, rows, stack) if how.searches else None
        training = Training(
            networks.model,
            range(len(rows)),
            trainer.losses_of if trainer else lambda places: networks.losses_of(rows[list(places)]),
            schedule,
            run.folder,
            run.settings,
        )
        if trainer:
            trainer.start(plan.searched, len(training.losses))
        measures = run.follow(
            training,
            how.checkpoint_every or CHECKPOINT_EVERY,
            lambda: networks.assess(valid) if len(valid) else {},
        )
    if trainer:
        log.info("%d of %d searches found a proof.", trainer.proved, trainer.searches)
    return save_networks(run.folder, networks.weights(), split), measures


def _trainer(plan: "Plan", networks: Networks, rows: Examples, stack: ExitStack) -> online.Trainer:
    how, database = plan.how, plan.split.database
    config = SearcherConfig(
        database.path.resolve(), database.sha256, plan.split.citations, how.search
    )
    if how.ray is None:
        pool = local_searchers(config, plan.jobs or usable_cores())
    else:
        pool = ray_searchers(connect(how.ray), config, plan.jobs)
    searchers = stack.enter_context(pool)
    return online.Trainer(networks, rows, searchers, how.seed, in_order=bool(how.search_steps))
