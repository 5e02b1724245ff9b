"""TH0: a formula is a truth value, and a binder takes a function.

A variable such as `ph` becomes a function of those bindable variables of its statement that it is
not disjoint from. Bindable variables with different names are taken to be different.
"""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING

from proofgauge.metamath.database.model import Database
from proofgauge.metamath.tptp.language import Encoding, Inexpressible, heads_in, word

if TYPE_CHECKING:
    from proofgauge.metamath._native import Tree

# By a syntax axiom's symbols, with `_` for each variable. Arguments are in the order of writing.
CONNECTIVES = {
    "wff -. _": "(~ {0})",
    "wff ( _ -> _ )": "({0} => {1})",
    "wff ( _ <-> _ )": "({0} <=> {1})",
    "wff ( _ /\\ _ )": "({0} & {1})",
    "wff ( _ \\/ _ )": "({0} | {1})",
    "wff ( _ /\\ _ /\\ _ )": "({0} & {1} & {2})",
    "wff ( _ \\/ _ \\/ _ )": "({0} | {1} | {2})",
    "wff T.": "$true",
    "wff F.": "$false",
    "wff A. _ _": "(![{0}: $i]: {1})",
    "wff E. _ _": "(?[{0}: $i]: {1})",
    "wff _ = _": "({0} = {1})",
}
PRIMITIVE_BINDERS = ("wff A. _ _", "wff E. _ _", "class { _ | _ }")
DEFINING = ("wff ( _ <-> _ )", "wff _ = _")


@dataclass(frozen=True)
class Binding:
    """The places of a constructor's bindable arguments. One may be both bound and free."""

    bound: tuple[int, ...]
    free: tuple[int, ...]


