"""Which candidates become lemmas, and where.

A lemma cites only what the library had, and goes only where a proof has its very steps. So it adds
no axiom anywhere, and can be taken without the others.
"""

import heapq
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from proofgauge.metamath import _native
from proofgauge.metamath.curation.changes import Change
from proofgauge.metamath.curation.conventions import Customs, Seam
from proofgauge.metamath.curation.naming import Names, comment_for
from proofgauge.metamath.curation.terms import MOST_STEPS, Terms

# A digram may lose hypotheses again, when their proofs become part of it.
SPARE_HYPOTHESES = 2
MOST_LEMMA_STEPS = 16


@dataclass(frozen=True, kw_only=True)
class LemmaFilter:
    """Which lemmas are wanted.

    Parameters
    ----------
    limit
        The most lemmas to add.
    min_uses
        A lemma must shorten at least so many proofs.
    max_hypotheses
        The most that a lemma may have.
    max_symbols
        The most that its hypotheses and its conclusion may have together.
    """

    limit: int = 500
    min_uses: int = 5
    max_hypotheses: int = 5
    max_symbols: int = 100


@dataclass(frozen=True)
class Fit:
    """A term as a lemma in one place."""

    term: int
    seam: Seam
    # The statements whose variables it may not use.
    foreign: tuple[int, int]
    stated: _native.Stated
    # The theorem of each use, and the steps saved by all less the lemma's own.
    users: Sequence[int]
    saving: int

    @property
    def symbols(self) -> int:
        return sum(len(text.split()) for text in [*self.stated.hypotheses, self.stated.conclusion])


@dataclass(frozen=True)
class Lemma:
    change: Change
    fit: Fit


class Refactoring:
    """A database with the lemmas that it has taken so far."""

    def __init__(self, customs: Customs, theorems: Iterable[int]) -> None:
        """Only the proofs of `theorems` change."""
        self.customs, self.database = customs, customs.database
        self.terms, self.names = Terms(self.database), Names(self.database)
        self.theorems = list(self.database.step_counts(sorted(set(theorems) - customs.frozen)))
        self.corpus = _native.Corpus(self.terms.native, self.theorems)
        self.lemmas: list[Lemma] = []

    def fit(self, term: int, among: Sequence[int] | None = None) -> Fit | None:
        """Beside what it cites, or, if only one mathbox would use it, there."""
        customs, labels = self.customs, self.terms.labels(term)
        if not labels or not customs.discouraged.isdisjoint(labels):
            return None
        last = max(labels)
        earliest = customs.seam_after(last)
        if earliest is None or any(customs.is_foreign(label, last) for label in labels):
            return None
        reach = customs.mathbox_of(last) or range(len(self.database.kinds))
        uses = self.corpus.uses_of(term, earliest.next_statement, reach.stop, among)
        if not uses:
            return None
        users = [theorem for theorem, _ in uses]
        home = customs.mathbox_of(users[0])
        is_private = home is not None and users[-1] in home and last not in home
        # At the earliest place there may be too few variables.
        for seam in (None if is_private else earliest, customs.seam_before(users[0])):
            foreign = customs.foreign_to(customs.mathbox_of(last) if seam == earliest else home)
            if seam is None or not (
                stated := self.terms.stated(term, seam.next_statement, foreign)
            ):
                continue
            if (
                seam != earliest
                and home
                and not (users[-1] in home and seam.next_statement in home)
            ):
                return None
            if stated.is_named and stated.has_dummies and stated.last_syntax < seam.next_statement:
                own = len(labels) + len(stated.hypotheses)
                saving = sum(saved for _, saved in uses) - own
                return Fit(term, seam, foreign, stated, users, saving)
        return None

    def take(self, fit: Fit, change: Change) -> None:
        self.corpus.uses_of(fit.term, 0, len(self.database.kinds), fit.users, len(self.lemmas))
        self.names.take(change.label, len(fit.stated.hypotheses))
        self.lemmas.append(Lemma(change, fit))

    def compressor_terms(self, taste: LemmaFilter) -> Iterator[int]:
        made = self.terms.native.compress_proofs(
            self.theorems,
            sorted(self.customs.discouraged),
            max(2, taste.min_uses),
            taste.max_hypotheses + SPARE_HYPOTHESES,
            MOST_LEMMA_STEPS,
        )
        for production in made.productions:
            yield from (production.term, *production.variants)

    def choose(self, candidates: Mapping[int, str], taste: LemmaFilter, credit: str) -> int:
        """Takes the best of the terms, each given with its source, by saving for each symbol.

        Gives the number that were dropped only because the library has them.
        """
        native = self.terms.native
        tidy = {
            native.tidied(term): source
            for term, source in candidates.items()
            if native.size(term) <= MOST_STEPS
        }
        waiting = [(-_merit(fit), t) for t in tidy if _is_wanted(fit := self.fit(t), taste) and fit]
        heapq.heapify(waiting)
        known = 0
        # Each lemma takes steps from the others, so a merit is worked out again when it is first.
        while waiting and len(self.lemmas) < taste.limit:
            _, term = heapq.heappop(waiting)
            if not (fit := self.fit(term)) or not _is_wanted(fit, taste):
                continue
            if waiting and _merit(fit) < -waiting[0][0]:
                heapq.heappush(waiting, (-_merit(fit), term))
            elif native.twins(term):
                known += 1
            elif not native.overlaps(term, [lemma.fit.term for lemma in self.lemmas]):
                change = Change(
                    label=self.names.label_for(self.terms, term, fit.stated),
                    term=self.terms.text_of(term),
                    comment=comment_for(self.terms, term, fit.stated, credit),
                    users=list(map(self.database.label, dict.fromkeys(fit.users))),
                    found_by=tidy[term],
                )
                self.take(fit, change)
        return known


def _merit(fit: Fit) -> float:
    return fit.saving / fit.symbols


def _is_wanted(fit: Fit | None, taste: LemmaFilter) -> bool:
    return (
        fit is not None
        and fit.saving > 0
        and len(set(fit.users)) >= taste.min_uses
        and len(fit.stated.hypotheses) <= taste.max_hypotheses
        and fit.symbols <= taste.max_symbols
        and fit.stated.conclusion not in fit.stated.hypotheses
    )
