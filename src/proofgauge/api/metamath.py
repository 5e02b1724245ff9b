"""`mm write` and `mm worksheets`, and the reading of a task file for the other `mm` commands."""

import logging
from collections.abc import Sequence
from pathlib import Path

from proofgauge.api.predictions import open_predictions
from proofgauge.benchmarks import load_tasks
from proofgauge.core import Task
from proofgauge.core.counting import counted, some
from proofgauge.core.files.jsonl import write_whole
from proofgauge.core.files.outputs import Kind
from proofgauge.core.text import normalised
from proofgauge.metamath import _native
from proofgauge.metamath.answers import checked, proof_in
from proofgauge.metamath.database.model import Database
from proofgauge.metamath.database.selection import Chosen, choose, protect
from proofgauge.metamath.database.writing import recoded, rewritten
from proofgauge.metamath.worksheets import worksheet_of
from proofgauge.metamath.written_steps import Unreadable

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
    proofs = _proofs(database, chosen, answers)
    proofs = {t: recoded(database, t, proof, not normal) for t, proof in proofs.items()}
    write_whole(output, rewritten(database, proofs))
    log.info("Wrote %s with %s in place of its own.", output, counted(len(proofs), "proof"))


def worksheets(
    source: Path, folder: Path, patterns: Sequence[str], answers: Path | None, project: Path | None
) -> None:
    database, chosen = choose(source, patterns, tasks_in(source), project=project)
    proofs = _proofs(database, chosen, answers)
    files = {theorem: folder / f"{database.label(theorem)}.mmp" for theorem in proofs}
    for file in files.values():
        protect(file, database, source, kind=Kind.WORKSHEET)
    unreadable = []
    for theorem, proof in proofs.items():
        try:
            write_whole(files[theorem], [worksheet_of(database, theorem, proof).encode()])
        except _native.Refusal:
            unreadable.append(database.label(theorem))
    if unreadable:
        log.warning("These have formulas with no single reading: %s.", some(unreadable))
    log.info("Wrote %s to %s.", counted(len(proofs) - len(unreadable), "worksheet"), folder)


def _proofs(database: Database, chosen: Chosen, answers: Path | None) -> dict[int, str]:
    """Their own, or the first answer to each that holds. No stored verdict is trusted."""
    if answers is None:
        return {t: database.native.proof(t) for t in chosen if t not in database.faults}
    theorems = {database.label(theorem): theorem for theorem in database.of_kinds("p")}
    proofs = {}
    with open_predictions(answers, theorems) as predictions:
        for label, places in predictions.places.items():
            for sample in range(len(places)) if theorems[label] in chosen else ():
                text = normalised(predictions.attempt(label, sample).text)
                written, _ = proof_in(text, database.has_label)
                try:
                    proof, fault, cited, _ = checked(database, theorems[label], written)
                except Unreadable:
                    continue
                if not fault and database.unsound.isdisjoint(cited):
                    proofs[theorems[label]] = proof
                    break
        log.info(
            "%d of %d theorems have an answer that holds.", len(proofs), len(predictions.places)
        )
    return proofs
