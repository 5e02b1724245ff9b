"""`prove DB.mm`."""

import dataclasses
import logging
import sys
import tempfile
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path

from proofgauge.core import Attempt, InputError, Session
from proofgauge.core.jsonl import write_whole
from proofgauge.curation.customs import Customs
from proofgauge.curation.filling import Filling, Permits
from proofgauge.editing.patch import file_diff
from proofgauge.metamath.database import Database, open_database
from proofgauge.metamath.extract import bare_tasks
from proofgauge.metamath.writing import rewritten, spliced, splices_for
from proofgauge.workflows.metamath_search import open_prover, require_search
from proofgauge.workflows.model_options import ModelOptions
from proofgauge.workflows.options import LocalOptions
from proofgauge.workflows.progress import progress
from proofgauge.workflows.prove import Proved
from proofgauge.workflows.searching import SearchOptions

log = logging.getLogger("proofgauge")


def prove(
    path: Path,
    write: bool,
    search: str,
    limits: SearchOptions,
    asking: ModelOptions,
    seed: int | None,
    options: LocalOptions,
) -> Proved:
    """No proof may rest on an unproved theorem, so those that fail are tried again after a gain."""
    require_search(search)
    database = open_database(path)
    database.require_valid()
    proofs: dict[int, str] = {}
    with tempfile.TemporaryDirectory() as folder:

        def draft() -> Customs:
            """With the proofs so far, and as one file."""
            if not proofs and len(database.native.paths()) == 1:
                return Customs(database)
            write_whole(file := Path(folder) / "draft.mm", rewritten(database, proofs))
            (current := open_database(file)).require_valid()
            return Customs(current)

        customs = draft()
        has_faults, wanted = False, sorted(database.faults.keys() - customs.frozen)
        while wanted:
            found, has_faults = _search(customs, wanted, search, limits, asking, seed, options)
            if not found:
                break
            proofs |= found
            customs = draft()
            left = customs.database.faults.keys() - customs.frozen
            wanted = [theorem for theorem in sorted(left) if theorem > min(found)]
    for theorem, fault in sorted(database.faults.items()):
        outcome = _outcome(customs, theorem)
        log.info("%s:%d: %s: %s", fault.file, fault.line, fault.label, outcome)
    log.info("Filled %d of %d.", len(proofs), len(database.faults))
    _put_in(database, proofs, write)
    return Proved(len(proofs) == len(database.faults), has_faults)


def _outcome(customs: Customs, theorem: int) -> str:
    database = customs.database
    if theorem in customs.frozen:
        return "left: changes to its proof are discouraged"
    if theorem in database.faults:
        return "left: no proof was found"
    axioms = ", ".join(map(database.label, sorted(database.grounds_of([theorem]))))
    return f"filled, and rests on {axioms or 'no axiom'}"


def _search(
    customs: Customs,
    theorems: list[int],
    search: str,
    limits: SearchOptions,
    asking: ModelOptions,
    seed: int | None,
    options: LocalOptions,
) -> tuple[dict[int, str], bool]:
    tasks, permits = bare_tasks(customs.database, theorems), Permits(customs)
    options = dataclasses.replace(options, project=None).for_tasks(tasks)
    with (
        closing(options.start_metamath()) as checker,
        open_prover(checker, tasks, search, limits, asking, seed) as prover,
    ):

        def attempt(session: Session) -> Attempt:
            return prover.attempt(Filling(session, permits), 0)

        attempts = checker.gather([(task, attempt) for task in tasks], progress, "Searching")
    for task, one in zip(tasks, attempts, strict=True):
        if one.why_faulty:
            log.warning("%s: %s", task.id, one.why_faulty)
    pairs = zip(theorems, attempts, strict=True)
    found = {theorem: one.text for theorem, one in pairs if one.text and not one.why_faulty}
    return found, any(one.why_faulty for one in attempts)


def _put_in(database: Database, proofs: Mapping[int, str], write: bool) -> None:
    is_stale = write and database.is_stale
    for file, splices in sorted(splices_for(database, proofs).items()):
        name, old = database.native.paths()[file], database.native.text(file)
        if write and not is_stale:
            write_whole(Path(name), spliced(old, splices))
        else:
            new = b"".join(spliced(old, splices))
            sys.stdout.buffer.write(file_diff(old.decode(), new.decode(), (name, name)).encode())
    if is_stale and proofs:
        raise InputError(
            "it changed during the search, so the fills are only printed", database.path
        )
