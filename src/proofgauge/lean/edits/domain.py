"""Tasks that ask for an edit of a Lean project's files."""

import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import ClassVar

from proofgauge.core import Backend, Prover, Task, Verdict
from proofgauge.core.options.checking import BackendOptions
from proofgauge.lean.edits.agent import EditToolbox, edit_agent
from proofgauge.lean.edits.backend import EditBackend
from proofgauge.lean.edits.prompts import shown_files
from proofgauge.lean.edits.tools import UseTool
from proofgauge.lean.proving.context import fit_for
from proofgauge.lean.toolchain.workspace import project_of
from proofgauge.provers.prompts import BUILT_IN, read_template
from proofgauge.provers.reference import ReferenceProver
from proofgauge.provers.setup import ProverFactory, ProverSetup
from proofgauge.provers.whole_proof import WholeProofProver
from proofgauge.runs.domain import Domain, Options

CONTEXT_TOKENS = 64_000


def _patch_prover(setup: ProverSetup) -> Prover:
    options = setup.model_options
    fit = fit_for(options, setup.open_model(), CONTEXT_TOKENS)
    return WholeProofProver(
        describe=lambda t: {"instruction": t.instruction or "", "files": shown_files(t, fit)},
        template=read_template(options.prompt or BUILT_IN / "patch.txt", ("instruction",)),
        system=options.system,
        seed=setup.seed,
        context={"prover": "patch", "context_tokens": fit.tokens},
    )


def _changed_lines(diff: str) -> Counter[str]:
    lines = re.findall(r"^(?!\+\+\+ |--- )[+-].*\S", diff, re.MULTILINE)
    return Counter("".join(line.split()) for line in lines)


class LeanEdits(Domain):
    name = "edit"
    provers: ClassVar[Mapping[str, ProverFactory]] = {
        "patch": _patch_prover,
        "agent": edit_agent,
        "reference": ReferenceProver,
    }
    queries = UseTool
    toolbox_type = EditToolbox
    settings_field = "edit_settings"
    is_judged = True

    def claims(self, task: Task) -> bool:
        return task.instruction is not None

    def validate(self, task: Task, given: Collection[str]) -> None:
        if not (task.instruction and task.instruction.strip() and task.files):
            raise ValueError("an edit needs an `instruction` and `files`")

    def repeats_reference(self, task: Task, answer: str, verdict: Verdict) -> bool:
        diff = verdict.edit.diff if verdict.edit else answer
        return bool(task.reference) and _changed_lines(diff) == _changed_lines(task.reference or "")

    def open_backend(
        self, options: BackendOptions, tasks: Sequence[Task], is_public: bool = False
    ) -> Backend:
        return EditBackend(options, tasks, is_public)

    def for_nodes(self, options: Options, tasks: Sequence[Task]) -> tuple[Options, Sequence[Task]]:
        return super().for_nodes(replace(options, project=options.project or project_of(tasks)), [])
