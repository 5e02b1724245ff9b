import logging
from dataclasses import dataclass
from pathlib import Path

from proofgauge.core import Task
from proofgauge.core.lean_text import release_of
from proofgauge.lean.checker import DEFAULT_ANSWER_MEMORY_MB, DEFAULT_TIMEOUT, LeanChecker
from proofgauge.lean.mathlib import mathlib_for
from proofgauge.lean.selftest import prove_worker_once
from proofgauge.lean.workspace import open_workspace, project_of

log = logging.getLogger("proofgauge")


@dataclass(frozen=True, kw_only=True)
class CheckerOptions:
    """How answers are checked.

    Parameters
    ----------
    project
        The Lake project whose toolchain and build the tasks import.
    jobs
        Checks at a time. Default: all cores.
    timeout
        Seconds of CPU time for one check.
    answer_memory_mb
        Memory for one check. An answer that needs more is rejected.
    memory_mb
        Memory for all workers together. Default: three quarters of the machine's.
    allow_axiom
        An axiom of the imports that proofs may use. Repeat it for more.
    allow_native
        Accept native_decide, where its claim holds when evaluated again.
    no_sandbox
        Run tasks and answers with all your rights, on a system that has no sandbox.
    """

    project: Path | None = None
    jobs: int | None = None
    timeout: float = DEFAULT_TIMEOUT
    answer_memory_mb: int = DEFAULT_ANSWER_MEMORY_MB
    memory_mb: int | None = None
    allow_axiom: tuple[str, ...] = ()
    allow_native: bool = False
    no_sandbox: bool = False

    def start(self, tasks: list[Task] | None = None, *, untested: bool = False) -> LeanChecker:
        """The caller closes it."""
        workspace = open_workspace(
            self.project or project_of(tasks or []) or mathlib_for(tasks or [])
        )
        ours = workspace.toolchain.version
        for theirs in sorted({task.toolchain for task in tasks or [] if task.toolchain}):
            if release_of(theirs) != release_of(ours):
                log.warning(
                    "Some tasks were made for Lean %s, and are checked on %s.", theirs, ours
                )
        checker = LeanChecker(
            workspace,
            jobs=self.jobs,
            timeout=self.timeout,
            answer_memory_mb=self.answer_memory_mb,
            memory_mb=self.memory_mb,
            allow_axioms=self.allow_axiom,
            allow_native=self.allow_native,
            sandbox=not self.no_sandbox,
        )
        try:
            if not untested:
                prove_worker_once(checker, not self.no_sandbox)
        except BaseException:
            checker.close()
            raise
        return checker
