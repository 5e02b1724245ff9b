from typing import Literal

import msgspec

Kind = Literal[
    "broken",
    "false",
    "contradictory",
    "escaped",
    "truncation",
    "auto_bound",
    "unproved",
    "duplicate",
    "trivial",
    "weak",
    "refuted",
    "unchecked",
]


class Finding(msgspec.Struct, frozen=True, omit_defaults=True):
    """What `audit` says of a task. `proof` was accepted for `statement`, in the task's context."""

    task_id: str
    kind: Kind
    detail: str
    statement: str | None = None
    proof: str | None = None
