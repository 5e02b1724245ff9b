"""The back end of choice: worker slots over one tree of forking workers."""

import threading
from collections.abc import Sequence
from functools import cached_property, partial
from pathlib import Path

from proofgauge.core import Backend, Settings, Task
from proofgauge.core.backend import S
from proofgauge.core.machine import spare_files
from proofgauge.core.scheduler import Ticket
from proofgauge.lean.checking.config import CheckConfig
from proofgauge.lean.checking.confirming import Confirmer
from proofgauge.lean.checking.session import LeanSession
from proofgauge.lean.sandbox.program import Program
from proofgauge.lean.toolchain.project_files import has_native_code, readable_for
from proofgauge.lean.toolchain.staleness import BuildWatch
from proofgauge.lean.toolchain.workspace import Workspace
from proofgauge.lean.worker.build import missing_sandbox, worker_for
from proofgauge.lean.worker.native_code import NativeCode
from proofgauge.lean.worker.nodes import Context
from proofgauge.lean.worker.process import ProcessGroup
from proofgauge.lean.worker.sat import solve
from proofgauge.lean.worker.tree import Tree


def start_process_group(
    workspace: Workspace, config: CheckConfig, closed: threading.Event, *also_readable: Path
) -> ProcessGroup:
    solver = Program(workspace.toolchain.prefix / "bin" / "cadical", config.sandbox, closed)
    return ProcessGroup(
        worker_for(workspace.toolchain),
        workspace,
        config.sandbox,
        partial(solve, solver),
        *also_readable,
    )


class LocalBackend(Backend[S]):
    """One that runs Lean on this machine."""

    description: str

    def __init__(self, workspace: Workspace, config: CheckConfig) -> None:
        self.workspace = workspace
        self.config = config
        self.budget = config.budget()
        self.builds = BuildWatch(workspace)
        super().__init__(self.budget.slots)
        self.idle_memory = self.budget.for_snapshots // 4
        self.confirmer = Confirmer(workspace.toolchain, config, self.closed)

    def admit(self, tasks: Sequence[Task]) -> None:
        for task in {task.source.sha256: task for task in tasks if task.source}.values():
            self.workspace.header_of(task)
        self.builds.require_for(tasks, meanwhile=lambda: self._anticipate(tasks[0]))

    def _anticipate(self, task: Task) -> None:
        """Starts what the task will need, while Lake looks over the build."""

    def follow_rebuilds(self) -> None:
        self.builds.on_rebuild = self.load_new_build

    def load_new_build(self) -> None:
        vars(self).pop("settings", None)

    def _settings(self, guarantee: str) -> Settings:
        workspace = self.workspace
        return self.config.settings(
            workspace.toolchain.version, workspace.build_digest(), guarantee
        )


class WorkerBackend(LocalBackend[LeanSession]):
    description = "forking worker"
    answers_queries = True

    def __init__(self, workspace: Workspace, config: CheckConfig) -> None:
        self.worker = worker_for(workspace.toolchain)
        config.require_sandbox(lambda: missing_sandbox(self.worker))
        super().__init__(workspace, config)
        self._native_code = NativeCode(workspace, self.builds, self.closed)
        readable = (*readable_for(workspace), self._native_code.folder)
        self.tree = Tree(
            partial(start_process_group, workspace, config, self.closed, *readable),
            self.budget.for_snapshots,
            size=min(16 + 3 * self.jobs, spare_files() // 6),
            slots=self.jobs,
            native_code=self._native_code,
        )

    @cached_property
    def settings(self) -> Settings:
        return self._settings(self.config.replay_guarantee)

    def _anticipate(self, task: Task) -> None:
        def load() -> None:
            self.tree.release(self.tree.root(self._context_of(task))[0])

        # To name a project's own native code, Lake would build what is stale.
        if not has_native_code(self.workspace):
            self.slots.add([[(Ticket(), load)]])

    def _context_of(self, task: Task) -> Context:
        return Context.of(self.workspace.header_of(task), task.module, task.options)

    def open_session(self, task: Task, shared: bool, abandoned: threading.Event) -> LeanSession:
        self.builds.require_for([task], is_admitted=True)
        context = self._context_of(task)
        return LeanSession(
            task, context, shared, self.tree, self.config, self.budget, self.confirmer, abandoned
        )

    def load_new_build(self) -> None:
        super().load_new_build()
        self.tree.forget_roots()

    def _interrupt(self) -> None:
        self.tree.stop()

    def close(self) -> None:
        super().close()
        self._native_code.close()
        self.tree.close()
