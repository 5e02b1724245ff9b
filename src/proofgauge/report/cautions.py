"""Reasons not to take a score at its face value."""

from collections.abc import Iterator

from proofgauge.core import counting
from proofgauge.core.counting import counted
from proofgauge.lean.syntax.text import release_of
from proofgauge.report.statistics import ENOUGH_CLUSTERS
from proofgauge.report.tally import Tally

# Shares of all samples at which a limit, and not the prover, may be what is measured.
NOTABLE = 0.05
MOSTLY = 0.5


def cautions(tally: Tally) -> Iterator[str]:
    tasks = tally.tasks.values()
    samples = sum(task.samples for task in tasks)
    outcomes = tally.outcomes()
    if missing := sum(task.missing for task in tasks):
        some = counted(missing, "sample lacks", "samples lack")
        yield f"{some} a verdict: scores run from all wrong to all right."
    if skipped := sum(len(task.skipped) for task in tasks):
        some = counted(skipped, "sample was", "samples were")
        yield (
            f"{some} skipped after a success: pass@k goes by each task's first k samples, and the "
            "counts of outcomes are no rates."
        )
    if tally.unconfirmed:
        some = counted(tally.unconfirmed, "answer needs", "answers need")
        yield f"{some} a second kernel: run the same command again with --confirm-with."
    if tally.unmatched:
        some = counted(tally.unmatched, "answer proves its", "answers prove their")
        yield f"{some} task, and could not be shown to equal the official answer: read them."
    if tally.absent:
        some = counted(tally.absent, "row is", "rows are")
        yield f"The file is unfinished: {some} counted with no verdict."
    if unanswered := [name for name, task in tally.tasks.items() if task.unanswered]:
        named = [name for name in unanswered if name not in tally.nameless]
        which = f": {counting.some(named)}" if named else ""
        some = counted(len(unanswered), "task")
        yield f"{some} had no prediction, counted with no verdict{which}."
    if tally.left_out:
        whole = len(tasks) + tally.left_out
        yield f"These scores are of a subset: {len(tasks):,} of {whole:,} tasks."
    if tally.is_mixed:
        yield "The rows were not all checked with the same settings."
    if "weak" in tally.guarantees:
        yield "These verdicts are weak: no proof was replayed, so a forged one may be among them."
    elif tally.guarantees - {"replay", "verified"}:
        yield "There was no sandbox: an answer could have tampered with its checker."
    if (
        not tally.panel
        and any(task.votes for task in tasks)
        and not any(any(t.votes.values()) for t in tasks)
    ):
        yield "Accepted edits have passed the formal checks alone: `judge` asks if they are right."
    if (tally.settings or {}).get("transductive"):
        yield "Transductive: the model searched test statements in its training."
    if (tally.settings or {}).get("trained_on_tasks"):
        yield "The model was trained on some of these tasks."
    if tally.native:
        yield f"Lean's compiler is also trusted by {counted(tally.native, 'accepted answer')}."
    settings = tally.settings or {}
    if isinstance(axioms := settings.get("allow_axioms"), list) and axioms:
        yield f"Further axioms were allowed: {', '.join(map(str, axioms))}."
    ours = str(settings.get("lean", ""))
    for theirs in sorted({task.labels.toolchain for task in tasks if task.labels.toolchain}):
        if ours and release_of(theirs) != release_of(ours):
            yield f"Tasks made for Lean {theirs} were checked on {ours}: correct proofs may fail."
    yield from tally.failures.cautions()
    if tally.truncated and tally.truncated >= NOTABLE * max(samples, tally.usage.calls):
        some = counted(tally.truncated, "reply", "replies")
        yield f"{some} hit the token limit: a larger one may score more."
    if (limited := outcomes["timeout"] + outcomes["memory"]) >= NOTABLE * samples:
        yield f"{counted(limited, 'answer')} reached the checker's limit on time or memory."
    if tally.usage.calls and outcomes["no_answer"] >= MOSTLY * samples:
        some = counted(outcomes["no_answer"], "reply holds", "replies hold")
        yield f"{some} no answer: look at the replies and at the prompt."
    if tally.adjusted:
        yield f"The server refused {', '.join(sorted(tally.adjusted))}, so its own defaults held."
    if isinstance(settings.get("rounds"), int) and settings["rounds"]:
        yield f"A sample is up to {settings['rounds'] + 1} model calls: compare by calls or tokens."
    if settings.get("temperature") == 0 and samples > len(tasks):
        yield "At temperature 0 the samples of a task are alike, so pass@k says little."
    if len({task.samples for task in tasks}) > 1:
        yield "Sample counts differ. If sampling stopped on success, pass@k is biased."
    files = {task.labels.file for task in tasks}
    if None not in files and len(files) < min(ENOUGH_CLUSTERS, len(tasks)):
        some = counted(len(files), "file")
        yield f"The tasks come from only {some}: the intervals hold for no others."
