"""From flags to a search on Metamath tasks, and its policy."""

import dataclasses
import random
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from proofgauge.core import Checker, InputError, Model, Session, Task, Turn
from proofgauge.core.search import Goal, Policy, ProofEnv
from proofgauge.metamath.auto import POLICY_VERSION, SymbolicPolicy
from proofgauge.metamath.database import NoGrammar, database_of
from proofgauge.metamath.proof_env import MetamathProofEnv
from proofgauge.metamath.steps import in_brackets, notation_of, prompt_of
from proofgauge.provers.prompts import BUILT_IN, fill, read_template
from proofgauge.provers.search import SearchProver
from proofgauge.provers.search.model_policy import ModelPolicy
from proofgauge.runs.allowance import Allowance
from proofgauge.workflows.model_options import ModelOptions
from proofgauge.workflows.searching import SearchOptions, Spend


class MetamathSearches:
    def __init__(self, limits: SearchOptions, folder: Path | None, tasks: Sequence[Task]) -> None:
        self._limits, self._folder = limits, folder
        for task in {task.database: task for task in tasks}.values():
            try:
                database_of(task, folder).prepare_for_search()
            except NoGrammar as cause:
                raise InputError(f"{cause}. So no search can run.") from None

    def with_no_model(
        self, name: str, checker: Checker, seeing: ModelOptions, seed: int | None
    ) -> SearchProver:
        def policy_for(session: Session, env: ProofEnv, sample: int) -> Policy:
            assert isinstance(env, MetamathProofEnv)
            noise = random.Random(f"{seed or 0} {session.task.id} {sample}") if sample else None
            return SymbolicPolicy(env, self._limits.search_time, noise)

        prover = self._limits.prover(
            name, policy_for, policy="symbolic", policy_version=POLICY_VERSION, seed=seed or 0
        )
        return dataclasses.replace(prover, search="best-first" if name == "auto" else name, batch=1)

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
        if name == "auto":
            raise InputError("the prover auto uses no --model")
        # A lane that waits for the model must wake when the checker closes.
        checker.on_close.append(model.close)
        is_chat = model.settings["api"] == "chat"
        built_in = BUILT_IN / ("metamath_step_chat.txt" if is_chat else "metamath_step.txt")
        template = read_template(asking.prompt or built_in, ("state",))
        system = [Turn("system", asking.system)] if asking.system else []
        describe = asking.metamath_describer(model, self._folder)
        ask = self._limits.asker(model, seed, allowance, spend, None if is_chat else "\n")

        def policy_for(session: Session, env: ProofEnv, sample: int) -> Policy:
            assert isinstance(env, MetamathProofEnv)
            context = describe(session.task)["header"] if "{context}" in template else ""
            hypotheses = in_brackets(env.database, env.theorem)

            def prompt(goal: Goal) -> list[Turn]:
                state = prompt_of(hypotheses, goal.text.partition("\n")[0])
                return [*system, Turn("user", fill(template, {"state": state, "context": context}))]

            return ModelPolicy(
                ask=partial(ask, session.task, sample),
                prompt=prompt,
                step_in=partial(notation_of(env.database).step_in, theorem=env.theorem),
                expansions=self._limits.expansions,
            )

        return self._limits.prover(
            name,
            policy_for,
            policy="model",
            prompt=template,
            system_prompt=asking.system,
            seed=seed,
            expansions=self._limits.expansions,
            tactics=self._limits.tactics,
            **asking.prompt_settings(asking.fit(model.window)),
            **model.settings,
        )
