"""When a line that a model recalls is a line of the file."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from itertools import accumulate

from rapidfuzz import fuzz, process

SPELLINGS = {
    "→": "->", "←": "<-", "↔": "<->", "↦": "=>", "≤": "<=", "≥": ">=", "≠": "!=", "∀": "forall",
    "∃": "exists", "¬": "not", "∧": "/\\", "∨": "\\/", "λ": "fun", "×": "x", "·": ".", "⟨": "<",
    "⟩": ">", "∈": "in", "⊢": "|-", "ℕ": "Nat", "ℤ": "Int", "ℝ": "Real", "ℚ": "Rat", "∣": "|",
    "α": "a", "β": "b", "γ": "g", "’": "'", "“": '"', "”": '"',
}  # fmt: skip
ELISION = re.compile(
    r"\s*(?:--|/-|#|//)?\s*[(\[]?(?:\.\.\.|…|⋯)(?:[^:=]*(?:\.\.\.|…|[)\]])|[^:=]*(?:unchanged|existing|rest|omitted|same|more)[^:=]*)?\s*(?:-/)?\s*"
)
UNUSUAL = re.compile(r"[^\x00-\x7f]")
ALIKE = 60
MOST_ALIKE = 24


def _in_ascii(found: re.Match[str]) -> str:
    return SPELLINGS.get(found[0]) or unicodedata.normalize("NFKC", found[0])


def folded(line: str) -> str:
    """Without spacing, and with symbols as ASCII spells them."""
    plain = line if line.isascii() else UNUSUAL.sub(_in_ascii, line)
    return "".join(plain.split()).replace("alpha", "a").replace("beta", "b").replace("gamma", "g")


def is_elision(line: str) -> bool:
    return len(line) < 120 and ELISION.fullmatch(line) is not None


class FileLines:
    def __init__(self, lines: Sequence[str]) -> None:
        self.lines = lines
        self.folded = list(map(folded, lines))
        self._places: defaultdict[str, list[int]] = defaultdict(list)
        for place, line in enumerate(self.folded):
            self._places[line].append(place)

    @cached_property
    def in_comment(self) -> list[bool]:
        """For each line and the file's end, whether a comment is open before it."""
        depths = accumulate((line.count("/-") - line.count("-/") for line in self.lines), initial=0)
        return [depth > 0 for depth in depths]

    def has(self, line: str) -> bool:
        return folded(line) in self._places

    def places_of(self, line: str) -> list[int]:
        return self._places.get(folded(line), [])

    def near(self, line: str) -> list[int]:
        """The lines that are most like one that the file does not have."""
        found = process.extract(
            folded(line), self.folded, scorer=fuzz.ratio, score_cutoff=ALIKE, limit=MOST_ALIKE
        )
        return [place for _, _, place in found]

    def similarity(self, line_folded: str, place: int) -> float:
        """From 0 to 1."""
        theirs = self.folded[place]
        return (
            1.0
            if theirs == line_folded
            else fuzz.ratio(line_folded, theirs, score_cutoff=ALIKE) / 100
        )
