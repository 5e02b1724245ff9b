"""What `serve` does, apart from HTTP."""

import asyncio
import logging
from collections.abc import Mapping, Sequence
from concurrent.futures import Future
from dataclasses import replace
from typing import TypeVar

import msgspec

from proofgauge.api.backends import Backends
from proofgauge.benchmarks import load_tasks
from proofgauge.core import InputError, Query, Settings, Task, Verdict
from proofgauge.core.counting import counted
from proofgauge.core.options import require_positive
from proofgauge.core.options.checking import BackendOptions, CheckerOptions
from proofgauge.domains import domain_of, domain_of_all
from proofgauge.lean.checking.backend import LocalBackend, WorkerBackend
from proofgauge.lean.portable.backend import PortableBackend, PortableSnippets
from proofgauge.lean.portable.weak import WEAK
from proofgauge.lean.snippets.named_tasks import NamedTasks, as_answer, held
from proofgauge.lean.snippets.runner import Snippets
from proofgauge.lean.snippets.types import SnippetOptions, SnippetOutcome, SnippetRunner
from proofgauge.runs.domain import Domain
from proofgauge.runs.schedule import in_order, submit_answers

T = TypeVar("T")
log = logging.getLogger("proofgauge")
DEFAULT_MAX_TIMEOUT = 600.0
NO_LEAN = "this server has no Lean: send Metamath answers to /v1/check"
NO_REPLAY = (
    "the portable back end cannot replay a snippet, so Kimina's routes are closed: "
    "use /v1/check, or start the server with --tasks or --compile-only"
)


async def _gather(futures: Sequence[Future[T]]) -> list[T]:
    """However this ends, nothing of it goes on."""
    try:
        return await asyncio.gather(*map(asyncio.wrap_future, futures))
    finally:
        for future in futures:
            future.cancel()


