"""A portfolio of Lean's own automation, and of Mathlib's where that is imported."""

import random
from collections.abc import Iterable, Iterator, Mapping, Sequence

from proofgauge.core import Attempt, Generate, Session, Settings
from proofgauge.lean.proving import mathlib_tactics
from proofgauge.lean.proving.hole_search import HoleSearch, candidates, is_for_holes

PORTFOLIO_VERSION = 3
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

    def attempt(self, session: Session, sample: int, generate: Generate | None = None) -> Attempt:
        if is_for_holes(outline := session.outline()):
            search = HoleSearch(session, outline, self._search_time)
            return search.attempt(candidates(outline), portfolio)
        proofs = [f"by\n  {tactics}" for tactics in portfolio(outline)]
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


def portfolio(outline: Mapping[str, Sequence[str]]) -> Iterator[str]:
    """In the order of what each proved for its cost, on theorems of the library's train split."""
    definitions = outline.get("definitions", ())[:8]
    unfolding = f"[{', '.join(definitions)}]"
    recursive = outline.get("recursive", ())[:3]
    variables = (*outline.get("by_cases", ()), *recursive)[:3]
    # Where an import is missing, a tactic does not even parse, so `grind` stands apart.
    closer = f"first | rfl | (simp_all; done) | (simp_all {unfolding}; done) | omega"
    yield from (*CLOSERS, *mathlib_tactics.closers(outline))
    yield from ("bv_omega", "ac_rfl", "norm_cast", "solve_by_elim")
    yield from (f"simp_all +arith {unfolding}", f"simp +contextual {unfolding}", "simp_all +locals")
    yield from (f"grind {unfolding}", "grind +locals")
    openings = [
        *(f"unfold {name} <;> (repeat' split)" for name in definitions[:3]),
        "ext",
        "intros <;> simp_all",
        *(f"induction {variable}" for variable in recursive),
        *(f"cases {variable}" for variable in variables),
        *([" <;> ".join(f"cases {variable}" for variable in variables)] if variables[1:] else []),
        *(f"fun_induction {name}" for name in definitions[:3]),
        f"simp only {unfolding} at * <;> (repeat' split)",
        "congr 1",
        "constructor <;> intros",
    ]
    yield from (f"{opening} <;> {closer}" for opening in openings)
    yield from ("exact?", f"simp_all {unfolding} <;> exact?", "symm; exact?", "rw?")
    yield from (f"{opening} <;> grind" for opening in openings)
    yield from (f"induction {variable} <;> grind {unfolding}" for variable in recursive)
    yield from (f"{opening} <;> (try simp_all) <;> exact?" for opening in openings)
    yield "try?"
