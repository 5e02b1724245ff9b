"""The policy that has no training. `native/search/lookahead.h` makes its steps."""

import random
from collections.abc import Sequence

from proofgauge.core.options.search import SearchOptions
from proofgauge.core.search import Goal, Policy, Proposal
from proofgauge.metamath import _native
from proofgauge.metamath.proving.proof_env import MetamathProofEnv

# It changes whenever the policy would search otherwise.
POLICY_VERSION = 1
STEPS_FOR_A_GOAL = 200
# Forward reasoning gets about a tenth of the search's time. It is limited by work, and not by a
# clock, so that it gives the same facts each time.
FORWARD_FUEL_A_SECOND = 2_000_000
MOST_FORWARD_FUEL = 200_000_000
# A limit in steps is turned into seconds at this rate, which is roughly a search's own.
STEPS_A_SECOND = 2_000


def forward_fuel(limits: SearchOptions, fuel_a_second: int) -> int:
    seconds = limits.search_steps / STEPS_A_SECOND if limits.search_steps else limits.search_time
    return int(min(fuel_a_second * seconds, MOST_FORWARD_FUEL))


def jitter(noise: random.Random | None) -> float:
    return noise.uniform(0.7, 1.3) if noise else 1.0


class SymbolicPolicy(Policy):
    def __init__(
        self, env: MetamathProofEnv, limits: SearchOptions, noise: random.Random | None = None
    ) -> None:
        self._env, self._noise = env, noise
        self._fuel = forward_fuel(limits, FORWARD_FUEL_A_SECOND)
        self._lookahead: _native.Lookahead | None = None

    def propose(self, goals: Sequence[Goal]) -> Sequence[Proposal]:
        # It is made here so that its time counts as the search's.
        self._lookahead = self._lookahead or _native.Lookahead(self._env.native, self._fuel)
        proposals = []
        for goal in goals:
            moves = self._lookahead.moves(self._env.term_of(goal), STEPS_FOR_A_GOAL)
            steps = [(step, -cost * jitter(self._noise)) for step, cost in moves]
            proposals.append(Proposal(steps, value=0.5 if steps else 0.0))
        return proposals
