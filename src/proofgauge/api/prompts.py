"""What `generate` would ask about a task, for callers that bring their own model."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from types import SimpleNamespace
from typing import Any, cast

from proofgauge.core import Reply, Task, Turn
from proofgauge.core.model import estimate_tokens
from proofgauge.core.options.checking import LocalOptions
from proofgauge.domains import domain_of_all
from proofgauge.models.options import ModelOptions
from proofgauge.provers.setup import ProverSetup
from proofgauge.provers.whole_proof import WholeProofProver

# All that a prover needs to know of a model in order to write its prompts.
ANY_CHAT_MODEL: Any = SimpleNamespace(
    window=None, settings={"api": "chat"}, count_tokens=estimate_tokens
)


class Prompter:
    def __init__(
        self,
        tasks: Sequence[Task],
        project: Path | None = None,
        context_tokens: int | None = None,
        template: Path | None = None,
    ) -> None:
        name, factory = next(iter(domain_of_all(tasks).provers.items()))
        setup = ProverSetup(
            name=name,
            tasks=tasks,
            model_options=ModelOptions(context_tokens=context_tokens, prompt=template),
            options=LocalOptions(project=project),
            model=ANY_CHAT_MODEL,
        )
        self._prover = cast(WholeProofProver, factory(setup))

    def values(self, task: Task) -> Mapping[str, str]:
        """Those that a template may name."""
        return self._prover.describe(task)

    def prompt(self, task: Task) -> str:
        asked: list[Turn] = []

        def listen(turns: Sequence[Turn]) -> Reply:
            asked.extend(turns)
            return Reply(text="")

        self._prover.attempt(cast(Any, SimpleNamespace(task=task)), 0, cast(Any, listen))
        return asked[-1].content
