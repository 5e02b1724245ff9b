"""Which candidates become lemmas, and where.

A lemma cites only what the library had, and goes only where a proof has its very steps. So it adds
no axiom anywhere, and can be taken without the others.
"""

import heapq
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from proofgauge.metamath import _native
from proofgauge.metamath.curation.changes import Change
from proofgauge.metamath.curation.conventions import Boundary, Conventions
from proofgauge.metamath.curation.forms import has_idle_conjunct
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

    limit: int = 20
    min_uses: int = 5
    max_hypotheses: int = 5
    max_symbols: int = 100


@dataclass(frozen=True)
class Fit:
    """A term as a lemma in one place."""

    term: int
    boundary: Boundary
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

    def __init__(self, conventions: Conventions, theorems: Iterable[int]) -> None:
        """Only the proofs of `theorems` change."""
        self.conventions, self.database = conventions, conventions.database
        self.terms, self.names = Terms(self.database), Names(self.database)
        self.theorems = list(self.database.step_counts(sorted(set(theorems) - conventions.frozen)))
        self.corpus = _native.Corpus(self.terms.native, self.theorems)
        self.lemmas: list[Lemma] = []

    def fit(self, term: int, among: Sequence[int] | None = None) -> Fit | None:
        """Beside what it cites, or, if only one mathbox would use it, there."""
        conventions, labels = self.conventions, self.terms.labels(term)
        if not labels or not conventions.discouraged.isdisjoint(labels):
            return None
        last = max(labels)
        earliest = conventions.boundary_after(last)
        if earliest is None or any(conventions.is_foreign(label, last) for label in labels):
            return None
        reach = conventions.mathbox_of(last) or range(len(self.database.kinds))
        uses = self.corpus.uses_of(term, earliest.next_statement, reach.stop, among)
        if not uses:
            return None
        users = [theorem for theorem, _ in uses]
        home = conventions.mathbox_of(users[0])
        is_private = home is not None and users[-1] in home and last not in home
        # At the earliest place there may be too few variables.
        for boundary in (None if is_private else earliest, conventions.boundary_before(users[0])):
            foreign = conventions.foreign_to(
                conventions.mathbox_of(last) if boundary == earliest else home
            )
            if boundary is None or not (
                stated := self.terms.stated(term, boundary.next_statement, foreign)
            ):
                continue
            if (
                boundary != earliest
                and home
                and not (users[-1] in home and boundary.next_statement in home)
            ):
                return None
            if (
                stated.is_named
                and stated.has_dummies
                and stated.last_syntax < boundary.next_statement
            ):
                own = len(labels) + len(stated.hypotheses)
                saving = sum(saved for _, saved in uses) - own
                return Fit(term, boundary, foreign, stated, users, saving)
        return None

    def take(self, fit: Fit, change: Change) -> None:
        self.corpus.uses_of(fit.term, 0, len(self.database.kinds), fit.users, len(self.lemmas))
        self.names.take(change.label, len(fit.stated.hypotheses))
        self.lemmas.append(Lemma(change, fit))

    def compressor_terms(self, lemma_filter: LemmaFilter) -> Iterator[int]:
        made = self.terms.native.compress_proofs(
            self.theorems,
            sorted(self.conventions.discouraged),
            max(2, lemma_filter.min_uses),
            lemma_filter.max_hypotheses + SPARE_HYPOTHESES,
            MOST_LEMMA_STEPS,
        )
        for production in made.productions:
            yield from (production.term, *production.variants)

    def choose(self, candidates: Mapping[int, str], lemma_filter: LemmaFilter, credit: str) -> int:
        """Takes the best of the terms, each given with its source, by saving and by brevity.

        Gives the number that were dropped only because the library has them.
        """
        native = self.terms.native
        tidy = {
            term: source
            for candidate, source in candidates.items()
            if native.size(candidate) <= MOST_STEPS
            for term in self._discharged(native.tidied(candidate))
        }
        fits = filter(None, map(self.fit, tidy))
        waiting = [(-_merit(fit), fit.term) for fit in fits if self._is_wanted(fit, lemma_filter)]
        heapq.heapify(waiting)
        known = 0
        # Each lemma takes steps from the others, so a merit is worked out again when it is first.
        while waiting and len(self.lemmas) < lemma_filter.limit:
            _, term = heapq.heappop(waiting)
            if not (fit := self.fit(term)) or not self._is_wanted(fit, lemma_filter):
                continue
            if waiting and _merit(fit) < -waiting[0][0]:
                heapq.heappush(waiting, (-_merit(fit), term))
            elif native.twins(term):
                known += 1
            elif not native.overlaps(term, [lemma.fit.term for lemma in self.lemmas]) and (
                label := self.names.label_for(self.terms, term, fit.stated)
            ):
                change = Change(
                    label=label,
                    term=self.terms.text_of(term),
                    comment=comment_for(self.terms, term, fit.stated, credit),
                    users=list(map(self.database.label, dict.fromkeys(fit.users))),
                    found_by=tidy[term],
                )
                self.take(fit, change)
        return known

    def _discharged(self, term: int) -> Iterator[int]:
        """With no hypothesis that the library proves, as it does `1 e. CC`. Of the proofs of one,
        it takes those that the library's proofs have in that place."""
        if not (shorter := self.terms.native.discharged(term)):
            yield term
        for other in shorter:
            if self.corpus.uses_of(other, 0, len(self.database.kinds), None):
                yield from self._discharged(other)

    def _is_wanted(self, fit: Fit, lemma_filter: LemmaFilter) -> bool:
        return (
            fit.saving > 0
            and len(set(fit.users)) >= lemma_filter.min_uses
            and len(fit.stated.hypotheses) <= lemma_filter.max_hypotheses
            and fit.symbols <= lemma_filter.max_symbols
            and fit.stated.conclusion not in fit.stated.hypotheses
            and not has_idle_conjunct(fit.stated, self.database.variables)
        )


def _merit(fit: Fit) -> float:
    return fit.saving / math.sqrt(fit.symbols)
