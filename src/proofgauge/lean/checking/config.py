"""What the user allows, which is the same for every back end."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from proofgauge.core import InputError, Settings, SetupError
from proofgauge.core.machine import usable_cores
from proofgauge.core.options.checking import DEFAULT_ANSWER_MEMORY_MB, DEFAULT_TIMEOUT, LocalOptions
from proofgauge.lean.sandbox.limits import MB, Budget, Limits, usable_memory

STANDARD_AXIOMS = ("propext", "Classical.choice", "Quot.sound")


class NoSandbox(SetupError):
    def __init__(self, missing: str) -> None:
        super().__init__(
            f"There is no sandbox here: {missing}. Tasks and answers are programs. "
            "To let them run with all your rights, pass --no-sandbox (sandbox=False in Python)."
        )
        self.missing = missing


@dataclass(frozen=True, kw_only=True)
class CheckConfig:
    timeout: float = DEFAULT_TIMEOUT
    answer_memory_mb: int = DEFAULT_ANSWER_MEMORY_MB
    axioms: tuple[str, ...] = ()
    native: bool = False
    sandbox: bool = True
    confirm_with: Path | None = None
    export_proofs: Path | None = None
    # These change speed, and not what is accepted.
    first_error: bool = False
    jobs: int | None = None
    memory_mb: int | None = None

    @staticmethod
    def of(options: LocalOptions) -> "CheckConfig":
        return CheckConfig(
            timeout=options.timeout,
            answer_memory_mb=options.answer_memory_mb,
            axioms=options.allow_axiom,
            native=options.allow_native,
            sandbox=not options.no_sandbox,
            confirm_with=options.confirm_with,
            export_proofs=options.export_proofs,
            first_error=options.first_error,
            jobs=options.jobs,
            memory_mb=options.memory_mb,
        )

    def __post_init__(self) -> None:
        if "sorryAx" in self.axioms:
            raise InputError("`sorryAx` cannot be allowed")

    @property
    def memory(self) -> int:
        return self.answer_memory_mb * MB

    @property
    def replay_guarantee(self) -> str:
        return "replay" if self.sandbox else "replay-unsandboxed"

    @property
    def for_contexts(self) -> Limits:
        """A short limit for answers must not break the tasks."""
        return Limits(max(self.timeout, 5 * DEFAULT_TIMEOUT), max(self.memory, 8192 * MB))

    def require_sandbox(self, why_missing: Callable[[], str | None]) -> None:
        if self.sandbox and (missing := why_missing()):
            raise NoSandbox(missing)

    def budget(self) -> Budget:
        total = self.memory_mb * MB if self.memory_mb else usable_memory() * 3 // 4
        return Budget(total, self.memory, self.jobs or usable_cores())

    def settings(self, lean: str, project_build: str | None, guarantee: str) -> Settings:
        return {
            "lean": lean,
            "project_build": project_build,
            "timeout": float(self.timeout),
            "answer_memory_mb": self.answer_memory_mb,
            "allow_axioms": sorted(set(self.axioms)),
            "allow_native": self.native,
            "guarantee": guarantee,
        }
