"""A snippet is a whole Lean file that is held to no statement, as Kimina's clients send them."""

import re
from collections.abc import Sequence
from concurrent.futures import Future
from typing import Literal, Protocol

import msgspec

Infotree = Literal["full", "tactics", "original", "substantive"]
ABOUT_SORRY = re.compile(r"declaration uses .sorry.")


class Position(msgspec.Struct):
    line: int
    column: int


class SnippetMessage(msgspec.Struct, rename="camel", kw_only=True):
    severity: Literal["error", "warning", "info", "trace"]
    pos: Position
    end_pos: Position | None = None
    data: str


class Sorry(msgspec.Struct, rename="camel"):
    pos: Position
    end_pos: Position
    goal: str


class Elaboration(msgspec.Struct, omit_defaults=True):
    """What the community REPL says of a command."""

    messages: list[SnippetMessage] = []
    sorries: list[Sorry] = []
    infotree: msgspec.Raw | msgspec.UnsetType = msgspec.UNSET

    @property
    def has_errors(self) -> bool:
        return any(message.severity == "error" for message in self.messages)

    @property
    def sorry_warnings(self) -> list[SnippetMessage]:
        return [m for m in self.messages if m.severity == "warning" and ABOUT_SORRY.match(m.data)]

    @property
    def has_open_sorry(self) -> bool:
        """Some clients know a `sorry` by the list and some by the warning, so it is in both."""
        return bool(self.sorries and self.sorry_warnings)

    def add_error(self, text: str, line: int = 1, column: int = 0) -> None:
        start = Position(line, column)
        self.messages.append(SnippetMessage(severity="error", pos=start, end_pos=start, data=text))


class SnippetOptions(msgspec.Struct, frozen=True, kw_only=True):
    timeout: float
    infotree: Infotree | None = None
    reuse: bool = True
    # On by default: without it no declaration is sent, and a verifier finds nothing to refuse.
    replay: bool = True
    # Whether a snippet with an open `sorry` is replayed too, and so objected to.
    strict: bool = False
    names: bool = False


class Objection(msgspec.Struct, frozen=True):
    """Why a snippet that compiles is not valid."""

    detail: str
    is_to_an_axiom: bool = False


class SnippetOutcome(msgspec.Struct, kw_only=True):
    """It has an elaboration, or a failure and its cause."""

    seconds: float = 0.0
    elaboration: Elaboration | None = None
    failure: Literal["timeout", "memory", "crash", "checker_fault"] | None = None
    cause: str = ""
    objection: Objection | None = None
    # How many characters, after the imports, a shared prefix snapshot had elaborated already.
    shared: int = 0
    # The full names that it declares, if they were asked for.
    names: list[str] = []

    def reject(self, why: str) -> None:
        assert self.elaboration
        self.elaboration.add_error(f"proofgauge rejects this snippet: {why}")


class SnippetRunner(Protocol):
    def admit(self, texts: Sequence[str]) -> None:
        """Raises if what they import is out of date. It may take seconds."""

    def submit(self, texts: Sequence[str], options: SnippetOptions) -> list[Future[SnippetOutcome]]:
        """The texts of one call are one client's."""
