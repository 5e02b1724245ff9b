"""What a search gives for training: its shortest proof, and how its goals turned out."""

import heapq
import itertools
from collections.abc import Iterator
from contextlib import suppress

from proofgauge.core.options.search import SearchOptions
from proofgauge.core.search import EnvFault, Goal, Policy, Proof
from proofgauge.metamath.proving.proof_env import MetamathProofEnv
from proofgauge.provers.search import SEARCHES
from proofgauge.provers.search.graph import Edge, Graph, Node, OutOfTime

# With fewer, a goal's mean value is mostly the critic's own.
VISITS_FOR_A_TARGET = 3


def explore(
    env: MetamathProofEnv, policy: Policy, search: str, limits: SearchOptions
) -> tuple[Graph, str | None]:
    """The graph, and its shortest proof if the verifier accepts that."""
    graph = Graph(env, policy, limits.search_time, limits.search_time, limits.search_steps)
    with suppress(OutOfTime, EnvFault):
        for _ in SEARCHES[search](graph, 1):
            text = env.text_of(shortest_proof(graph))
            return graph, None if env.database.native.check(env.theorem, text)[0] else text
    return graph, None


def shortest_proof(graph: Graph) -> Proof:
    """Knuth's form of Dijkstra's algorithm, on the number of labels."""
    order = itertools.count()
    best: dict[Node, tuple[int, Proof]] = {}
    ready: list[tuple[int, int, Edge]] = []

    def offer(edge: Edge) -> None:
        if not edge.is_dead and all(child in best for child in edge.children):
            size = 1 + edge.step.count("\n") + sum(best[child][0] for child in edge.children)
            heapq.heappush(ready, (size, next(order), edge))

    for node in graph.nodes:
        for edge in node.edges:
            offer(edge)
    while graph.root not in best:
        size, _, edge = heapq.heappop(ready)
        if edge.source not in best:
            best[edge.source] = size, Proof(edge.step, tuple(best[c][1] for c in edge.children))
            for parent in edge.source.parents:
                offer(parent)
    return best[graph.root][1]


def critic_targets(graph: Graph) -> Iterator[tuple[Goal, float]]:
    """HyperTree's: 1 if proved, 0 if no step is left, and else the best step's mean value."""
    for node in graph.nodes:
        alive = [edge for edge in node.edges if not edge.is_dead]
        if node.proof:
            yield node.goal, 1.0
        elif node.edges and not alive:
            yield node.goal, 0.0
        elif sum(edge.visits for edge in alive) >= VISITS_FOR_A_TARGET:
            best = max(alive, key=lambda edge: edge.visits)
            yield node.goal, best.total / best.visits


def outcomes(graph: Graph) -> Iterator[tuple[Goal, bool]]:
    """GPT-f's: whether each goal that the model was asked about was proved."""
    return ((node.goal, bool(node.proof)) for node in graph.nodes if node.was_asked)
