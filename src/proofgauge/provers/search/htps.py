"""HyperTree Proof Search (Lample et al., 2022): select a hypertree, expand its leaves, back up."""

import math
from collections import Counter
from collections.abc import Iterator

from proofgauge.provers.search.graph import Edge, Graph, Node

EXPLORATION = 1.0
DEPTH_PENALTY = 0.95
# What a step is worth before its first visit. A trained critic's odds are low, and with the first
# of these each untried step would beat the best one.
FIRST_PLAY, FIRST_PLAY_BESIDE_A_CRITIC = 0.5, 0.05
VISITS_TO_WIDEN = 2.0

# The step that is chosen at each goal, and None at a leaf.
Hypertree = dict[Node, Edge | None]


class _Cycle(Exception):
    pass


class _Search:
    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.first_play = FIRST_PLAY_BESIDE_A_CRITIC if graph.critic_weight else FIRST_PLAY
        # Selections that wait for their backup, and count as losses meanwhile.
        self.virtual: Counter[Edge] = Counter()

    def needs_expanding(self, node: Node) -> bool:
        return not node.proof and (not node.was_asked or bool(node.untried) or self.is_narrow(node))

    def is_narrow(self, node: Node) -> bool:
        """Whether the steps that it has not been given are due some visits."""
        if node.rest == -math.inf:
            return False
        visits = [edge.visits for edge in node.edges if not edge.is_dead]
        return not visits or sum(visits) * math.exp(node.rest) >= VISITS_TO_WIDEN

    def is_hopeless(self, node: Node) -> bool:
        return not (node.proof or self.needs_expanding(node)) and all(e.is_dead for e in node.edges)

    def puct(self, node: Node) -> Edge:
        edges = [edge for edge in node.edges if not edge.is_dead]
        counts = {e: e.visits + self.virtual.get(e, 0) for e in edges}
        likeliest = max(edge.log_probability for edge in edges)
        priors = {edge: math.exp(edge.log_probability - likeliest) for edge in edges}
        scale = EXPLORATION * math.sqrt(max(1, sum(counts.values()))) / sum(priors.values())

        def score(edge: Edge) -> float:
            value = (edge.total if edge.visits else self.first_play) / max(1, counts[edge])
            return value + scale * priors[edge] / (1 + counts[edge])

        return max(edges, key=score)

    def select(self, node: Node, tree: Hypertree, ancestors: frozenset[Node]) -> None:
        if node in tree:
            return
        if node.proof or self.needs_expanding(node):
            tree[node] = None
            return
        edge = tree[node] = self.puct(node)
        if ancestors.intersection(edge.children):
            self.kill(edge)
            raise _Cycle
        for child in edge.children:
            self.select(child, tree, ancestors | {node})

    def kill(self, edge: Edge) -> None:
        doomed = [edge]
        while doomed:
            edge = doomed.pop()
            edge.is_dead = True
            if self.is_hopeless(edge.source):
                doomed += [parent for parent in edge.source.parents if not parent.is_dead]

    def expand(self, leaves: list[Node]) -> None:
        self.graph.ask(leaves)
        for leaf in leaves:
            if not leaf.untried and self.is_narrow(leaf):
                self.graph.widen(leaf)
            while leaf.untried and self.graph.is_wanted(leaf):
                edge = self.graph.try_step(leaf, *leaf.untried.pop())
                if edge and any(map(self.is_hopeless, edge.children)):
                    self.kill(edge)
            if self.is_hopeless(leaf):
                for parent in leaf.parents:
                    self.kill(parent)

    def back_up(self, node: Node, tree: Hypertree, values: dict[Node, float]) -> float:
        if node not in values:
            if (edge := tree[node]) is None:
                odds = 0.0 if self.is_hopeless(node) else node.value
                values[node] = 1.0 if node.proof else odds
            else:
                parts = [self.back_up(child, tree, values) for child in edge.children]
                values[node] = DEPTH_PENALTY * math.prod(parts)
                self.virtual[edge] -= 1
                edge.visits += 1
                edge.total += values[node]
        return values[node]


def search(graph: Graph, batch: int) -> Iterator[None]:
    """Pauses whenever the root is proved."""
    search = _Search(graph)
    while not search.is_hopeless(graph.root):
        trees: list[Hypertree] = []
        while len(trees) < batch and not search.is_hopeless(graph.root):
            graph.seconds_left()
            tree: Hypertree = {}
            try:
                search.select(graph.root, tree, frozenset())
            except _Cycle:
                continue
            for edge in filter(None, tree.values()):
                search.virtual[edge] += 1
            trees.append(tree)
        leaves = dict.fromkeys(node for tree in trees for node in tree)
        search.expand([node for node in leaves if search.needs_expanding(node)])
        for tree in trees:
            search.back_up(graph.root, tree, {})
        if graph.root.proof:
            while graph.root.proof:
                yield
            for node in graph.nodes:
                for parent in node.parents if search.is_hopeless(node) else ():
                    search.kill(parent)
