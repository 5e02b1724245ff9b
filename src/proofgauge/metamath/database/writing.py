"""Writes other proofs and new theorems into a database. All other text stays, byte for byte."""

import codecs
import logging
import re
import textwrap
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

from proofgauge.core import InputError
from proofgauge.core.text import line_end_of
from proofgauge.metamath import _native
from proofgauge.metamath.database.model import Database
from proofgauge.metamath.database.reading import words_of

log = logging.getLogger("proofgauge")
WIDTH = 79
LARGEST_GROUP = 10
UP_TO_FORMULA = re.compile(rb"\S+\s+(?:\$\(.*?\$\)\s+)*\$p(?:\r?\n)?", re.DOTALL)
DISCOURAGED = re.compile(rb"(?:\([\w\s]+is\s+discouraged\.\)\s*)+\Z")
# A space at which no line breaks.
TIE = "\0"
# A start, an end, and what stands there in place of the old text.
Splice = tuple[int, int, bytes]


def _room(indent: int) -> int:
    return max(WIDTH - indent, 20)


def wrapped(proof: str, indent: int) -> str:
    """As `metamath` wraps one, up to and with its `$.`. Letters are cut wherever a line ends."""
    words = proof.split()
    cut = words.index(")") + 1 if words[0] == "(" else len(words)
    room = _room(indent)
    lines = ["( " if words[:2] == ["(", ")"] else words[0]]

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
        newline = line_end_of(text).encode()
        included = [
            (start, end, b"" if other is None else b"".join([*pieces(other), newline]))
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


def _margin_at(text: bytes, offset: int) -> int:
    line = text[text.rfind(b"\n", 0, offset) + 1 : offset]
    return len(line) - len(line.lstrip(b" "))


def packed(database: Database, theorem: int, proof: str, indent: int) -> str:
    """Compressed, with its labels in the order that `metamath` gives them at this indentation."""
    return database.native.recode(theorem, proof, True, _room(indent))


def in_place_of_proof(
    text: bytes,
    database: Database,
    theorem: int,
    proof: str,
    read_as: tuple[Database, int] | None = None,
) -> Splice:
    """`read_as` is the theorem in a database that has all that the proof cites."""
    # `metamath` takes the margin of the line with the `$p`, and none if the line ends there.
    label = database.native.start(theorem)[2]
    opening = UP_TO_FORMULA.match(text, label)
    indent = _margin_at(text, opening.end() if opening else label) + 2
    if proof.lstrip().startswith("("):
        proof = packed(*(read_as or (database, theorem)), proof, indent)
    _, start, end = database.native.proof_span(theorem)
    return start, end + 2, wrapped(proof, indent).replace("\n", line_end_of(text)).encode()


def added_to_comment(text: bytes, database: Database, theorem: int, credit: str) -> Splice:
    """It follows the other credits, and the rest of that paragraph is wrapped again."""
    _, opening, label = database.native.start(theorem)
    indent, newline = _margin_at(text, opening), line_end_of(text)
    if (end := text.rfind(b"$)", opening, label)) < 0:
        lines = [*_filled(f"$( {credit}{TIE}$)", indent, 3), " " * indent]
        return label, label, newline.join(lines).lstrip().encode()
    at = opening + len(DISCOURAGED.split(text[opening:end])[0].rstrip())
    start = max(opening, text.rfind(b"\n", 0, at) + 1)
    marks = re.sub(r"\) \(", ")  (", " ".join(text[at:end].decode().split()))
    words = "  ".join(filter(None, [text[start:at].decode().strip(), credit, marks]))
    lines = _filled(
        _tied(f"{words}{TIE}$)"), indent + 3 * (start > opening), 3 * (start == opening)
    )
    new = newline.join(lines)
    return start, end + 2, (new.lstrip() if start == opening else new).encode()


def _tied(comment: str) -> str:
    """`metamath` keeps a reference whole, and punctuation with what it follows."""
    return re.sub(r"(?<=\s~) | (?=[.,;:?!)](?: |$))", TIE, comment.replace("\n", " "))


def splices_for(database: Database, proofs: Mapping[int, str]) -> dict[int, list[Splice]]:
    """For each file. A proof that needs further `$d` gets a block of its own for them."""
    native = database.native
    texts = [native.text(file) for file in range(len(native.paths()))]
    splices: dict[int, list[Splice]] = defaultdict(list)
    for theorem, proof in proofs.items():
        file, opening, label = native.start(theorem)
        start, end, new = in_place_of_proof(texts[file], database, theorem, proof)
        if pairs := native.undeclared(theorem, native.check(theorem, proof)[2]):
            margin = _margin_at(texts[file], label)
            line_break = line_end_of(texts[file]) + " " * margin
            lines = ["${", *_packed_items(disjoint_statements(pairs), WIDTH - margin), ""]
            splices[file].append((opening, opening, line_break.join(lines).encode()))
            new += f"{line_break}$}}".encode()
        splices[file].append((start, end, new))
    return splices


def disjoint_statements(pairs: Iterable[tuple[str, str]]) -> list[str]:
    """Few `$d` statements that say just what the pairs do."""
    apart = {*pairs}
    apart |= {(b, a) for a, b in apart}
    names = sorted({a for a, _ in apart})
    statements, said = [], set()
    for pair in sorted(apart):
        if pair not in said:
            group = list(pair)
            for name in names:
                if len(group) < LARGEST_GROUP and all((name, one) in apart for one in group):
                    group.append(name)
            said |= {(a, b) for a in group for b in group}
            statements.append(f"$d {' '.join(group)} $.")
    return statements


def theorem_text(
    label: str,
    hypotheses: Sequence[str],
    formula: str,
    disjoint: Iterable[tuple[str, str]],
    comment: str,
    proof: str,
) -> str:
    """A theorem for the outermost level, laid out as set.mm's are."""
    conditions = disjoint_statements(disjoint)
    indent = 4 if conditions or hypotheses else 2
    lines = [" " * indent + line for line in _packed_items(conditions, WIDTH - indent)]
    for number, hypothesis in enumerate(hypotheses, 1):
        lines += _filled(f"{label}.{number} $e {hypothesis}{TIE}$.", indent, 2)
    lines += _filled(f"{_tied(f'$( {comment}').rstrip()}{TIE}$)", indent, 3)
    lines += _filled(f"{label} $p {formula}{TIE}$=", indent, 2)
    text = "\n".join(lines) + wrapped(proof, indent + 2)
    return f"  ${{\n{text}\n  $}}" if indent == 4 else text


def _filled(text: str, indent: int, hanging: int) -> list[str]:
    lines = textwrap.wrap(
        text,
        WIDTH,
        initial_indent=" " * indent,
        subsequent_indent=" " * (indent + hanging),
        break_long_words=False,
        break_on_hyphens=False,
    )
    return [line.replace(TIE, " ") for line in lines]


def _packed_items(items: Iterable[str], room: int) -> list[str]:
    lines: list[str] = []
    for item in items:
        if lines and len(lines[-1]) + 2 + len(item) <= room:
            lines[-1] += f"  {item}"
        else:
            lines.append(item)
    return lines
