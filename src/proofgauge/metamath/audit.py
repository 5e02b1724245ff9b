"""Looks for Metamath tasks that say little of a prover."""

from collections.abc import Sequence
from functools import cache, partial
from typing import cast

from proofgauge.core import Generate, Session, Task
from proofgauge.core.backend import Progress
from proofgauge.core.finding import Finding
from proofgauge.core.options.search import SearchOptions
from proofgauge.core.search import EnvFault, Policy
from proofgauge.metamath.backend import MetamathBackend
from proofgauge.metamath.database.model import Database
from proofgauge.metamath.database.splits import canonical
from proofgauge.metamath.proving.auto import SymbolicPolicy
from proofgauge.metamath.proving.proof_env import MetamathProofEnv
from proofgauge.provers.search import SearchProver


def audit(
    checker: MetamathBackend, tasks: Sequence[Task], search_time: float, progress: Progress
) -> list[Finding]:
    @cache
    def first_statements(database: Database) -> dict[str, int]:
        return {canonical(database, one): one for one in reversed(database.of_kinds("ap"))}

    def examine(session: Session) -> list[Finding]:
        task, database = session.task, checker.database_of(session.task)
        if (verdict := session.check("")).accepted is None:
            return [Finding(task.id, "broken", verdict.messages[0].text)]
        theorem, findings = database.required(task.id), []
        if theorem in database.unsound:
            why = "the database has no complete proof of it, so it may be false"
            findings.append(Finding(task.id, "unproved", why))
        if (first := first_statements(database)[canonical(database, theorem)]) != theorem:
            why = f"it states the same as {database.label(first)}, `$d` aside"
            findings.append(Finding(task.id, "duplicate", why))
        return [*findings, *_by_automation(session, database, theorem, search_time)]

    for task in {task.database: task for task in tasks}.values():
        first_statements(checker.database_of(task))
    each = checker.gather([(task, examine) for task in tasks], progress, "Examining")
    return [finding for findings in each for finding in findings]


def _by_automation(
    session: Session, database: Database, theorem: int, seconds: float
) -> list[Finding]:
    task, limits = session.task, SearchOptions(search_time=seconds)
    try:
        env = MetamathProofEnv(database, theorem)
        prover = SearchProver("auto", limits, lambda _: env, partial(_policy, limits), {}, batch=1)
        proof = prover.attempt(session, 0, cast(Generate, None)).text
    except EnvFault as fault:
        return [Finding(task.id, "unchecked", str(fault))]
    return [Finding(task.id, "trivial", "automation proves it", task.statement, proof)] * bool(
        proof
    )


def _policy(limits: SearchOptions, _: Session, env: MetamathProofEnv, *__: object) -> Policy:
    return SymbolicPolicy(env, limits)
