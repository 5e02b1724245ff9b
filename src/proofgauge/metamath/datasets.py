"""`mm steps` and `mm problems`: a database as data for other provers."""

import logging
from collections.abc import Iterator, Sequence
from pathlib import Path

from proofgauge.core import InputError, Task
from proofgauge.core.counting import counted
from proofgauge.core.files.jsonl import encode_row, write_whole, writing
from proofgauge.core.files.outputs import Kind, refuse_to_overwrite
from proofgauge.core.progress import progress
from proofgauge.metamath import _native, tptp
from proofgauge.metamath.database.selection import choose, protect
from proofgauge.metamath.proving.steps import notation_of, steps_of
from proofgauge.metamath.tptp.language import Inexpressible

log = logging.getLogger("proofgauge")


def steps(
    source: Path,
    tasks: Sequence[Task] | None,
    output: Path,
    as_text: bool,
    split: str | None,
    patterns: Sequence[str],
    project: Path | None,
) -> None:
    database, chosen = choose(source, patterns, tasks, split, project)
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
    tasks: Sequence[Task] | None,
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
    database, chosen = choose(source, patterns, tasks, split, project)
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
