"""A portfolio of Lean's own automation."""

import random
from collections.abc import Iterable, Iterator, Mapping, Sequence

from proofgauge.core import Attempt, Session, Settings

PORTFOLIO_VERSION = 1
CLOSERS = ("rfl", "simp", "omega", "grind", "simp_all", "decide")


class AutoProver:
    """Tries one proof after another, cheap ones first. Later samples shuffle the order."""

    def __init__(self, search_time: float, seed: int = 0) -> None:
        self._search_time = search_time
        self._seed = seed

    @property
    def settings(self) -> Settings:
        return {
            "prover": "auto",
            "portfolio": PORTFOLIO_VERSION,
            "search_time": self._search_time,
            "seed": self._seed,
        }

    def attempt(self, session: Session, sample: int) -> Attempt:
        proofs = [f"by\n  {tactics}" for tactics in _portfolio(session.outline())]
        if sample > 0:
            random.Random(f"{self._seed} {session.task.id} {sample}").shuffle(proofs)
        return first_accepted(session, proofs, self._search_time)


def first_accepted(session: Session, proofs: Iterable[str], seconds: float) -> Attempt:
    """Empty if there is none within the time."""
    left = seconds
    for proof in proofs:
        # No single tactic may take the whole search.
        verdict = session.check(proof, timeout=min(left, seconds / 3))
        if verdict.accepted:
            return Attempt(proof)
        if verdict.accepted is None:
            return Attempt(proof, fault=verdict)
        left -= verdict.seconds
        if left <= 0:
            break
    return Attempt("")


def _portfolio(outline: Mapping[str, Sequence[str]]) -> Iterator[str]:
    definitions = ", ".join(outline.get("definitions", ())[:8])
    unfolding = [f"simp_all [{definitions}]", f"grind [{definitions}]"] if definitions else []
    yield from CLOSERS
    yield from unfolding
    yield "exact?"
    yield "intros; simp_all <;> omega"
    yield "constructor <;> intros <;> first | omega | (simp_all; done) | grind"
    yield "ext <;> first | (simp_all; done) | grind"
    finishers = ["simp_all", "grind", *unfolding]
    for variable in outline.get("recursive", ())[:3]:
        for finisher in finishers:
            yield f"induction {variable} <;> {finisher}"
    for variable in (*outline.get("by_cases", ())[:3], *outline.get("recursive", ())[:3]):
        yield f"cases {variable} <;> first | (simp_all; done) | omega | grind"
