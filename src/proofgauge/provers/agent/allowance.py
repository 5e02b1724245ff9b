"""What one attempt may spend."""

from collections.abc import Sequence

from proofgauge.core import Generate, InputError, PromptTooLong, Reply, Settings, Turn, Usage
from proofgauge.core.model import ToolSpec
from proofgauge.provers.setup import ProverSetup


class UsedUp(Exception):
    """The attempt ends here, with the answer that it has."""


def allowance_settings(setup: ProverSetup) -> Settings:
    """Raises `InputError` unless the flags allow a conversation."""
    options, prices = setup.agent, setup.model_options.prices
    if setup.open_model().settings["api"] != "chat":
        raise InputError(f"`{setup.name}` is a conversation, and needs the chat API")
    if options.agent_cost and not prices:
        raise InputError("--agent-cost needs --price-in and --price-out")
    settings: Settings = {"agent_steps": options.agent_steps, "agent_tokens": options.agent_tokens}
    if options.agent_cost and prices:
        settings |= {"agent_cost": options.agent_cost, "prices": [prices.prompt, prices.completion]}
    return settings


class Allowance:
    """A turn starts only within the limits, so the last one may pass them."""

    def __init__(self, setup: ProverSetup, generate: Generate) -> None:
        self._options, self._prices = setup.agent, setup.model_options.prices
        self._generate = generate
        self._spent = Usage()
        self.turns_left = setup.agent.agent_steps

    def reply_to(self, turns: Sequence[Turn], tools: Sequence[ToolSpec] = ()) -> Reply:
        options = self._options
        if (
            not self.turns_left
            or self._spent.tokens >= options.agent_tokens
            or (options.agent_cost and self._prices and self._cost >= options.agent_cost)
        ):
            raise UsedUp
        try:
            reply = self._generate(turns, tools)
        except PromptTooLong:
            # A first prompt that does not fit is no failure of the model's.
            if self.turns_left == options.agent_steps:
                raise
            raise UsedUp from None
        self.turns_left -= 1
        self._spent += reply.usage
        return reply

    @property
    def _cost(self) -> float:
        return self._prices.of(self._spent) if self._prices else 0.0
