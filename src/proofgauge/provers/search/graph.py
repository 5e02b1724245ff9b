"""The AND/OR hypergraph of every search: a goal needs one step, and a step all its goals."""

import math
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache

from proofgauge.core.search import Goal, Policy, Proof, ProofEnv, Proposal

# Deeper proofs are of no use, and would exhaust Python's stack.
MAX_DEPTH = 100


class OutOfTime(Exception):
    pass


@dataclass(eq=False)
class Node:
    goal: Goal
    depth: int
    edges: list["Edge"] = field(default_factory=list)
    parents: list["Edge"] = field(default_factory=list)
    # The first edge whose goals were all proved, so that proofs have no cycles.
    proof: "Edge | None" = None
    was_asked: bool = False


@dataclass(eq=False)
class Edge:
    source: Node
    step: str
    log_probability: float
    children: tuple[Node, ...]
    is_dead: bool = False
    # Kept by the searches that rate steps: how often it was chosen, and the sum of its values.
    visits: int = 0
    total: float = 0.0

    @property
    def is_proved(self) -> bool:
        return not self.is_dead and all(child.proof for child in self.children)


class Graph:
    def __init__(
        self,
        env: ProofEnv,
        policy: Policy,
        seconds: float,
        step_seconds: float,
        steps: int | None = None,
    ) -> None:
        self._steps_left = steps or math.inf
        self.root = Node(env.root, 0)
        self._nodes = {env.root: self.root}
        self._env = env
        self._policy = policy
        self._step_seconds = step_seconds
        self._seconds = seconds
        self._start = env.seconds + time.thread_time()

    @property
    def nodes(self) -> Iterable[Node]:
        return self._nodes.values()

    def seconds_left(self) -> float:
        """Raises `OutOfTime` if there are none, or no steps."""
        if (left := self._seconds - self.seconds_used()) <= 0 or not self._steps_left:
            raise OutOfTime
        return left

    def seconds_used(self) -> float:
        return self._env.seconds + time.thread_time() - self._start

    def charge(self, seconds: float) -> None:
        self._start -= seconds

    def propose(self, nodes: Sequence[Node]) -> Sequence[Proposal]:
        self.seconds_left()
        started = time.thread_time()
        proposals = self._policy.propose([node.goal for node in nodes])
        for node in nodes:
            node.was_asked = True
        if not self._policy.is_timed:
            self.charge(started - time.thread_time())
        return proposals

    def try_step(self, node: Node, step: str, log_probability: float) -> Edge | None:
        """None also where an earlier step of the node leaves the same goals."""
        goals = self._env.apply(node.goal, step, min(self._step_seconds, self.seconds_left()))
        self._steps_left -= 1
        if goals is None or node.goal in goals or (goals and node.depth >= MAX_DEPTH):
            return None
        children = tuple(self._nodes.setdefault(g, Node(g, node.depth + 1)) for g in goals)
        if any(edge.children == children and not edge.is_dead for edge in node.edges):
            return None
        edge = Edge(node, step, log_probability, children)
        node.edges.append(edge)
        for child in set(children):
            child.parents.append(edge)
        self._spread([edge])
        return edge

    def _spread(self, edges: list[Edge]) -> None:
        while edges:
            edge = edges.pop()
            if edge.source.proof is None and edge.is_proved:
                edge.source.proof = edge
                edges += edge.source.parents

    def is_wanted(self, node: Node) -> bool:
        """Whether a proof of it could still help the root."""
        waiting, seen = [node], {node}
        while waiting:
            here = waiting.pop()
            if here.proof is None:
                if here is self.root:
                    return True
                above = {edge.source for edge in here.parents if not edge.is_dead} - seen
                waiting += above
                seen |= above
        return False

    def proof(self) -> Proof:
        """A goal that is met twice has one proof, since a tree may be exponentially larger."""

        @cache
        def proof_of(node: Node) -> Proof:
            assert node.proof
            return Proof(node.proof.step, tuple(map(proof_of, node.proof.children)))

        return proof_of(self.root)

    def retract(self) -> None:
        """The checker has refused the root's proof. Its last step is taken to be the cause."""
        edge = self.root.proof
        while edge and edge.children:
            edge = edge.children[-1].proof
        assert edge
        edge.is_dead = True
        for node in self._nodes.values():
            node.proof = None
        self._spread([edge for node in self._nodes.values() for edge in node.edges])
