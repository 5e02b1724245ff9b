"""`prove`."""

import dataclasses
import logging
import sys
from collections.abc import Sequence
from functools import cache, partial
from pathlib import Path

from proofgauge.core import InputError, Task
from proofgauge.core.counting import counted
from proofgauge.core.files.jsonl import write_whole
from proofgauge.core.files.source import read_source
from proofgauge.core.progress import progress
from proofgauge.core.text import file_diff, saved_like
from proofgauge.lean.checking.choosing import open_worker
from proofgauge.lean.filling.fills import edited
from proofgauge.lean.filling.holes import Survey, tasks_of
from proofgauge.lean.filling.search import FileToFill, Outcome, search_holes, unreached
from proofgauge.lean.proving.provers import search_prover
from proofgauge.lean.toolchain.modules import module_at, project_around
from proofgauge.provers.search import require_search
from proofgauge.provers.setup import ProverSetup
from proofgauge.runs.calls import outside_a_run

log = logging.getLogger("proofgauge")


def prove(path: Path, write: bool, setup: ProverSetup) -> tuple[bool, bool]:
    """Gives whether all is proved, and whether a fault of ours ended a search."""
    options = setup.options
    if path.suffix != ".lean":
        raise InputError("`prove` takes a .lean file or a .mm file", path)
    require_search(setup.name)
    if options.allow_native:
        raise InputError(
            "`prove` writes no proof that runs compiled code: leave out --allow-native"
        )
    if options.confirm_with or options.export_proofs:
        raise InputError("--confirm-with and --export-proofs are for whole proofs, not for fills")
    source = read_source(path).text
    saved = path.read_bytes()
    options = dataclasses.replace(options, project=options.project or project_around(path))
    worker = setup.open_backend = cache(partial(open_worker, options, "`prove`"))
    prover, checker = search_prover(setup), worker()
    module = module_at(checker.workspace, path)
    like = Task(id="", statement="", module=module.name, options=module.options)
    file = FileToFill(checker, path, source, like)
    for note in (note for command in file.before.commands for note in command.errors[:1]):
        log.warning(
            "%s:%d: the file has an error here: %s",
            path,
            note.line,
            note.text.partition("\n")[0],
        )
    outcomes = search_holes(
        checker,
        partial(outside_a_run(setup), prover),
        source,
        list(tasks_of(source, file.before, like)),
        progress,
    )
    after = file.settle(outcomes)
    outcomes += unreached(source, outcomes)
    _tell(path, source, sorted(outcomes, key=lambda outcome: outcome.start), after)
    if edits := [outcome.edit for outcome in outcomes if outcome.edit]:
        filled = saved_like(saved.decode(), edited(source, edits))
        is_stale = write and path.read_bytes() != saved
        if write and not is_stale:
            write_whole(path, [filled.encode()])
        else:
            sys.stdout.buffer.write(
                file_diff(saved.decode(), filled, (str(path), str(path))).encode()
            )
        if is_stale:
            raise InputError("it changed during the search, so the fills are only printed", path)
    is_open = any(c.holes or c.uses_sorry or c.errors for c in after.commands)
    is_open |= not all(outcome.is_filled for outcome in outcomes)
    return not is_open, any(outcome.is_our_fault for outcome in outcomes)


def _tell(path: Path, source: str, outcomes: Sequence[Outcome], after: Survey) -> None:
    for outcome in outcomes:
        line = source.count("\n", 0, outcome.start) + 1
        column = outcome.start - source.rfind("\n", 0, outcome.start) - 1
        words = f"left: {outcome.why_not}"
        if outcome.edit:
            words = f"written, but not proved: {outcome.doubt}" if outcome.doubt else "filled"
        log.info("%s:%d:%d: %s", path, line, column, words)
    log.info("Filled %d of %d.", sum(outcome.is_filled for outcome in outcomes), len(outcomes))
    if hidden := sum(
        command.uses_sorry and not (command.holes or command.errors) for command in after.commands
    ):
        log.warning(
            "%s `sorry` with no goal to fill, as `stop` does.",
            counted(hidden, "declaration uses", "declarations use"),
        )
