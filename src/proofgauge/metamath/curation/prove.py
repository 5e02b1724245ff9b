"""`prove DB.mm`."""

import dataclasses
import logging
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path

from proofgauge.core import InputError
from proofgauge.core.files.jsonl import write_whole
from proofgauge.core.progress import progress
from proofgauge.core.text import file_diff
from proofgauge.metamath.backend import MetamathBackend
from proofgauge.metamath.curation.conventions import Conventions
from proofgauge.metamath.curation.filling import Filling, HoleEnvs
from proofgauge.metamath.database.model import Database, open_database
from proofgauge.metamath.database.tasks import bare_tasks
from proofgauge.metamath.database.writing import rewritten, spliced, splices_for
from proofgauge.metamath.domain import Metamath
from proofgauge.metamath.proving.searches import search_prover
from proofgauge.provers.search import require_search
from proofgauge.provers.setup import ProverSetup
from proofgauge.runs.calls import outside_a_run

log = logging.getLogger("proofgauge")


def prove(path: Path, write: bool, setup: ProverSetup) -> tuple[bool, bool]:
    """Gives whether all is proved, and whether a fault of ours ended a search.

    No proof may rest on an unproved theorem, so those that fail are tried again after a gain.
    """
    require_search(setup.name, "auto")
    database = open_database(path)
    database.require_valid()
    proofs: dict[int, str] = {}
    with tempfile.TemporaryDirectory() as folder:

        def draft() -> Conventions:
            """With the proofs so far, and as one file."""
            if not proofs and len(database.native.paths()) == 1:
                return Conventions(database)
            write_whole(file := Path(folder) / "draft.mm", rewritten(database, proofs))
            (current := open_database(file)).require_valid()
            return Conventions(current)

        conventions = draft()
        has_faults, wanted = False, sorted(database.faults.keys() - conventions.frozen)
        while wanted:
            found, has_faults = _search(conventions, wanted, setup)
            if not found:
                break
            proofs |= found
            conventions = draft()
            left = conventions.database.faults.keys() - conventions.frozen
            wanted = [theorem for theorem in sorted(left) if theorem > min(found)]
    for theorem, fault in sorted(database.faults.items()):
        outcome = _outcome(conventions, theorem)
        log.info("%s:%d: %s: %s", fault.file, fault.line, fault.label, outcome)
    log.info("Filled %d of %d.", len(proofs), len(database.faults))
    _put_in(database, proofs, write)
    return len(proofs) == len(database.faults), has_faults


def _outcome(conventions: Conventions, theorem: int) -> str:
    database = conventions.database
    if theorem in conventions.frozen:
        return "left: changes to its proof are discouraged"
    if theorem in database.faults:
        return "left: no proof was found"
    axioms = ", ".join(map(database.label, sorted(database.dependencies_of([theorem]))))
    return f"filled, and rests on {axioms or 'no axiom'}"


def _search(
    conventions: Conventions, theorems: list[int], flags: ProverSetup
) -> tuple[dict[int, str], bool]:
    tasks, envs = bare_tasks(conventions.database, theorems), HoleEnvs(conventions)
    options = Metamath().configure(dataclasses.replace(flags.options, project=None))
    with dataclasses.replace(flags, tasks=tasks, options=options) as setup:
        checker = setup.use_backend(MetamathBackend(options))
        prover = dataclasses.replace(search_prover(setup), open_env=envs.open_env)
        attempt = outside_a_run(setup)
        jobs = [
            (task, lambda session: attempt(prover, Filling(session, conventions))) for task in tasks
        ]
        attempts = checker.gather(jobs, progress, "Searching")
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
