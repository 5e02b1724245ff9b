"""Networks of model format 1, as today's networks that give the same scores."""

import numpy as np

from proofgauge.metamath.learning.shapes import LEVELS, Weights, first_weights

FORMAT_1 = {
    "goal_words": (1 << 16, 128),
    "rule_words": (1 << 16, 64),
    "inner": (384, 256),
    "inner_bias": (256,),
    "outer": (256, 177),
    "outer_bias": (177,),
    "standings": (112,),
    "marks": (320, 48),
    "rule_to_marks": (64, 48),
    "from_marks": (48,),
    "total_to_payoff": (1,),
}
# Where each of its marks stands in `native/learning/marks.h`.
MARK_PLACES = [*range(7), *range(19, 30), 11, 12]
UNITS = 48


def from_format_1(old: Weights) -> Weights:
    """What is new has random inputs and no effect, so that further training can use it."""
    new = first_weights(0)
    for name in ("from_codes", "from_marks", "from_deep", "from_selection", "to_selection"):
        new[name][...] = 0
    for name in ("marks", "formula_to_marks"):
        new[name][..., :UNITS] = 0
    new |= {name: old[name] for name in ("goal_words", "rule_words", "total_to_payoff")}
    new |= {"from_bags": old["inner"], "hidden_bias": old["inner_bias"]}
    for kind, names in (
        ("outer", ("to_rules", "to_pieces", "to_marks", "hidden_to_payoff")),
        ("outer_bias", ("rules_bias", "pieces_bias", "marks_bias", "payoff_bias")),
    ):
        rules, pieces, marks, payoff = np.split(old[kind], [64, 128, 128 + UNITS], axis=-1)
        new[names[0]], new[names[1]] = rules.copy(), pieces.copy()
        new[names[2]][..., :UNITS], new[names[3]] = marks, payoff.flatten()
    # It had no premise selection, but its standings rank premises too.
    new["standings"][:7] = new["selection_standings"][:7] = old["standings"].reshape(7, LEVELS)
    new["marks"][MARK_PLACES, :, :UNITS] = old["marks"].reshape(-1, LEVELS, UNITS)
    new["rule_to_marks"][:, :UNITS] = old["rule_to_marks"]
    new["from_marks"][:UNITS] = old["from_marks"]
    return new
