"""A database as a tree grammar: each theorem is a production, and its proof the right-hand side.

All sizes count logical steps, hypotheses among them, and are exact.
"""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from proofgauge.metamath._native import Outline


# Each theorem can square a size.
MOST_BITS = 100_000


class Body(NamedTuple):
    """A step when it is unfolded: so many steps, and so many copies of each premise."""

    steps: int
    copies: Mapping[int, int]

    @property
    def size(self) -> int:
        return self.steps + sum(self.copies.values())


@dataclass
class Sizes:
    # With shared steps once, as a tree, and with all theorems unfolded down to the axioms.
    distinct: int
    tree: int
    expanded: int
    # The steps that cite it.
    uses: int = 0
    # How much the sum of all trees would grow if it were unfolded everywhere, and deleted.
    saving: int = 0
    # The same for distinct steps, if none that is unfolded is there already.
    shared_saving: int = 0


def _weights(outline: "Outline", bodies: Mapping[int, Body]) -> list[int]:
    """How often each step stands in the tree, with the labels in `bodies` unfolded."""
    weights = [0] * (len(outline) - 1) + [1]
    for place in reversed(range(len(outline))):
        label, premises = outline[place]
        body = bodies.get(label)
        for slot, premise in enumerate(premises):
            weights[premise] += weights[place] * (body.copies.get(slot, 0) if body else 1)
    return weights


def _body(outline: "Outline", bodies: Mapping[int, Body]) -> Body:
    steps, copies = 0, {}
    for (label, _), weight in zip(outline, _weights(outline, bodies), strict=True):
        if label < 0:
            copies[-1 - label] = weight
        else:
            steps += weight * (bodies[label].steps if label in bodies else 1)
    return Body(steps, copies)


def _growths(outline: "Outline", written: Mapping[int, Body]) -> Counter[int]:
    """For each theorem that it cites, how much its tree would grow with that one unfolded."""
    counts = Counter(label for label, _ in outline)
    growths: Counter[int] = Counter()
    sizes: list[int] = []
    tangled = set()
    for (label, premises), weight in zip(outline, _weights(outline, {}), strict=True):
        sizes.append(1 + sum(sizes[premise] for premise in premises))
        if body := written.get(label):
            extra = [body.copies.get(slot, 0) - 1 for slot in range(len(premises))]
            copied = sum(times * sizes[p] for times, p in zip(extra, premises, strict=True))
            growths[label] += weight * (body.steps - 1 + copied)
            # One use may be among the premises that another copies.
            tangled |= {label} if any(extra) and counts[label] > 1 else set()
    for label in tangled:
        growths[label] = _body(outline, {label: written[label]}).size - sizes[-1]
    return growths


def sizes_of(outlines: Iterable[tuple[int, "Outline"]]) -> dict[int, Sizes]:
    """They must come in the database's order. An `OverflowError` has its theorem."""
    sizes: dict[int, Sizes] = {}
    written: dict[int, Body] = {}
    expanded: dict[int, Body] = {}
    for theorem, outline in outlines:
        for label, growth in _growths(outline, written).items():
            sizes[label].saving += growth
        for label, _ in outline:
            if label in sizes:
                sizes[label].uses += 1
                sizes[label].shared_saving += sizes[label].distinct - len(written[label].copies) - 1
        written[theorem], expanded[theorem] = _body(outline, {}), _body(outline, expanded)
        if expanded[theorem].size.bit_length() > MOST_BITS:
            raise OverflowError(theorem)
        tree = written[theorem].size
        sizes[theorem] = Sizes(
            len(outline), tree, expanded[theorem].size, saving=-tree, shared_saving=-len(outline)
        )
    return sizes
