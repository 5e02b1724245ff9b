"""All that the loop, the server and the cluster know of a kind of task."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any, ClassVar, TypeVar

from proofgauge.core import Backend, InputError, Task, Verdict
from proofgauge.core.options.checking import BackendOptions, LocalOptions
from proofgauge.provers.agent.toolbox import Toolbox
from proofgauge.provers.setup import ProverFactory

Options = TypeVar("Options", bound=LocalOptions)


class Domain(ABC):
    # As in "there are Lean tasks".
    name: str
    # By the name that --prover takes. `generate` uses the first.
    provers: ClassVar[Mapping[str, ProverFactory]]
    # The union of its `Query` types.
    queries: Any = None
    # An agent's tools.
    toolbox_type: type[Toolbox]
    # The field of a server's /v1/info that has its settings.
    settings_field: str
    # What `train --method` takes for it, with the default first.
    training_methods: Sequence[Any] = ()
    # Whether a task is Lean source, as other tools' formats and servers need.
    is_lean_source = False
    # Whether a verdict depends on the reference, and a judge needs the task later.
    is_judged = False

    @abstractmethod
    def claims(self, task: Task) -> bool:
        """It is asked only about tasks that no earlier domain has claimed."""

    @abstractmethod
    def validate(self, task: Task, given: Collection[str]) -> None:
        """Raises `ValueError`. `given` names the fields of the task's row."""

    @abstractmethod
    def repeats_reference(self, task: Task, answer: str, verdict: Verdict) -> bool: ...

    @abstractmethod
    def open_backend(
        self, options: BackendOptions, tasks: Sequence[Task], is_public: bool = False
    ) -> Backend:
        """On this machine. A public one takes further tasks from strangers."""

    def require_final_verdicts(self) -> None:
        if self.is_judged:
            raise InputError(f"--first-success is not for {self.name} tasks: a judge comes later")

    def configure(self, options: Options) -> Options:
        """For a command that has only tasks of this domain. It refuses the flags of others."""
        return options

    def for_nodes(self, options: Options, tasks: Sequence[Task]) -> tuple[Options, Sequence[Task]]:
        """What `open_backend` is given on another machine of a cluster."""
        return replace(options, project=options.project and options.project.resolve()), []
