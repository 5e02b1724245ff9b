"""Tasks that ask for a proof of a theorem of a Metamath database."""

import dataclasses
from collections.abc import Collection, Mapping, Sequence
from functools import partial
from typing import ClassVar

from proofgauge.core import Backend, InputError, Prover, Task, Verdict
from proofgauge.core.options.checking import BackendOptions
from proofgauge.metamath.backend import MetamathBackend
from proofgauge.metamath.proving.describe import describer
from proofgauge.metamath.proving.searches import search_prover
from proofgauge.metamath.proving.toolbox import MetamathTools
from proofgauge.provers.agent.loop import AgentProver
from proofgauge.provers.reference import ReferenceProver
from proofgauge.provers.search import SEARCHES
from proofgauge.provers.setup import ProverFactory, ProverSetup
from proofgauge.provers.whole_proof import whole_proof
from proofgauge.runs.domain import Domain, Options


def _show_premises(setup: ProverSetup) -> None:
    """A model cannot know a database's labels by heart, so by default it is shown some."""
    context = setup.model_options.context or "premises"
    setup.model_options = dataclasses.replace(setup.model_options, context=context)


def _whole_proof(setup: ProverSetup) -> Prover:
    _show_premises(setup)
    return whole_proof(setup, partial(describer, setup), "metamath_")


def _agent(setup: ProverSetup) -> Prover:
    _show_premises(setup)
    context = setup.model_options.prompt_settings(setup.open_model().window)
    return AgentProver(
        setup, MetamathTools, partial(describer, setup), "metamath_agent.txt", context
    )


class Metamath(Domain):
    name = "Metamath"
    provers: ClassVar[Mapping[str, ProverFactory]] = {
        "whole-proof": _whole_proof,
        "repair": _whole_proof,
        "agent": _agent,
        **dict.fromkeys(["auto", *SEARCHES], search_prover),
        "reference": ReferenceProver,
    }
    toolbox_type = MetamathTools
    settings_field = "metamath_settings"
    training_methods = ("holophrasm", "gpt-f", "generator", "refactor")

    def claims(self, task: Task) -> bool:
        return task.database is not None

    def validate(self, task: Task, given: Collection[str]) -> None:
        if task.instruction is not None or task.header or task.source:
            raise ValueError("a Metamath task has no `header`, `source` or `files`")

    def repeats_reference(self, task: Task, answer: str, verdict: Verdict) -> bool:
        return task.is_repeated_by(answer, ["```", "```metamath"])

    def configure(self, options: Options) -> Options:
        if (
            options.backend not in ("auto", "metamath")
            or options.allow_axiom
            or options.allow_native
        ):
            raise InputError("--backend, --allow-axiom and --allow-native are for Lean tasks")
        if options.confirm_with or options.export_proofs:
            raise InputError("--confirm-with and --export-proofs are for Lean tasks")
        return dataclasses.replace(options, backend="metamath")

    def open_backend(
        self, options: BackendOptions, tasks: Sequence[Task], is_public: bool = False
    ) -> Backend:
        return MetamathBackend(options, is_public)
