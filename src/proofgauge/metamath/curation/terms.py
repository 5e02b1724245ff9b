"""Proof terms as text, such as `syl($1, adantr($2))`. See `native/curation/proof_terms.h`."""

import re
from collections.abc import Iterator

from proofgauge.core import InputError
from proofgauge.metamath import _native
from proofgauge.metamath.database.model import Database

MOST_STEPS = 200


class Terms:
    def __init__(self, database: Database) -> None:
        self.database = database
        self.native = _native.ProofTerms(database.library)
        self.statements = _native.Statements(database.library)

    def heads(self, term: int) -> Iterator[int]:
        """Each step before its premises."""
        waiting = [term]
        while waiting:
            head, children = self.native.parts(waiting.pop())
            waiting += reversed(children)
            yield head

    def labels(self, term: int) -> list[int]:
        return [head for head in self.heads(term) if head >= 0]

    def stated(
        self, term: int, place: int | None = None, foreign: tuple[int, int] = (0, 0)
    ) -> _native.Stated | None:
        """Its most general statement, in variables of before `place` that are not `foreign`."""
        place = len(self.database.kinds) if place is None else place
        return self.statements.stated(self.native, term, place, foreign)

    def text_of(self, term: int) -> str:
        head, children = self.native.parts(term)
        name = f"${-head}" if head < 0 else self.database.label(head)
        return f"{name}({', '.join(map(self.text_of, children))})" if children else name

    def read(self, text: str) -> int:
        """Brackets and commas may be left out, since a label tells how many premises it has."""
        words = re.findall(r"[^\s,()]+", text)
        if len(words) > MOST_STEPS:
            raise InputError(f"a proof term may have {MOST_STEPS} steps")
        made: list[int] = []
        for word in reversed(words):
            head = self._head_of(word)
            count = 0 if head < 0 else len(self.database.essentials(head))
            if count > len(made):
                raise InputError(f"in the proof term, {word} needs {count} premises")
            made.append(self.native.make(head, [made.pop() for _ in range(count)]))
        if len(made) != 1:
            raise InputError(f"the text holds {len(made)} proof terms, and not one")
        if "(" in text and "".join(text.split()) != self.text_of(made[0]).replace(" ", ""):
            raise InputError(f"by its labels' premises, the term is {self.text_of(made[0])}")
        return made[0]

    def _head_of(self, word: str) -> int:
        if re.fullmatch(r"\$[1-9][0-9]?", word):
            return -int(word[1:])
        found = self.database.native.find(word) if word.isascii() else None
        if found is None or not self.database.library.is_usable(found):
            raise InputError(f"{word[:60]!r} is no proved assertion, and no hypothesis such as $1")
        return found
