"""The AND/OR hypergraph of every search: a goal needs one step, and a step all its goals."""

import math
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cache
from typing import TypeVar

from proofgauge.core.search import Goal, Policy, Proof, ProofEnv, Proposal

Asked = TypeVar("Asked")
Answer = TypeVar("Answer")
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
    # From the policy. The likeliest step is last.
    value: float = 0.5
    untried: list[tuple[str, float]] = field(default_factory=list)
    rest: float = -math.inf
    tried: set[str] = field(default_factory=set)

    @property
    def next_log_probability(self) -> float:
        return max(self.untried[-1][1], self.rest) if self.untried else self.rest

    @property
    def is_spent(self) -> bool:
        """Whether the policy has been asked, and has no further step."""
        return self.was_asked and not self.untried and self.rest == -math.inf

    def take(self, proposal: Proposal) -> None:
        given = {step for step, _ in proposal.steps}
        kept = [step for step in self.untried if step[0] not in given]
        new = [step for step in [*proposal.steps, *kept] if step[0] not in self.tried]
        self.untried, self.rest = sorted(new, key=lambda step: -step[1])[::-1], proposal.rest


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
        self.critic_weight = policy.critic_weight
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

    def ask(self, nodes: Iterable[Node]) -> None:
        """Has the policy propose for those that are new to it, in one call."""
        if not (new := [n for n in dict.fromkeys(nodes) if not n.was_asked and not n.proof]):
            return
        proposals = self._from_policy(self._policy.propose, [node.goal for node in new])
        for node, proposal in zip(new, proposals, strict=True):
            node.was_asked, node.value = True, proposal.value
            node.take(proposal)

    def widen(self, node: Node) -> None:
        node.take(self._from_policy(self._policy.widen, node.goal))

    def _from_policy(self, method: Callable[[Asked], Answer], asked: Asked) -> Answer:
        self.seconds_left()
        started = time.thread_time()
        answer = method(asked)
        if not self._policy.is_timed:
            self.charge(started - time.thread_time())
        return answer

    def try_next(self, node: Node) -> Edge | None:
        """Tries its likeliest untried step, or else widens it, if that promises more."""
        if not node.untried or node.rest > node.untried[-1][1]:
            self.widen(node)
            return None
        return self.try_step(node, *node.untried.pop())

    def try_step(self, node: Node, step: str, log_probability: float) -> Edge | None:
        """None also where an earlier step of the node leaves the same goals."""
        goals = self._env.apply(node.goal, step, min(self._step_seconds, self.seconds_left()))
        self._steps_left -= 1
        node.tried.add(step)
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
