"""Writes a database with other proofs. All other text stays as it was, byte for byte."""

import codecs
import logging
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping

from proofgauge.core import InputError
from proofgauge.metamath import _native
from proofgauge.metamath.database import Database
from proofgauge.metamath.reading import words_of

log = logging.getLogger("proofgauge")
WIDTH = 79
# A start, an end, and what stands there in place of the old text.
Splice = tuple[int, int, bytes]


def wrapped(proof: str, indent: int) -> str:
    """As `metamath` wraps one, up to and with its `$.`. Letters are cut wherever a line ends."""
    words = proof.split()
    cut = words.index(")") + 1 if words[0] == "(" else len(words)
    room = max(WIDTH - indent, 20)
    lines = [words[0]]

    def add(word: str) -> None:
        if len(lines[-1]) + 1 + len(word) > room:
            lines.append(word)
        else:
            lines[-1] += f" {word}"

    for word in words[1:cut]:
        add(word)
    if letters := "".join(words[cut:]):
        if first := max(0, room - len(lines[-1]) - 1):
            add(letters[:first])
        lines += [letters[start : start + room] for start in range(first, len(letters), room)]
    add("$.")
    return "".join(f"\n{' ' * indent}{line}" for line in lines)


def recoded(database: Database, theorem: int, proof: str, compressed: bool) -> str:
    try:
        return database.native.recode(theorem, proof, compressed)
    except _native.Refusal as refusal:
        if refusal.args[0].kind == "too_large" and not compressed:
            log.warning("%s stays compressed: %s.", database.label(theorem), refusal.args[0].cause)
            return recoded(database, theorem, proof, True)
        cause = f"{database.label(theorem)}: {words_of(refusal.args[0])}"
        raise InputError(cause, database.path) from None


def rewritten(database: Database, proofs: Mapping[int, str]) -> Iterator[bytes]:
    """One whole file, with included files in their places. The proofs must have been accepted."""
    texts = [database.native.text(file) for file in range(len(database.native.paths()))]
    splices = splices_for(database, proofs)

    def pieces(file: int) -> Iterator[bytes]:
        text = texts[file]
        included = [
            (start, end, b"" if other is None else b"".join([*pieces(other), b"\n"]))
            for start, end, other in database.native.includes(file)
        ]
        bom = [(0, 3, b"")] if text.startswith(codecs.BOM_UTF8) else []
        return spliced(text, [*bom, *splices[file], *included])

    return pieces(0)


def spliced(text: bytes, splices: Iterable[Splice]) -> Iterator[bytes]:
    at = 0
    for start, end, new in sorted(splices, key=lambda splice: splice[:2]):
        yield text[at:start]
        yield new
        at = end
    yield text[at:]


def splices_for(database: Database, proofs: Mapping[int, str]) -> dict[int, list[Splice]]:
    """For each file. A proof that needs further `$d` gets a block of its own for them."""
    native = database.native
    texts = [native.text(file) for file in range(len(native.paths()))]
    newlines = ["\r\n" if b"\r\n" in text[:4096] else "\n" for text in texts]
    splices: dict[int, list[Splice]] = defaultdict(list)
    for theorem, proof in proofs.items():
        file, start, end = native.proof_span(theorem)
        _, opening, label = native.start(theorem)
        line = texts[file][texts[file].rfind(b"\n", 0, label) + 1 : label]
        margin = " " * (len(line) - len(line.lstrip(b" ")))
        new = wrapped(proof, len(margin) + 2)
        if pairs := native.undeclared(theorem, native.check(theorem, proof)[2]):
            lines = [
                "${",
                *packed_items([f"$d {a} {b} $." for a, b in pairs], WIDTH - len(margin)),
                "",
            ]
            before = f"{newlines[file]}{margin}".join(lines)
            splices[file].append((opening, opening, before.encode()))
            new += f"\n{margin}$}}"
        splices[file].append((start, end + 2, new.replace("\n", newlines[file]).encode()))
    return splices


def packed_items(items: Iterable[str], room: int) -> list[str]:
    lines: list[str] = []
    for item in items:
        if lines and len(lines[-1]) + 2 + len(item) <= room:
            lines[-1] += f"  {item}"
        else:
            lines.append(item)
    return lines
