"""What `mm compress` finds. It changes nothing."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

import msgspec

from proofgauge.core import InputError
from proofgauge.core.backend import Progress
from proofgauge.core.machine import usable_cores
from proofgauge.metamath import _native
from proofgauge.metamath.curation.sizes import sizes_of
from proofgauge.metamath.curation.terms import MOST_STEPS, Terms
from proofgauge.metamath.database.model import Database

ANALYSIS_FORMAT = 1
# Of a production, and of all expanded proofs with their shared steps once.
MOST_HYPOTHESES, MOST_EXPANDED = 8, 3_000_000


class Statement(msgspec.Struct, frozen=True):
    hypotheses: list[str]
    conclusion: str
    disjoint: list[tuple[str, str]]

    @classmethod
    def of(cls, stated: _native.Stated | None) -> "Statement | None":
        return cls(stated.hypotheses, stated.conclusion, stated.disjoint) if stated else None


class Theorem(msgspec.Struct, frozen=True):
    label: str
    distinct: int
    tree: int
    expanded: int
    uses: int
    saving: int
    shared_saving: int
    # Where its proof proves more than it states.
    most_general: Statement | None


class Proposal(msgspec.Struct, frozen=True):
    # None where it is too large to be written.
    term: str | None
    statement: Statement | None
    uses: int
    saving: int
    # The library's theorems that state the same.
    same_as: list[str]


class Compression(msgspec.Struct, frozen=True):
    from_scratch: bool
    before: int
    after: int
    # The theorems that the chosen ones rest on, and those of them that a proposal states.
    human_lemmas: int
    found_again: list[str]
    proposals: list[Proposal]


class Analysis(msgspec.Struct, frozen=True):
    format: int
    theorems: list[Theorem]
    # Labels: of those that are not measured, and those with no most general statement.
    left_out: list[str]
    not_generalised: list[str]
    compression: Compression


def analyse(
    database: Database, chosen: Sequence[int], from_scratch: bool, progress: Progress
) -> Analysis:
    terms, label = Terms(database), database.label
    try:
        sizes = sizes_of(database.outlines(database.of_kinds("p")))
    except OverflowError as error:
        cause = f"the expanded size of {label(error.args[0])} has over 30,000 digits"
        raise InputError(cause, database.path) from None
    measured = [theorem for theorem in chosen if theorem in sizes]
    compression = _compression(terms, measured, from_scratch)
    not_generalised, theorems = [], []

    def more_general(theorem: int) -> Statement | None:
        try:
            return Statement.of(terms.statements.more_general(theorem))
        except _native.Refusal:
            not_generalised.append(theorem)
            return None

    pool = ThreadPoolExecutor(usable_cores())
    try:
        with progress("Generalising", len(measured)) as advance:
            for theorem, general in zip(measured, pool.map(more_general, measured), strict=True):
                theorems.append(
                    Theorem(label(theorem), **vars(sizes[theorem]), most_general=general)
                )
                advance("")
    finally:
        pool.shutdown(cancel_futures=True)
    return Analysis(
        ANALYSIS_FORMAT,
        theorems,
        [label(theorem) for theorem in chosen if theorem not in sizes],
        list(map(label, sorted(not_generalised))),
        compression,
    )


def _compression(terms: Terms, theorems: Sequence[int], from_scratch: bool) -> Compression:
    native, database = terms.native, terms.database
    if from_scratch:
        try:
            roots = [native.expanded(native.of_theorem(t), MOST_EXPANDED) for t in theorems]
        except _native.Refusal as refusal:
            cause = f"{refusal.args[0].cause}: choose fewer or earlier theorems with --label"
            raise InputError(cause, database.path) from None
        made = native.compress_terms(roots, 2, MOST_HYPOTHESES)
    else:
        made = native.compress_proofs(theorems, [], 2, MOST_HYPOTHESES, MOST_STEPS // 4)
    proposals, stated = [], set()
    for production in made.productions:
        if production.saving > 0:
            term = production.term
            same = [twin for twin, is_same in native.twins(term) if is_same]
            stated.update(same)
            proposals.append(
                Proposal(
                    terms.text_of(term) if native.size(term) <= MOST_STEPS else None,
                    Statement.of(terms.stated(term)),
                    production.uses,
                    production.saving,
                    list(map(database.label, same)),
                )
            )
    lemmas = _lemmas_under(database, theorems)
    return Compression(
        from_scratch,
        made.before,
        made.after,
        len(lemmas),
        list(map(database.label, sorted(lemmas & stated))),
        sorted(proposals, key=lambda proposal: -proposal.saving),
    )


def _lemmas_under(database: Database, theorems: Sequence[int]) -> set[int]:
    found: set[int] = set()
    waiting = list(theorems)
    while waiting:
        for cited in database.native.cited(waiting.pop()):
            if (
                cited not in found
                and database.kinds[cited] == "p"
                and not database.is_syntax(cited)
            ):
                found.add(cited)
                waiting.append(cited)
    return found
