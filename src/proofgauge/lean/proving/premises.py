"""What a theorem can see: its imports' premises, and its own file's premises and proofs so far.

All of it is told by a process that has read nothing past the statement.
"""

import hashlib
import io
import itertools
import logging
import re
import sys
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property, lru_cache
from typing import Literal

import msgspec
import numpy as np

from proofgauge.core import InputError
from proofgauge.core.files.cache import cache_dir
from proofgauge.core.files.jsonl import write_whole
from proofgauge.core.options.context import ContextOptions, Sight
from proofgauge.lean.proving.proof_env import LeanProofEnv
from proofgauge.lean.proving.queries import ContextQuery
from proofgauge.lean.syntax.text import at_the_margin, last_part, without_comments
from proofgauge.provers.retrieval import Bm25Index, DenseIndex, Embedder, Index, Query, Vectors

log = logging.getLogger("proofgauge")
Ask = Callable[[ContextQuery], str]
NAME_PART = re.compile(r"[^._]+")
MANY_PREMISES = 2000


class Premise(msgspec.Struct, frozen=True, rename="camel", gc=False):
    name: str
    # Empty for the file itself.
    module: str
    kind: Literal["equation", "fact", "definition"]
    is_simp: bool
    hash: int
    # The constants of an equation's two sides. All else has its conclusion on the left.
    left: frozenset[str]
    right: frozenset[str]
    hypotheses: frozenset[str]

    @property
    def terms(self) -> list[str]:
        symbols = sorted(self.left | self.right | self.hypotheses)
        own = [self.name] if self.kind == "definition" else []
        return [*symbols, *own, *parts_of(self.name)]


class EarlierStep(msgspec.Struct, frozen=True, rename="camel"):
    """What an earlier proof did about a goal."""

    declaration: str
    goal: str
    text: str
    column: int
    is_term: bool
    is_whole: bool

    @property
    def step(self) -> str:
        text = without_comments(self.text).strip()
        if self.is_term:
            return "exact " + text.replace("\n", "\n    ")
        return at_the_margin(text, self.column)


@lru_cache(1 << 16)
def parts_of(name: str) -> tuple[str, ...]:
    """Marked, so that none is taken for a constant."""
    return tuple(sys.intern(f".{part}") for part in NAME_PART.findall(name))


def query_for(goal: str, symbols: Sequence[str], name: str = "") -> Query:
    words = [part for symbol in symbols for part in parts_of(last_part(symbol))]
    return Query(goal, [*symbols, *words, *parts_of(name)])


class PremiseIndex:
    """Premises with their index."""

    def __init__(self, premises: Sequence[Premise], index: Index | None = None) -> None:
        self.premises = premises
        self.last_parts = {last_part(premise.name) for premise in premises}
        self._index = index or Bm25Index([premise.terms for premise in premises])

    def search(self, query: Query, count: int) -> list[Premise]:
        return [self.premises[place] for place in self._index.search(query, count)]


class ImportedPremises:
    """An index for each set of imports, which all their tasks share."""

    def __init__(self, options: ContextOptions, sight: Sight, jobs: int) -> None:
        self._embedder: Embedder | None = None
        if options.retriever != "bm25":
            if sight != "premises":
                raise InputError("--retriever is for --context premises")
            from proofgauge.models.embedding import EmbeddingModel

            self._embedder = EmbeddingModel(options.retriever)
        self._lock = threading.Lock()
        # For a set of imports: a lock, and a list for its index.
        self._places: Callable[[str], tuple[threading.Lock, list[PremiseIndex]]] = lru_cache(
            3 * jobs
        )(lambda _: (threading.Lock(), []))

    def index(self, ask: Ask) -> PremiseIndex:
        imports = ask(ContextQuery("imports"))
        with self._lock:
            lock, place = self._places(imports)
        with lock:
            if not place:
                premises = msgspec.json.decode(ask(ContextQuery("imported")), type=list[Premise])
                dense = self._embedder and premises and _embedded(premises, ask, self._embedder)
                place.append(PremiseIndex(premises, dense or None))
        return place[0]


def _signatures(ask: Ask, premises: Sequence[Premise]) -> list[str]:
    names = [premise.name for premise in premises]
    return msgspec.json.decode(ask(ContextQuery("signatures", names)), type=list[str])


def _embedded(premises: Sequence[Premise], ask: Ask, embedder: Embedder) -> DenseIndex:
    """Each module's vectors are kept in the cache, by what it declares."""
    modules = [list(group) for _, group in itertools.groupby(premises, lambda p: p.module)]
    vectors: list[Vectors] = []
    made = 0
    for group in modules:
        identity = repr((embedder.name, [(premise.name, premise.hash) for premise in group]))
        path = (
            cache_dir() / "embeddings" / f"{hashlib.sha256(identity.encode()).hexdigest()[:32]}.npy"
        )
        with suppress(OSError, ValueError, EOFError):
            vectors.append(np.load(path, allow_pickle=False))
            continue
        if made // MANY_PREMISES < (made := made + len(group)) // MANY_PREMISES:
            log.info(
                "Embedding premises, once for each module: %d of %d", len(vectors), len(modules)
            )
        vectors.append(embedder.of_documents(_signatures(ask, group)))
        np.save(data := io.BytesIO(), vectors[-1])
        write_whole(path, [data.getvalue()])
    return DenseIndex(np.concatenate(vectors), embedder.of_query)


class PremiseContext:
    """Each part is fetched when it is first used, and may raise `EnvFault`."""

    def __init__(self, env: LeanProofEnv, imported: ImportedPremises) -> None:
        self._env, self._imported = env, imported
        self._ask: Ask = env.ask

    @cached_property
    def imported(self) -> PremiseIndex:
        return self._imported.index(self._ask)

    @cached_property
    def own(self) -> PremiseIndex:
        return PremiseIndex(msgspec.json.decode(self._ask(ContextQuery("own")), type=list[Premise]))

    @cached_property
    def earlier_steps(self) -> list[EarlierStep]:
        return msgspec.json.decode(self._ask(ContextQuery("earlierSteps")), type=list[EarlierStep])

    def premises_in_words(self, name: str, count: int) -> list[str]:
        """Imported premises for the theorem of that name, with their types, the best first."""
        facts = self._env.facts(self._env.root)
        symbols = [*facts.get("symbols", ()), *facts.get("given_symbols", ())]
        query = query_for(self._env.root.text, symbols, name)
        found = self.imported.search(query, count)
        return [
            f"{'def' if premise.kind == 'definition' else 'theorem'} {signature}"
            for premise, signature in zip(found, _signatures(self._ask, found), strict=True)
        ]
