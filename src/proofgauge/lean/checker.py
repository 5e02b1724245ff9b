"""The pool: lanes over one tree of parents."""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future
from functools import cached_property, partial
from typing import TypeVar

from proofgauge.core import InputError, Session, Settings, SetupError, Task
from proofgauge.lean.build import missing_sandbox, worker_for
from proofgauge.lean.lanes import Job, Lanes
from proofgauge.lean.limits import MB, Budget, Limits, usable_cores, usable_memory
from proofgauge.lean.process import Family
from proofgauge.lean.session import LeanSession, Rules
from proofgauge.lean.tree import Context, Tree
from proofgauge.lean.workspace import Workspace

T = TypeVar("T")
DEFAULT_TIMEOUT = 60.0
DEFAULT_ANSWER_MEMORY_MB = 2048


class LeanChecker:
    def __init__(
        self,
        workspace: Workspace,
        *,
        jobs: int | None = None,
        timeout: float = DEFAULT_TIMEOUT,
        answer_memory_mb: int = DEFAULT_ANSWER_MEMORY_MB,
        memory_mb: int | None = None,
        allow_axioms: Iterable[str] = (),
        allow_native: bool = False,
        sandbox: bool = True,
    ) -> None:
        numbers = {
            "jobs": jobs,
            "timeout": timeout,
            "answer memory": answer_memory_mb,
            "memory": memory_mb,
        }
        for name, value in numbers.items():
            if value is not None and not 0 < value < 1e9:
                raise InputError(f"{name} must be a positive number under a billion, not {value}")
        axioms = sorted({allow_axioms} if isinstance(allow_axioms, str) else set(allow_axioms))
        if "sorryAx" in axioms:
            raise InputError("`sorryAx` cannot be allowed")
        self.workspace = workspace
        self.worker = worker_for(workspace.toolchain)
        if sandbox and (missing := missing_sandbox(self.worker)):
            raise SetupError(
                f"There is no sandbox here: {missing}. Tasks and answers are programs. "
                "To let them run with all your rights, pass --no-sandbox (sandbox=False in Python)."
            )
        guarantee = "replay" if sandbox else "replay-unsandboxed"
        self._rules = Rules(float(timeout), answer_memory_mb * MB, axioms, allow_native, guarantee)
        total = memory_mb * MB if memory_mb else usable_memory() * 3 // 4
        self._budget = Budget(total, self._rules.memory, jobs or usable_cores())
        self.jobs = self._budget.lanes
        self.tree = Tree(
            partial(Family, self.worker, workspace.search_path, sandbox),
            # A short limit for answers must not break the tasks.
            Limits(max(timeout, 5 * DEFAULT_TIMEOUT), max(self._rules.memory, 8192 * MB)),
            self._budget.parents,
            size=16 + 3 * self.jobs,
        )
        self.lanes = Lanes(self.jobs)

    @cached_property
    def settings(self) -> Settings:
        rules = self._rules
        return {
            "lean": self.workspace.toolchain.version,
            "project_build": self.workspace.build_digest(),
            "timeout": rules.timeout,
            "answer_memory_mb": rules.memory // MB,
            "allow_axioms": rules.axioms,
            "allow_native": rules.native,
            "guarantee": rules.guarantee,
        }

    def submit(self, jobs: Sequence[tuple[Task, Callable[[Session], T]]]) -> list[Future[T]]:
        futures: list[Future[T]] = [Future() for _ in jobs]
        chains: list[list[Job]] = []
        for chain in _chains([task for task, _ in jobs]):
            # Fails here, and not in a lane, if the source has moved or changed.
            self.workspace.header_of(jobs[chain[0]][0])
            shared = len(chain) > 1
            chains.append([(futures[i], partial(self._serve, *jobs[i], shared)) for i in chain])
        self.lanes.add(chains)
        return futures

    def _serve(self, task: Task, work: Callable[[Session], T], shared: bool) -> T:
        context = Context.of(self.workspace.header_of(task), task.module, task.options)
        session = LeanSession(task, context, shared, self.tree, self._rules, self._budget)
        try:
            return work(session)
        finally:
            session.close()

    def close(self) -> None:
        self.lanes.stop()
        self.tree.stop()
        self.lanes.join()
        self.tree.close()


def _chains(tasks: Sequence[Task]) -> list[list[int]]:
    """Indices of tasks, in runs where each header extends the one before. Long runs go first."""

    def file_of(task: Task) -> tuple[str, str, str]:
        return (
            task.module or "",
            repr(task.options or {}),
            task.source.sha256 if task.source else "",
        )

    def order(index: int) -> tuple[object, ...]:
        task = tasks[index]
        return file_of(task), task.source.offset if task.source else 0, task.header

    chains: list[list[int]] = []
    previous = None
    for index in sorted(range(len(tasks)), key=order):
        task = tasks[index]
        if (
            previous is None
            or file_of(task) != file_of(previous)
            or not task.header.startswith(previous.header)
        ):
            chains.append([])
        chains[-1].append(index)
        previous = task
    return sorted(chains, key=lambda chain: (-len(chain), min(chain)))
