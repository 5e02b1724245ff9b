"""The text of a database with its new lemmas, and with the proofs that use them."""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from proofgauge.core.files.jsonl import write_whole
from proofgauge.core.search import Proof
from proofgauge.core.text import line_end_of
from proofgauge.metamath import _native
from proofgauge.metamath.curation.changes import Change
from proofgauge.metamath.curation.lemmas import Lemma, Refactoring
from proofgauge.metamath.database.model import Database
from proofgauge.metamath.database.writing import (
    Splice,
    added_to_comment,
    in_place_of_proof,
    packed,
    recoded,
    spliced,
    theorem_text,
)
from proofgauge.metamath.proving.proof_env import MetamathProofEnv

LINE_END = re.compile(rb"[ \t]*(?=\r?\n)")


def refactored(refactoring: Refactoring, draft_path: Path) -> bytes:
    """Proofs can be written only once their lemmas stand in a database, so there is a draft."""
    database, lemmas = refactoring.database, refactoring.lemmas
    text = database.native.text(0)
    unproved = [_text_of(lemma, "?", []) for lemma in lemmas]
    write_whole(draft_path, spliced(text, _insertions(text, lemmas, unproved)))
    draft = Database(draft_path)
    # Unlike the draft's own, it takes the unproved lemmas as usable.
    library = draft.library = _native.Library(draft.native, [])
    places = [draft.required(lemma.change.label) for lemma in lemmas]
    proved = [
        _proved(refactoring, lemma, draft, place)
        for lemma, place in zip(lemmas, places, strict=True)
    ]
    splices = list(_insertions(text, lemmas, proved))
    for theorem, replacements in refactoring.corpus.replacements().items():
        there = draft.required(database.label(theorem))
        steps = [(step, places[number], premises) for step, number, premises in replacements]
        proof = _native.replaced(library, there, steps)
        splices.append(in_place_of_proof(text, database, theorem, proof, (draft, there)))
    return b"".join(spliced(text, splices))


def with_proofs(database: Database, changes: Mapping[int, Change]) -> bytes:
    text, splices = database.native.text(0), []
    for theorem, change in changes.items():
        proof = recoded(database, theorem, change.proof or "", True)
        splices.append(in_place_of_proof(text, database, theorem, proof))
        if change.comment:
            splices.append(added_to_comment(text, database, theorem, change.comment))
    return b"".join(spliced(text, splices))


def _text_of(lemma: Lemma, proof: str, dummies: Sequence[tuple[str, str]]) -> str:
    stated, change = lemma.fit.stated, lemma.change
    pairs = [*stated.disjoint, *dummies]
    return theorem_text(
        change.label, stated.hypotheses, stated.conclusion, pairs, change.comment or "", proof
    )


def _proved(refactoring: Refactoring, lemma: Lemma, draft: Database, place: int) -> str:
    given = draft.essentials(place)
    steps = [
        draft.label(given[-1 - head]) if head < 0 else refactoring.database.label(head)
        for head in refactoring.terms.heads(lemma.fit.term)
    ]
    env = MetamathProofEnv(draft, place)
    if (first := lemma.fit.foreign[0]) < (stop := lemma.fit.foreign[1]):
        ends = [draft.native.find(refactoring.database.label(s)) or 0 for s in (first, stop - 1)]
        env.native.foreign = ends[0], ends[1] + 1
    proof = env.text_of(Proof("\n".join(steps)))
    dummies = draft.native.undeclared(place, draft.native.check(place, proof)[2])
    indent = 6 if given or dummies or lemma.fit.stated.disjoint else 4
    return _text_of(lemma, packed(draft, place, proof, indent), dummies)


def _insertions(text: bytes, lemmas: Sequence[Lemma], texts: Sequence[str]) -> Iterator[Splice]:
    for lemma, new in zip(lemmas, texts, strict=True):
        rest = LINE_END.match(text, lemma.fit.boundary.offset)
        at = rest.end() if rest else lemma.fit.boundary.offset
        whole = f"\n\n{new}" if rest else f"\n\n{new}\n"
        yield at, at, whole.replace("\n", line_end_of(text)).encode()
