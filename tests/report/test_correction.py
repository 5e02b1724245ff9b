"""A simulated judge with 5% false positives, on tasks whose true pass@16 is known."""

import numpy as np
import pytest

from proofgauge.report import correction
from proofgauge.report.correction import Judged, corrected, error_rate
from proofgauge.report.statistics import pass_at_k

TASKS, SAMPLES, K = 200, 20, 16
SOLVABLE, SKILL, COMPILES, FOOLED, MISSES = 0.25, 0.2, 0.5, 0.05, 0.1
TRUTH = SOLVABLE * (1 - (1 - SKILL) ** K)


def experiment(seed, is_clustered):
    chance = np.random.default_rng(seed)

    def fooled(counts):
        return (
            counts * (chance.random(TASKS) < FOOLED)
            if is_clustered
            else chance.binomial(counts, FOOLED)
        )

    right = chance.binomial(SAMPLES, SKILL * (chance.random(TASKS) < SOLVABLE))
    wrong = chance.binomial(SAMPLES - right, COMPILES)
    approved = chance.binomial(right, 1 - MISSES) + fooled(wrong)
    tasks = [
        Judged(SAMPLES, int(a + b), int(c), n)
        for n, (a, b, c) in enumerate(zip(right, wrong, approved, strict=True))
    ]
    positives = error_rate([(5, int(errors)) for errors in fooled(np.full(TASKS, 5))], chance)
    negatives = error_rate(
        [(2, int(errors)) for errors in chance.binomial(2, MISSES, TASKS)], chance
    )
    judged = np.mean([pass_at_k(SAMPLES, task.approved, K) for task in tasks])
    return judged, *corrected(tasks, [K], positives, negatives, chance)[K]


@pytest.mark.slow
@pytest.mark.parametrize(("is_clustered", "inflation"), [(False, 0.2), (True, 0.02)])
@pytest.mark.exhaustive("False-")
def test_judged_score_is_inflated_and_the_corrected_interval_covers(
    is_clustered, inflation, monkeypatch
):
    monkeypatch.setattr(correction, "DRAWS", 200)
    judged, value, low, high = np.array([experiment(seed, is_clustered) for seed in range(100)]).T
    assert judged.mean() > TRUTH + inflation
    assert value.mean() == pytest.approx(TRUTH, abs=0.015)
    assert np.mean((low <= TRUTH) & (high >= TRUTH)) >= 0.91
    assert np.mean(high - low) < 0.3


def test_judge_that_tells_nothing_corrects_nothing():
    chance = np.random.default_rng(0)
    coin = error_rate([(2, 1)] * 50, chance)
    assert corrected([Judged(4, 2, 1, 0)], [1], coin, coin, chance) is None
