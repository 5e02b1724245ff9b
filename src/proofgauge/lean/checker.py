"""The back end of choice: lanes over one tree of forking workers."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from functools import cached_property, partial
from pathlib import Path
from typing import TypeVar

from proofgauge.core import Checker, InputError, Session, Settings, Task
from proofgauge.core.machine import spare_files
from proofgauge.core.pool import Opener
from proofgauge.lean.build import missing_sandbox, worker_for
from proofgauge.lean.confirming import Confirmer
from proofgauge.lean.nodes import PLAIN, Context
from proofgauge.lean.process import Family
from proofgauge.lean.project_files import native_libraries, readable_for
from proofgauge.lean.rules import Rules
from proofgauge.lean.sandboxed import Program
from proofgauge.lean.sat import solve
from proofgauge.lean.session import LeanSession
from proofgauge.lean.staleness import BuildWatch
from proofgauge.lean.tree import Tree
from proofgauge.lean.workspace import Workspace

T = TypeVar("T")


def start_family(
    workspace: Workspace, rules: Rules, closed: threading.Event, *also_readable: Path
) -> Family:
    solver = Program(workspace.toolchain.prefix / "bin" / "cadical", rules.sandbox, closed)
    return Family(
        worker_for(workspace.toolchain),
        workspace,
        rules.sandbox,
        partial(solve, solver),
        *also_readable,
    )


class LocalChecker(Checker):
    """One that runs Lean on this machine."""

    description: str

    def __init__(self, workspace: Workspace, rules: Rules) -> None:
        self.workspace = workspace
        self.rules = rules
        self.budget = rules.budget()
        self.builds = BuildWatch(workspace)
        super().__init__(self.budget.lanes)
        self.confirmer = Confirmer(workspace.toolchain, rules, self.closed)

    def admit(self, task: Task) -> None:
        if task.is_edit:
            raise InputError(f"task {task.id!r} is an edit, and this checks proofs")
        self.workspace.header_of(task)

    def submit(
        self, jobs: Sequence[tuple[Task, Callable[[Session], T]]], opener: Opener | None = None
    ) -> list[Future[T]]:
        self.builds.require_for(task for task, _ in jobs)
        return super().submit(jobs, opener)

    def load_new_build(self) -> None:
        vars(self).pop("settings", None)

    def _settings(self, guarantee: str) -> Settings:
        workspace = self.workspace
        return self.rules.settings(workspace.toolchain.version, workspace.build_digest(), guarantee)


class LeanChecker(LocalChecker):
    description = "forking worker"
    manner = PLAIN

    def __init__(self, workspace: Workspace, rules: Rules) -> None:
        self.worker = worker_for(workspace.toolchain)
        rules.require_sandbox(lambda: missing_sandbox(self.worker))
        super().__init__(workspace, rules)
        self.tree = Tree(
            partial(start_family, workspace, rules, self.closed, *readable_for(workspace)),
            self.budget.parents,
            native_libraries=partial(native_libraries, workspace),
            size=min(16 + 3 * self.jobs, spare_files() // 6),
        )

    @cached_property
    def settings(self) -> Settings:
        return self._settings(self.rules.replay_guarantee)

    def open_session(self, task: Task, shared: bool, abandoned: threading.Event) -> LeanSession:
        self.builds.require_for([task])
        context = Context.of(self.workspace.header_of(task), task.module, task.options, self.manner)
        return LeanSession(
            task, context, shared, self.tree, self.rules, self.budget, self.confirmer, abandoned
        )

    def load_new_build(self) -> None:
        super().load_new_build()
        self.tree.forget_roots()

    def _interrupt(self) -> None:
        self.tree.stop()

    def close(self) -> None:
        super().close()
        self.tree.close()
