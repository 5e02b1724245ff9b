"""Holophrasm's search (Whalen, 2016): a bandit at each goal of a partial proof tree.

A goal takes on further steps as it is visited more. A step is worth what its least promising
goal is, and a visit goes on to that goal.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from proofgauge.provers.search.graph import Edge, Graph, Node

EXPLORATION, RELEVANCE = 0.1, 1.0
VISITS_FOR_A_STEP = 3


@dataclass
class _Arms:
    likeliest: float
    # Its own payoff and its steps', by their visits.
    value: float
    visits: int = 1


class _Search:
    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.arms: dict[Node, _Arms] = {}

    def rate(self, nodes: list[Node]) -> None:
        self.graph.ask(nodes)
        for node in nodes:
            if node not in self.arms:
                self.arms[node] = _Arms(node.next_log_probability, node.value)

    def is_hopeless(self, node: Node) -> bool:
        return not node.proof and node.is_spent and all(edge.is_dead for edge in node.edges)

    def worst(self, edge: Edge) -> Node:
        self.rate(open_goals := [child for child in edge.children if not child.proof])
        return min(open_goals, key=lambda n: -1 if self.is_hopeless(n) else self.arms[n].value)

    def priority(self, edge: Edge) -> float:
        arms = self.arms[edge.source]
        relevance = math.exp(min(0, edge.log_probability - arms.likeliest))
        doubt = math.sqrt(math.log(arms.visits) / edge.visits)
        return (edge.total + RELEVANCE * relevance) / edge.visits + EXPLORATION * doubt

    def visit(self) -> None:
        """Down from the root to a goal that takes on a step, or that loses one."""
        node, path = self.graph.root, dict[Node, Edge]()
        while True:
            arms, edges = self.arms[node], [edge for edge in node.edges if not edge.is_dead]
            if not node.is_spent and VISITS_FOR_A_STEP * len(edges) < arms.visits:
                if added := self.graph.try_next(node):
                    path[node] = added
                    break
                continue
            if not edges:
                break
            edge = max(edges, key=self.priority)
            if any(child in path for child in edge.children) or self.is_hopeless(
                child := self.worst(edge)
            ):
                edge.is_dead = True
                continue
            path[node], node = edge, child
        for edge in reversed(path.values()):
            self.back_up(edge)

    def back_up(self, edge: Edge) -> None:
        arms = self.arms[edge.source]
        arms.visits += 1
        edge.visits += 1
        if not edge.source.proof:
            edge.total = edge.visits * self.arms[self.worst(edge)].value
            alive = [other for other in edge.source.edges if not other.is_dead]
            total, visits = sum(e.total for e in alive), sum(e.visits for e in alive)
            arms.value = (edge.source.value + total) / (1 + visits)


def search(graph: Graph, batch: int) -> Iterator[None]:
    """Pauses whenever the root is proved. The goals of one step are rated in one call."""
    search = _Search(graph)
    search.rate([graph.root])
    while not search.is_hopeless(graph.root):
        graph.seconds_left()
        search.visit()
        while graph.root.proof:
            yield
