"""`mm write`, and the reading of a task file for the other `mm` commands."""

import logging
from collections.abc import Sequence
from pathlib import Path

from proofgauge.api.predictions import open_predictions
from proofgauge.benchmarks import load_tasks
from proofgauge.core import Task
from proofgauge.core.counting import counted
from proofgauge.core.files.jsonl import write_whole
from proofgauge.core.text import normalised
from proofgauge.metamath.answers import proof_in
from proofgauge.metamath.database.model import Database
from proofgauge.metamath.database.selection import Chosen, choose, protect
from proofgauge.metamath.database.writing import recoded, rewritten

log = logging.getLogger("proofgauge")


def tasks_in(source: Path) -> list[Task] | None:
    """None for a database."""
    return None if source.suffix.lower() == ".mm" else load_tasks(source)


def write(
    source: Path,
    output: Path,
    normal: bool,
    patterns: Sequence[str],
    answers: Path | None,
    project: Path | None,
) -> None:
    database, chosen = choose(source, patterns, tasks_in(source), project=project)
    protect(output, database, source, *filter(None, [answers]))
    proofs = (
        _accepted(database, chosen, answers)
        if answers
        else {t: database.native.proof(t) for t in chosen if t not in database.faults}
    )
    proofs = {t: recoded(database, t, proof, not normal) for t, proof in proofs.items()}
    write_whole(output, rewritten(database, proofs))
    log.info("Wrote %s with %s in place of its own.", output, counted(len(proofs), "proof"))


def _accepted(database: Database, chosen: Chosen, answers: Path) -> dict[int, str]:
    """The first answer to each theorem that holds. No stored verdict is trusted."""
    theorems = {database.label(theorem): theorem for theorem in database.of_kinds("p")}
    proofs = {}
    with open_predictions(answers, theorems) as predictions:
        for label, places in predictions.places.items():
            for sample in range(len(places)) if theorems[label] in chosen else ():
                text = normalised(predictions.attempt(label, sample).text)
                proof, _ = proof_in(text, database.has_label)
                fault, cited, _ = database.native.check(theorems[label], proof)
                if not fault and database.unsound.isdisjoint(cited):
                    proofs[theorems[label]] = proof
                    break
        log.info(
            "%d of %d theorems have an answer that holds.", len(proofs), len(predictions.places)
        )
    return proofs
