"""A database's own proofs in the forms that people write, for tests and benchmarks."""

from proofgauge.metamath.worksheets import step_lines

STYLES = (
    "{n}. {formula}   ({label} {cited})",
    "Step {n}: {formula} by {label} from {cited}",
    "{n} {cited} {label} $p {formula}",
    "| {n} | {cited} | {label} | {formula} |",
    "({n}) {formula} [{cited}; {label}]",
)


def steps_of(database, theorem):
    """Each as its label, formula and premises."""
    return [(label, formula, cited) for label, formula, _, cited in database.library.trace(theorem)]


def worksheet(database, theorem):
    lines = step_lines(database, theorem, database.native.proof(theorem))
    return "\n".join([f"$( <MM> <PROOF_ASST> THEOREM={database.label(theorem)}", *lines, "$)"])


def numbered(database, steps, style=STYLES[0]):
    return "\n".join(
        style.format(
            n=number,
            formula=formula,
            label="" if label is None else database.label(label),
            cited=", ".join(str(place + 1) for place in cited),
        )
        for number, (label, formula, cited) in enumerate(steps, 1)
    )


def logical_labels(database, steps):
    """A step that is used twice is proved twice."""
    labels, waiting = [], [len(steps) - 1]
    while waiting:
        label, _, cited = steps[waiting.pop()]
        labels.append(database.label(label))
        waiting += cited
    return " ".join(reversed(labels))
