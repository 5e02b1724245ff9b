"""The one shape of prover."""

from collections.abc import Callable, Sequence
from typing import Protocol

from proofgauge.core.backend import Session
from proofgauge.core.model import Prompts, Replies, Reply, ToolSpec, Turn
from proofgauge.core.verdict import Attempt, Settings


class Generate(Protocol):
    """The run's model, for one attempt. Its calls raise `NoReply`, and count against budgets."""

    def __call__(self, turns: Sequence[Turn], tools: Sequence[ToolSpec] = ()) -> Reply:
        """The reply is stored first. A resumed attempt gets the stored ones again, in order."""

    def many(self, prompts: Prompts, count: int, number: int, stop: str | None) -> Replies:
        """Short replies for a search, of which only the cost is stored. `number` seeds them."""

    def once(self, work: Callable[[], str]) -> str:
        """Stores the outcome among the replies, so that a resumed attempt takes the same course
        even where the work depends on the machine's speed."""


class Prover(Protocol):
    @property
    def settings(self) -> Settings:
        """All that an attempt depends on, besides the task, the sample's number and the model."""

    def attempt(self, session: Session, sample: int, generate: Generate) -> Attempt:
        """Its text is checked afterwards. Attempts run side by side, in threads."""
