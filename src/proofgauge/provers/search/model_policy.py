"""A language model as a policy. Its prompts and its replies are left to the language."""

import math
from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

from proofgauge.core import Generate, NoReply, PromptTooLong, Reply, Settings, Turn
from proofgauge.core.model import Prompts, Replies
from proofgauge.core.search import Goal, Policy, Proposal
from proofgauge.models.options import TACTIC_TOKENS
from proofgauge.provers.prompts import BUILT_IN, read_template
from proofgauge.provers.setup import ProverSetup


@dataclass(frozen=True)
class Critic:
    """How a model that was taught outcomes is asked for a goal's odds."""

    prompt: Callable[[Goal], Sequence[Turn]]
    odds_in: Callable[[Sequence[Reply | NoReply]], float]


@dataclass(kw_only=True)
class ModelPolicy(Policy):
    """Its budget is a number of goals, so that a slow server cannot change a score."""

    # For prompts and the number of the call.
    ask: Callable[[Prompts, int], Replies]
    prompt: Callable[[Goal], Sequence[Turn]]
    step_in: Callable[[str], str]
    expansions: int
    critic: Critic | None = None
    is_timed: bool = False
    fault: str | None = None
    _asked: int = 0

    def propose(self, goals: Sequence[Goal]) -> Sequence[Proposal]:
        allowed = goals[: self.expansions - self._asked]
        replies = self.ask([self.prompt(goal) for goal in allowed], self._asked) if allowed else []
        proposals = [self._proposal(samples) for samples in replies]
        if self.critic and allowed:
            rated = self.ask([self.critic.prompt(goal) for goal in allowed], -1 - self._asked)
            proposals = list(map(_weighed, proposals, map(self.critic.odds_in, rated)))
        self._asked += len(allowed)
        return proposals + [Proposal([], value=0.0)] * (len(goals) - len(allowed))

    def _proposal(self, samples: Sequence[Reply | NoReply]) -> Proposal:
        replies = [sample for sample in samples if isinstance(sample, Reply)]
        for failure in (sample for sample in samples if isinstance(sample, NoReply)):
            # A goal that the model's own steps have blown up is a dead end like any other.
            if not (isinstance(failure, PromptTooLong) and self._asked):
                self.fault = str(failure)
        if self.fault and not replies:
            raise NoReply(self.fault)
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


class StepModel:
    """The run's model, as a search asks it: `template` names a built-in one, and `stop` ends a
    step where there is no chat."""

    def __init__(
        self, setup: ProverSetup, objectives: Collection[str], template: str, stop: str
    ) -> None:
        options = setup.model_options = setup.model_options.as_trained(objectives)
        self.model, self._tactics = setup.open_model(TACTIC_TOKENS), setup.search.tactics
        is_chat = self.model.settings["api"] == "chat"
        built_in = BUILT_IN / f"{template}{'_chat' * is_chat}.txt"
        self.template = read_template(options.prompt or built_in, ("state",))
        self._stop = None if is_chat else stop
        self.settings: Settings = {
            "policy": "model",
            "expansions": setup.search.expansions,
            "tactics": self._tactics,
            "prompt": self.template,
            "system_prompt": options.system,
            "seed": setup.seed,
            **options.prompt_settings(self.model.window),
            **self.model.settings,
        }
        setup.at_once = 3 * setup.backend.jobs if setup.backend else None

    def asker(self, generate: Generate) -> Callable[[Prompts, int], Replies]:
        return lambda prompts, number: generate.many(prompts, self._tactics, number, self._stop)
