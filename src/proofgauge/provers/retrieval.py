"""Ranks premises for a goal, by their words or by an embedding model."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

Vectors = NDArray[np.float32]


@dataclass(frozen=True)
class Query:
    text: str
    terms: Sequence[str]


class Index(Protocol):
    def search(self, query: Query, count: int) -> list[int]:
        """The places of the best documents, the very best first."""


def _best(scores: Vectors, count: int, above: float) -> list[int]:
    floor = np.partition(scores, -count)[-count] if 0 < count < len(scores) else -np.inf
    places = np.flatnonzero((scores >= floor) & (scores > above))
    return list(map(int, places[np.argsort(-scores[places], kind="stable")][:count]))


class Bm25Index:
    def __init__(self, documents: Sequence[Sequence[str]]) -> None:
        import bm25s

        self._known = {term for terms in documents for term in terms}
        self._scorer = bm25s.BM25()
        if self._known:
            self._scorer.index(list(map(list, documents)), show_progress=False)

    def search(self, query: Query, count: int) -> list[int]:
        terms = sorted(self._known.intersection(query.terms))
        return _best(self._scorer.get_scores(terms), count, above=0) if terms else []


@dataclass(frozen=True)
class DenseIndex:
    """The vectors have length one."""

    vectors: Vectors
    embed: Callable[[str], Vectors]

    def search(self, query: Query, count: int) -> list[int]:
        if not len(self.vectors):
            return []
        return _best(self.vectors @ self.embed(query.text), count, above=-np.inf)


class Embedder(Protocol):
    name: str

    def of_documents(self, texts: Sequence[str]) -> Vectors: ...

    def of_query(self, text: str) -> Vectors: ...
