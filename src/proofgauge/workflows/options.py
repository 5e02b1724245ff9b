import dataclasses
import functools
import logging
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Self, get_args

from proofgauge.core import Checker, InputError, Task
from proofgauge.core.lean_text import release_of
from proofgauge.core.machine import usable_cores
from proofgauge.editing.checker import EditChecker
from proofgauge.editing.session import EditRules
from proofgauge.lean.backends import Local, Witness, open_local
from proofgauge.lean.checker import LeanChecker, LocalChecker
from proofgauge.lean.mathlib import mathlib_for
from proofgauge.lean.rules import DEFAULT_ANSWER_MEMORY_MB, DEFAULT_TIMEOUT, Rules
from proofgauge.lean.toolchain import default_toolchain
from proofgauge.lean.workspace import header_of, open_workspace, project_of
from proofgauge.metamath.checker import MetamathChecker

log = logging.getLogger("proofgauge")
Backend = Literal["auto", "worker", "portable", "weak", "kimina", "metamath"]
Dependents = Literal["several", "always"]


def require_positive(flag: str, value: float) -> None:
    if not 0 < value < math.inf:
        raise InputError(f"{flag} must be a positive number, not {value}")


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
    allow_axiom: tuple[str, ...] = ()
    allow_native: bool = False
    confirm_with: Path | None = None
    export_proofs: Path | None = None
    no_sandbox: bool = False
    backend: Backend = "auto"
    allow_weak: bool = False

    @property
    def rules(self) -> Rules:
        return Rules(
            timeout=self.timeout,
            answer_memory_mb=self.answer_memory_mb,
            axioms=self.allow_axiom,
            native=self.allow_native,
            sandbox=not self.no_sandbox,
            confirm_with=self.confirm_with,
            export_proofs=self.export_proofs,
            jobs=self.jobs,
            memory_mb=self.memory_mb,
        )

    @property
    def local_backend(self) -> Local:
        if self.backend == "kimina":
            raise InputError("--backend kimina needs --server")
        if self.backend == "metamath":
            raise InputError("the back end metamath checks no Lean")
        if self.backend not in get_args(Backend):
            raise InputError(f"there is no back end {self.backend!r}")
        return self.backend

    def project_for(self, tasks: Sequence[Task]) -> Path | None:
        return self.project or project_of(tasks) or mathlib_for(tasks)

    def start_here(
        self, tasks: Sequence[Task] = (), witness: Witness | None = None
    ) -> LocalChecker:
        """The caller closes it."""
        if tasks and tasks[0].database:
            raise InputError("this is for Lean tasks, and these are Metamath's")
        rules, backend = self.rules, self.local_backend
        workspace = open_workspace(self.project_for(tasks))
        _warn_of_other_leans(tasks, workspace.toolchain.version)
        return open_local(workspace, rules, backend, self.allow_weak, witness, tasks)

    def start_metamath(self, discreet: bool = False) -> MetamathChecker:
        """The caller closes it."""
        rules = self.rules
        # Beside Lean, the project is Lean's.
        folder = self.project if self.backend == "metamath" else None
        return MetamathChecker(rules.jobs or usable_cores(), rules.timeout, folder, discreet)

    def for_tasks(self, tasks: Sequence[Task]) -> Self:
        """With the back end that their language needs."""
        if len({bool(task.database) for task in tasks}) > 1:
            raise InputError("there are both Lean and Metamath tasks, which must be run apart")
        if not (tasks and tasks[0].database):
            if tasks and self.backend == "metamath":
                raise InputError("the back end metamath checks no Lean")
            return self
        if self.backend not in ("auto", "metamath") or self.allow_axiom or self.allow_native:
            raise InputError("--backend, --allow-axiom and --allow-native are for Lean tasks")
        if self.confirm_with or self.export_proofs:
            raise InputError("--confirm-with and --export-proofs are for Lean tasks")
        return dataclasses.replace(self, backend="metamath")

    def start_worker(self, purpose: str, tasks: Sequence[Task] = ()) -> LeanChecker:
        """For what only the forking worker can do. The caller closes it."""
        if self.backend not in ("auto", "worker"):
            raise InputError(f"{purpose} needs the worker, and not the back end {self.backend}")
        checker = dataclasses.replace(self, backend="worker").start_here(tasks)
        assert isinstance(checker, LeanChecker)
        return checker


