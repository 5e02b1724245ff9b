"""Problems for automatic provers, in TPTP."""

from bisect import bisect_left
from collections.abc import Iterator
from functools import cache
from typing import Literal

from proofgauge.metamath.database.model import Database
from proofgauge.metamath.proving.describe import premises_of
from proofgauge.metamath.tptp.first_order import FirstOrder
from proofgauge.metamath.tptp.higher_order import HigherOrder
from proofgauge.metamath.tptp.language import Inexpressible

Form = Literal["th0", "th0-plain", "fof"]
Choice = Literal["proof", "all", "retrieved"]
# Assertions in one included file.
CHUNK = 200


class Problems:
    def __init__(self, database: Database, form: Form, choice: Choice, retrieved: int) -> None:
        self._database, self._choice, self._retrieved = database, choice, retrieved
        self._encoding = (
            FirstOrder(database) if form == "fof" else HigherOrder(database, form == "th0")
        )
        self._usable = list(filter(database.library.is_usable, database.of_kinds("ap")))
        self._axiom = cache(self._axiom_or_nothing)

    def _axiom_or_nothing(self, assertion: int) -> str:
        try:
            is_usable = self._database.library.is_usable(assertion)
            return self._encoding.axiom(assertion) if is_usable else ""
        except Inexpressible:
            return ""

    def included(self, last: int) -> Iterator[tuple[str, str]]:
        """The names and texts of the files that the problems up to that theorem include."""
        if self._choice == "all":
            yield "axioms/signature.ax", self._encoding.signature(self._encoding.constructors)
            for chunk in range(bisect_left(self._usable, last) // CHUNK):
                assertions = self._usable[chunk * CHUNK : (chunk + 1) * CHUNK]
                yield f"axioms/{chunk}.ax", "".join(map(self._axiom, assertions))

    def problem(self, theorem: int) -> str:
        """Raises `Inexpressible`."""
        conjecture = self._encoding.conjecture(theorem)
        if self._choice == "all":
            count = bisect_left(self._usable, theorem)
            names = ["signature", *range(count // CHUNK)]
            opening = "".join(f"include('axioms/{name}.ax').\n" for name in names)
            premises = self._usable[count - count % CHUNK : count]
        else:
            premises = list(filter(self._axiom, self._chosen(theorem)))
            opening = self._encoding.signature(self._encoding.constructors_in([*premises, theorem]))
        title = f"% {self._database.label(theorem)}\n"
        return "".join([title, opening, *map(self._axiom, premises), conjecture])

    def _chosen(self, theorem: int) -> list[int]:
        if self._choice == "retrieved":
            return sorted(premises_of(self._database).for_theorem(theorem, self._retrieved))
        if theorem in self._database.faults:
            raise Inexpressible("it has no proof to take premises from")
        return self._database.native.cited(theorem)
