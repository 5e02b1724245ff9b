"""Finds sums and products whose body ends earlier than their author thought.

It reads the text, since such a statement may not elaborate, or may capture another variable.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from proofgauge.lean.syntax.text import masked

TOKEN = re.compile(r"(?:[^\W\dλᶠ]|_)[\w'.]*|\d+|:=|=>|->|<-|⁻¹|\S")
OPENERS, CLOSERS = set("([{⟨⦃⌊⌈"), set(")]}⟩⦄⌋⌉")
BARS = {"|", "‖"}
# Where a term of sums and products is over.
ENDS = {*"=≠<>≤≥∣≡∧∨→↔∈∉⊆,:|", ":=", "=>", "->", "then", "else"}
BINDERS = {*"∑∏∫⨆⨅⋃⋂∀∃λ", "fun"}
OPERATORS = {*"+-*/^%•"}


@dataclass
class _Binder:
    symbol: str
    names: set[str] = field(default_factory=set)
    is_naming: bool = True
    is_in_body: bool = False


@dataclass
class _Bracket:
    opener: str = ""
    open: list[_Binder] = field(default_factory=list)
    # The variables of bodies that a `+` or a `-` has ended, with their operators.
    ended: dict[str, str] = field(default_factory=dict)


def escaped_variables(statement: str) -> Iterator[tuple[str, str]]:
    """Each operator with its variable, where that is used again after the `+` or `-` that ends
    the body, as in `∑ k ∈ s, 1 + k`."""
    brackets, previous = [_Bracket()], ""
    for word in TOKEN.findall(masked(statement)):
        here = brackets[-1]
        heading = next((b.open[-1] for b in brackets[-2:] if b.open and b.open[-1].is_naming), None)
        starts_term = previous in {*OPERATORS, *OPENERS, *ENDS, "if"}
        if word in OPENERS or (word in BARS and (starts_term or "‖" == word != here.opener)):
            brackets.append(_Bracket(word, ended=dict(here.ended)))
        elif word in CLOSERS or (word in BARS and word == here.opener):
            del brackets[max(1, len(brackets) - 1) :]
        elif word in ("if", "let", "match"):
            here.open.append(_Binder(word, is_naming=False, is_in_body=True))
        elif word in BINDERS:
            here.open.append(_Binder(word))
        elif here.open and not here.open[-1].is_in_body and word in (",", "=>", "↦"):
            here.open[-1].is_naming, here.open[-1].is_in_body = False, True
        elif heading and (word in ENDS - {","} or word == "in"):
            heading.is_naming = False
        elif heading:
            heading.names.add(word)
            here.ended.pop(word, None)
        elif here.open and not here.open[-1].is_in_body:
            pass
        elif word in ENDS:
            here.open, here.ended = [], {}
        elif word in "+-" and not starts_term:
            while here.open and here.open[-1].symbol in "∑∏":
                binder = here.open.pop()
                here.ended |= dict.fromkeys(binder.names - {"_", "'", "ᶠ", ","}, binder.symbol)
        elif symbol := here.ended.pop(name := word.partition(".")[0], None):
            yield symbol, name
        previous = word
