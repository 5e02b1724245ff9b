"""Proof searches, each written once against `ProofEnv` and `Policy`."""

from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass

from proofgauge.core import Attempt, Session, Settings
from proofgauge.core.search import EnvFault, Policy
from proofgauge.core.verdict import no_verdict
from proofgauge.provers.search.best_first import best_first
from proofgauge.provers.search.graph import Graph, OutOfTime
from proofgauge.provers.search.htps import htps

SEARCHES: dict[str, Callable[[Graph, int], Iterator[None]]] = {
    "best-first": best_first,
    "htps": htps,
}
# Goals in one call of the policy.
BATCH = 4


@dataclass(frozen=True)
class SearchProver:
    name: str
    # For a task's id and a sample's number.
    policy_for: Callable[[str, int], Policy]
    search_time: float
    step_time: float

    @property
    def settings(self) -> Settings:
        limits = {"search_time": self.search_time, "step_time": self.step_time}
        return {"prover": self.name, **limits, **self.policy_for("", 0).settings}

    def attempt(self, session: Session, sample: int) -> Attempt:
        """Empty if no proof is found that the checker accepts."""
        try:
            with closing(session.proof_env()) as env, suppress(OutOfTime):
                policy = self.policy_for(session.task.id, sample)
                graph = Graph(env, policy, self.search_time, self.step_time)
                for _ in SEARCHES[self.name](graph, BATCH):
                    text = env.text_of(graph.proof())
                    verdict = session.check(text)
                    if verdict.accepted is not False:
                        return Attempt(text, fault=None if verdict.accepted else verdict)
                    graph.charge(verdict.seconds)
                    graph.retract()
        except EnvFault as fault:
            return Attempt("", no_verdict("checker_fault", fault))
        return Attempt("")
