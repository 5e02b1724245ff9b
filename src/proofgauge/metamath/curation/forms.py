"""The forms in which set.mm and its kin state a theorem."""

import re
from collections.abc import Sized
from typing import Literal

from proofgauge.metamath import _native

Form = Literal["Deduction", "Inference", "Theorem"]
IMPLICATION = re.compile(r"\S+ \( (\S+) -> ")
# As `( ( ph /\ th ) -> …` and `( ( ( th /\ ph ) /\ ta ) -> …` start.
CONJUNCTS = re.compile(r"\S+ \( (\( .*? \)) -> ")


def form_of(conclusion: str, hypotheses: Sized) -> Form:
    """A deduction holds under an antecedent of which its consequent says nothing."""
    found = IMPLICATION.match(conclusion)
    if found and conclusion.split().count(found[1]) == 1:
        return "Deduction"
    return "Inference" if len(hypotheses) else "Theorem"


def has_idle_conjunct(stated: _native.Stated, variables: set[str]) -> bool:
    """Whether it only carries a proof's context along. A library adds that where it is used."""
    symbols = " ".join([*stated.hypotheses, stated.conclusion]).split()
    antecedent = found[1].split() if (found := CONJUNCTS.match(stated.conclusion)) else []
    return any(
        symbol in variables and symbols.count(symbol) == 1 and "/\\" in (before, after)
        for before, symbol, after in zip(antecedent, antecedent[1:], antecedent[2:], strict=False)
    )