class HigherOrder(Encoding):
    def __init__(self, database: Database, with_connectives: bool) -> None:
        super().__init__(database)
        self._shapes: dict[int, str] = {}
        self._written_order: dict[int, list[int]] = {}
        self._bindings: dict[int, Binding] = {}
        for constructor in self.constructors:
            parts = database.floatings(constructor)
            places = {database.formula(part).split()[1]: n for n, part in enumerate(parts)}
            symbols = database.formula(constructor).split()
            self._shapes[constructor] = " ".join("_" if s in places else s for s in symbols)
            self._written_order[constructor] = [places[s] for s in symbols if s in places]
            own = tuple(n for n, part in enumerate(parts) if self.types[part] in self.bindable)
            is_binder = self._shapes[constructor] in PRIMITIVE_BINDERS
            # Until a definition says more, both is right whatever the constructor means.
            self._bindings[constructor] = Binding(
                own if len(own) < len(parts) else (), () if is_binder else own
            )
        self._is_set_theory = self.bindable == ["setvar"]
        self._connectives = CONNECTIVES if with_connectives and self._is_set_theory else {}
        for axiom in database.of_kinds("a") if self._is_set_theory else ():
            if database.label(axiom).startswith("df-"):
                with suppress(Inexpressible):
                    self._learn(self.trees_of(axiom)[-1])

    def _learn(self, definition: "Tree") -> None:
        if self._shapes.get(definition[0]) not in DEFINING:
            return
        defined, body = (definition[1:][n] for n in self._written_order[definition[0]])
        head, variables = defined[0], [child[0] for child in defined[1:]]
        is_plain = all(map(self.is_variable, variables)) and len(set(variables)) == len(variables)
        if is_plain and head in self._bindings and self._shapes[head] not in PRIMITIVE_BINDERS:
            bound, free = self._occurrences(body)
            was = self._bindings[head]
            if head not in heads_in(body):
                self._bindings[head] = Binding(
                    tuple(n for n in was.bound if variables[n] in bound),
                    tuple(n for n in was.free if variables[n] in free),
                )

    def _occurrences(self, tree: "Tree") -> tuple[set[int], set[int]]:
        """The bindable variables that are bound somewhere, and those written outside a binder."""
        if self.is_variable(tree[0]):
            return set(), set()
        binding, children = self._bindings[tree[0]], tree[1:]
        here = {children[n][0] for n in binding.bound}
        inner = [self._occurrences(child) for child in children]
        free = set().union(*(free for _, free in inner)) - here
        free |= {children[n][0] for n in binding.free}
        return here.union(*(bound for bound, _ in inner)), free

    def _type(self, typecode: str, takes: Sequence[str] = ()) -> str:
        known = {"wff": "$o", "setvar": "$i", "class": "($i > $o)"} if self._is_set_theory else {}
        names = [known.get(code, f"t_{word(code)}") for code in (*takes, typecode)]
        return f"({' > '.join(names)})" if takes else names[0]

    def _term(self, tree: "Tree", depends: dict[int, list[int]]) -> str:
        head, children = tree[0], tree[1:]
        if self.is_variable(head):
            return _applied([self.name(head), *map(self.name, depends.get(head, ()))])
        if form := self._connectives.get(self._shapes[head]):
            return form.format(
                *(self._term(children[n], depends) for n in self._written_order[head])
            )
        binding = self._bindings[head]
        bound = [children[n][0] for n in binding.bound]
        if len(set(bound)) < len(bound):
            raise Inexpressible("it binds one variable twice at once")
        arguments = [self.name(children[n][0]) for n in binding.free]
        for child in children:
            if self.types[child[0]] not in self.bindable:
                arguments.append(self._quantified("^", bound, self._term(child, depends), {}))
        return _applied([self.name(head), *arguments])

    def _quantified(
        self, quantifier: str, variables: Sequence[int], body: str, depends: dict[int, list[int]]
    ) -> str:
        takes = {v: [self.types[x] for x in depends.get(v, ())] for v in variables}
        typed = [f"{self.name(v)}: {self._type(self.types[v], takes[v])}" for v in variables]
        return f"({quantifier}[{', '.join(typed)}]: {body})" if typed else body

    def _formula(self, assertion: int) -> str:
        floatings, apart = self.database.floatings(assertion), self.disjoint_pairs(assertion)
        bindable = [f for f in floatings if self.types[f] in self.bindable]
        depends = {
            f: [x for x in bindable if (min(f, x), max(f, x)) not in apart]
            for f in floatings
            if f not in bindable
        }
        if any(a in depends and b in depends for a, b in apart):
            raise Inexpressible("it has a `$d` between two variables that no binder binds")
        claims = []
        for tree in self.trees_of(assertion):
            heads = set(heads_in(tree))
            used = heads.union(*(depends.get(head, ()) for head in heads))
            claim = self._term(tree, depends)
            claim = claim if self._is_set_theory else f"(proved @ {claim})"
            claims.append(self._quantified("!", [x for x in bindable if x in used], claim, {}))
        body = f"(({' & '.join(claims[:-1])}) => {claims[-1]})" if claims[1:] else claims[0]
        return self._quantified("!", list(depends), body, depends)

    def signature(self, constructors: Iterable[int]) -> str:
        declared = {}
        if not self._is_set_theory:
            for typecode in sorted(set(self.types.values()) - {self.library.provable}):
                declared[self._type(typecode)] = "$tType"
            declared["proved"] = f"({self._type(self.library.formula_type)} > $o)"
        for head in constructors:
            if self._shapes[head] in self._connectives:
                continue
            types = [self.types[part] for part in self.database.floatings(head)]
            binding = self._bindings[head]
            bound = [types[n] for n in binding.bound]
            takes = [self._type(types[n]) for n in binding.free]
            takes += [self._type(kind, bound) for kind in types if kind not in self.bindable]
            declared[self.name(head)] = " > ".join([*takes, self._type(self.types[head])])
        return "".join(
            f"thf({name}_type, type, {name}: {kind}).\n" for name, kind in declared.items()
        )

    def axiom(self, assertion: int) -> str:
        return (
            f"thf(a_{word(self.database.label(assertion))}, axiom, {self._formula(assertion)}).\n"
        )

    def conjecture(self, theorem: int) -> str:
        return f"thf(goal, conjecture, {self._formula(theorem)}).\n"


def _applied(parts: Sequence[str]) -> str:
    return f"({' @ '.join(parts)})" if parts[1:] else parts[0]
