"""What a result says of an edit, beside its verdict."""

from collections.abc import Iterable
from typing import Literal

import msgspec

from proofgauge.core.model import Usage

ChangeKind = Literal[
    "added", "removed", "moved", "statement changed", "definition changed", "proof changed"
]
ControlKind = Literal["reference", "partial", "weaker", "off the point", "labelled"]
Grade = Literal["unacceptable", "poor", "acceptable", "good", "excellent"]


class Change(msgspec.Struct, frozen=True):
    how: ChangeKind
    name: str
    kind: str
    module: str


class EditFacts(msgspec.Struct, kw_only=True):
    # The edit as it was applied.
    diff: str
    # None where the declarations were not compared.
    changes: list[Change] | None = None
    # The reference edit's new statements, by whether the answer has them.
    provided: list[str] = []
    lacking: list[str] = []


class Vote(msgspec.Struct, frozen=True, kw_only=True):
    """One reply of a judge. With no grade it could not be read, and does not count."""

    judge: str
    number: int
    grade: Grade | None
    text: str = ""
    usage: Usage = Usage()


def majority(votes: Iterable[Vote]) -> bool | None:
    """APE-Bench's rule: good and excellent must outnumber poor and unacceptable."""
    grades = [vote.grade for vote in votes if vote.grade]
    lead = sum(
        (grade in ("good", "excellent")) - (grade in ("poor", "unacceptable")) for grade in grades
    )
    return lead > 0 if grades else None


class Step(msgspec.Struct, frozen=True):
    """What an agent asked for, and what it was told. Its whole reply is kept with the attempt."""

    action: str
    observation: str


class Control(msgspec.Struct, kw_only=True):
    """An edit that passes every formal check, and of which it is known whether it is right."""

    task_id: str
    kind: ControlKind
    number: int
    is_right: bool
    edit: EditFacts
    votes: list[Vote] = []
