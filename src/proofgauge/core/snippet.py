"""A snippet is a whole Lean file that is held to no statement, as Kimina's clients send them."""

from collections.abc import Sequence
from concurrent.futures import Future
from typing import Literal, Protocol

import msgspec

Infotree = Literal["full", "tactics", "original", "substantive"]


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

    def add_error(self, text: str, line: int = 1, column: int = 0) -> None:
        start = Position(line, column)
        self.messages.append(SnippetMessage(severity="error", pos=start, end_pos=start, data=text))


class Wishes(msgspec.Struct, frozen=True, kw_only=True):
    timeout: float
    infotree: Infotree | None = None
    reuse: bool = True
    strict: bool = False
    names: bool = False


class SnippetOutcome(msgspec.Struct, kw_only=True):
    """It has an elaboration, or a failure and its cause."""

    seconds: float = 0.0
    elaboration: Elaboration | None = None
    failure: Literal["timeout", "memory", "crash", "checker_fault"] | None = None
    cause: str = ""
    # How many characters, after the imports, a shared parent had elaborated already.
    shared: int = 0
    # The full names that it declares, if they were wished for.
    names: list[str] = []


class SnippetRunner(Protocol):
    def admit(self, texts: Sequence[str]) -> None:
        """Raises if what they import is out of date. It may take seconds."""

    def submit(self, texts: Sequence[str], wishes: Wishes) -> list[Future[SnippetOutcome]]:
        """The texts of one call are one client's."""
