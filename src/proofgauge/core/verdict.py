from typing import Annotated, Any, Literal

import msgspec

RESULT_FORMAT = 1

Settings = dict[str, Any]
Reason = Literal[
    "no_answer",
    "error",
    "hole",
    "axiom",
    "other_statement",
    "kernel",
    "timeout",
    "memory",
    "crash",
    # With these, `accepted` is None.
    "broken_task",
    "checker_fault",
    "not_answered",
]


class Message(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """Lines count from 1 and columns from 0, in the answer as it was given.

    For a broken task they are in the header followed by the statement.
    """

    severity: Literal["error", "warning", "info"]
    text: str
    line: int | None = None
    column: int | None = None
    end_line: int | None = None
    end_column: int | None = None


class Verdict(msgspec.Struct, frozen=True, kw_only=True):
    """`accepted` is None where the task is broken or the checker failed: no fault of the answer."""

    accepted: bool | None
    reason: Reason | None = None
    guarantee: str | None = None
    messages: tuple[Message, ...] = ()
    axioms: tuple[str, ...] = ()
    native: bool = False
    seconds: float = 0.0

    def __bool__(self) -> bool:
        """So that `if checker.check(…)` cannot pass a rejected answer."""
        return self.accepted is True

    @property
    def reward(self) -> float | None:
        return None if self.accepted is None else float(self.accepted)


class Attempt(msgspec.Struct, frozen=True):
    """`fault` is set where the prover was kept from trying, which must not count against it."""

    text: str
    fault: Verdict | None = None


class Result(Verdict, frozen=True, kw_only=True):
    """A row of a run or a results file."""

    task_id: str
    sample: Annotated[int, msgspec.Meta(ge=0)]
    text: str = ""
    file: str | None = None
    split: str | None = None
    task_digest: str | None = None
    checker: Settings | None = None
    format: int = RESULT_FORMAT
