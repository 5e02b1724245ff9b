"""What a prover is made from."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TypeVar

from proofgauge.core import Backend, Model, Prover, Task, Turn
from proofgauge.core.options.agent import AgentOptions
from proofgauge.core.options.checking import LocalOptions
from proofgauge.core.options.search import SearchOptions
from proofgauge.models.options import PROOF_TOKENS, ModelOptions

Own = TypeVar("Own", bound=Backend)


@dataclass(kw_only=True)
class ProverSetup(ExitStack):
    """The tasks and the flags of a run. It closes the model and the back end that it opens."""

    name: str
    tasks: Sequence[Task]
    seed: int | None = None
    search: SearchOptions = field(default_factory=SearchOptions)
    model_options: ModelOptions = field(default_factory=ModelOptions)
    options: LocalOptions = field(default_factory=LocalOptions)
    rounds: int = 2
    repair_prompt: Path | None = None
    agent: AgentOptions = field(default_factory=AgentOptions)
    # None where answers are only sampled.
    open_backend: Callable[[], Backend] | None = None
    model: Model | None = None
    # For a prover whose attempts each keep a process between calls: how many may be under way.
    at_once: int | None = None

    def __post_init__(self) -> None:
        super().__init__()

    @cached_property
    def backend(self) -> Backend | None:
        """Opened late, so that a wrong flag is told before Lean is started or installed."""
        return self.enter_context(closing(self.open_backend())) if self.open_backend else None

    def use_backend(self, backend: Own) -> Own:
        """For a command that needs one of a certain class."""
        self.backend = self.enter_context(closing(backend))
        return backend

    def open_model(self, usual_tokens: int = PROOF_TOKENS) -> Model:
        """A prover that will call `generate` calls this first."""
        if self.model is None:
            self.model = self.enter_context(closing(self.model_options.open_model(usual_tokens)))
        return self.model

    @property
    def system(self) -> list[Turn]:
        """What a conversation starts with."""
        return [Turn("system", self.model_options.system)] if self.model_options.system else []


ProverFactory = Callable[[ProverSetup], Prover]
