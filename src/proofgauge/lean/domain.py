"""Tasks that ask for a proof of a Lean statement."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import ClassVar

from proofgauge.core import Backend, InputError, Prover, Task, Verdict
from proofgauge.core.options.checking import BackendOptions
from proofgauge.lean.checking.choosing import open_lean, project_for
from proofgauge.lean.proving.auto import AutoProver
from proofgauge.lean.proving.provers import (
    agent_prover,
    search_prover,
    sketch_prover,
    whole_proof_prover,
)
from proofgauge.lean.proving.queries import QUERIES
from proofgauge.lean.syntax.holes import has_several_holes
from proofgauge.lean.toolchain.staleness import one_for_each_import_list
from proofgauge.lean.tools.toolbox import LeanTools
from proofgauge.provers.reference import ReferenceProver
from proofgauge.provers.search import SEARCHES
from proofgauge.provers.setup import ProverFactory, ProverSetup
from proofgauge.runs.domain import Domain, Options


def _search_of_one_goal(setup: ProverSetup) -> Prover:
    """It could never pass a task with further holes, and that would count as its failure."""
    if task := next((task for task in setup.tasks if has_several_holes(task)), None):
        raise InputError(
            f"task {task.id!r} has several holes, and `{setup.name}` searches for one proof: "
            "use auto, whole-proof or repair"
        )
    return search_prover(setup)


class LeanProofs(Domain):
    name = "Lean"
    provers: ClassVar[Mapping[str, ProverFactory]] = {
        "whole-proof": whole_proof_prover,
        "repair": whole_proof_prover,
        "agent": agent_prover,
        "sketch": sketch_prover,
        "auto": lambda setup: AutoProver(float(setup.search.search_time), setup.seed or 0),
        **dict.fromkeys(SEARCHES, _search_of_one_goal),
        "reference": ReferenceProver,
    }
    queries = QUERIES
    toolbox_type = LeanTools
    settings_field = "settings"
    training_methods = ("next-tactic",)
    is_lean_source = True

    def claims(self, task: Task) -> bool:
        return True

    def validate(self, task: Task, given: Collection[str]) -> None:
        if "statement" not in given:
            raise ValueError("Object missing required field `statement`")
        if not task.statement.strip():
            raise ValueError("`statement` is empty")
        if task.official_answers and task.definition_rule not in (None, "answer"):
            raise ValueError("`official_answers` needs the `definition_rule` `answer`")

    def repeats_reference(self, task: Task, answer: str, verdict: Verdict) -> bool:
        is_by_cases = task.reference_proof.startswith("|")
        openings = [""] if is_by_cases else [":=", "by", "```", "```lean", "```lean4"]
        return task.is_repeated_by(answer, openings)

    def open_backend(
        self, options: BackendOptions, tasks: Sequence[Task], is_public: bool = False
    ) -> Backend:
        return open_lean(options, tasks)

    def for_nodes(self, options: Options, tasks: Sequence[Task]) -> tuple[Options, Sequence[Task]]:
        """A node sees by these few tasks whether its build is stale."""
        if project := project_for(options, tasks):
            return replace(options, project=project.resolve()), one_for_each_import_list(tasks)
        return options, []
