"""From flags to a search on Metamath tasks, and its policy."""

import logging
from collections.abc import Callable, Mapping
from pathlib import Path

from proofgauge.core import Generate, InputError, Session, Settings, Task, Turn
from proofgauge.core.search import EnvFault, Policy
from proofgauge.core.task import DatabaseFile
from proofgauge.metamath.database.model import Database, NoGrammar, database_of
from proofgauge.metamath.learning.folder import load_network, require_related
from proofgauge.metamath.proving import auto
from proofgauge.metamath.proving import network_policy as network_policy
from proofgauge.metamath.proving.describe import describer
from proofgauge.metamath.proving.proof_env import MetamathProofEnv
from proofgauge.metamath.proving.step_policy import step_policy
from proofgauge.models.options import warn_of_seen
from proofgauge.models.record import NETWORKS, Record, among, knows_outcomes
from proofgauge.provers.prompts import fill
from proofgauge.provers.search import SearchProver, noise_for
from proofgauge.provers.search.model_policy import StepModel
from proofgauge.provers.setup import ProverSetup

log = logging.getLogger("proofgauge")
Databases = Mapping[DatabaseFile | None, Database]
PolicyFor = Callable[[Session, MetamathProofEnv, int, Generate], Policy]


def search_prover(setup: ProverSetup) -> SearchProver[MetamathProofEnv]:
    """Its steps are made here, wherever its proofs are checked."""
    one_each = {task.database: task for task in setup.tasks}
    databases = {file: database_of(task, setup.options.project) for file, task in one_each.items()}
    for database in databases.values():
        try:
            database.prepare_for_search()
        except NoGrammar as cause:
            raise InputError(f"{cause}. So no search can run.") from None

    def open_env(session: Session) -> MetamathProofEnv:
        database = databases[session.task.database]
        if (theorem := database.theorem(session.task.id)) is None:
            raise EnvFault(f"the database has no theorem {session.task.id[:200]!r}")
        return MetamathProofEnv(database, theorem)

    model, record = setup.model_options.model, setup.model_options.record
    if setup.name == "auto" and model:
        raise InputError("the prover auto uses no --model")
    is_native = not model or (record is not None and record.objective in NETWORKS)
    policy_for, settings = (_native_policy if is_native else _model_policy)(setup, databases)
    settings |= _exposure(record, setup, databases) if record else {}
    batch = 1 if is_native else SearchProver.batch
    return SearchProver(setup.name, setup.search, open_env, policy_for, settings, batch)


def _native_policy(setup: ProverSetup, databases: Databases) -> tuple[PolicyFor, Settings]:
    networks = {}
    settings: Settings = {"policy": "symbolic", "policy_version": auto.POLICY_VERSION}
    if record := setup.model_options.record:
        folder = Path(setup.model_options.model or "")
        if record.objective != "holophrasm":
            use = "synth" if record.objective == "generator" else "refactor"
            raise InputError(f"it makes theorems for `mm {use}`, and guides no search", folder)
        networks = {file: load_network(folder, record, db) for file, db in databases.items()}
        settings = {"policy": "networks", "policy_version": network_policy.POLICY_VERSION}
        settings |= {"model": setup.model_options.model, "weights": record.files}

    def policy_for(session: Session, env: MetamathProofEnv, sample: int, _: Generate) -> Policy:
        noise, limits = noise_for(setup.seed, session.task, sample), setup.search
        if not networks:
            return auto.SymbolicPolicy(env, limits, noise)
        return network_policy.NetworkPolicy(networks[session.task.database], env, limits, noise)

    return policy_for, settings | {"seed": setup.seed or 0}


def _model_policy(setup: ProverSetup, databases: Databases) -> tuple[PolicyFor, Settings]:
    steps = StepModel(setup, ["gpt-f"], "metamath_step", "\n")
    if record := setup.model_options.record:
        for database in databases.values():
            require_related(Path(setup.model_options.model or ""), record, database)
    describe = describer(setup)

    def policy_for(session: Session, env: MetamathProofEnv, _: int, generate: Generate) -> Policy:
        context = describe(session.task)["header"] if "{context}" in steps.template else ""

        def turns_for(state: str) -> list[Turn]:
            prompt = fill(steps.template, {"state": state, "context": context})
            return [*setup.system, Turn("user", prompt)]

        ask, expansions = steps.asker(generate), setup.search.expansions
        return step_policy(env, ask, turns_for, expansions, knows_outcomes(record))

    return policy_for, steps.settings


def _exposure(record: Record, setup: ProverSetup, databases: Databases) -> Settings:
    """Warns of tasks that the model has seen, now and in each report."""
    stated = [
        Task(id=task.id, statement=database.statement(theorem))
        for task in setup.tasks
        for database in [databases[task.database]]
        if (theorem := database.theorem(task.id)) is not None and theorem not in database.faults
    ]
    exposure: Settings = {"trained_on_tasks": True} if warn_of_seen(record, stated) else {}
    if searched := among(record.searched, stated):
        log.warning("The model searched %d of these statements in training.", len(searched))
    return exposure | ({"transductive": True} if record.searched else {})
