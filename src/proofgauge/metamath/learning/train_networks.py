"""`train --method holophrasm`, from proofs or online, and `--method generator`."""

import logging
import math
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING

from proofgauge.core import InputError
from proofgauge.core.cluster import connect
from proofgauge.core.machine import usable_cores
from proofgauge.metamath import _native
from proofgauge.metamath.learning import online
from proofgauge.metamath.learning.folder import read_weights, save_networks
from proofgauge.metamath.learning.lessons import Lessons
from proofgauge.metamath.learning.network_learner import NetworkLearner
from proofgauge.metamath.learning.searchers import (
    SearcherConfig,
    SubmitSearch,
    local_searchers,
    ray_searchers,
)
from proofgauge.metamath.learning.shapes import first_weights, unpacked
from proofgauge.training.loop import Schedule, Training
from proofgauge.training.run import TrainingRun

if TYPE_CHECKING:
    from proofgauge.metamath.learning.train import Plan

log = logging.getLogger("proofgauge")
BATCH_SIZE, EPOCHS, VALID_ROWS, CHECKPOINT_EVERY = 256, 1, 4096, 500
LEARNING_RATE, FURTHER_RATE, LAST_SHARE = 0.002, 0.0005, 0.02
# So that a small database still gets enough updates.
BATCHES_AN_EPOCH, VALID_STEPS_A_PROOF = 1000, 8


def _lessons(plan: "Plan") -> tuple[Lessons, Lessons]:
    how, split = plan.how, plan.split
    lessons, measured = Lessons(), Lessons()
    lessons.add(split.database, split.usage_stats, plan.train_theorems, how.steps_a_proof)
    for database, horizons in plan.synthetic:
        stats = _native.UsageStats(database.library, split.citations)
        lessons.add(database, stats, horizons, how.steps_a_proof, horizons)
    valid = split.in_split("valid")
    every = max(1, len(valid) * VALID_STEPS_A_PROOF // (how.valid_rows or VALID_ROWS))
    measured.add(split.database, split.usage_stats, valid[::every], VALID_STEPS_A_PROOF)
    return lessons, measured


def train_model(plan: "Plan", run: TrainingRun) -> tuple[list[Path], Mapping[str, float]]:
    how, split, jobs = plan.how, plan.split, plan.jobs or usable_cores()
    start = read_weights(Path(how.base)) if how.base else first_weights(how.seed)
    lessons, valid = _lessons(plan)
    if not lessons.rows:
        raise InputError("the train split has no step to learn from", split.database.path)
    batch_size = how.batch_size or min(BATCH_SIZE, max(16, lessons.steps // BATCHES_AN_EPOCH))
    schedule = Schedule(
        steps=math.ceil(how.searches / online.SEARCHES_AN_UPDATE)
        if how.searches
        else how.updates(lessons.steps, batch_size, EPOCHS),
        batch_size=lessons.count_for(batch_size),
        learning_rate=how.learning_rate or (FURTHER_RATE if how.base else LEARNING_RATE),
        seed=how.seed,
        last_share=LAST_SHARE,
    )
    with ExitStack() as stack:
        if how.searches:
            searchers = _searchers(plan, jobs, stack)
            learner: NetworkLearner = online.OnlineLearner(
                split.usage_stats, start, jobs, searchers, plan.searched, bool(how.search_steps)
            )
        else:
            course = (
                _native.Course.GENERATOR if how.method == "generator" else _native.Course.PROVER
            )
            learner = NetworkLearner(split.usage_stats, start, course, jobs)
        measures = run.follow(
            Training(learner, lessons.rows, schedule, run.folder, run.settings),
            how.checkpoint_every or CHECKPOINT_EVERY,
            lambda: learner.assess(valid.rows),
        )
    if isinstance(learner, online.OnlineLearner):
        log.info("%d of %d searches found a proof.", learner.proved, learner.searches)
    return save_networks(run.folder, unpacked(learner.network.weights()), split), measures


def _searchers(plan: "Plan", jobs: int, stack: ExitStack) -> list[SubmitSearch]:
    how, database = plan.how, plan.split.database
    config = SearcherConfig(
        database.path.resolve(), database.sha256, plan.split.citations, how.search
    )
    if how.ray is None:
        return stack.enter_context(local_searchers(config, jobs))
    return stack.enter_context(ray_searchers(connect(how.ray), config, plan.jobs))