@dataclass(frozen=True, kw_only=True)
class CheckerOptions(LocalOptions):
    """How and where answers are checked.

    Parameters
    ----------
    server
        The URL of a proofgauge or Kimina server to check on. Its key is read from
        PROOFGAUGE_API_KEY.
    ray
        The address of a Ray cluster to check on: auto, or HOST:PORT. --jobs and --memory-mb then
        hold for each node.
    edit_rule
        For edits. ape-bench asks only for no error and no warning at all, and can be fooled.
    dependents
        For edits: rebuild the files that import the edited ones always, or only where there are
        several. That is faster, and may accept an edit of one file that breaks another.
    """

    server: str | None = None
    ray: str | None = None
    edit_rule: Literal["strict", "ape-bench"] = "strict"
    dependents: Dependents = "always"

    def start_for_edits(self, tasks: Sequence[Task], lanes: int = 0) -> EditChecker:
        """The caller closes it."""
        if self.server or self.ray or self.backend not in ("auto", "worker") or self.allow_native:
            raise InputError(
                "edits are checked by the worker on this machine, with no --allow-native"
            )
        rules = EditRules(self.edit_rule, self.dependents)
        return EditChecker(self.project or project_of(tasks), self.rules, rules, lanes)

    def start(self, tasks: Sequence[Task] = ()) -> Checker:
        """The caller closes it."""
        checker: Checker
        options = self.for_tasks(tasks)
        is_metamath = options.backend == "metamath"
        if is_metamath and self.ray is not None:
            raise InputError("Metamath answers are checked faster here than sent: leave out --ray")
        if is_metamath and self.server is None:
            return options.start_metamath()
        if tasks and tasks[0].is_edit:
            return self.start_for_edits(tasks)
        if self.server is not None and self.ray is not None:
            raise InputError("choose one of --server and --ray")
        if self.server is not None:
            from proofgauge.remote.servers import open_server

            if self.backend not in ("auto", "kimina", "metamath"):
                raise InputError("a server chooses its own back end: leave out --backend")
            if self.confirm_with or self.export_proofs:
                raise InputError("--confirm-with and --export-proofs are the server's to be given")
            headers = header_reader(tasks, self.project)
            as_kimina = self.backend == "kimina"
            checker = open_server(
                self.server, self.rules, headers, as_kimina, self.allow_weak, is_metamath
            )
        elif self.ray is not None:
            from proofgauge.remote.cluster import ClusterChecker

            checker = ClusterChecker(
                self.ray,
                self.project_for(tasks),
                self.rules,
                self.local_backend,
                self.allow_weak,
                tasks,
            )
        else:
            return self.start_here(tasks)
        _warn_of_other_leans(tasks, checker.settings.get("lean", ""))
        return checker


def header_reader(tasks: Sequence[Task], project: Path | None) -> Callable[[Task], str]:
    """Only a task that points into the toolchain's sources makes this look for a Lean."""
    sources = functools.cache(lambda: default_toolchain().sources)
    root = functools.cache(lambda: project or project_of([task for task in tasks if task.source]))
    return lambda task: header_of(task, sources, root() if task.source else None)


def _warn_of_other_leans(tasks: Sequence[Task], ours: str) -> None:
    for theirs in sorted({task.toolchain for task in tasks if task.toolchain}):
        if release_of(theirs) != release_of(ours):
            log.warning("Some tasks were made for Lean %s, and are checked on %s.", theirs, ours)
