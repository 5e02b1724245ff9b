"""Sums, products and ring identities in set.mm's notation, each with its proof.

A proof is its labels from the root down. Unification fills in every substitution.
"""

import random
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from proofgauge.metamath.database.model import Database

# A number stands for one of the theorem's hypotheses.
Labels = list[str | int]
MOST_DIGITS = 4


@dataclass(frozen=True)
class Identity:
    hypotheses: tuple[str, ...]
    formula: str
    labels: Labels


def numeral(n: int) -> str:
    return str(n) if n < 10 else f"; {numeral(n // 10)} {n % 10}"


class Arithmetic:
    """Each method gives the proof that its operation on two numerals is the right numeral."""

    def __init__(self, database: Database) -> None:
        facts = [one for one in database.of_kinds("ap") if not database.native.hypotheses(one)]
        self._facts = {database.formula(one): database.label(one) for one in reversed(facts)}

    def draw(self, rng: random.Random) -> Identity:
        a, b = (rng.randrange(1, 10 ** rng.randint(1, MOST_DIGITS)) for _ in range(2))
        sign = rng.choice(["+", "+", "x.", "x.", "/", "^"])
        if sign == "+":
            result, labels = a + b, self.sum(a, b)
        elif sign == "^":
            a, b = a % 100, 2 + b % 3
            result, labels = a**b, self.power(a, b)
        else:
            b = b % 99 + 1
            result, labels = a * b, self.product(a, b)
        if sign == "/":
            labels = ["eqcomi", "mvllmuli", *self.complex(b), *self.complex(a), "nnne0i"]
            labels += [*self.positive(b), *self.product(b, a)]
            a, result = result, a
        return Identity((), f"|- ( {numeral(a)} {sign} {numeral(b)} ) = {numeral(result)}", labels)

    def natural(self, n: int) -> Labels:
        return [f"{n}nn0"] if n < 10 else ["deccl", *self.natural(n // 10), f"{n % 10}nn0"]

    def complex(self, n: int) -> Labels:
        return ["nn0cni", *self.natural(n)]

    def positive(self, n: int) -> Labels:
        if n < 10:
            return [f"{n}nn"]
        if n % 10:
            return ["decnncl", *self.natural(n // 10), f"{n % 10}nn"]
        return ["decnncl2", *self.positive(n // 10)]

    def in_two_parts(self, n: int) -> Labels:
        return ["dec0h", f"{n}nn0"] if n < 10 else ["eqid"]

    def from_table(self, a: int, sign: str, b: int, result: int) -> Labels:
        if label := self._facts.get(f"|- ( {a} {sign} {b} ) = {numeral(result)}"):
            return [label]
        # Older versions of set.mm have a symbol for ten.
        if label := self._facts.get(f"|- ( {a} {sign} {b} ) = {result}"):
            return ["eqtri", label, "dec10"]
        if a >= b:
            return ["?"]
        turned = self.from_table(b, sign, a, result)
        return [
            "addcomli" if sign == "+" else "mulcomli",
            *self.complex(b),
            *self.complex(a),
            *turned,
        ]

    def sum(self, a: int, b: int) -> Labels:
        if not (a and b):
            return ["addid1i" if a else "addid2i", *self.complex(a + b)]
        if a < 10 and b < 10:
            return self.from_table(a, "+", b, a + b)
        (p, q), (r, s) = divmod(a, 10), divmod(b, 10)
        parts = [label for n in (p, q, r, s) for label in self.natural(n)]
        parts += [*self.in_two_parts(a), *self.in_two_parts(b)]
        if q + s < 10:
            return ["decadd", *parts, *self.sum(p, r), *self.sum(q, s)]
        carried = ["eqtri", "oveq1i", *self.sum(p, r), *self.sum(p + r, 1)]
        return ["decaddc", *parts, *carried, *self.natural(q + s - 10), *self.sum(q, s)]

    def product(self, a: int, b: int) -> Labels:
        if min(a, b) < 2:
            on_the_right = b <= a
            names = [["mul02i", "mul01i"], ["mulid2i", "mulid1i"]]
            return [names[min(a, b)][on_the_right], *self.complex(max(a, b))]
        if a < 10 and b < 10:
            return self.from_table(a, "x.", b, a * b)
        if a < 10:
            return ["mulcomli", *self.complex(b), *self.complex(a), *self.product(b, a)]
        high, low = divmod(a, 10)
        carry, last = divmod(low * b, 10)
        labels: Labels = ["decmul1c", *self.natural(b), *self.natural(high), *self.natural(low)]
        labels += ["eqid", *self.natural(last), *self.natural(carry)]
        labels += ["eqtri", "oveq1i", *self.product(high, b), *self.sum(high * b, carry)]
        return [*labels, "eqtri", *self.product(low, b), *self.in_two_parts(low * b)]

    def power(self, a: int, b: int) -> Labels:
        if b == 1:
            return ["numexp1", *self.natural(a)]
        labels: Labels = ["numexpp1", *self.natural(a), *self.natural(b - 1), *self.sum(b - 1, 1)]
        return [*labels, "eqtri", "oveq1i", *self.power(a, b - 1), *self.product(a ** (b - 1), a)]


# A variable, or a sign and two operands. The sign `^` squares its first.
Expression = str | tuple[str, "Expression", "Expression"]
VARIABLES = ("A", "B", "C", "D")
CLOSURES = {"+": "addcli", "x.": "mulcli", "^": "sqcli"}
# A label, and the two sides that it says are equal. Each of a, b and c must be a number.
LAWS: list[tuple[str, Expression, Expression]] = [
    ("addcomi", ("+", "a", "b"), ("+", "b", "a")),
    ("mulcomi", ("x.", "a", "b"), ("x.", "b", "a")),
    ("addassi", ("+", ("+", "a", "b"), "c"), ("+", "a", ("+", "b", "c"))),
    ("mulassi", ("x.", ("x.", "a", "b"), "c"), ("x.", "a", ("x.", "b", "c"))),
    ("adddii", ("x.", "a", ("+", "b", "c")), ("+", ("x.", "a", "b"), ("x.", "a", "c"))),
    ("adddiri", ("x.", ("+", "a", "b"), "c"), ("+", ("x.", "a", "c"), ("x.", "b", "c"))),
    ("sqvali", ("^", "a", "2"), ("x.", "a", "a")),
]


def _text(e: Expression) -> str:
    return e if isinstance(e, str) else f"( {_text(e[1])} {e[0]} {_text(e[2])} )"


def _match(pattern: Expression, e: Expression, values: dict[str, Expression]) -> bool:
    if isinstance(pattern, str):
        return pattern == e if pattern == "2" else values.setdefault(pattern, e) == e
    if isinstance(e, str) or e[0] != pattern[0]:
        return False
    return _match(pattern[1], e[1], values) and _match(pattern[2], e[2], values)


def _filled(e: Expression, values: dict[str, Expression]) -> Expression:
    return (
        values.get(e, e)
        if isinstance(e, str)
        else (e[0], _filled(e[1], values), _filled(e[2], values))
    )


def _rewrites(
    e: Expression, closure: Callable[[Expression], Labels]
) -> Iterator[tuple[Expression, Labels]]:
    if isinstance(e, str):
        return
    for label, left, right in LAWS:
        for old, new, turn in ((left, right, []), (right, left, ["eqcomi"])):
            values: dict[str, Expression] = {}
            if _match(old, e, values) and not (turn and "com" in label):
                numbers = [one for name in sorted(values) for one in closure(values[name])]
                yield _filled(new, values), [*turn, label, *numbers]
    sign, first, second = e
    for new, labels in _rewrites(first, closure):
        yield (sign, new, second), ["oveq1i", *labels]
    for new, labels in _rewrites(second, closure):
        yield (sign, first, new), ["oveq2i", *labels]


def ring_identity(rng: random.Random) -> Identity:
    """A random expression, and what a few laws of rings make of it."""

    def expression(size: int) -> Expression:
        if not size:
            return rng.choice(VARIABLES)
        if (sign := rng.choice(["+", "+", "x.", "x.", "^"])) == "^":
            return sign, expression(size - 1), "2"
        return sign, expression(left := rng.randrange(size)), expression(size - 1 - left)

    def closure(e: Expression) -> Labels:
        if isinstance(e, str):
            return [used.index(e)]
        return [CLOSURES[e[0]], *closure(e[1]), *([] if e[0] == "^" else closure(e[2]))]

    chain = [expression(rng.randint(2, 5))]
    used = [name for name in VARIABLES if name in _text(chain[0]).split()]
    labels: Labels = []
    for _ in range(rng.randint(1, 4)):
        if options := [one for one in _rewrites(chain[-1], closure) if one[0] not in chain]:
            new, more = rng.choice(options)
            labels = ["eqtri", *labels, *more] if labels else more
            chain.append(new)
    formula = f"|- {_text(chain[0])} = {_text(chain[-1])}"
    return Identity(tuple(f"|- {name} e. CC" for name in used), formula, labels)
