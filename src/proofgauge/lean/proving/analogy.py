"""Carries a tactic over from one goal to a similar one, by what differs between the two."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from difflib import SequenceMatcher
from functools import lru_cache
from itertools import pairwise

from proofgauge.lean.syntax.text import last_part

NAME = re.compile(r"[^\W\d][\w'!?✝]*(?:\.[^\W\d][\w'!?]*)*")
TOKEN = re.compile(r"[^\W\d][\w'!?✝]*|\d+|[^\w\s(){}\[\],.:]+")
HUMP = re.compile(r"[A-Z]*[a-z]+|[A-Z]+|\d+|[^A-Za-z\d]")
# A longer goal is compared by its end, where its target is.
MAX_TOKENS = 300


@lru_cache(1 << 14)
def tokens_of(goal: str) -> tuple[str, ...]:
    return tuple(TOKEN.findall(goal)[-MAX_TOKENS:])


@lru_cache(1 << 14)
def features_of(goal: str) -> tuple[str, ...]:
    """The target's tokens alone and in pairs, and the hypotheses' alone."""
    given, _, target = goal.partition("⊢")
    wanted = tokens_of(target)
    pairs = (f"{first} {second}" for first, second in pairwise(wanted))
    return (*wanted, *pairs, *(f"given {token}" for token in dict.fromkeys(tokens_of(given))))


def similarity(old: str, new: str) -> float:
    """From 0 to 1."""
    one, other = Counter(features_of(old)), Counter(features_of(new))
    return 2 * (one & other).total() / max(1, one.total() + other.total())


def _swaps(old: Sequence[str], new: Sequence[str]) -> dict[str, str]:
    """What each word mostly turns into, where that is another word."""
    votes: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for _, start, stop, new_start, new_stop in SequenceMatcher(None, old, new, False).get_opcodes():
        if stop - start == new_stop - new_start:
            for before, after in zip(old[start:stop], new[new_start:new_stop], strict=True):
                votes[before][after] += 1
    usual = {before: after.most_common(1)[0][0] for before, after in votes.items()}
    return {a: b for a, b in usual.items() if a != b and a[:1].isalnum() and b[:1].isalnum()}


def _name_swaps(old: str, new: str) -> dict[str, str]:
    """Runs of parts, so that `get_map` can become `get_filter_map`."""
    before, after = re.split(r"[._]", old), re.split(r"[._]", new)
    changes = SequenceMatcher(None, before, after, False).get_opcodes()
    runs = {
        "_".join(before[i:j]): "_".join(after[k:m])
        for how, i, j, k, m in changes
        if how == "replace"
    }
    return {a: b for a, b in runs.items() if a and b} | _swaps(before, after)


def _replaced(text: str, swaps: dict[str, str], border: str) -> str:
    if not swaps:
        return text
    words = "|".join(map(re.escape, sorted(swaps, key=len, reverse=True)))
    return re.sub(rf"(?<!{border})(?:{words})(?!{border})", lambda found: swaps[found[0]], text)


class Analogy:
    """`is_known` tells whether any premise has a name with that last part."""

    def __init__(
        self, goals: tuple[str, str], names: tuple[str, str], is_known: Callable[[str], bool]
    ) -> None:
        self._words = _swaps(*map(tokens_of, goals))
        self._parts = self._words | _name_swaps(*names)
        self._humps = _swaps(*(HUMP.findall(name) for name in names))
        self._names = tuple(map(last_part, names))
        self._is_known = is_known

    def _renamings(self, name: str) -> Iterator[str]:
        old, new = self._names
        by_parts = _replaced(name, self._parts, r"[^\W_]|[?!']")
        if old and old in name:
            yield _replaced(name.replace(old, "\0"), self._parts, r"[^\W_]").replace("\0", new)
        yield by_parts
        yield "".join(self._humps.get(hump, hump) for hump in HUMP.findall(by_parts))
        yield "".join(self._humps.get(hump, hump) for hump in HUMP.findall(name))
        for before, after in self._parts.items():
            yield _replaced(name, {before: after}, r"[^\W_]|[?!']")

    def _renamed(self, name: str) -> str:
        by_words = _replaced(name, self._words, r"[\w'!?]")
        if "_" not in name and "." not in name:
            return by_words
        known = (n for n in self._renamings(name) if n != name and self._is_known(last_part(n)))
        return next(known, by_words)

    def adapt(self, step: str) -> str:
        pieces = re.split(f"({NAME.pattern})", step)
        return "".join(
            self._renamed(piece) if place % 2 else _replaced(piece, self._words, r"\w")
            for place, piece in enumerate(pieces)
        )
