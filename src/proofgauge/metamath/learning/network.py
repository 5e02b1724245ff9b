"""Holophrasm's three networks on one reading of the goal: relevance, substitutions and payoff.

An assertion is known by the features of its statement, so one that was never trained on has a rank.
"""

import ctypes
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from torch.nn import functional

from proofgauge.metamath import _native
from proofgauge.metamath.learning import shapes
from proofgauge.metamath.learning.shapes import Examples, Weights

DROPOUT, FEATURE_DROPOUT = 0.1, 0.1
IMPOSSIBLE = -1e4
LOSS_WEIGHTS = {"relevance": 1.0, "first look": 0.5, "substitution": 0.2, "payoff": 0.5}


class Networks:
    def __init__(self, stats: _native.UsageStats, seed: int, start: Weights | None = None) -> None:
        _keep_freed_memory()
        self.device = "cuda" if torch.cuda.is_available() else "cpu"
        features = np.frombuffer(stats.rule_features(), np.uint16)
        self._rule_features = self._tensor(features.reshape(-1, shapes.RULE_FEATURES))
        torch.manual_seed(seed)
        self.model = torch.nn.ParameterDict(
            {
                name: torch.tensor(start[name]) if start else _initial(name, shape)
                for name, shape in shapes.WEIGHTS.items()
            }
        ).to(self.device)

    def weights(self) -> Weights:
        return {name: weight.detach().cpu().numpy().copy() for name, weight in self.model.items()}

    def _tensor(self, array: Any) -> Any:
        kind = np.float32 if array.dtype.kind == "f" else np.int64
        return torch.from_numpy(array.astype(kind)).to(self.device)

    def _bags(self, table: str, *groups: Any) -> Any:
        """All in one call, since each makes a gradient of the whole table."""
        masks = [group != 0 for group in groups]
        if self.model.training:
            masks = [m & (torch.rand(m.shape, device=m.device) > FEATURE_DROPOUT) for m in masks]
        features = torch.cat([group[mask] for group, mask in zip(groups, masks, strict=True)])
        counts = torch.cat([mask.sum(1) for mask in masks])
        sums = functional.embedding_bag(
            features, self.model[table], counts.cumsum(0) - counts, mode="sum"
        )
        return (sums * counts.clamp(min=1).rsqrt()[:, None]).split([len(group) for group in groups])

    def _rows(self, marks: Any) -> Any:
        return marks + shapes.LEVELS * torch.arange(marks.shape[2], device=self.device)

    def _prior(self, marks: Any) -> Any:
        rows = self._rows(marks[:, :, : shapes.PRIOR_MARKS])
        return self.model["standings"].gather(0, rows.flatten()).view(rows.shape).sum(2)

    def _marked(self, marks: Any) -> Any:
        """A product with a matrix of ones is faster to train than a lookup."""
        table = self.model["marks"]
        ones = torch.zeros(*marks.shape[:2], len(table), device=self.device)
        return ones.scatter_(2, self._rows(marks), 1.0) @ table

    def measures(self, examples: Examples) -> dict[str, Any]:
        """Each of the losses, and how often the right assertion comes first."""
        w = self.model
        batch = {name: self._tensor(examples[name]) for name in shapes.EXAMPLE.names or ()}
        read = torch.cat(
            self._bags("goal_words", batch["focus"], batch["others"], batch["theorem"]), 1
        )
        hidden = (
            functional.dropout(read, DROPOUT, w.training) @ w["inner"] + w["inner_bias"]
        ).relu()
        for_rules, for_pieces, for_marks, payoff = (hidden @ w["outer"] + w["outer_bias"]).split(
            shapes.READING, 1
        )
        has_pieces = batch["piece_count"] > 1
        labels, places = batch["labels"].unique(return_inverse=True)
        distinct, pieces = self._bags(
            "rule_words", self._rule_features[labels], batch["pieces"][has_pieces].flatten(0, 1)
        )
        rules = distinct.index_select(0, places.flatten()).view(*places.shape, -1)
        first = (rules * for_rules[:, None]).sum(2) + batch["boosts"]
        first = first + self._prior(batch["marks"])
        first = _first_few(first, batch["label_count"])
        seen = self._marked(batch["marks"]) + for_marks[:, None] + rules @ w["rule_to_marks"]
        second = first + (seen.relu() * w["from_marks"]).sum(2)
        piece_scores = (
            pieces.view(-1, shapes.PIECES, shapes.RULE_WIDTH) * for_pieces[has_pieces, None]
        ).sum(2)
        piece_losses = functional.cross_entropy(
            _first_few(piece_scores, batch["piece_count"][has_pieces]),
            batch["right_piece"][has_pieces],
            reduction="none",
        )
        payoff_losses = functional.binary_cross_entropy_with_logits(
            payoff[:, 0] + w["total_to_payoff"] * second.logsumexp(1),
            batch["payoff"].clamp(min=0),
            reduction="none",
        )
        has_right = batch["has_right_label"] > 0
        return {
            "relevance": _mean(-second.log_softmax(1)[has_right, 0]),
            "first look": _mean(-first.log_softmax(1)[has_right, 0]),
            "substitution": _mean(piece_losses),
            "payoff": _mean(payoff_losses[batch["payoff"] >= 0]),
            "right first": _mean(((second - batch["boosts"]).argmax(1) == 0)[has_right].float()),
        }

    def losses_of(self, examples: Examples) -> Iterator[Any]:
        measures = self.measures(examples)
        yield sum(weight * measures[name] for name, weight in LOSS_WEIGHTS.items())

    def assess(self, examples: Examples) -> dict[str, float]:
        was_training = self.model.training
        self.model.eval()
        with torch.no_grad():
            measures = self.measures(examples)
        self.model.train(was_training)
        return {name: round(value.item(), 4) for name, value in measures.items()}


def _keep_freed_memory() -> None:
    """glibc would map each step's gradients afresh, which takes a quarter of the time."""
    most_maps, trim_threshold = -4, -1
    if set_option := getattr(ctypes.CDLL(None), "mallopt", None):
        set_option(most_maps, 0)
        set_option(trim_threshold, 1 << 30)


def _initial(name: str, shape: tuple[int, ...]) -> Any:
    if name.endswith("bias") or name in ("standings", "total_to_payoff"):
        return torch.zeros(shape)
    return torch.randn(shape) * (0.02 if name.endswith("words") else shape[0] ** -0.5)


def _first_few(scores: Any, counts: Any) -> Any:
    return scores.masked_fill(
        torch.arange(scores.shape[1], device=scores.device) >= counts[:, None], IMPOSSIBLE
    )


def _mean(values: Any) -> Any:
    return values.sum() / max(1, len(values))
