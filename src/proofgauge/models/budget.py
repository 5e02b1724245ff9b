"""A run's budget for model calls."""

import math
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from proofgauge.core import Model, NoReply, Prices, Reply, Turn, Usage
from proofgauge.core.model import ToolSpec


class BudgetSpent(NoReply):
    """With a larger budget, the same command goes on."""


class CostBudget:
    """Calls in flight count at their largest size, so at most one call goes over the limit."""

    def __init__(
        self, spent: Usage, max_tokens: int | None, max_cost: float | None, prices: Prices | None
    ) -> None:
        self._spent = spent
        self._max_tokens = max_tokens or math.inf
        self._max_cost = max_cost or math.inf
        self._prices = prices or Prices(0, 0)
        self._tokens_in_flight = 0
        self._cost_in_flight = 0.0
        self._changed = threading.Condition()
        self.ran_out = False

    def _is_within(self, tokens: int, cost: float) -> bool:
        return (
            self._spent.tokens + tokens < self._max_tokens
            and self._prices.of(self._spent) + cost < self._max_cost
        )

    @contextmanager
    def reserved(self, largest: Usage) -> Iterator[list[Usage]]:
        """Waits while the calls in flight might use it up. Gives a list to put the true cost in."""
        with self._changed:
            while not self._is_within(self._tokens_in_flight, self._cost_in_flight):
                if not self._tokens_in_flight or not self._is_within(0, 0):
                    self.ran_out = True
                    raise BudgetSpent("the budget is spent")
                self._changed.wait()
            self._tokens_in_flight += largest.tokens
            self._cost_in_flight += self._prices.of(largest)
        used: list[Usage] = []
        try:
            yield used
        except NoReply as missing:
            used.append(missing.usage)
            raise
        finally:
            self._settle(largest, sum(used, Usage()))

    def complete(
        self, model: Model, turns: Sequence[Turn], seed: int | None, tools: Sequence[ToolSpec] = ()
    ) -> Reply:
        largest = Usage(
            prompt_tokens=sum(len(turn.text) for turn in turns) + sum(len(str(t)) for t in tools),
            completion_tokens=model.settings["max_tokens"],
        )
        with self.reserved(largest) as used:
            reply = model.complete(turns, seed, tools)
            used.append(reply.usage)
        return reply

    def _settle(self, largest: Usage, used: Usage) -> None:
        with self._changed:
            self._tokens_in_flight -= largest.tokens
            self._cost_in_flight -= self._prices.of(largest)
            self._spent += used
            self._changed.notify_all()
