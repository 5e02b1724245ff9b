"""Tables for the terminal. Whatever came from a file is shown as text, never as markup."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from rich import box
from rich.console import Console, Group, RenderableType
from rich.table import Table
from rich.text import Text


@dataclass
class Sheet:
    title: str
    headings: list[str]
    rows: list[list[str]]
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def printable(text: str) -> str:
    """Without the control characters that would drive a terminal."""
    return "".join(c if c.isprintable() or c == "\n" else "\ufffd" for c in text)


class Terminal(Console):
    def on_broken_pipe(self) -> None:
        """A reader that has left changes no exit status."""
        self.quiet = True
        os.dup2(os.open(os.devnull, os.O_WRONLY), self.file.fileno())


def plain(text: str, style: str = "") -> Text:
    return Text(printable(text), style)


def table(*headings: str) -> Table:
    made = Table(box=box.SIMPLE_HEAD, pad_edge=False)
    for heading in headings:
        made.add_column(plain(heading), overflow="fold")
    return made


def _drawn(sheet: Sheet) -> Iterator[RenderableType]:
    yield plain(sheet.title, "bold")
    if sheet.rows:
        made = table(*sheet.headings)
        for row in sheet.rows:
            made.add_row(*map(plain, row))
        yield made
    yield from map(plain, sheet.notes)
    yield from (plain(f"warning: {warning}", "yellow") for warning in sheet.warnings)
    if sheet.notes or sheet.warnings:
        yield ""


def render(sheets: Iterable[Sheet]) -> RenderableType:
    return Group(*(part for sheet in sheets for part in _drawn(sheet)))
