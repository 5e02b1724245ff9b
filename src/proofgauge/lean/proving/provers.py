"""From flags to a prover of Lean theorems."""

import dataclasses
import logging
import textwrap
from collections.abc import Callable, Mapping
from contextlib import ExitStack, closing
from functools import lru_cache, partial

from proofgauge.core import Backend, Generate, InputError, Prover, Session, SetupError, Task, Turn
from proofgauge.core.options.context import Sight
from proofgauge.core.progress import progress
from proofgauge.core.search import EnvFault, Goal, Policy
from proofgauge.lean.checking.backend import LocalBackend
from proofgauge.lean.checking.choosing import open_worker
from proofgauge.lean.proving.context import Fitter, fit_for
from proofgauge.lean.proving.demands import demands
from proofgauge.lean.proving.describe import describe
from proofgauge.lean.proving.policy import POLICY_VERSION, DefaultPolicy
from proofgauge.lean.proving.premises import ImportedPremises, PremiseContext
from proofgauge.lean.proving.proof_env import LeanProofEnv
from proofgauge.lean.proving.queries import ProofSoFar
from proofgauge.lean.proving.tactic_prompt import END, tactic_in, tactic_prompt
from proofgauge.lean.syntax.text import declarations
from proofgauge.lean.toolchain.workspace import header_reader
from proofgauge.lean.tools.sketch_prover import SketchProver
from proofgauge.lean.tools.toolbox import LeanTools
from proofgauge.models.options import warn_of_seen
from proofgauge.provers.agent.loop import AgentProver
from proofgauge.provers.search import SearchProver, noise_for
from proofgauge.provers.search.model_policy import ModelPolicy, StepModel
from proofgauge.provers.setup import ProverSetup
from proofgauge.provers.whole_proof import Describe, whole_proof

log = logging.getLogger("proofgauge")


def name_of(task: Task) -> str:
    """In full, where the task's id tells the namespace."""
    written = next((d.full_name for d in reversed(declarations(task.statement))), "")
    from_id = task.id.partition(":")[2]
    return from_id if written and from_id.endswith(written) else written


def _header_reader(setup: ProverSetup) -> Callable[[Task], str]:
    if isinstance(setup.backend, LocalBackend):
        return setup.backend.workspace.header_of
    header_of = header_reader(setup.tasks, setup.options.project)
    # A source that has moved is told before the model is asked.
    for task in setup.tasks:
        header_of(task)
    return header_of


def whole_proof_prover(setup: ProverSetup) -> Prover:
    return whole_proof(setup, partial(_describer, setup))


def agent_prover(setup: ProverSetup) -> Prover:
    context = setup.model_options.prompt_settings(setup.open_model().window)
    _require_queries(setup, "an agent")
    context |= {"search_time": setup.search.search_time, "search_steps": setup.search.search_steps}
    return AgentProver(setup, LeanTools, partial(_describer, setup), "lean_agent.txt", context)


def sketch_prover(setup: ProverSetup) -> Prover:
    describe = _describer(setup)
    # Each search keeps a process for its states.
    setup.at_once = setup.model_options.concurrency
    return SketchProver(setup, describe, _with_default_policy(setup))


def _require_queries(setup: ProverSetup, who: str) -> Backend:
    if not (setup.backend and setup.backend.answers_queries):
        raise InputError(f"{who} needs the worker, here or at a proofgauge server")
    return setup.backend


def _describer(setup: ProverSetup) -> Describe:
    options, header_of, premises = setup.model_options, _header_reader(setup), _retrieved(setup)
    fit = fit_for(options, setup.open_model()) if options.context != "state" else None
    # A task's samples come one after another.
    described = lru_cache(256)(
        lambda name, statement, informal, header: describe(
            statement, informal, header, fit, premises.get(name, ())
        )
    )
    return lambda task: (
        described(task.id, task.statement, task.informal, header_of(task)) | demands(task)
    )


