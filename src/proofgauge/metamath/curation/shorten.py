"""`mm shorten`."""

import logging
from collections.abc import Sequence
from concurrent.futures import as_completed
from contextlib import ExitStack
from dataclasses import dataclass, replace
from datetime import date
from functools import partial
from pathlib import Path

from proofgauge.core import InputError, Session
from proofgauge.core.counting import counted
from proofgauge.core.options.checking import LocalOptions
from proofgauge.core.options.search import SearchOptions
from proofgauge.core.progress import progress
from proofgauge.core.verdict import Generated
from proofgauge.metamath import _native
from proofgauge.metamath.backend import MetamathBackend
from proofgauge.metamath.curation.apply import CHANGES, JOURNAL, revision_of
from proofgauge.metamath.curation.changes import Change
from proofgauge.metamath.curation.drafting import with_proofs
from proofgauge.metamath.curation.naming import credit_for
from proofgauge.metamath.curation.shortening import SHORTENER_VERSION, ShorteningSession
from proofgauge.metamath.database.tasks import bare_tasks
from proofgauge.metamath.proving.proof_env import MetamathProofEnv
from proofgauge.metamath.proving.searches import search_prover
from proofgauge.models.options import ModelOptions
from proofgauge.provers.search import require_search
from proofgauge.provers.setup import ProverSetup
from proofgauge.runs.calls import outside_a_run
from proofgauge.runs.journal import open_journal, read_journal

log = logging.getLogger("proofgauge")


@dataclass(frozen=True, kw_only=True)
class ShortenOptions(SearchOptions):
    """How long a shorter proof is searched for.

    Parameters
    ----------
    search_time
        Seconds of CPU time for each theorem. A model's time is not counted.
    max_steps
        Longer proofs are not searched for, but only shortened by replacement.
    """

    search_time: float = 0.02
    max_steps: int = 8


def shorten(
    source: Path,
    output: Path,
    patterns: Sequence[str],
    search: str,
    limits: ShortenOptions,
    model_options: ModelOptions,
    seed: int | None,
    jobs: int | None,
    mathboxes: bool = False,
    contributor: str | None = None,
    day: date | None = None,
) -> int:
    """Gives the number of searches that a fault ended."""
    require_search(search, "auto", "none")
    if search == "none" and model_options.model:
        raise InputError("--prover none uses no --model")
    if day and not contributor:
        raise InputError("--date goes with --contributor")
    with ExitStack() as stack:
        revision = stack.enter_context(revision_of(source, patterns, output, [CHANGES, JOURNAL]))
        conventions, database = revision.conventions, revision.conventions.database
        credit = contributor and credit_for(database, contributor, day, "Proof shortened")
        chosen = {
            theorem
            for theorem in revision.chosen
            if mathboxes
            or not conventions.mathbox_of(theorem)
            or database.label(theorem) in patterns
        }
        if private := len(revision.chosen) - len(chosen):
            log.info("Left alone, as in mathboxes: %d. --mathboxes takes them too.", private)
        theorems = list(database.step_counts(sorted(chosen - conventions.frozen)))
        if left := len(chosen) - len(theorems):
            log.info("Left alone, as discouraged, unproved or syntax: %d.", left)
        tasks = bare_tasks(database, theorems)
        options = LocalOptions(jobs=jobs, backend="metamath")
        setup = stack.enter_context(
            ProverSetup(
                name=search, tasks=tasks, seed=seed, search=limits, model_options=model_options
            )
        )
        checker = setup.use_backend(MetamathBackend(options))

        def open_env(session: Session) -> MetamathProofEnv:
            return conventions.proof_env(database.required(session.task.id), conventions.native)

        is_searched = search != "none" and tasks
        prover = replace(search_prover(setup), open_env=open_env) if is_searched else None
        search_in = partial(outside_a_run(setup), prover) if prover else None
        settings = {"database": database.sha256, "shortener": SHORTENER_VERSION}
        settings |= {**prover.settings, "max_steps": limits.max_steps} if prover else {}
        journal = stack.enter_context(open_journal(revision.beside(JOURNAL), Generated, settings))
        # The worker slots must stop before the journal closes.
        stack.callback(checker.close)
        shortener = _native.Shortener(database.library, conventions.native)

        def attempt(session: Session) -> Generated:
            text, found_by, fault = "", None, None
            try:
                shortening = ShorteningSession(session.task, conventions, shortener)
                fault = shortening.search(search_in, limits.max_steps) if search_in else None
                text, found_by = shortening.improvement or ("", None)
            except _native.Refusal as refusal:
                log.warning("%s is left alone: %s.", session.task.id, refusal.args[0].cause)
            row = Generated(
                task_id=session.task.id,
                sample=0,
                text=text if fault is None else None,
                finish_reason=found_by,
                error=fault,
                generator=settings,
            )
            journal.add(row)
            return row

        done = {label for (label, _), stored in journal.stored.items() if stored.is_done}
        waiting = [task for task in tasks if task.id not in done]
        if len(waiting) < len(tasks):
            log.info("Resuming: %d of %d theorems are done.", len(tasks) - len(waiting), len(tasks))
        found, faults = 0, []
        with progress("Shortening", len(tasks), len(tasks) - len(waiting)) as advance:
            for future in as_completed(checker.submit([(task, attempt) for task in waiting])):
                found += bool((row := future.result()).text)
                faults += [row] if row.text is None else []
                advance(f"{found} shorter")
        if faults:
            cause = f"{faults[0].task_id}: {faults[0].error}"
            log.warning(
                "%s failed, such as %s. Run it again.",
                counted(len(faults), "search", "searches"),
                cause,
            )
        rows = {row.task_id: row for _, row in read_journal(revision.beside(JOURNAL), Generated)}
        changes = [
            Change(label=task.id, proof=row.text, comment=credit, found_by=row.finish_reason or "")
            for task in tasks
            if (row := rows[task.id]).text
        ]
        revision.publish(with_proofs(database, revision.proofs_in(changes)), [], changes)
        revision.keep(changes)
    return len(faults)
