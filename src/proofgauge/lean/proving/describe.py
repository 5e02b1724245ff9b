"""A Lean task in the words that prompt templates use."""

from collections.abc import Sequence

from proofgauge.lean.proving.context import Fit, Fitter
from proofgauge.lean.syntax.text import SORRY, masked, without_body


def describe(
    statement: str, informal: str | None, header: str, fit: Fit | None, premises: Sequence[str] = ()
) -> dict[str, str]:
    """With no `fit`, the statement stands alone."""
    header = Fitter(header, fit).before(len(header), statement) if fit else ""
    if premises:
        listed = "\n".join(premises).replace("/-", "/ -").replace("-/", "- /")
        header = f"/- The imports have, among others:\n{listed}\n-/\n{header}"
    signature = without_body(statement)
    is_sketch = SORRY.search(masked(statement))
    sketch = statement.strip("\n") if is_sketch else f"{signature} := by\n  sorry"
    return {
        "header": header,
        "statement": signature,
        "formal_statement": header + sketch,
        "informal_statement": informal or "",
    }
