"""What the worker tells of a file, for training data. See `worker/src/Worker/Facts.lean`."""

from collections.abc import Iterable

import msgspec


class Premise(msgspec.Struct):
    name: str
    module: str
    explicit: bool
    direct: bool


class Step(msgspec.Struct):
    start: int
    stop: int
    before: str
    after: str
    depth: int


class Declared(msgspec.Struct, rename="camel"):
    name: str
    kind: str
    type: str
    type_args: list[str]
    type_body: str
    doc: str | None
    line: int
    column: int
    is_prop: bool
    premises: list[Premise]


class CommandFacts(msgspec.Struct, rename="camel"):
    start: int
    stop: int
    signature_end: int | None
    name: str | None
    scope: str
    steps: list[Step]
    declared: list[Declared]


class Import(msgspec.Struct, rename="camel"):
    name: str
    is_direct: bool


class Facts(msgspec.Struct):
    imports: list[Import]
    commands: list[CommandFacts]

    def count_in_characters(self, text: str) -> None:
        """Lean counts bytes."""
        spans: list[CommandFacts | Step] = [*self.commands]
        spans += [step for command in self.commands for step in command.steps]
        ends = [c.signature_end for c in self.commands if c.signature_end is not None]
        place = characters_at(text, [*ends, *(at for s in spans for at in (s.start, s.stop))])
        for span in spans:
            span.start, span.stop = place[span.start], place[span.stop]
        for command in self.commands:
            command.signature_end = command.signature_end and place[command.signature_end]


def characters_at(text: str, byte_offsets: Iterable[int]) -> dict[int, int]:
    data, places = text.encode(), {}
    in_bytes = in_characters = 0
    for offset in sorted(set(byte_offsets)):
        in_characters += len(data[in_bytes:offset].decode())
        places[in_bytes := offset] = in_characters
    return places
