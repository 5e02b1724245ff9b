"""FOF: formulas are terms, and one predicate says that they are provable.

There is no equality, and each symbol has one type, so leaving the types out proves nothing more.
"""

from collections.abc import Iterable, Sequence
from itertools import combinations, product
from typing import TYPE_CHECKING

from proofgauge.metamath.tptp.language import Encoding, word

if TYPE_CHECKING:
    from proofgauge.metamath._native import Tree

# For each type that binders bind.
DUMMIES = 6


def _rule(variables: Sequence[str], premises: Sequence[str], conclusion: str) -> str:
    body = f"(({' & '.join(premises)}) => {conclusion})" if premises else conclusion
    return f"![{', '.join(variables)}]: {body}" if variables else body


def _apart(types: tuple[str, str], one: str, other: str) -> str:
    return f"apart_{word(types[0])}__{word(types[1])}({one}, {other})"


class FirstOrder(Encoding):
    def _term(self, tree: "Tree", prefix: str = "") -> str:
        if self.is_variable(tree[0]):
            return prefix + self.name(tree[0])
        arguments = ", ".join(self._term(child, prefix) for child in tree[1:])
        return self.name(tree[0]) + (f"({arguments})" if arguments else "")

    def _conditions(self, assertion: int, prefix: str = "") -> list[str]:
        return [
            _apart((self.types[a], self.types[b]), prefix + self.name(a), prefix + self.name(b))
            for a, b in sorted(self.disjoint_pairs(assertion))
        ]

    def signature(self, constructors: Iterable[int]) -> str:
        """What it is for two formulas to share no variable."""
        kinds = sorted(set(self.types.values()) - {self.library.provable})
        rules = [
            _rule(["X", "Y"], [_apart((a, b), "X", "Y")], _apart((b, a), "Y", "X"))
            for a, b in product(kinds, kinds)
        ]
        for constructor, kind in product(constructors, kinds):
            parts = self.database.floatings(constructor)
            built = self._term((constructor, *((part,) for part in parts)))
            premises = [_apart((kind, self.types[part]), "X", self.name(part)) for part in parts]
            conclusion = _apart((kind, self.types[constructor]), "X", built)
            rules.append(_rule(["X", *map(self.name, parts)], premises, conclusion))
        return "".join(f"fof(apart_{n}, axiom, {rule}).\n" for n, rule in enumerate(rules))

    def axiom(self, assertion: int) -> str:
        *premises, conclusion = (f"proved({self._term(t)})" for t in self.trees_of(assertion))
        variables = list(map(self.name, self.database.floatings(assertion)))
        rule = _rule(variables, [*premises, *self._conditions(assertion)], conclusion)
        return f"fof(a_{word(self.database.label(assertion))}, axiom, {rule}).\n"

    def conjecture(self, theorem: int) -> str:
        """Its variables are constants, beside dummies that are apart from all others."""
        *facts, goal = (f"proved({self._term(tree, 'v')})" for tree in self.trees_of(theorem))
        facts += self._conditions(theorem, "v")
        own = [(self.types[f], f"v{self.name(f)}") for f in self.database.floatings(theorem)]
        dummies = [(kind, f"d{word(kind)}_{n}") for kind in self.bindable for n in range(DUMMIES)]
        pairs = [*combinations(dummies, 2), *product(dummies, own)]
        facts += [_apart((a[0], b[0]), a[1], b[1]) for a, b in pairs]
        given = "".join(f"fof(given_{n}, hypothesis, {fact}).\n" for n, fact in enumerate(facts))
        return f"{given}fof(goal, conjecture, {goal}).\n"
