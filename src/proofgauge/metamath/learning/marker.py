"""REFACTOR's graph network, which marks the steps of a proof that could be a theorem of their own.

As in GraphSAGE, each layer mixes a step with the mean of its neighbours. Premises, the steps that
use it, and the whole proof have weights of their own.
"""

import itertools
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

import numpy as np
import safetensors.torch
import torch
from torch.nn import functional

from proofgauge.core import InputError
from proofgauge.core.backend import Progress
from proofgauge.core.files.jsonl import write_whole
from proofgauge.metamath import _native
from proofgauge.metamath.database.model import Database
from proofgauge.metamath.learning.inlinings import Graph, exact_share, graph_of, regions, term_of

WEIGHTS = "marker.safetensors"
DROPOUT, FEATURE_DROPOUT = 0.1, 0.15
GRAPHS_A_PASS = 256


class Marker:
    def __init__(self, layers: int, width: int, seed: int) -> None:
        self.device = "cuda" if torch.cuda.is_available() else "cpu"
        torch.manual_seed(seed)
        nn = torch.nn
        self.model = nn.ModuleDict(
            {
                "words": nn.EmbeddingBag(_native.STEP_VOCABULARY, width, mode="sum"),
                "norms": nn.ModuleList(nn.LayerNorm(width) for _ in range(layers + 1)),
                "near": nn.ModuleList(nn.Linear(3 * width, width) for _ in range(layers)),
                "far": nn.ModuleList(nn.Linear(width, width) for _ in range(layers)),
                "mark": nn.Linear(width, 1),
            }
        )
        nn.init.normal_(self.model["words"].weight, std=0.02)
        self.model.to(self.device).eval()

    @classmethod
    def load(cls, folder: Path) -> Self:
        try:
            weights = safetensors.torch.load((folder / WEIGHTS).read_bytes())
            layers = sum(name.startswith("near.") for name in weights) // 2
            marker = cls(layers, weights["words.weight"].shape[1], 0)
            marker.model.load_state_dict(weights)
        except (safetensors.SafetensorError, KeyError, RuntimeError) as error:
            raise InputError(f"the model is damaged: {error}", folder / WEIGHTS) from None
        return marker

    def save(self, folder: Path) -> list[Path]:
        weights = {name: weight.cpu() for name, weight in self.model.state_dict().items()}
        write_whole(folder / WEIGHTS, [safetensors.torch.save(weights)])
        return [folder / WEIGHTS]

    def _tensor(self, parts: Sequence[Any]) -> Any:
        return torch.from_numpy(np.concatenate(parts).astype(np.int64)).to(self.device)

    def _logits(self, graphs: Sequence[Graph]) -> Any:
        model, sizes = self.model, [len(graph.features) for graph in graphs]
        features = self._tensor([graph.features for graph in graphs])
        starts = itertools.accumulate(sizes, initial=0)
        lower, upper = self._tensor([g.edges + at for g, at in zip(graphs, starts, strict=False)]).T
        owners = self._tensor([np.repeat(np.arange(len(graphs)), sizes)])
        is_read = features != 0
        if model.training:
            is_read &= torch.rand(features.shape, device=self.device) > FEATURE_DROPOUT
        counts = is_read.sum(1)
        state = model["words"](features[is_read], counts.cumsum(0) - counts)
        for norm, near, far in zip(model["norms"], model["near"], model["far"], strict=False):
            own = norm(state)
            below = _means(own.index_select(0, lower), upper, len(own))
            above = _means(own.index_select(0, upper), lower, len(own))
            whole = far(_means(own, owners, len(graphs))).index_select(0, owners)
            mixed = (near(torch.cat([own, below, above], 1)) + whole).relu()
            state = state + functional.dropout(mixed, DROPOUT, model.training)
        return model["mark"](model["norms"][-1](state))[:, 0]

    def losses_of(self, graphs: Sequence[Graph]) -> Iterator[Any]:
        marks = self._tensor([graph.is_inlined for graph in graphs]).float()
        yield functional.binary_cross_entropy_with_logits(self._logits(graphs), marks)

    def scores(self, graphs: Sequence[Graph]) -> list[list[float]]:
        """The log-odds of each step of each graph."""
        was_training = self.model.training
        self.model.eval()
        found = []
        with torch.no_grad():
            for start in range(0, len(graphs), GRAPHS_A_PASS):
                batch = graphs[start : start + GRAPHS_A_PASS]
                parts = self._logits(batch).cpu().split([len(graph.features) for graph in batch])
                found += [part.tolist() for part in parts]
        self.model.train(was_training)
        return found

    def assess(self, graphs: Sequence[Graph]) -> dict[str, float]:
        scores = self.scores(graphs)
        logits, marks = np.concatenate(scores), np.concatenate([g.is_inlined for g in graphs])
        measures = {
            "loss": np.logaddexp(0, np.where(marks, -logits, logits)).mean(),
            "steps right": ((logits > 0) == marks).mean(),
            "exact match": exact_share(graphs, scores),
        }
        return {name: round(float(value), 4) for name, value in measures.items()}

    def terms_in(
        self,
        database: Database,
        terms: _native.ProofTerms,
        theorems: Sequence[int],
        progress: Progress,
    ) -> Iterator[int]:
        """Of each real proof, the best part, and any other that scores above zero."""
        with progress("Marking proofs", len(theorems)) as advance:
            for start in range(0, len(theorems), GRAPHS_A_PASS):
                read = []
                for theorem, outline in database.outlines(theorems[start : start + GRAPHS_A_PASS]):
                    with suppress(_native.Refusal):
                        read.append((outline, graph_of(database, theorem)))
                    advance("")
                marks = self.scores([graph for _, graph in read])
                for (outline, graph), scores in zip(read, marks, strict=True):
                    for rank, (total, top, steps) in enumerate(regions(graph, scores)):
                        if rank and total <= 0:
                            break
                        yield term_of(terms, outline, top, steps)


def _means(rows: Any, groups: Any, count: int) -> Any:
    sums = rows.new_zeros(count, rows.shape[1]).index_add(0, groups, rows)
    return sums / groups.bincount(minlength=count).clamp(min=1)[:, None]
