"""The checker as a Python program sees it."""

import asyncio
import os
import weakref
from collections.abc import Iterable
from concurrent.futures import Future
from pathlib import Path
from types import TracebackType
from typing import Self

import msgspec

from proofgauge.api.backends import Backends
from proofgauge.core import CheckerClosed, InputError, Session, Task, Verdict
from proofgauge.core.options.checking import (
    DEFAULT_ANSWER_MEMORY_MB,
    DEFAULT_TIMEOUT,
    BackendName,
    CheckerOptions,
    Dependents,
    EditRule,
)
from proofgauge.core.options.search import SearchOptions
from proofgauge.domains import domain_of, domain_of_all
from proofgauge.provers.agent.toolbox import Toolbox
from proofgauge.runs.schedule import Checked, in_order, submit_answers
from proofgauge.runs.sessions import BorrowingSession

Batch = Iterable[tuple[Task, str]]


class Checker:
    """A pool of workers. Keep one for as long as you have answers; share it among threads.

    The arguments mirror the command line's flags. A wrong or hostile answer never raises: it gets
    a verdict. It takes tasks of every kind, and with `backend="metamath"` needs no Lean.

    A copy that is pickled or forked opens workers of its own. With `shared`, it starts nothing
    until it is used, and all processes with the same arguments use one pool.
    """

    def __init__(
        self,
        project: str | os.PathLike[str] | None = None,
        *,
        jobs: int | None = None,
        timeout: float = DEFAULT_TIMEOUT,
        answer_memory_mb: int = DEFAULT_ANSWER_MEMORY_MB,
        memory_mb: int | None = None,
        first_error: bool = False,
        allow_axioms: Iterable[str] = (),
        allow_native: bool = False,
        confirm_with: str | os.PathLike[str] | None = None,
        export_proofs: str | os.PathLike[str] | None = None,
        sandbox: bool = True,
        backend: BackendName = "auto",
        allow_weak: bool = False,
        server: str | None = None,
        edit_rule: EditRule = "strict",
        dependents: Dependents = "always",
        shared: bool = False,
    ) -> None:
        options = CheckerOptions(
            project=None if project is None else Path(project),
            jobs=jobs,
            timeout=timeout,
            answer_memory_mb=answer_memory_mb,
            memory_mb=memory_mb,
            first_error=first_error,
            allow_axiom=(allow_axioms,) if isinstance(allow_axioms, str) else tuple(allow_axioms),
            allow_native=allow_native,
            confirm_with=None if confirm_with is None else Path(confirm_with),
            export_proofs=None if export_proofs is None else Path(export_proofs),
            no_sandbox=not sandbox,
            backend=backend,
            allow_weak=allow_weak,
            server=server,
            edit_rule=edit_rule,
            dependents=dependents,
        )
        self._start(options, shared)

    @classmethod
    def of(cls, options: CheckerOptions, shared: bool = False) -> Self:
        """From a command's flags."""
        checker = cls.__new__(cls)
        checker._start(options, shared)
        return checker

    def _start(self, options: CheckerOptions, shared: bool) -> None:
        if shared and options.server:
            raise InputError("choose one of `shared` and `server`")
        self.__setstate__((options, shared))
        if not shared:
            self._backends.of(domain_of_all([], options.backend))

    def __getstate__(self) -> tuple[CheckerOptions, bool]:
        return self._options, self._is_shared

    def __setstate__(self, state: tuple[CheckerOptions, bool]) -> None:
        self._options, self._is_shared = state
        self._by_process: dict[int, Backends] = {}
        self._close = weakref.finalize(self, _close_ours, self._by_process)

    @property
    def _backends(self) -> Backends:
        """A fork has none of the threads of its parent's, and so opens its own."""
        if not self._close.alive:
            raise CheckerClosed
        return self._by_process.get(os.getpid()) or self._by_process.setdefault(
            os.getpid(), Backends(self._options, is_shared=self._is_shared)
        )

    def session(self, task: Task) -> Session:
        """For checks and queries. It takes a worker for each call, and knows no reference."""
        if not domain_of(task).is_judged:
            task = msgspec.structs.replace(task, reference=None)
        backend = self._backends.of_task(task)
        backend.admit([task])
        return BorrowingSession(backend, task, task.digest)

    def tools(self, task: Task, limits: SearchOptions | None = None) -> Toolbox:
        """An agent's tools for one attempt at the task. Close them afterwards."""
        domain = domain_of(task)
        if domain.queries and not self._backends.of(domain).answers_queries:
            raise InputError("the tools need the worker, here or at a proofgauge server")
        # Beside Lean, the project is Lean's.
        folder = self._options.project if self._options.backend == "metamath" else None
        return domain.toolbox_type(self.session(task), folder, limits or SearchOptions())

    def check(self, task: Task, answer: str) -> Verdict:
        return self.check_batch([(task, answer)])[0]

    def check_batch(self, batch: Batch) -> list[Verdict]:
        """Verdicts in the batch's order. Answers to one task, and tasks of one file, share work."""
        futures = self._submit(batch)
        try:
            return in_order(future.result() for future in futures)
        finally:
            for future in futures:
                future.cancel()

    def rewards(self, batch: Batch) -> list[float | None]:
        """1.0 or 0.0 for each answer, and None where there is no verdict to learn from."""
        return [verdict.reward for verdict in self.check_batch(batch)]

    async def acheck(self, task: Task, answer: str) -> Verdict:
        return (await self.acheck_batch([(task, answer)]))[0]

    async def acheck_batch(self, batch: Batch) -> list[Verdict]:
        return in_order(await asyncio.gather(*map(asyncio.wrap_future, self._submit(batch))))

    async def arewards(self, batch: Batch) -> list[float | None]:
        return [verdict.reward for verdict in await self.acheck_batch(batch)]

    def _submit(self, batch: Batch) -> list[Future[Checked]]:
        pairs = list(batch)
        for task, answer in pairs:
            if not isinstance(task, Task) or not isinstance(answer, str):
                raise TypeError("a batch holds pairs of a Task and a str")
            if not (isinstance(task.header, str) and isinstance(task.statement, str)):
                raise TypeError(f"the header and the statement of task {task.id!r} must be str")
        return submit_answers(self._backends.of_task, pairs)

    def close(self) -> None:
        """Ends all workers. Checks that are under way raise `ProofgaugeError`."""
        self._close()

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        self.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(
        self, kind: type | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        await asyncio.to_thread(self.close)


def _close_ours(by_process: dict[int, Backends]) -> None:
    if backends := by_process.get(os.getpid()):
        backends.close()
