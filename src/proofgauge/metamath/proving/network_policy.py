"""The policy of the trained networks. `native/learning/network_policy.h` makes its steps."""

import math
import random
from collections.abc import Sequence
from functools import cached_property

from proofgauge.core.options.search import SearchOptions
from proofgauge.core.search import Goal, Policy, Proposal
from proofgauge.metamath import _native
from proofgauge.metamath.proving.auto import forward_fuel, jitter
from proofgauge.metamath.proving.proof_env import MetamathProofEnv

# It changes whenever the policy would search otherwise.
POLICY_VERSION = 2
# The score on set.mm's valid split changed little with the values that were tried around these.
FIRST_BREADTH, WIDENING, WIDE_BREADTH, MOST_BREADTH = 10, 3, 50, 2000
# The best of the steps that were not looked at has about this share of their probability.
SHARE_OF_REST = 0.3
CRITIC_WEIGHT = 1.3
# Even a right step shares its probability with others that are as good. Were it charged for that,
# a search would never get deep. So a step's first nat costs only a tenth.
FREE_NATS, LEAST_CHARGE = 1.0, 0.1
FUEL_A_SECOND, LEAST_FUEL, MOST_FUEL = 130_000, 40_000, 400_000


def _score_of(log_probability: float) -> float:
    return min(LEAST_CHARGE * log_probability, log_probability + FREE_NATS)


class NetworkPolicy(Policy):
    critic_weight = CRITIC_WEIGHT

    def __init__(
        self,
        network: _native.Network,
        env: MetamathProofEnv,
        limits: SearchOptions,
        noise: random.Random | None = None,
    ) -> None:
        self._network, self._env, self._noise = network, env, noise
        self._fuel = max(LEAST_FUEL, min(forward_fuel(limits, FUEL_A_SECOND), MOST_FUEL))
        self._breadths: dict[Goal, int] = {}

    # It is made when it is first used, so that its time counts as the search's.
    @cached_property
    def _policy(self) -> _native.NetworkPolicy:
        return _native.NetworkPolicy(self._network, self._env.native, self._fuel)

    def propose(self, goals: Sequence[Goal]) -> Sequence[Proposal]:
        return [self._proposal(goal, FIRST_BREADTH) for goal in goals]

    def widen(self, goal: Goal) -> Proposal:
        breadth = self._breadths[goal] = WIDENING * self._breadths.get(goal, FIRST_BREADTH)
        return self._proposal(goal, breadth)

    def _proposal(self, goal: Goal, breadth: int) -> Proposal:
        term = self._env.term_of(goal)
        steps, payoff, rest = self._policy.propose(term, breadth, breadth >= WIDE_BREADTH)
        steps = [(step, _score_of(score) * jitter(self._noise)) for step, score in steps]
        if breadth >= MOST_BREADTH:
            return Proposal(steps, payoff)
        return Proposal(steps, payoff, _score_of(rest + math.log(SHARE_OF_REST)))
