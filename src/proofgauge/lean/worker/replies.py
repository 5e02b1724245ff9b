"""The replies to the requests of `protocol.py`. Places are in bytes.

A field that a verdict rests on has no default, so that a reply without it is malformed.
"""

from typing import Annotated, Literal

import msgspec

from proofgauge.core import Message
from proofgauge.lean.worker.facts import Facts

Count = Annotated[int, msgspec.Meta(ge=0)]


class Note(msgspec.Struct, rename="camel"):
    severity: Literal["error", "warning", "info"]
    text: str
    line: int
    column: int
    end_line: int
    end_column: int

    def message(self) -> Message:
        return Message(**msgspec.structs.asdict(self))


class ImportList(msgspec.Struct, frozen=True, rename="camel"):
    # Equal for headers that import the same in the same way.
    key: str
    is_module: bool
    modules: tuple[str, ...]


class Header(msgspec.Struct):
    imports: ImportList
    stop: int


class MadeTable(msgspec.Struct):
    module: str
    imports: list[str]
    sets: list[str]
    size: int


class Appended(msgspec.Struct):
    # Whether the text carries on the last command, so that nothing was elaborated.
    continues: bool


class SnippetReply(Appended, rename="camel"):
    # Where the REPL's response ends in the data, and the declarations start.
    split: int
    # Why a replay of the declarations would not cover the whole snippet.
    unchecked: str | None
    names: list[str]
    needs_plain_pass: bool


Refusal = Literal[
    "no_answer", "error", "hole", "axiom", "other_statement", "kernel", "no_program", "restated"
]


class Binder(msgspec.Struct, rename="camel"):
    name: str
    is_inaccessible: bool
    kind: int


class Verbatim(msgspec.Struct):
    """What an answer's process needs beside the statement's type, to use that as it is."""

    binders: list[Binder]
    heartbeats: int


class Read(msgspec.Struct, rename="camel"):
    # Of the header's declarations.
    fingerprint: str
    verbatim: Verbatim | None
    header_seconds: float


class ListedHole(msgspec.Struct):
    name: str
    kind: Literal["proof", "program", "answer", "any"]


class Fault(msgspec.Struct):
    reason: Literal[Refusal, "unmatched"]
    detail: str


class Objection(Fault):
    """An answer's own process cannot withhold a verdict."""

    reason: Refusal


class Elaborated(msgspec.Struct, rename="camel"):
    """What a task process says of an answer. It cannot say "accepted"."""

    reason: Refusal | None
    notes: list[Note]
    compiles: bool
    faults: list[Objection | None] = []
    # If the kernel has not seen the task's theorem, the limits that it would have had.
    deferred: tuple[Count, Count] | None = None
    # The CPU time of the steps that an earlier answer ran for it.
    spared: float = 0.0
    # Whether a command may have kept within its limits only through what it was spared.
    needs_plain_pass: bool = False


class Ruling(msgspec.Struct):
    """The verifier's decision. Only JSON's `true` decodes to an acceptance."""

    accepted: bool
    detail: str
    axioms: list[str]
    # Native claims. An acceptance holds only once each has been evaluated.
    claims: list[str]
    # How a kernel with known bugs may have been misled.
    doubt: str | None
    # For a fill: the declarations with a `sorry` that were taken on trust.
    unfinished: list[str]
    # An acceptance has none.
    reason: Literal[Refusal, "unmatched"] = "kernel"


class HoleRuling(msgspec.Struct):
    # For the whole. Its axioms, claims and doubt are those of what was taken, be it a part.
    ruling: Ruling
    # For each hole: why it is not filled, and whether its negation is proved.
    faults: list[Fault | None]
    disproved: list[bool]


class Evaluated(msgspec.Struct):
    # The first claim that does not hold.
    refuted: str | None


class Summary(msgspec.Struct, rename="camel"):
    name: str
    kind: str
    is_private: bool
    is_auxiliary: bool
    axioms: frozenset[str]
    sizes: tuple[int, int]
    proof: int


class ModuleReply(msgspec.Struct):
    # Why the module's declarations cannot be added.
    refusal: str | None
    declarations: list[Summary]
    doubt: str | None


class ProofState(msgspec.Struct):
    id: int
    text: str


class Applied(msgspec.Struct):
    states: list[ProofState]
    notes: list[Note]


class Declaration(msgspec.Struct):
    signature: str
    details: list[str]


class Declarations(msgspec.Struct):
    found: list[Declaration]
    # More than were listed, if there are more.
    total: int


class Refutation(msgspec.Struct):
    """`values` meet the hypotheses and not the goal."""

    values: list[str] | None
    tested: int
    undecided: int


class Lemma(msgspec.Struct):
    name: str
    # The commands that must be in force for it.
    scope: str
    text: str
    # The tactics that close the sketch's goal with it.
    call: str


class Gap(msgspec.Struct, rename="camel"):
    """One goal of a sketch's `sorry`. Its span is within its command."""

    start: int
    stop: int
    line: int
    is_tactic: bool
    goal: str
    stated: Lemma | None
    obstacle: str | None


class Piece(msgspec.Struct, rename="camel"):
    """A command of a sketch. A finished one neither has nor mentions anything that is unproved."""

    text: str
    is_finished: bool
    gaps: list[Gap]


class SurveyedSketch(msgspec.Struct):
    # The finished commands that the task's statement has before its declaration.
    lead: str
    pieces: list[Piece]
    errors: list[Note]


class Theorem(msgspec.Struct):
    name: str
    start: int
    line: int
    statement: str
    reference: str
    generated: bool
    # The module of each premise, empty for the file itself.
    premises: list[str] | None


class Skipped(msgspec.Struct):
    name: str
    why: str


class Extracted(Facts):
    found: list[Theorem]
    skipped: list[Skipped]


class Hole(msgspec.Struct, rename="camel"):
    """One goal of a `sorry`, which after `<;>` can have several."""

    start: int
    stop: int
    is_tactic: bool
    goal: str
    obstacle: str | None
    cleared: list[str]
    # The spans that prove hypotheses of its goal, as a `have` before it does.
    assumes: list[tuple[int, int]]


class Surveyed(msgspec.Struct, rename="camel"):
    """A command."""

    start: int
    stop: int
    holes: list[Hole]
    errors: list[Note]
    uses_sorry: bool
    signatures: frozenset[int]
    rests_on: frozenset[str]
