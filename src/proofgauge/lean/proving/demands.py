"""What a prompt must say of a task with holes, so that no rule of the judge comes as a surprise."""

from proofgauge.core import Task
from proofgauge.lean.syntax.holes import has_holes, has_open_definition

RULES = {
    "program": "A definition that you complete must be a program that Lean can run and that ends: "
    "no `Classical.choice` in its data, and no `partial`, `implemented_by` or `extern`. It may be "
    "`noncomputable` only if the file already says so.",
    "answer": "A definition that you complete is the answer to the question. Give it in closed "
    "form: one that restates the question does not count.",
    "any": "",
}
DISPROOF = (
    "A theorem may be false. If so, prove its negation instead: `theorem refutation : ¬ (∀ …)`, "
    "with all its variables and hypotheses inside the brackets."
)


def demands(task: Task) -> dict[str, str]:
    """Values for the templates. A plain theorem has none."""
    if not (has_holes(task) or task.allow_disproof):
        return {}
    rule = task.definition_rule or ("answer" if task.official_answers else "program")
    said = [RULES[rule] * has_open_definition(task), DISPROOF * task.allow_disproof]
    return {"demands": " ".join(filter(None, said))}