class Service:
    def __init__(
        self,
        options: BackendOptions,
        *,
        max_timeout: float | None,
        strict: bool,
        compile_only: bool,
        source: str | None,
        exact_imports: bool,
        is_public: bool = True,
    ) -> None:
        if strict and compile_only:
            raise InputError("give --strict or --compile-only, and not both")
        require_positive("--timeout", options.timeout)
        longest = max(DEFAULT_MAX_TIMEOUT, options.timeout) if max_timeout is None else max_timeout
        require_positive("--max-timeout", longest)
        self.max_timeout = float(longest)
        self.default_timeout = min(float(options.timeout), self.max_timeout)
        self._strict = strict
        self.replays = False
        # Why Kimina's routes are closed, if they are.
        self.obstacle: str | None = NO_LEAN
        tasks = load_tasks(source) if source is not None else []
        self.tasks = {task.id: task for task in tasks}
        domain = domain_of_all(tasks, options.backend)
        options = domain.configure(
            replace(CheckerOptions(**vars(options)), timeout=self.max_timeout)
        )
        self._backends = Backends(options, tasks, is_public)
        self._runner: SnippetRunner | None = None
        try:
            main = self._main = self._backends.of(domain_of_all([], options.backend))
            self.jobs = main.jobs
            self.answers_queries = main.answers_queries
            self.description = f"{domain.name} ({counted(main.jobs, 'job')})"
            self._backends.of(domain).admit(tasks)
            if isinstance(main, LocalBackend):
                jobs = counted(main.jobs, "job")
                self.description = f"Lean {main.settings['lean']} ({main.description}, {jobs})"
                self._has_builds = main.workspace.project is not None
                self._runner = self._snippet_runner(exact_imports)
                self.replays = main.answers_queries and not compile_only
                is_content = compile_only or tasks or main.settings["guarantee"] == WEAK
                self.obstacle = None if self.replays or is_content else NO_REPLAY
                self._named = NamedTasks(tasks, main.workspace.header_of)
        except BaseException:
            self.close()
            raise

    def _snippet_runner(self, exact_imports: bool) -> SnippetRunner:
        if isinstance(self._main, WorkerBackend):
            return Snippets(self._main, widen_mathlib=not exact_imports)
        assert isinstance(self._main, PortableBackend)
        if self._strict:
            raise InputError("--strict needs the worker. On the portable back end, use --tasks.")
        return PortableSnippets(self._main)

    @property
    def has_lean(self) -> bool:
        return self._runner is not None

    def settings(self, domain: Domain | None = None, timeout: float | None = None) -> Settings:
        """Raises `InputError` for a domain that these flags rule out."""
        backend = self._backends.of(domain) if domain else self._main
        return backend.settings | {"timeout": timeout or self.default_timeout}

    def cache(self) -> tuple[int, int, int]:
        """The sets of imports, the prefix snapshots, and their memory."""
        return self._main.tree.cache_stats() if isinstance(self._main, WorkerBackend) else (0, 0, 0)

    async def check(
        self, pairs: Sequence[tuple[Task, str]], timeout: float | None, load: int
    ) -> list[Verdict]:
        """`load` counts all that waits, so a task's answers are split only among idle slots."""
        if timeout and timeout > self.max_timeout:
            raise InputError(f"`timeout` is over this server's limit of {self.max_timeout:g}")
        if len({domain_of(task) for task, _ in pairs}) > 1:
            raise InputError("one request takes tasks of one kind: Lean, Metamath or edits")
        await self._admit([task for task, _ in pairs])
        seconds = timeout or self.default_timeout
        return in_order(await _gather(submit_answers(self._backends.of_task, pairs, seconds, load)))

    async def _admit(self, tasks: Sequence[Task]) -> None:
        """The back end does this too, but Lake or a database must not hold up other requests."""
        if tasks:
            await asyncio.to_thread(self._backends.of_task(tasks[0]).admit, tasks)

    async def outline(self, task: Task) -> Mapping[str, Sequence[str]]:
        await self._admit([task])
        backend = self._backends.of_task(task)
        futures: list[Future[Mapping[str, Sequence[str]]]]
        futures = backend.submit([(task, lambda session: session.outline())])
        return (await _gather(futures))[0]

    async def ask(self, task: Task, query: Query[T]) -> T:
        await self._admit([task])
        backend, key = self._backends.of_task(task), task.digest + query.cache
        return (await _gather([backend.call(task, key, lambda session: session.ask(query))]))[0]

    async def snippets(
        self, texts: Sequence[str], options: SnippetOptions, load: int
    ) -> list[SnippetOutcome]:
        if self.obstacle:
            raise InputError(self.obstacle)
        assert self._runner
        options = msgspec.structs.replace(
            options, replay=self.replays, strict=self._strict, names=bool(self.tasks)
        )
        if self._has_builds:
            await asyncio.to_thread(self._runner.admit, texts)
        outcomes = await _gather(self._runner.submit(texts, options))
        if self.tasks:
            await self._hold_to_tasks(texts, outcomes, options.timeout, load)
        for outcome in outcomes:
            if outcome.objection:
                outcome.reject(outcome.objection.detail)
        return outcomes

    async def _hold_to_tasks(
        self, texts: Sequence[str], outcomes: list[SnippetOutcome], timeout: float, load: int
    ) -> None:
        clean = [
            i for i, o in enumerate(outcomes) if o.elaboration and not o.elaboration.has_errors
        ]
        required_tasks = await asyncio.to_thread(
            lambda: {i: self._named.required_tasks(outcomes[i].names) for i in clean}
        )
        pairs = [
            (task, as_answer(texts[i]))
            for i in clean
            for choices in required_tasks[i]
            for task in choices
        ]
        verdicts = iter(await self.check(pairs, timeout, load))
        for index in clean:
            rulings = [
                [(task, next(verdicts)) for task in choices] for choices in required_tasks[index]
            ]
            outcome = outcomes[index] = held(outcomes[index], rulings)
            # A snippet repeats its task's axioms. Its theorem was replayed against the task's own.
            if outcome.objection and outcome.objection.is_to_an_axiom and not self._strict:
                met = (task for choices in rulings for task, verdict in choices if verdict.accepted)
                if any(self._named.has_own_axioms(task.id) for task in met):
                    outcome.objection = None

    def close(self) -> None:
        self._backends.close()
