"""What both encodings know of a database's syntax."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from itertools import combinations
from typing import TYPE_CHECKING

from proofgauge.metamath.database.model import Database

if TYPE_CHECKING:
    from proofgauge.metamath._native import Tree


class Inexpressible(Exception):
    pass


def word(name: str) -> str:
    """Letters, digits and underscores. Different names stay different."""
    return re.sub(r"[^A-Za-z0-9]", lambda found: f"_{ord(found[0]):02x}", name)


def heads_in(tree: "Tree") -> Iterator[int]:
    yield tree[0]
    for child in tree[1:]:
        yield from heads_in(child)


class Encoding(ABC):
    def __init__(self, database: Database) -> None:
        self.database, self.library = database, database.library
        self.types = {s: database.formula(s).partition(" ")[0] for s in database.of_kinds("fa")}
        self.constructors = [
            axiom
            for axiom in database.of_kinds("a")
            if self.types[axiom] != self.library.provable and self.library.tree(axiom)
        ]
        built = {self.types[axiom] for axiom in self.constructors}
        # Such as set.mm's `setvar`: only variables have them, and binders bind those.
        self.bindable = sorted(set(map(self.types.__getitem__, database.of_kinds("f"))) - built)

    def is_variable(self, head: int) -> bool:
        return self.database.kinds[head] == "f"

    def name(self, head: int) -> str:
        if self.is_variable(head):
            return f"V{word(self.database.formula(head).split()[1])}"
        return f"c_{word(self.database.label(head))}"

    def trees_of(self, assertion: int) -> list["Tree"]:
        """Its hypotheses, and last its conclusion."""
        statements = [*self.database.essentials(assertion), assertion]
        trees = [tree for tree in map(self.library.tree, statements) if tree]
        prefix = f"{self.library.provable} "
        if len(trees) < len(statements) or not all(
            self.database.formula(statement).startswith(prefix) for statement in statements
        ):
            raise Inexpressible("it has no single reading as a provable formula")
        return trees

    def disjoint_pairs(self, assertion: int) -> set[tuple[int, int]]:
        database = self.database
        floating = {database.formula(f).split()[1]: f for f in database.floatings(assertion)}
        groups = (sorted(map(floating.__getitem__, g)) for g in database.native.disjoint(assertion))
        return {pair for group in groups for pair in combinations(group, 2)}

    def constructors_in(self, assertions: Iterable[int]) -> list[int]:
        trees = (tree for assertion in assertions for tree in self.trees_of(assertion))
        return sorted({h for tree in trees for h in heads_in(tree) if not self.is_variable(h)})

    @abstractmethod
    def signature(self, constructors: Iterable[int]) -> str: ...

    @abstractmethod
    def axiom(self, assertion: int) -> str:
        """Raises `Inexpressible`."""

    @abstractmethod
    def conjecture(self, theorem: int) -> str:
        """Raises `Inexpressible`."""
