"""Fits the source before a theorem into a prompt."""

import bisect
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from proofgauge.core import Model
from proofgauge.core.model import estimate_tokens
from proofgauge.core.options.context import CONTEXT_TOKENS, Ablation, ContextOptions, Cut
from proofgauge.lean.syntax.text import body_start, commands, last_part, masked, without_comments

OMISSION = "\n\n-- (part of the file is left out)"
LEMMAS = ("theorem", "lemma", "example")
DEFINITIONS = ("def", "abbrev", "instance", "structure", "class", "inductive", "axiom", "opaque")
WORD = re.compile(r"[^\W\d][\w'!?]*")


@dataclass(frozen=True, kw_only=True)
class Fit:
    tokens: int
    cut: Cut = "declarations"
    without: tuple[Ablation, ...] = ()
    count: Callable[[str], int] = estimate_tokens


@dataclass(frozen=True)
class _Piece:
    """A command with the comments and attributes before it."""

    stop: int
    text: str
    tokens: int
    is_declaration: bool = False
    # The last part of what it defines, and the words of its code.
    name: str = ""
    words: frozenset[str] = frozenset()


class Fitter:
    """Cuts a file up once, for all of its theorems."""

    def __init__(
        self, source: str, fit: Fit, is_hidden: Callable[[str], bool] = lambda _: False
    ) -> None:
        self._is_hidden = is_hidden
        self._source = source
        self._fit = fit
        self._pieces = list(self._cut_up())
        self._stops = [piece.stop for piece in self._pieces]
        self._omission = fit.count(OMISSION)

    def _shown(self, text: str) -> str:
        return without_comments(text) if "comments" in self._fit.without else text

    def _cut_up(self) -> Iterator[_Piece]:
        source, code, without = self._source, masked(self._source), self._fit.without
        found = [command for command in commands(source) if command.keyword != "@["]
        start = len(
            re.sub(r"(?:@\[[^\]]*\]|\s)*\Z", "", code[: found[0].start if found else None], count=1)
        )
        opening = self._shown(source[:start])
        yield _Piece(start, opening, self._fit.count(opening))
        for command in found:
            text, is_lemma = source[start : command.stop], command.keyword in LEMMAS
            is_definition = command.keyword in DEFINITIONS
            is_ablated = (
                "lemmas" in without if is_lemma else is_definition and "definitions" in without
            )
            if is_ablated or self._is_hidden(text):
                text = ""
            elif "proofs" in without and is_lemma:
                text = (
                    source[start : body_start(code, command.keyword_at, command.stop)].rstrip()
                    + " := …"
                )
            text = self._shown(text)
            name = last_part(source[slice(*command.name_span)]) if is_definition else ""
            words = WORD.findall(code, command.keyword_at, command.stop) if is_definition else []
            yield _Piece(
                command.stop,
                text,
                self._fit.count(text),
                is_lemma or is_definition,
                name,
                frozenset(words),
            )
            start = command.stop

    def before(self, offset: int, statement: str) -> str:
        """Nothing at or after `offset` is in it."""
        pieces = self._pieces[: bisect.bisect_right(self._stops, offset)]
        rest = self._shown(self._source[pieces[-1].stop if pieces else 0 : offset])
        pieces.append(_Piece(offset, rest, self._fit.count(rest)))
        if sum(piece.tokens for piece in pieces) <= self._fit.tokens:
            return "".join(piece.text for piece in pieces)
        if self._fit.cut == "middle":
            return self._without_middle("".join(piece.text for piece in pieces))
        kept = self._choose(pieces, statement)
        parts = [
            piece.text if index in kept else OMISSION if index - 1 in kept or not index else ""
            for index, piece in enumerate(pieces)
        ]
        shown = "".join(parts).lstrip("\n") if kept else ""
        return shown if not shown or len(pieces) - 1 in kept else shown + "\n\n"

    def _choose(self, pieces: list[_Piece], statement: str) -> set[int]:
        """What the statement uses, then the imports, `open`s and notation, then what is nearest."""
        nearest_first = range(len(pieces) - 1, -1, -1)
        wanted, used = set(WORD.findall(masked(statement))), []
        for index in nearest_first:
            if pieces[index].name in wanted:
                used.append(index)
                wanted |= pieces[index].words
        frame = [index for index in nearest_first if not pieces[index].is_declaration]
        kept: set[int] = set()
        left = self._fit.tokens - 2 * self._omission

        def take(index: int, cost_budget: int) -> bool:
            nonlocal left
            # A piece that stands alone opens a gap, and one between two others closes one.
            neighbours = (index - 1 in kept or index == 0) + (
                index + 1 in kept or index + 1 == len(pieces)
            )
            cost = pieces[index].tokens + (1 - neighbours) * self._omission
            if index not in kept and cost <= min(left, cost_budget):
                kept.add(index)
                left -= cost
            return index in kept

        for index in [len(pieces) - 1, *used]:
            take(index, left)
        for index in [0, *frame]:
            take(index, left - self._fit.tokens // 3)
        for index in nearest_first:
            take(index, left)
        return kept

    def cut_to_size(self, text: str) -> str:
        """For the theorem itself and its proof so far."""
        return text if self._fit.count(text) <= self._fit.tokens else self._without_middle(text)

    def _without_middle(self, text: str) -> str:
        """Half of the budget for each end, wherever that falls."""
        half, count = (self._fit.tokens - self._omission - 1) // 2, self._fit.count
        if half < 1:
            return ""
        lengths = range(1, min(len(text), 16 * half) + 1)
        head = bisect.bisect_right(lengths, half, key=lambda n: count(text[:n]))
        tail = bisect.bisect_right(lengths, half, key=lambda n: count(text[-n:]))
        return f"{text[:head]}{OMISSION}\n{text[len(text) - tail :]}"


def fit_for(options: ContextOptions, model: Model, usual: int = CONTEXT_TOKENS) -> Fit:
    return Fit(
        tokens=options.tokens_within(model.window, usual),
        cut=options.context_cut,
        without=tuple(sorted(set(options.without))),
        count=model.count_tokens,
    )
