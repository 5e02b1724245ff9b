"""`mm write`, `mm steps` and `mm tptp`: what is made from a database's proofs."""

import fnmatch
import logging
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from proofgauge.benchmarks import load_tasks
from proofgauge.core import InputError
from proofgauge.core.counting import counted
from proofgauge.core.jsonl import encode_row, write_whole, writing
from proofgauge.core.outputs import Kind, refuse_to_overwrite
from proofgauge.core.source import normalised
from proofgauge.metamath import _native, tptp
from proofgauge.metamath.answers import proof_in
from proofgauge.metamath.database import Database, open_database, theorems_of
from proofgauge.metamath.steps import notation_of, steps_of
from proofgauge.metamath.tptp.language import Inexpressible
from proofgauge.metamath.writing import recoded, rewritten
from proofgauge.workflows.predictions import open_predictions
from proofgauge.workflows.progress import progress

log = logging.getLogger("proofgauge")
# Theorems, each with its split if it has one.
Chosen = dict[int, str | None]


def choose(
    source: Path, split: str | None, patterns: Sequence[str], project: Path | None
) -> tuple[Database, Chosen]:
    """`source` is a database, or a task file that points to one."""
    chosen: Chosen
    if source.suffix.lower() == ".mm":
        if split:
            raise InputError("--split needs a task file in place of the database", source)
        database = open_database(source)
        chosen = dict.fromkeys(database.of_kinds("p"))
    else:
        database, tasks = theorems_of(load_tasks(source), source, project)
        chosen = {t: task.split for t, task in tasks.items() if split in (None, task.split)}
    database.require_valid()
    wanted = set(matching(list(map(database.label, chosen)), patterns, source))
    chosen = {
        theorem: name for theorem, name in chosen.items() if database.label(theorem) in wanted
    }
    if split and not chosen:
        raise InputError(f"no task is in the split {split!r}", source)
    return database, chosen


def matching(labels: Sequence[str], patterns: Sequence[str], source: Path) -> Sequence[str]:
    """With no pattern, all of them."""
    found = []
    for pattern in patterns:
        if not (matches := list(filter(re.compile(fnmatch.translate(pattern)).match, labels))):
            raise InputError(f"no theorem's label matches {pattern!r}", source)
        found += matches
    return found if patterns else labels


def protect(output: Path, database: Database, *others: Path, kind: Kind = Kind.DATABASE) -> None:
    refuse_to_overwrite(output, kind, *map(Path, database.native.paths()), *others)


def write(
    source: Path,
    output: Path,
    normal: bool,
    patterns: Sequence[str],
    answers: Path | None,
    project: Path | None,
) -> None:
    database, chosen = choose(source, None, patterns, project)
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


def steps(
    source: Path,
    output: Path,
    as_text: bool,
    split: str | None,
    patterns: Sequence[str],
    project: Path | None,
) -> None:
    database, chosen = choose(source, split, patterns, project)
    protect(output, database, source, kind=Kind.STEPS)
    database.prepare_for_search()
    count, skipped = 0, []

    def lines() -> Iterator[bytes]:
        nonlocal count
        with progress("Writing steps", len(chosen)) as advance:
            for theorem, its_split in chosen.items():
                try:
                    made = (
                        [line.encode() for line in notation_of(database).lines_of(theorem)]
                        if as_text
                        else list(map(encode_row, steps_of(database, theorem, its_split)))
                    )
                    count += len(made)
                    yield b"".join(made)
                except _native.Refusal as refusal:
                    skipped.append(f"{database.label(theorem)}: {refusal.args[0].cause}")
                advance("")

    write_whole(output, lines())
    _tell_of(skipped)
    log.info(
        "Wrote %s of %s to %s.",
        counted(count, "step"),
        counted(len(chosen) - len(skipped), "theorem"),
        output,
    )


def problems(
    source: Path,
    folder: Path,
    form: tptp.Form,
    premises: tptp.Choice,
    retrieved: int,
    split: str | None,
    patterns: Sequence[str],
    project: Path | None,
) -> None:
    if retrieved < 1:
        raise InputError(f"--retrieved must be at least 1, not {retrieved}")
    database, chosen = choose(source, split, patterns, project)
    for theorem in chosen:
        refuse_to_overwrite(folder / f"{database.label(theorem)}.p", Kind.TPTP)
    made = tptp.Problems(database, form, premises, retrieved)
    skipped = []
    with writing(folder), progress("Writing problems", len(chosen)) as advance:
        folder.mkdir(parents=True, exist_ok=True)
        for name, text in made.included(max(chosen, default=0)):
            refuse_to_overwrite(folder / name, Kind.TPTP)
            write_whole(folder / name, [text.encode()])
        for theorem in chosen:
            try:
                (folder / f"{database.label(theorem)}.p").write_text(made.problem(theorem))
            except Inexpressible as cause:
                skipped.append(f"{database.label(theorem)}: {cause}")
            advance("")
    _tell_of(skipped)
    log.info("Wrote %s to %s.", counted(len(chosen) - len(skipped), "problem"), folder)


def _tell_of(skipped: Sequence[str]) -> None:
    if skipped:
        log.warning("Left out %s, such as %s.", counted(len(skipped), "theorem"), skipped[0])
