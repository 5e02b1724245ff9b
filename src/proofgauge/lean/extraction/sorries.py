"""Asks Lean which theorems of a file are left as `sorry`. See `worker/src/Worker/Sorries.lean`."""

from contextlib import suppress

from proofgauge.lean.checking.backend import WorkerBackend
from proofgauge.lean.extraction.theorems import read_whole
from proofgauge.lean.sandbox.limits import WorkerError, WorkerTerminated
from proofgauge.lean.syntax.sorries import Sorries
from proofgauge.lean.worker.facts import characters_at
from proofgauge.lean.worker.nodes import Context
from proofgauge.lean.worker.process import BrokenTaskError
from proofgauge.lean.worker.protocol import FindSorries


def ask_for_sorries(checker: WorkerBackend, text: str) -> Sorries | None:
    """None where this Lean lacks the file's imports, or cannot parse all of it."""
    with suppress(BrokenTaskError, WorkerTerminated, WorkerError):
        if found := read_whole(checker, Context.of(text, None, None), FindSorries):
            return _in_characters(found, text)
    return None


def _in_characters(sorries: Sorries, text: str) -> Sorries:
    spans = [(one.outer, one.start, one.keyword_at, one.stop) for one in sorries.found]
    place = characters_at(text, (*sorries.others, *(at for span in spans for at in span)))
    for one, span in zip(sorries.found, spans, strict=True):
        one.outer, one.start, one.keyword_at, one.stop = (place[at] for at in span)
    return Sorries(sorries.found, [place[at] for at in sorries.others])
