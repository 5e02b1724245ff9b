"""What a search gives for training: its shortest proof, and how its goals turned out."""

import heapq
import itertools
import random
from collections.abc import Iterator
from contextlib import suppress

from proofgauge.core.options.search import SearchOptions
from proofgauge.core.search import EnvFault, Goal, Policy, Proof
from proofgauge.metamath import _native
from proofgauge.metamath.proving.proof_env import MetamathProofEnv
from proofgauge.provers.search import SEARCHES
from proofgauge.provers.search.graph import Edge, Graph, Node, OutOfTime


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


def critic_targets(graph: Graph, count: int, rng: random.Random) -> "list[_native.Target]":
    """Goals that the search worked on in vain, with a payoff of 0. Its proof gives the others."""
    nodes = [node for node in graph.nodes if node.tried]
    # The later ones have had too little time.
    failed = [node for node in nodes[: len(nodes) // 2] if not node.proof]
    return [(_way_to(node), 0.0) for node in rng.sample(failed, min(count, len(failed)))]


def _way_to(node: Node) -> list[tuple[str, int]]:
    way = []
    while node.depth:
        edge = node.parents[0]
        way.append((edge.step, edge.children.index(node)))
        node = edge.source
    return way[::-1]


def outcomes(graph: Graph) -> Iterator[tuple[Goal, bool]]:
    """GPT-f's: whether each goal that the model was asked about was proved."""
    return ((node.goal, bool(node.proof)) for node in graph.nodes if node.was_asked)
