"""The back end of choice: lanes over one tree of forking workers."""

import threading
from functools import cached_property, partial

from proofgauge.core import Checker, InputError, Settings, Task
from proofgauge.core.machine import spare_files
from proofgauge.lean.build import missing_sandbox, worker_for
from proofgauge.lean.nodes import PLAIN, Context
from proofgauge.lean.process import Family
from proofgauge.lean.rules import Rules
from proofgauge.lean.session import LeanSession
from proofgauge.lean.tree import Tree
from proofgauge.lean.workspace import Workspace


class LocalChecker(Checker):
    """One that runs Lean on this machine."""

    description: str

    def __init__(self, workspace: Workspace, rules: Rules) -> None:
        self.workspace = workspace
        self.rules = rules
        self.budget = rules.budget()
        super().__init__(self.budget.lanes)

    def admit(self, task: Task) -> None:
        if task.is_edit:
            raise InputError(f"task {task.id!r} is an edit, and this checks proofs")
        self.workspace.header_of(task)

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
            partial(Family, self.worker, workspace.search_path, rules.sandbox),
            self.budget.parents,
            size=min(16 + 3 * self.jobs, spare_files() // 6),
        )

    @cached_property
    def settings(self) -> Settings:
        return self._settings(self.rules.replay_guarantee)

    def open_session(self, task: Task, shared: bool, abandoned: threading.Event) -> LeanSession:
        context = Context.of(self.workspace.header_of(task), task.module, task.options, self.manner)
        return LeanSession(task, context, shared, self.tree, self.rules, self.budget, abandoned)

    def _interrupt(self) -> None:
        self.tree.stop()

    def close(self) -> None:
        super().close()
        self.tree.close()
