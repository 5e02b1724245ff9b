"""The checker as a Python program sees it."""

import asyncio
import os
import weakref
from collections.abc import Iterable
from concurrent.futures import Future
from pathlib import Path
from types import TracebackType
from typing import Self

from proofgauge.api.backends import Backends
from proofgauge.core import InputError, Task, Verdict
from proofgauge.core.options.checking import (
    DEFAULT_ANSWER_MEMORY_MB,
    DEFAULT_TIMEOUT,
    BackendName,
    CheckerOptions,
    Dependents,
    EditRule,
)
from proofgauge.domains import domain_of_all
from proofgauge.runs.schedule import Checked, in_order, submit_answers

Batch = Iterable[tuple[Task, str]]


class Checker:
    """A pool of workers. Keep one for as long as you have answers; share it among threads.

    The arguments mirror the command line's flags. A wrong or hostile answer never raises: it gets
    a verdict. It takes tasks of every kind, and with `backend="metamath"` needs no Lean.
    """

    def __init__(
        self,
        project: str | os.PathLike[str] | None = None,
        *,
        jobs: int | None = None,
        timeout: float = DEFAULT_TIMEOUT,
        answer_memory_mb: int = DEFAULT_ANSWER_MEMORY_MB,
        memory_mb: int | None = None,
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
    ) -> None:
        options = CheckerOptions(
            project=None if project is None else Path(project),
            jobs=jobs,
            timeout=timeout,
            answer_memory_mb=answer_memory_mb,
            memory_mb=memory_mb,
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
        self._backends = Backends(options)
        self._backends.of(domain_of_all([], backend))
        self._process = os.getpid()
        self._close = weakref.finalize(self, _close_if_ours, self._backends, self._process)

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
        if os.getpid() != self._process:
            raise InputError("a Checker does not survive a fork: make one in each process")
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


def _close_if_ours(backends: Backends, process: int) -> None:
    if os.getpid() == process:
        backends.close()
