from typing import Annotated, Any, Literal

import msgspec

from proofgauge.core.edit import Control, EditFacts, Step, Vote
from proofgauge.core.model import Prices, Reply, Usage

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
    # Of tasks with holes alone.
    "no_program",
    "restated",
    "disproved",
    # Of edits alone.
    "patch",
    "no_change",
    "warning",
    "declaration",
    # With these, `accepted` is None.
    "broken_task",
    "unconfirmed",
    "unmatched",
    "checker_fault",
    "model_fault",
    "skipped",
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
    # For an edit, whose lines are then those of this file after it.
    file: str | None = None


class HoleVerdict(msgspec.Struct, frozen=True):
    """How one hole of a task fared. One that uses a hole with a fault is not filled either."""

    name: str
    # `proof`, or the rule that a definition is held to.
    kind: Literal["proof", "program", "answer", "any"]
    accepted: bool | None
    reason: Reason | None = None


class Verdict(msgspec.Struct, frozen=True, kw_only=True):
    """`accepted` is None where the task is broken or the checker failed: no fault of the answer."""

    accepted: bool | None
    reason: Reason | None = None
    guarantee: str | None = None
    messages: tuple[Message, ...] = ()
    axioms: tuple[str, ...] = ()
    native: bool = False
    # In the task's order. A task of one declaration and no rule has none.
    holes: tuple[HoleVerdict, ...] = ()
    # Of Lean: the kernel that ruled, whether it has known soundness bugs, the second kernel that
    # agreed, and the proof's file in the folder of --export-proofs.
    kernel: str | None = None
    kernel_affected: bool | None = None
    confirmed_by: str | None = None
    exported: str | None = None
    # With no error and no warning about `sorry`, which is all that most harnesses ask.
    compiles: bool | None = None
    seconds: float = 0.0
    edit: EditFacts | None = None
    # Of Metamath: the axioms that the database's own proof does without, and the `$d` statements
    # that the answer's dummy variables need.
    extra_axioms: tuple[str, ...] = ()
    extra_dv: tuple[tuple[str, str], ...] = ()

    def __bool__(self) -> bool:
        """So that `if checker.check(…)` cannot pass a rejected answer."""
        return self.accepted is True

    @property
    def reward(self) -> float | None:
        """A disproof settles its task too. There is one only where the task allows it."""
        return None if self.accepted is None else float(self.accepted or self.reason == "disproved")


def no_verdict(
    reason: Literal["checker_fault", "model_fault"], cause: object, guarantee: str | None = None
) -> Verdict:
    message = Message(severity="error", text=str(cause))
    return Verdict(accepted=None, reason=reason, guarantee=guarantee, messages=(message,))


SKIPPED = Verdict(accepted=None, reason="skipped")


class Attempt(msgspec.Struct, frozen=True):
    """`fault` is set where the prover was kept from trying, which must not count against it."""

    text: str
    fault: Verdict | None = None
    # The replies that are kept with it, and what all other calls cost.
    replies: tuple[Reply, ...] = ()
    other_usage: Usage = Usage()
    # How many of those reached their token limit.
    truncated: int = 0
    steps: tuple[Step, ...] = ()
    # The CPU time that a search took to find `text`.
    search_seconds: float | None = None

    @property
    def why_faulty(self) -> str | None:
        """Unlike `fault`, which is a verdict that accepts nothing, it is true if there is one."""
        if self.fault is None:
            return None
        return " ".join(message.text for message in self.fault.messages) or str(self.fault.reason)

    @property
    def usage(self) -> Usage | None:
        total = sum((reply.usage for reply in self.replies), self.other_usage)
        return total if total.calls else None


class Result(Verdict, frozen=True, kw_only=True):
    """A row of a run or a results file."""

    task_id: str
    sample: Annotated[int, msgspec.Meta(ge=0, lt=1 << 20)]
    text: str = ""
    reasoning: str | None = None
    finish_reason: str | None = None
    usage: Usage | None = None
    adjusted: tuple[str, ...] = ()
    earlier_replies: tuple[Reply, ...] = ()
    truncated: int = 0
    steps: tuple[Step, ...] = ()
    search_seconds: float | None = None
    votes: tuple[Vote, ...] = ()
    statement: str | None = None
    file: str | None = None
    split: str | None = None
    tags: tuple[str, ...] = ()
    toolchain: str | None = None
    created: str | None = None
    repeats_reference: bool = False
    task_digest: str | None = None
    checker: Settings | None = None
    # For the file as a whole: how the answers were made, the rows of a finished file, and the
    # tasks that had no prediction.
    prover: Settings | None = None
    planned_rows: int | None = None
    unanswered_tasks: int = 0
    planned_tasks: int | None = None
    left_out_tasks: int = 0
    prices: Prices | None = None
    panel: tuple[str, ...] = ()
    votes_each: int | None = None
    # For its task: how many samples it has, whether it had no prediction, and a judge's controls.
    planned_samples: int | None = None
    unanswered: bool = False
    controls: tuple[Control, ...] = ()
    format: int = RESULT_FORMAT

    @property
    def is_done(self) -> bool:
        return self.accepted is not None

    @property
    def lacks_verdict(self) -> bool:
        """One that was skipped needs none."""
        return self.accepted is None and self.reason != "skipped"

    @property
    def settings(self) -> Settings | None:
        return self.checker


class Generated(msgspec.Struct, frozen=True, kw_only=True):
    """A prediction as `generate` writes it. `text` is None where the server gave no reply."""

    task_id: str
    sample: Annotated[int, msgspec.Meta(ge=0, lt=1 << 20)]
    text: str | None
    reasoning: str | None = None
    finish_reason: str | None = None
    usage: Usage | None = None
    adjusted: tuple[str, ...] = ()
    error: str | None = None
    task_digest: str | None = None
    generator: Settings | None = None
    planned_rows: int | None = None
    planned_samples: int | None = None
    prices: Prices | None = None
    format: int = RESULT_FORMAT

    @property
    def is_done(self) -> bool:
        return self.text is not None

    @property
    def settings(self) -> Settings | None:
        return self.generator
