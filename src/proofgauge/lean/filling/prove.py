"""`prove`."""

import dataclasses
import logging
import sys
from collections.abc import Callable, Sequence
from functools import cache, partial
from pathlib import Path

import msgspec

from proofgauge.core import Attempt, InputError, Session, SetupError, Task
from proofgauge.core.counting import counted
from proofgauge.core.files.jsonl import write_whole
from proofgauge.core.files.source import read_source
from proofgauge.core.progress import progress
from proofgauge.core.text import file_diff, saved_like
from proofgauge.lean.checking.backend import WorkerBackend
from proofgauge.lean.checking.choosing import open_worker
from proofgauge.lean.filling.files import in_import_order, lean_files, project_of
from proofgauge.lean.filling.fills import edited
from proofgauge.lean.filling.holes import Survey, tasks_of
from proofgauge.lean.filling.journal import Journal
from proofgauge.lean.filling.search import FileToFill, Outcome, search_holes, unreached
from proofgauge.lean.proving.provers import search_prover
from proofgauge.lean.syntax.imports import imports_in
from proofgauge.lean.syntax.sorries import HOLE
from proofgauge.lean.syntax.text import masked
from proofgauge.lean.toolchain.modules import module_at
from proofgauge.provers.search import require_search
from proofgauge.provers.setup import ProverSetup
from proofgauge.runs.calls import outside_a_run

log = logging.getLogger("proofgauge")


class Done(msgspec.Struct):
    """What became of one file."""

    filled: int
    holes: int
    is_complete: bool
    has_faults: bool


def prove(paths: Sequence[Path], write: bool, setup: ProverSetup) -> tuple[bool, bool]:
    """Gives whether all is proved, and whether a fault of ours ended a search."""
    options, files = setup.options, lean_files(paths)
    require_search(setup.name)
    if options.allow_native:
        raise InputError(
            "`prove` writes no proof that runs compiled code: leave out --allow-native"
        )
    if options.confirm_with or options.export_proofs:
        raise InputError("--confirm-with and --export-proofs are for whole proofs, not for fills")
    texts = {file: read_source(file).text for file in files}
    options = dataclasses.replace(options, project=options.project or project_of(files))
    worker = setup.open_backend = cache(partial(open_worker, options, "`prove`"))
    prover, checker = search_prover(setup), worker()
    checker.follow_rebuilds()
    root = checker.workspace.project
    own = [f for f in checker.workspace.sources if root and not f.is_relative_to(root / ".lake")]
    journal = Journal((sorted(str(file.resolve()) for file in files), write, prover.settings))
    if journal.is_resumed:
        log.info("Going on from where the same command stopped.")
    fill = partial(_fill, checker, partial(outside_a_run(setup), prover), journal, write)
    done = []
    for file in in_import_order(files, own):
        if len(files) == 1:
            done.append(fill(file))
        elif HOLE.search(masked(texts[file])):
            try:
                done.append(fill(file))
            except (InputError, SetupError) as failure:
                log.warning("%s: left as it is: %s", file, failure)
                done.append(Done(0, 0, False, isinstance(failure, SetupError)))
    if len(files) > 1:
        filled, holes = sum(one.filled for one in done), sum(one.holes for one in done)
        log.info("In all, filled %d of %d in %s.", filled, holes, counted(len(files), "file"))
    if not (has_faults := any(one.has_faults for one in done)):
        journal.discard()
    return all(one.is_complete for one in done), has_faults


def _fill(
    checker: WorkerBackend,
    attempt_in: Callable[[Session], Attempt],
    journal: Journal,
    write: bool,
    path: Path,
) -> Done:
    source, saved = read_source(path).text, path.read_bytes()
    if known := journal.get((str(path.resolve()), saved), Done):
        log.info("%s: done before. Filled %d of %d.", path, known.filled, known.holes)
        return known
    module = module_at(checker.workspace, path)
    # Lake may just have built a file again that was filled.
    checker.builds.require(imports := imports_in(source))
    like = Task(id="", statement="", module=module.name, options=module.options)
    file = FileToFill(checker, path, source, like)
    for note in (note for command in file.before.commands for note in command.errors[:1]):
        log.warning(
            "%s:%d: the file has an error here: %s",
            path,
            note.line,
            note.text.partition("\n")[0],
        )
    holes = list(tasks_of(source, file.before, like))
    build = checker.workspace.toolchain.commit, checker.workspace.build_digest(imports)
    outcomes = search_holes(checker, attempt_in, source, holes, progress, journal, build)
    after = file.settle(outcomes)
    outcomes += unreached(source, outcomes)
    _tell(path, source, sorted(outcomes, key=lambda outcome: outcome.start), after)
    filled = saved.decode()
    if edits := [outcome.edit for outcome in outcomes if outcome.edit]:
        filled = saved_like(filled, edited(source, edits))
        is_stale = write and path.read_bytes() != saved
        if write and not is_stale:
            write_whole(path, [filled.encode()])
        else:
            sys.stdout.buffer.write(
                file_diff(saved.decode(), filled, (str(path), str(path))).encode()
            )
            sys.stdout.buffer.flush()
        if is_stale:
            raise InputError("it changed during the search, so the fills are only printed", path)
    is_open = any(c.holes or c.uses_sorry or c.errors for c in after.commands)
    count = sum(outcome.is_filled for outcome in outcomes)
    has_faults = any(outcome.is_our_fault for outcome in outcomes)
    done = Done(count, len(outcomes), count == len(outcomes) and not is_open, has_faults)
    if write and not has_faults:
        journal.put((str(path.resolve()), filled.encode()), done)
    return done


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
