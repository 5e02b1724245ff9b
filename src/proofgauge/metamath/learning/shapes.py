"""The networks' weights, in the order of `native/learning/network.h`."""

import math

import numpy as np
from numpy.typing import NDArray

FEATURES, GOAL_WIDTH, HIDDEN_WIDTH, RULE_WIDTH, FORMULA_WIDTH = 1 << 16, 128, 256, 64, 64
MARK_WIDTH, DEEP_WIDTH, SELECTION_WIDTH = 96, 32, 16
LEVELS, PRIOR_MARKS, FIRST_LOOK_MARKS, MARKS = 16, 11, 19, 33

# Each has its shape, and the standard deviation of its first values.
WEIGHTS: dict[str, tuple[tuple[int, ...], float]] = {
    "goal_words": ((FEATURES, GOAL_WIDTH), 0.02),
    "rule_words": ((FEATURES, RULE_WIDTH), 0.02),
    "formula_words": ((FEATURES, FORMULA_WIDTH), 0.02),
    "from_bags": ((3 * GOAL_WIDTH, HIDDEN_WIDTH), 0.05),
    "from_codes": ((3 * FORMULA_WIDTH, HIDDEN_WIDTH), 0.05),
    "hidden_bias": ((HIDDEN_WIDTH,), 0),
    "to_rules": ((HIDDEN_WIDTH, RULE_WIDTH), 0.06),
    "to_pieces": ((HIDDEN_WIDTH, RULE_WIDTH), 0.06),
    "to_marks": ((HIDDEN_WIDTH, MARK_WIDTH), 0.06),
    "rules_bias": ((RULE_WIDTH,), 0),
    "pieces_bias": ((RULE_WIDTH,), 0),
    "marks_bias": ((MARK_WIDTH,), 0),
    "standings": ((FIRST_LOOK_MARKS, LEVELS), 0),
    "marks": ((MARKS, LEVELS, MARK_WIDTH), 0.05),
    "rule_to_marks": ((RULE_WIDTH, MARK_WIDTH), 0.12),
    "formula_to_marks": ((FORMULA_WIDTH, MARK_WIDTH), 0.12),
    "to_deep": ((MARK_WIDTH, DEEP_WIDTH), 0.12),
    "from_marks": ((MARK_WIDTH,), 0.1),
    "from_deep": ((DEEP_WIDTH,), 0.15),
    "to_selection": ((GOAL_WIDTH, RULE_WIDTH), 0.08),
    "selection_standings": ((PRIOR_MARKS, LEVELS), 0),
    "selection_marks": ((PRIOR_MARKS, LEVELS, SELECTION_WIDTH), 0.1),
    "from_selection": ((SELECTION_WIDTH,), 0.25),
    "hidden_to_payoff": ((HIDDEN_WIDTH,), 0),
    "marks_to_payoff": ((MARK_WIDTH,), 0),
    "total_to_payoff": ((1,), 0),
    "payoff_bias": ((1,), 0),
}
Weights = dict[str, NDArray[np.float32]]


def first_weights(seed: int) -> Weights:
    rng = np.random.default_rng(seed)
    return {
        name: rng.standard_normal(shape, np.float32) * np.float32(deviation)
        for name, (shape, deviation) in WEIGHTS.items()
    }


def packed(weights: Weights) -> bytes:
    return b"".join(weights[name].tobytes() for name in WEIGHTS)


def unpacked(data: bytes) -> Weights:
    ends = np.cumsum([math.prod(shape) for shape, _ in WEIGHTS.values()])
    parts = zip(WEIGHTS.items(), np.split(np.frombuffer(data, np.float32), ends[:-1]), strict=True)
    return {name: part.reshape(shape) for (name, (shape, _)), part in parts}
