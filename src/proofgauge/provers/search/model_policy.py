"""A language model as a policy. Its prompts and its replies are left to the language."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from proofgauge.core import NoReply, PromptTooLong, Reply, Turn, Usage
from proofgauge.core.search import Goal, Policy, PolicyFault, Proposal

Prompts = Sequence[Sequence[Turn]]
Replies = Sequence[Sequence[Reply | NoReply]]


@dataclass(frozen=True)
class Critic:
    """How a model that was taught outcomes is asked for a goal's odds."""

    prompt: Callable[[Goal], Sequence[Turn]]
    odds_in: Callable[[Sequence[Reply | NoReply]], float]


@dataclass(kw_only=True)
class ModelPolicy(Policy):
    """Its budget is a number of goals, so that a slow server cannot change a score."""

    # For prompts and the number of the call. Raises `PolicyFault` once the run's budget is spent.
    ask: Callable[[Prompts, int], Replies]
    prompt: Callable[[Goal], Sequence[Turn]]
    step_in: Callable[[str], str]
    expansions: int
    critic: Critic | None = None
    is_timed: bool = False
    usage: Usage = field(default_factory=Usage)
    fault: str | None = None
    _asked: int = 0

    def propose(self, goals: Sequence[Goal]) -> Sequence[Proposal]:
        allowed = goals[: self.expansions - self._asked]
        replies = self.ask([self.prompt(goal) for goal in allowed], self._asked) if allowed else []
        proposals = [self._proposal(samples) for samples in replies]
        if self.critic and allowed:
            rated = self.ask([self.critic.prompt(goal) for goal in allowed], -1 - self._asked)
            self.usage = sum((one.usage for samples in rated for one in samples), self.usage)
            proposals = list(map(_weighed, proposals, map(self.critic.odds_in, rated)))
        self._asked += len(allowed)
        return proposals + [Proposal([], value=0.0)] * (len(goals) - len(allowed))

    def _proposal(self, samples: Sequence[Reply | NoReply]) -> Proposal:
        self.usage = sum((sample.usage for sample in samples), self.usage)
        replies = [sample for sample in samples if isinstance(sample, Reply)]
        for failure in (sample for sample in samples if isinstance(sample, NoReply)):
            # A goal that the model's own steps have blown up is a dead end like any other.
            if not (isinstance(failure, PromptTooLong) and self._asked):
                self.fault = str(failure)
        if self.fault and not replies:
            raise PolicyFault(self.fault)
        self.truncated += sum(reply.finish_reason == "length" for reply in replies)
        stated: defaultdict[str, list[float | None]] = defaultdict(list)
        for reply in replies:
            if reply.finish_reason != "length" and (step := self.step_in(reply.text)):
                stated[step].append(reply.log_probability)
        # Where a server gives no log-probabilities, a step's share of the samples stands in.
        steps = [
            (step, max(known) if known else math.log(len(scores) / len(replies)))
            for step, scores in stated.items()
            for known in [[score for score in scores if score is not None]]
        ]
        return Proposal(
            steps, value=max((math.exp(score) for _, score in steps), default=0.0) ** 0.5
        )


def _weighed(proposal: Proposal, odds: float) -> Proposal:
    doubt = math.log(max(odds, 1e-6))
    return Proposal([(step, score + doubt) for step, score in proposal.steps], odds)
