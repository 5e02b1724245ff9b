"""A language model as the policy, asked as GPT-f was: for a step, and for a goal's outcome."""

import math
from collections.abc import Callable, Sequence
from functools import partial

from proofgauge.core import NoReply, Reply, Turn
from proofgauge.core.model import Prompts, Replies
from proofgauge.core.search import Goal
from proofgauge.metamath.proving.proof_env import MetamathProofEnv
from proofgauge.metamath.proving.steps import (
    OUTCOME,
    PROVED,
    UNPROVED,
    in_brackets,
    notation_of,
    prompt_of,
)
from proofgauge.provers.search.model_policy import Critic, ModelPolicy


def step_policy(
    env: MetamathProofEnv,
    ask: Callable[[Prompts, int], Replies],
    turns_for: Callable[[str], Sequence[Turn]],
    expansions: int,
    knows_outcomes: bool,
) -> ModelPolicy:
    hypotheses = in_brackets(env.database, env.theorem)

    def first_formula(goal: Goal) -> str:
        return goal.text.partition("\n")[0]

    critic = Critic(
        lambda goal: [Turn("user", prompt_of(hypotheses, first_formula(goal), OUTCOME))], _odds_in
    )
    return ModelPolicy(
        ask=ask,
        prompt=lambda goal: turns_for(prompt_of(hypotheses, first_formula(goal))),
        step_in=partial(notation_of(env.database).step_in, theorem=env.theorem),
        expansions=expansions,
        critic=critic if knows_outcomes else None,
    )


def _odds_in(samples: Sequence[Reply | NoReply]) -> float:
    said = [(s.text.strip(), s.log_probability) for s in samples if isinstance(s, Reply)]
    for word, score in said:
        if score is not None and word in (PROVED, UNPROVED):
            return math.exp(score) if word == PROVED else 1 - math.exp(score)
    return (sum(word == PROVED for word, _ in said) + 0.5) / (len(said) + 1)