def _retrieved(setup: ProverSetup) -> Mapping[str, list[str]]:
    """By task. It starts a worker here if the run's back end has none."""
    options, backend = setup.model_options, setup.backend
    imported = ImportedPremises(options, options.context or "file", backend.jobs if backend else 4)
    if options.context != "premises":
        return {}

    def retrieve(session: Session) -> list[str]:
        task = session.task
        try:
            with closing(LeanProofEnv(session, lemma_index=False)) as env:
                return PremiseContext(env, imported).premises_in_words(
                    name_of(task), options.premises
                )
        except EnvFault as fault:
            if session.check("").reason != "broken_task":
                raise SetupError(f"no premises could be retrieved for {task.id}: {fault}") from None
            log.warning("%s does not elaborate, so it gets no premises.", task.id)
            return []

    with ExitStack() as stack:
        if not (backend and backend.answers_queries):
            here = dataclasses.replace(setup.options, backend="auto")
            backend = stack.enter_context(closing(open_worker(here, "retrieval", setup.tasks)))
        found = backend.gather([(task, retrieve) for task in setup.tasks], progress, "Retrieving")
    return {task.id: premises for task, premises in zip(setup.tasks, found, strict=True)}


def search_prover(setup: ProverSetup) -> SearchProver[LeanProofEnv]:
    return (_with_model if setup.model_options.model else _with_default_policy)(setup)


def _imported_for_search(setup: ProverSetup, usual: Sight) -> ImportedPremises:
    options, backend = setup.model_options, _require_queries(setup, "a search")
    return ImportedPremises(options, options.context or usual, backend.jobs)


def _with_default_policy(setup: ProverSetup) -> SearchProver[LeanProofEnv]:
    options = setup.model_options
    if options.without and not setup.model:
        raise InputError("--without is for a model's prompts")
    sight, imported = options.context or "premises", _imported_for_search(setup, "premises")

    def policy_for(session: Session, env: LeanProofEnv, sample: int, _: Generate) -> Policy:
        noise, name = noise_for(setup.seed, session.task, sample), name_of(session.task)
        return DefaultPolicy(env, PremiseContext(env, imported), sight, name, noise)

    settings = {
        "policy": "default",
        "policy_version": POLICY_VERSION,
        "context": sight,
        "retriever": options.retriever,
        "seed": setup.seed or 0,
    }
    open_env = partial(LeanProofEnv, records=sight != "state")
    return SearchProver(setup.name, setup.search, open_env, policy_for, settings)


def _with_model(setup: ProverSetup) -> SearchProver[LeanProofEnv]:
    steps = StepModel(setup, ["next-tactic"], "next_tactic", END)
    options, imported = setup.model_options, _imported_for_search(setup, "file")
    fit, header_of = fit_for(options, steps.model), _header_reader(setup)
    if record := options.record:
        warn_of_seen(record, setup.tasks)

    def policy_for(session: Session, env: LeanProofEnv, _: int, generate: Generate) -> Policy:
        task, header, so_far = session.task, header_of(session.task), env.ask(ProofSoFar())
        fitter = Fitter(header, fit) if options.context != "state" else None
        before = fitter.before(len(header), task.statement) if fitter else ""
        premises = []
        if options.context == "premises":
            premises = PremiseContext(env, imported).premises_in_words(
                name_of(task), options.premises
            )

        def prompt(goal: Goal) -> list[Turn]:
            taken = "".join(textwrap.indent(f"{step}\n", "  ") for step in env.steps_to(goal))
            context = before + fitter.cut_to_size(so_far + taken) if fitter else ""
            text = tactic_prompt(steps.template, goal.text, context, premises)
            return [*setup.system, Turn("user", text)]

        return ModelPolicy(
            ask=steps.asker(generate),
            prompt=prompt,
            step_in=tactic_in,
            expansions=setup.search.expansions,
        )

    return SearchProver(setup.name, setup.search, LeanProofEnv, policy_for, steps.settings)
