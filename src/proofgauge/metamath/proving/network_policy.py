"""The policy of the trained networks. `native/learning/network_policy.h` makes its steps."""

import math
import random
from collections.abc import Sequence

from proofgauge.core.options.search import SearchOptions
from proofgauge.core.search import Goal, Policy, Proposal
from proofgauge.metamath import _native
from proofgauge.metamath.proving.auto import forward_fuel, jitter
from proofgauge.metamath.proving.proof_env import MetamathProofEnv

# It changes whenever the policy would search otherwise.
POLICY_VERSION = 1
# The score on set.mm's valid split changed little with the values that were tried around these.
BREADTH, LOWEST_LOG_PROBABILITY = 32, -9.0
PIECE_ODDS = 0.8
PAYOFF_WEIGHT = 0.5
FORWARD_FUEL_A_SECOND = 200_000


class NetworkPolicy(Policy):
    def __init__(
        self,
        network: _native.Network,
        env: MetamathProofEnv,
        limits: SearchOptions,
        noise: random.Random | None = None,
    ) -> None:
        self._network, self._env, self._noise = network, env, noise
        self._fuel = forward_fuel(limits, FORWARD_FUEL_A_SECOND)
        self._policy: _native.NetworkPolicy | None = None

    def propose(self, goals: Sequence[Goal]) -> Sequence[Proposal]:
        # It is made here so that its time counts as the search's.
        self._policy = self._policy or _native.NetworkPolicy(
            self._network, self._env.native, self._fuel
        )
        proposals = []
        for goal in goals:
            steps, payoff = self._policy.propose(
                self._env.term_of(goal), BREADTH, LOWEST_LOG_PROBABILITY, PIECE_ODDS
            )
            # A search that reads no value still learns that all steps of a poor goal are poor.
            doubt = PAYOFF_WEIGHT * math.log(max(payoff, 1e-6))
            steps = [(step, (score + doubt) * jitter(self._noise)) for step, score in steps]
            proposals.append(Proposal(steps, payoff))
        return proposals
