"""The architecture on one screen.

library or benchmark file → Task → Prover → Attempt → Checker → Verdict → run store → report

A `Checker` (in `pool.py`) opens a `Session` on a task, in which any number of answers are checked.
"""

from collections.abc import Sequence
from typing import Protocol

from proofgauge.core.errors import CheckerClosed, InputError, ProofgaugeError, SetupError
from proofgauge.core.model import NoReply, Prices, PromptTooLong, Reply, Turn, Usage
from proofgauge.core.pool import Checker, Session
from proofgauge.core.task import Source, Task
from proofgauge.core.verdict import Attempt, Message, Reason, Result, Settings, Verdict

__all__ = [
    "Attempt",
    "Checker",
    "CheckerClosed",
    "InputError",
    "Message",
    "Model",
    "ModelProver",
    "NoReply",
    "Prices",
    "PromptTooLong",
    "ProofgaugeError",
    "Prover",
    "Reason",
    "Reply",
    "Result",
    "Session",
    "Settings",
    "SetupError",
    "Source",
    "Task",
    "Turn",
    "Usage",
    "Verdict",
]


class Prover(Protocol):
    @property
    def settings(self) -> Settings:
        """All that an attempt depends on, besides the task and the sample's number."""

    def attempt(self, session: Session, sample: int) -> Attempt: ...


class Model(Protocol):
    # The tokens of a prompt and its reply together, if that is known.
    window: int | None

    @property
    def settings(self) -> Settings:
        """All that a reply depends on, besides the prompt and the seed. It has `max_tokens`."""

    def count_tokens(self, text: str) -> int: ...

    def complete(self, turns: Sequence[Turn], seed: int | None) -> Reply:
        """Thread-safe. `NoReply` costs one sample, and `ProofgaugeError` ends the run."""

    def sample(
        self, prompts: Sequence[Sequence[Turn]], count: int, seed: int | None, stop: str | None
    ) -> list[list[Reply | NoReply]]:
        """A batch, with up to `count` replies to each prompt and their log-probabilities."""

    def close(self) -> None: ...


class ModelProver(Protocol):
    """A prover that only says what to ask. The run makes the calls, and so can store each reply."""

    @property
    def settings(self) -> Settings: ...

    def prompt(self, task: Task, history: Sequence[tuple[Reply, Verdict]]) -> list[Turn]: ...

    def wants_another(self, history: Sequence[tuple[Reply, Verdict]]) -> bool: ...

    def seed_for(self, task: Task, sample: int, round_number: int) -> int | None: ...
