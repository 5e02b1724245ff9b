"""Proof searches, each written once against `ProofEnv` and `Policy`."""

import random
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import dataclass
from typing import Generic, TypeVar

from msgspec.structs import replace

from proofgauge.core import Attempt, Generate, InputError, NoReply, Session, Settings, Task
from proofgauge.core.options.search import SearchOptions
from proofgauge.core.search import Policy, ProofEnv
from proofgauge.provers.search import bandit, best_first, htps
from proofgauge.provers.search.graph import Graph, OutOfTime

Env = TypeVar("Env", bound=ProofEnv)
SEARCHES = {"bandit": bandit.search, "best-first": best_first.search, "htps": htps.search}


def require_search(name: str, *others: str) -> None:
    if name not in (names := (*SEARCHES, *others)):
        raise InputError(f"there is no search {name!r}: choose one of {', '.join(names)}")


def noise_for(seed: int | None, task: Task, sample: int) -> random.Random | None:
    """A task's first sample has none."""
    return random.Random(f"{seed or 0} {task.id} {sample}") if sample else None


@dataclass(frozen=True)
class SearchProver(Generic[Env]):
    # That of a search, or else best-first is used.
    name: str
    limits: SearchOptions
    open_env: Callable[[Session], Env]
    # It is also given the sample's number.
    policy_for: Callable[[Session, Env, int, Generate], Policy]
    policy_settings: Settings
    # Goals in one call of the policy.
    batch: int = 4

    @property
    def settings(self) -> Settings:
        limits = {"search_time": float(self.limits.search_time), "step_time": self._step_time}
        limits |= {"search_steps": steps} if (steps := self.limits.search_steps) else {}
        return {"prover": self.name, **limits, **self.policy_settings}

    @property
    def _step_time(self) -> float:
        return float(self.limits.step_time or self.limits.search_time / 5)

    def attempt(self, session: Session, sample: int, generate: Generate) -> Attempt:
        """Empty if no proof is found that the checker accepts."""
        with closing(self.open_env(session)) as env:
            policy = self.policy_for(session, env, sample, generate)
            return replace(self._search(session, env, policy), truncated=policy.truncated)

    def _search(self, session: Session, env: Env, policy: Policy) -> Attempt:
        graph = Graph(
            env, policy, self.limits.search_time, self._step_time, self.limits.search_steps
        )
        with suppress(OutOfTime):
            for _ in SEARCHES.get(self.name, best_first.search)(graph, self.batch):
                text, seconds = env.text_of(graph.proof()), round(graph.seconds_used(), 3)
                verdict = session.check(text)
                if verdict.accepted is not False:
                    return Attempt(text, None if verdict else verdict, search_seconds=seconds)
                graph.charge(verdict.seconds)
                graph.retract()
        if policy.fault:
            raise NoReply(policy.fault)
        return Attempt("")
