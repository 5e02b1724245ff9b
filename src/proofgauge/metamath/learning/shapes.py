"""Layouts shared with `training_examples.h` and `network.h` in `native/learning/`."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

FEATURES, GOAL_WIDTH, HIDDEN_WIDTH, RULE_WIDTH, MARK_WIDTH = 1 << 16, 128, 256, 64, 48
LEVELS, PRIOR_MARKS, MARKS = 16, 7, 20
CANDIDATES, PIECES, RULE_FEATURES = 24, 16, 56
# What a goal is read as: for rules, for pieces, for marks, and its payoff.
READING = (RULE_WIDTH, RULE_WIDTH, MARK_WIDTH, 1)

WEIGHTS = {
    "goal_words": (FEATURES, GOAL_WIDTH),
    "rule_words": (FEATURES, RULE_WIDTH),
    "inner": (3 * GOAL_WIDTH, HIDDEN_WIDTH),
    "inner_bias": (HIDDEN_WIDTH,),
    "outer": (HIDDEN_WIDTH, sum(READING)),
    "outer_bias": (sum(READING),),
    "standings": (PRIOR_MARKS * LEVELS,),
    "marks": (MARKS * LEVELS, MARK_WIDTH),
    "rule_to_marks": (RULE_WIDTH, MARK_WIDTH),
    "from_marks": (MARK_WIDTH,),
    "total_to_payoff": (1,),
}
Weights = dict[str, NDArray[np.float32]]

EXAMPLE = np.dtype(
    [
        ("focus", "u2", 112),
        ("others", "u2", 40),
        ("theorem", "u2", 56),
        ("pieces", "u2", (PIECES, 6)),
        ("labels", "u4", CANDIDATES),
        ("boosts", "f4", CANDIDATES),
        ("marks", "u1", (CANDIDATES, MARKS)),
        ("payoff", "f4"),
        ("label_count", "u1"),
        ("has_right_label", "u1"),
        ("piece_count", "u1"),
        ("right_piece", "u1"),
    ]
)
Examples = NDArray[Any]


def packed(weights: Weights) -> bytes:
    return b"".join(weights[name].tobytes() for name in WEIGHTS)
