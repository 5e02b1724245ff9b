"""Asks Lean which theorems of a file are left as `sorry`. See `worker/Worker/Sorries.lean`."""

from contextlib import suppress

import msgspec

from proofgauge.core.sorries import Sorries
from proofgauge.lean.checker import LeanChecker
from proofgauge.lean.extract import read_whole
from proofgauge.lean.facts import characters_at
from proofgauge.lean.limits import Ended, Fault
from proofgauge.lean.nodes import Context
from proofgauge.lean.process import Broken


def ask_for_sorries(checker: LeanChecker, text: str) -> Sorries | None:
    """None where this Lean lacks the file's imports, or cannot parse all of it."""
    with suppress(Broken, Ended, Fault):
        fields = read_whole(checker, Context.of(text, None, None), "sorries")
        if fields["parses"]:
            return _in_characters(msgspec.convert(fields, Sorries), text)
    return None


def _in_characters(sorries: Sorries, text: str) -> Sorries:
    spans = [(one.outer, one.start, one.keyword_at, one.stop) for one in sorries.found]
    place = characters_at(text, (*sorries.others, *(at for span in spans for at in span)))
    for one, span in zip(sorries.found, spans, strict=True):
        one.outer, one.start, one.keyword_at, one.stop = (place[at] for at in span)
    return Sorries(sorries.found, [place[at] for at in sorries.others])
