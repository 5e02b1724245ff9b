"""What the server's own routes, `/v1/…`, take and give."""

from typing import Annotated, Any

import msgspec

from proofgauge.core.verdict import Settings, Verdict

# As in a task file.
TaskRow = dict[str, Any]


class Answer(msgspec.Struct):
    task_id: str | int
    text: str


class CheckRequest(msgspec.Struct, kw_only=True, omit_defaults=True):
    """`tasks` may leave out those that the server was started with."""

    tasks: list[TaskRow] = []
    answers: list[Answer]
    timeout: Annotated[float, msgspec.Meta(gt=0)] | None = None


class CheckReply(msgspec.Struct):
    """A verdict for each answer, in order, and all that they depend on."""

    verdicts: list[Verdict]
    settings: Settings


class OutlineRequest(msgspec.Struct):
    task: TaskRow


class OutlineReply(msgspec.Struct):
    """Names in the statement that a prover may use, by kind."""

    outline: dict[str, list[str]]


class QueryRequest(msgspec.Struct):
    """`query` is one of those that the task's kind has, named by its `type`."""

    task: TaskRow
    query: dict[str, Any]


class QueryReply(msgspec.Struct):
    """With a `fault`, the task gave no reply."""

    reply: Any = None
    fault: str | None = None


class Info(msgspec.Struct, kw_only=True):
    proofgauge: str
    settings: Settings
    jobs: int
    max_timeout: float
    max_batch: int
    strict: bool
    tasks: int
    # What `settings` is for Lean tasks. None where the server takes no such task.
    metamath_settings: Settings | None = None
    edit_settings: Settings | None = None
    # Whether /v1/query is answered.
    queries: bool = False
