"""From flags to a search on Metamath tasks, and its policy."""

import dataclasses
import logging
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path

from proofgauge.core import Checker, InputError, Model, Session, Settings, Task, Turn, Usage
from proofgauge.core.search import EnvFault, Policy, ProofEnv
from proofgauge.learning.metamath.folder import load_network, require_related
from proofgauge.learning.record import NETWORKS, Record, among, knows_outcomes, read_record
from proofgauge.metamath import auto, guided
from proofgauge.metamath.database import NoGrammar, database_of
from proofgauge.metamath.proof_env import MetamathProofEnv
from proofgauge.metamath.step_policy import step_policy
from proofgauge.provers.prompts import BUILT_IN, fill, read_template
from proofgauge.provers.search import SEARCHES, SearchProver
from proofgauge.runs.allowance import Allowance
from proofgauge.workflows.model_options import TACTIC_TOKENS, ModelOptions, warn_of_seen
from proofgauge.workflows.searching import SearchOptions, Spend, noise_for

log = logging.getLogger("proofgauge")


class MetamathSearches:
    def __init__(self, limits: SearchOptions, folder: Path | None, tasks: Sequence[Task]) -> None:
        self._limits, self._folder, self._tasks = limits, folder, tasks
        one_each = {task.database: task for task in tasks}
        self._databases = {file: database_of(task, folder) for file, task in one_each.items()}
        for database in self._databases.values():
            try:
                database.prepare_for_search()
            except NoGrammar as cause:
                raise InputError(f"{cause}. So no search can run.") from None

    def with_no_language_model(
        self, name: str, checker: Checker, asking: ModelOptions, seed: int | None
    ) -> SearchProver | None:
        """None where `--model` names one."""
        if name == "auto" and asking.model:
            raise InputError("the prover auto uses no --model")
        networks = {}
        settings: Settings = {"policy": "symbolic", "policy_version": auto.POLICY_VERSION}
        if asking.model:
            record = read_record(folder := Path(asking.model))
            if record is None or record.objective not in NETWORKS:
                return None
            if record.objective != "holophrasm":
                use = "synth" if record.objective == "generator" else "refactor"
                raise InputError(f"it makes theorems for `mm {use}`, and guides no search", folder)
            networks = {f: load_network(folder, record, db) for f, db in self._databases.items()}
            settings = {"policy": "networks", "policy_version": guided.POLICY_VERSION}
            settings |= {"model": asking.model, "weights": record.files, **self._exposure(record)}

        def policy_for(session: Session, env: ProofEnv, sample: int) -> Policy:
            assert isinstance(env, MetamathProofEnv)
            noise = noise_for(seed, session.task, sample)
            seconds, file = self._limits.search_time, session.task.database
            if not networks:
                return auto.SymbolicPolicy(env, seconds, noise)
            if env.database is not self._databases[file]:
                raise EnvFault("the database was saved again during the run")
            return guided.NetworkPolicy(networks[file], env, seconds, noise)

        prover = self._limits.prover(name, policy_for, seed=seed or 0, **settings)
        return dataclasses.replace(prover, search="best-first" if name == "auto" else name, batch=1)

    def _exposure(self, record: Record) -> Settings:
        """Warns of tasks that the model has seen, now and in each report."""
        stated = [
            Task(id=task.id, statement=database.statement(theorem))
            for task in self._tasks
            for database in [self._databases[task.database]]
            if (theorem := database.theorem(task.id)) is not None and theorem not in database.faults
        ]
        exposure: Settings = {"trained_on_tasks": True} if warn_of_seen(record, stated) else {}
        if searched := among(record.searched, stated):
            log.warning("The model searched %d of these statements in training.", len(searched))
        return exposure | ({"transductive": True} if record.searched else {})

    def with_model(
        self,
        name: str,
        checker: Checker,
        model: Model,
        asking: ModelOptions,
        seed: int | None,
        allowance: Allowance,
        spend: Spend,
    ) -> SearchProver:
        if record := read_record(folder := Path(asking.model or "")):
            for database in self._databases.values():
                require_related(folder, record, database)
        is_chat = model.settings["api"] == "chat"
        built_in = BUILT_IN / ("metamath_step_chat.txt" if is_chat else "metamath_step.txt")
        template = read_template(asking.prompt or built_in, ("state",))
        system = [Turn("system", asking.system)] if asking.system else []
        describe = asking.metamath_describer(model, self._folder)
        ask = self._limits.asker(model, seed, allowance, spend, None if is_chat else "\n")

        def policy_for(session: Session, env: ProofEnv, sample: int) -> Policy:
            assert isinstance(env, MetamathProofEnv)
            context = describe(session.task)["header"] if "{context}" in template else ""

            def turns_for(state: str) -> list[Turn]:
                return [*system, Turn("user", fill(template, {"state": state, "context": context}))]

            asks = partial(ask, session.task, sample)
            return step_policy(
                env, asks, turns_for, self._limits.expansions, knows_outcomes(record)
            )

        return self._limits.model_prover(
            name,
            policy_for,
            checker,
            model,
            prompt=template,
            system_prompt=asking.system,
            seed=seed,
            **asking.prompt_settings(asking.fit(model.window)),
            **(self._exposure(record) if record else {}),
        )


def require_search(name: str, *others: str) -> None:
    if name not in (names := ("auto", *SEARCHES, *others)):
        raise InputError(f"there is no search {name!r}: choose one of {', '.join(names)}")


@contextmanager
def open_prover(
    checker: Checker,
    tasks: Sequence[Task],
    name: str,
    limits: SearchOptions,
    asking: ModelOptions,
    seed: int | None,
) -> Iterator[SearchProver]:
    """For a search outside a run, where no store keeps what a model has cost."""
    searches = MetamathSearches(limits, None, tasks)
    if prover := searches.with_no_language_model(name, checker, asking, seed):
        yield prover
        return
    asking = asking.for_tactics(tasks)
    with closing(asking.open_model(TACTIC_TOKENS)) as model:
        allowance = asking.allowance(Usage())
        yield searches.with_model(name, checker, model, asking, seed, allowance, lambda *_: None)
