"""The architecture on one screen.

library or benchmark file → Task → Prover → Attempt → Checker → Verdict → run store → report
"""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future
from typing import Protocol, TypeVar

from proofgauge.core.errors import CheckerClosed, InputError, ProofgaugeError, SetupError
from proofgauge.core.task import Source, Task, load_tasks
from proofgauge.core.verdict import Attempt, Message, Reason, Result, Settings, Verdict

__all__ = [
    "Attempt",
    "Checker",
    "CheckerClosed",
    "InputError",
    "Message",
    "ProofgaugeError",
    "Prover",
    "Reason",
    "Result",
    "Session",
    "Settings",
    "SetupError",
    "Source",
    "Task",
    "Verdict",
    "load_tasks",
]

T = TypeVar("T")


class Session(Protocol):
    """One task, held ready for any number of answers. It belongs to one thread."""

    task: Task

    def check(self, text: str, timeout: float | None = None) -> Verdict:
        """`timeout` can only shorten the checker's own limit."""

    def outline(self) -> Mapping[str, Sequence[str]]:
        """Names in the statement that a prover may use, by kind."""


class Checker(Protocol):
    """It alone decides what is accepted."""

    @property
    def settings(self) -> Settings:
        """All that a verdict depends on, besides the task and the answer."""

    def submit(self, jobs: Sequence[tuple[Task, Callable[[Session], T]]]) -> list[Future[T]]:
        """Calls each function with a session on its task, in whichever order is fastest."""


class Prover(Protocol):
    @property
    def settings(self) -> Settings:
        """All that an attempt depends on, besides the task and the sample's number."""

    def attempt(self, session: Session, sample: int) -> Attempt: ...
