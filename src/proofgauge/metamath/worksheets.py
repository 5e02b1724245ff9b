"""Writes a proof as an mmj2 worksheet."""

import textwrap
from collections.abc import Iterator

from proofgauge.metamath.database.model import Database
from proofgauge.metamath.database.writing import WIDTH, wrapped

FORMULA_COLUMN = 20


def _laid_out(lead: str, formula: str) -> str:
    """A line that starts with a space goes on with the one before."""
    return textwrap.fill(
        formula,
        WIDTH,
        initial_indent=f"{lead} ".ljust(FORMULA_COLUMN),
        subsequent_indent=" " * (FORMULA_COLUMN + 3),
        break_long_words=False,
        break_on_hyphens=False,
    )


def step_lines(database: Database, theorem: int, proof: str) -> Iterator[str]:
    """Of a valid proof. Raises `NoGrammar` and `_native.Refusal`."""
    hypotheses = database.essentials(theorem)
    for number, hypothesis in enumerate(hypotheses, 1):
        yield _laid_out(f"h{number}::{database.label(hypothesis)}", database.formula(hypothesis))
    steps, count = database.library.trace(theorem, proof), len(hypotheses)
    names: list[str] = []
    for label, formula, _, premises in steps:
        is_last = len(names) + 1 == len(steps)
        if label in hypotheses and not is_last:
            names.append(str(hypotheses.index(label) + 1))
            continue
        names.append("qed" if is_last else str(count := count + 1))
        cited = ",".join(names[premise] for premise in premises)
        yield _laid_out(f"{names[-1]}:{cited}:{database.label(label)}", formula)


def worksheet_of(database: Database, theorem: int, proof: str) -> str:
    _, _, dummies = database.native.check(theorem, proof)
    groups = [*database.native.disjoint(theorem), *dummies]
    compressed = wrapped(database.native.recode(theorem, proof, True), 6)
    parts = (
        f"$( <MM> <PROOF_ASST> THEOREM={database.label(theorem)} LOC_AFTER=?",
        "\n".join(step_lines(database, theorem, proof)),
        "\n".join(dict.fromkeys(f"$d {' '.join(group)}" for group in groups)),
        f"$=    {compressed.lstrip()}",
        "$)\n",
    )
    return "\n\n".join(filter(None, parts))
