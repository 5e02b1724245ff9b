"""What a database's comments ask of those who change it. The verifier knows none of this."""

import re
from bisect import bisect_left, bisect_right
from functools import cached_property
from typing import NamedTuple

from proofgauge.metamath import _native
from proofgauge.metamath.database.model import Database
from proofgauge.metamath.proving.proof_env import MetamathProofEnv

MATHBOX = re.compile(rb"(?m)^[ \t]*(?:\$\(\s+)?Mathbox for [^$]*\$\)")
MARKUP = re.compile(rb"\$\(\s+\$j\s(.*?)\$\)", re.DOTALL)
USAGE = re.compile(r"""\busage\s+['"](\S+?)['"]\s+avoids\b([^;]*)""")


class Boundary(NamedTuple):
    """A place at the outermost level, where a new theorem may stand."""

    next_statement: int
    offset: int


class Conventions:
    """For a database of one file."""

    def __init__(self, database: Database) -> None:
        self.database = database
        self._text = database.native.text(0)
        comments = {
            a: " ".join(database.native.comment(a).split()) for a in database.of_kinds("ap")
        }
        self.frozen = {
            a for a, c in comments.items() if "(Proof modification is discouraged.)" in c
        }
        self.discouraged = {a for a, c in comments.items() if "(New usage is discouraged.)" in c}

    @cached_property
    def _mathbox_headings(self) -> list[Boundary]:
        native = self.database.native
        marker = native.find("mathbox")
        statements = range(len(self.database.kinds))
        return [
            Boundary(
                bisect_left(statements, found.end(), key=lambda s: native.start(s)[2]), found.end()
            )
            for found in MATHBOX.finditer(self._text, native.start(marker)[2] if marker else 0)
        ]

    @cached_property
    def mathboxes(self) -> list[int]:
        """The first statement of each."""
        return sorted({heading.next_statement for heading in self._mathbox_headings})

    def mathbox_of(self, statement: int) -> range | None:
        if not (number := bisect_right(self.mathboxes, statement)):
            return None
        return range(*[*self.mathboxes, len(self.database.kinds)][number - 1 : number + 1])

    def foreign_to(self, mathbox: range | None) -> tuple[int, int]:
        """The statements of the mathboxes before it."""
        return (self.mathboxes[0], mathbox.start) if mathbox else (0, 0)

    def is_foreign(self, cited: int, citing: int) -> bool:
        """Whether it is in another's mathbox."""
        return self.mathbox_of(cited) not in (None, self.mathbox_of(citing))

    @cached_property
    def _boundaries(self) -> list[Boundary]:
        boundaries = [
            Boundary(statement, offset)
            for statement, _, offset in self.database.native.boundaries()
        ]
        outermost = {boundary.next_statement for boundary in boundaries}
        return sorted(
            boundaries + [s for s in self._mathbox_headings if s.next_statement in outermost]
        )

    def boundary_after(self, statement: int) -> Boundary | None:
        place = bisect_left(self._boundaries, (statement + 1, 0))
        return self._boundaries[place] if place < len(self._boundaries) else None

    def boundary_before(self, statement: int) -> Boundary | None:
        place = bisect_left(self._boundaries, (statement + 1, 0))
        return self._boundaries[place - 1] if place else None

    @cached_property
    def avoided(self) -> list[tuple[int, int]]:
        """Each theorem of a `$j usage`, with each statement that it must not rest on."""
        pairs = (
            (self.database.theorem(label), self.database.native.find(name))
            for markup in MARKUP.findall(self._text)
            for label, avoided in USAGE.findall(markup.decode())
            for name in re.findall(r"""[^'"\s]+""", avoided)
        )
        return [(user, barred) for user, barred in pairs if user is not None and barred is not None]

    @cached_property
    def dependencies(self) -> dict[int, int]:
        """What no proof may come to rest on, each with the last theorem for which that holds.

        Those are the axioms, definitions and unproved theorems, and all that a `$j usage` avoids.
        """
        database = self.database
        dependencies: dict[int, int] = {}
        for theorem, barred in self.avoided:
            dependencies[barred] = max(theorem, dependencies.get(barred, 0))
        axioms = [a for a in database.of_kinds("a") if not database.is_syntax(a)]
        return dependencies | dict.fromkeys([*axioms, *database.faults], len(database.kinds))

    @cached_property
    def native(self) -> _native.Conventions:
        return self.barring(self.dependencies)

    def barring(self, dependencies: dict[int, int]) -> _native.Conventions:
        return _native.Conventions(
            self.database.native, dependencies, sorted(self.discouraged), self.mathboxes
        )

    def proof_env(self, theorem: int, native: _native.Conventions) -> MetamathProofEnv:
        """One whose steps cite only what `native` allows."""
        env = MetamathProofEnv(self.database, theorem)
        native.impose_on(env.native)
        env.native.foreign = self.foreign_to(self.mathbox_of(theorem))
        return env
