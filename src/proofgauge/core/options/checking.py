from dataclasses import dataclass
from pathlib import Path
from typing import Literal, get_args

from proofgauge.core.errors import InputError

DEFAULT_TIMEOUT = 60.0
DEFAULT_ANSWER_MEMORY_MB = 2048
BackendName = Literal["auto", "worker", "portable", "weak", "kimina", "metamath"]
EditRule = Literal["strict", "ape-bench"]
Dependents = Literal["several", "always"]


@dataclass(frozen=True, kw_only=True)
class LocalOptions:
    """How answers are checked.

    Parameters
    ----------
    project
        The Lake project whose toolchain and build the tasks import. For Metamath tasks, the
        database or its folder, if it has moved.
    jobs
        Checks at a time. Default: all cores.
    timeout
        Seconds of CPU time for one check.
    answer_memory_mb
        Memory for one check. An answer that needs more is rejected.
    memory_mb
        Memory for all workers together. Default: three quarters of the machine's.
    first_error
        Stop a Lean proof at its first error. It is faster, and gives fewer messages.
    allow_axiom
        An axiom of the imports that proofs may use. Repeat it for more.
    allow_native
        Accept native_decide, where its claim holds when evaluated again.
    confirm_with
        A second kernel, such as lean4lean or nanoda_bin, that must confirm each accepted proof.
    export_proofs
        A folder to write each accepted proof to, in lean4export's format.
    no_sandbox
        Run tasks and answers with all your rights, on a system that has no sandbox.
    backend
        worker, portable (the lean command, with a replay) or weak (with none). Default: the
        first that works. kimina makes --server use Kimina's routes. metamath starts no Lean.
    allow_weak
        Use a back end that cannot replay proofs, and so can be fooled. Its scores are marked.
    """

    project: Path | None = None
    jobs: int | None = None
    timeout: float = DEFAULT_TIMEOUT
    answer_memory_mb: int = DEFAULT_ANSWER_MEMORY_MB
    memory_mb: int | None = None
    first_error: bool = False
    allow_axiom: tuple[str, ...] = ()
    allow_native: bool = False
    confirm_with: Path | None = None
    export_proofs: Path | None = None
    no_sandbox: bool = False
    backend: BackendName = "auto"
    allow_weak: bool = False

    def __post_init__(self) -> None:
        numbers = {
            "jobs": self.jobs,
            "timeout": self.timeout,
            "answer memory": self.answer_memory_mb,
            "memory": self.memory_mb,
        }
        for name, value in numbers.items():
            if value is not None and not 0 < value < 1e9:
                raise InputError(f"{name} must be a positive number under a billion, not {value}")
        if self.backend not in get_args(BackendName):
            raise InputError(f"there is no back end {self.backend!r}")


@dataclass(frozen=True, kw_only=True)
class BackendOptions(LocalOptions):
    """How answers of any kind are checked on one machine.

    Parameters
    ----------
    edit_rule
        For edits. ape-bench asks only for no error and no warning at all, and can be fooled.
    dependents
        For edits: rebuild the files that import the edited ones always, or only where there are
        several. That is faster, and may accept an edit of one file that breaks another.
    """

    edit_rule: EditRule = "strict"
    dependents: Dependents = "always"

    def __post_init__(self) -> None:
        super().__post_init__()
        for name, kind in (("edit_rule", EditRule), ("dependents", Dependents)):
            if getattr(self, name) not in get_args(kind):
                raise InputError(f"{name} must be {' or '.join(get_args(kind))}")


@dataclass(frozen=True, kw_only=True)
class CheckerOptions(BackendOptions):
    """How and where answers are checked.

    Parameters
    ----------
    server
        The URL of a proofgauge or Kimina server to check on. Its key is read from
        PROOFGAUGE_API_KEY.
    ray
        The address of a Ray cluster to check on: auto, or HOST:PORT. --jobs and --memory-mb then
        hold for each node.
    """

    server: str | None = None
    ray: str | None = None
