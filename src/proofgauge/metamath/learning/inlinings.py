"""REFACTOR's examples: a proof with one cited theorem's own proof in place of its label."""

import random
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from proofgauge.metamath import _native
from proofgauge.metamath.database.model import Database
from proofgauge.metamath.learning.training_split import TrainingSplit

# Steps of a host's proof, and of an inlined one without its hypotheses.
LARGEST_HOST, LARGEST_INLINED = 80, 40
# So that `syl` counts no more than a theorem that is used ten times.
MOST_FOR_A_THEOREM = 10


class Graph(NamedTuple):
    """Arrays: the features of each step, each edge from a premise to its step, and so on."""

    features: Any
    edges: Any
    labels: Any
    is_inlined: Any


def graph_of(database: Database, theorem: int, inlined: int | None = None) -> Graph:
    features, edges, labels, marks = _native.graph_of(database.library, theorem, inlined)
    return Graph(
        np.frombuffer(features, np.uint16).reshape(-1, _native.STEP_FEATURES),
        np.frombuffer(edges, np.int32).reshape(-1, 2),
        np.frombuffer(labels, np.uint32),
        np.frombuffer(marks, np.bool_),
    )


def examples_of(split: TrainingSplit, name: str, seed: int) -> list[Graph]:
    """`name` is the inlined theorem's split. For `train`, the hosts are of that split too."""
    database = split.database
    targets = split.train_theorems if name == "train" else split.in_split(name)
    hosts = split.train_theorems if name == "train" else database.of_kinds("p")
    wanted = {
        theorem
        for theorem, outline in database.outlines(targets)
        if 1 < sum(label >= 0 for label, _ in outline) <= LARGEST_INLINED
    }
    uses = defaultdict(list)
    for host, outline in database.outlines(hosts):
        # A host of one step would leave nothing to tell apart.
        if sum(label >= 0 for label, _ in outline) > 1 and len(outline) <= LARGEST_HOST:
            for step, (label, _) in enumerate(outline):
                if label in wanted:
                    uses[label].append((host, step))
    rng, graphs = random.Random(seed), []
    for places in uses.values():
        for host, step in rng.sample(places, min(len(places), MOST_FOR_A_THEOREM)):
            with suppress(_native.Refusal):
                graphs.append(graph_of(database, host, step))
    rng.shuffle(graphs)
    return graphs


def regions(graph: Graph, scores: Sequence[float]) -> Iterator[tuple[float, int, set[int]]]:
    """Parts of a proof that could be theorems, the best first: a total, a last step, and all steps.

    A part has two steps or more, and takes each premise whose own best part scores above zero.
    """
    premises = defaultdict(list)
    for premise, step in dict.fromkeys(map(tuple, graph.edges.tolist())):
        premises[step].append(premise)
    totals = list(scores)
    for step, below in sorted(premises.items()):
        totals[step] += sum(max(0.0, totals[premise]) for premise in below)
    tops = [
        (totals[step] + min(0.0, totals[best]), step, best)
        for step, below in premises.items()
        for best in [max(below, key=totals.__getitem__)]
    ]
    taken: set[int] = set()
    for total, top, best in sorted(tops, reverse=True):
        if top not in taken:
            steps, waiting = set(), [top, best]
            while waiting:
                if (step := waiting.pop()) not in steps:
                    steps.add(step)
                    waiting += [premise for premise in premises[step] if totals[premise] > 0]
            taken |= steps
            yield total, top, steps


def exact_share(graphs: Sequence[Graph], scores: Iterable[Sequence[float]]) -> float:
    """How often the best part is just the inlined steps."""
    right = 0
    for graph, own in zip(graphs, scores, strict=True):
        *_, steps = next(regions(graph, own))
        right += steps == set(np.flatnonzero(graph.is_inlined).tolist())
    return right / len(graphs)


def baseline_scores(
    train_theorems: Sequence[Graph], graphs: Sequence[Graph]
) -> Iterator[list[float]]:
    """With no network: the log-odds that a step of this label was inlined in training."""
    inlined: Counter[int] = Counter()
    own: Counter[int] = Counter()
    for graph in train_theorems:
        # The first feature is the label's, and is the same for all hypotheses.
        inlined.update(graph.features[graph.is_inlined, 0].tolist())
        own.update(graph.features[~graph.is_inlined, 0].tolist())
    for graph in graphs:
        yield [np.log((inlined[w] + 1) / (own[w] + 2)) for w in graph.features[:, 0].tolist()]


def term_of(
    terms: _native.ProofTerms, outline: "_native.Outline", top: int, steps: set[int]
) -> int:
    """Each premise from outside the part becomes a hypothesis."""
    made: dict[int, int] = {}
    holes = 0
    for step in sorted(s for s in steps if outline[s][0] >= 0 or s == top):
        label, premises = outline[step]
        for premise in premises:
            if premise not in made:
                made[premise] = terms.make(holes := holes - 1, [])
        made[step] = terms.make(label, [made[premise] for premise in premises])
    return made[top]
