"""Best-first search by cumulative log-probability.

With a critic, a step also pays for each goal that must still be proved beside its own, and of a
step's goals only the hardest is worked on: the others are of no use without it.
"""

import heapq
import itertools
import math
from collections.abc import Iterator

from proofgauge.provers.search.graph import Edge, Graph, Node

LOWEST_ODDS = 1e-4
# A shorter way to a goal is passed on to those below it only if it saves so much.
LEAST_SAVING = 0.5
# Once one of a step's goals is proved, the way to it is likely right, and costs only this share.
AFTER_A_PROOF = 0.6
# A cost, a tie-breaker, and a goal.
Entry = tuple[float, int, Node]


class _Search:
    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.order = itertools.count()
        # The cost of the steps that lead to a goal, and of the goals that they leave beside it.
        self.costs: dict[Node, float] = {graph.root: 0.0}
        self.unasked: list[Entry] = [(0.0, next(self.order), graph.root)]
        self.queue: list[Entry] = []
        self.set_aside: list[Entry] = []
        # Any other entry of a goal is out of date.
        self.entries: dict[Node, Entry] = {}

    def doubt(self, node: Node) -> float:
        return -self.graph.critic_weight * math.log(max(node.value, LOWEST_ODDS))

    def enqueue(self, node: Node, order: int) -> None:
        if not node.is_spent:
            cost = self.costs[node] + self.doubt(node) - node.next_log_probability
            entry = self.entries[node] = cost, order, node
            heapq.heappush(self.queue, entry)

    def reach(self, first: Edge) -> None:
        """Puts the goals of a step in line, or moves them up."""
        edges = [first]
        while edges:
            edge = edges.pop()
            if edge.is_dead or edge.source.proof:
                continue
            cost = self.costs[edge.source] - edge.log_probability
            goals = [child for child in edge.children if not child.proof]
            if self.graph.critic_weight:
                self.graph.ask(goals)
                *others, hardest = sorted(dict.fromkeys(goals), key=lambda node: -node.value)
                goals, cost = [hardest], cost + sum(map(self.doubt, others))
                if any(child.proof for child in edge.children):
                    cost *= AFTER_A_PROOF
            for node in goals:
                if node not in self.costs or cost < self.costs[node] - LEAST_SAVING:
                    self.costs[node] = cost
                    edges += node.edges
                    if node.was_asked:
                        self.enqueue(node, next(self.order))
                    else:
                        heapq.heappush(self.unasked, (cost, next(self.order), node))

    def go_on_after(self, proved: Node) -> None:
        """With the goals that waited for it, or for one that it has proved in turn."""
        waiting, seen = [proved], {proved}
        while waiting:
            for edge in waiting.pop().parents:
                if not edge.source.proof:
                    self.reach(edge)
                elif edge.source not in seen:
                    seen.add(edge.source)
                    waiting.append(edge.source)

    def ask(self, batch: int) -> None:
        nodes = [heapq.heappop(self.unasked)[2] for _ in range(min(batch, len(self.unasked)))]
        self.graph.ask(nodes)
        for node in nodes:
            self.enqueue(node, next(self.order))

    def take_step(self) -> None:
        _, order, node = entry = heapq.heappop(self.queue)
        if self.entries[node] is not entry or node.is_spent:
            return
        if not self.graph.is_wanted(node):
            self.set_aside.append(entry)
            return
        edge = self.graph.try_next(node)
        self.enqueue(node, order)
        if not edge or self.graph.root.proof:
            return
        if node.proof:
            self.go_on_after(node)
        else:
            self.reach(edge)
            if any(len(child.parents) > 1 for child in edge.children):
                self.take_back()

    def take_back(self) -> None:
        """Goals that were of no use may be needed again."""
        for entry in self.set_aside:
            heapq.heappush(self.queue, entry)
        self.set_aside.clear()


def search(graph: Graph, batch: int) -> Iterator[None]:
    """Pauses whenever the root is proved. A step is tried only when it is the best of all."""
    search = _Search(graph)
    unasked, queue = search.unasked, search.queue
    while queue or unasked:
        if unasked and (not queue or unasked[0][0] <= queue[0][0]):
            search.ask(batch)
            continue
        search.take_step()
        if graph.root.proof:
            while graph.root.proof:
                yield
            search.take_back()
            for node in list(search.costs):
                for edge in node.edges:
                    search.reach(edge)
