"""What `serve` does, apart from HTTP."""

import asyncio
import dataclasses
import logging
from collections.abc import Mapping, Sequence
from concurrent.futures import Future
from typing import TypeVar

import msgspec

from proofgauge.benchmarks import load_tasks
from proofgauge.core import Checker, InputError, Session, Settings, Task, Verdict
from proofgauge.core.counting import counted
from proofgauge.core.snippet import SnippetOutcome, SnippetRunner, Wishes
from proofgauge.lean.checker import LeanChecker
from proofgauge.lean.portable.checker import PortableChecker, PortableSnippets
from proofgauge.lean.portable.weak import WEAK
from proofgauge.lean.snippets import Snippets
from proofgauge.lean.staleness import BuildWatch
from proofgauge.metamath.database import database_of
from proofgauge.runs.schedule import in_order, submit_answers
from proofgauge.workflows.named_tasks import NamedTasks, as_answer, held
from proofgauge.workflows.options import LocalOptions, require_positive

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
        options: LocalOptions,
        *,
        max_timeout: float | None,
        strict: bool,
        compile_only: bool,
        source: str | None,
        exact_imports: bool,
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
        options = dataclasses.replace(options, timeout=self.max_timeout).for_tasks(tasks)
        self._metamath = options.start_metamath(discreet=True)
        self._checker: Checker = self._metamath
        self._runner: SnippetRunner | None = None
        self._lake_builds: BuildWatch | None = None
        self.description = f"Metamath ({counted(self._metamath.jobs, 'job')})"
        try:
            if options.backend == "metamath":
                for task in {task.database: task for task in tasks}.values():
                    database_of(task, options.project)
            else:
                self._checker = lean = options.start_here(tasks)
                lean.builds.on_rebuild = lean.load_new_build
                self._lake_builds = lean.builds if lean.workspace.project else None
                jobs = counted(lean.jobs, "job")
                self.description = f"Lean {lean.settings['lean']} ({lean.description}, {jobs})"
                self._runner = self._snippet_runner(exact_imports)
                self.replays = isinstance(lean, LeanChecker) and not compile_only
                is_content = compile_only or tasks or lean.settings["guarantee"] == WEAK
                self.obstacle = None if self.replays or is_content else NO_REPLAY
                self._named = NamedTasks(tasks, lean.workspace.header_of)
            self.jobs = self._checker.jobs
        except BaseException:
            self.close()
            raise

    def _snippet_runner(self, exact_imports: bool) -> SnippetRunner:
        if isinstance(self._checker, LeanChecker):
            return Snippets(self._checker, widen_mathlib=not exact_imports)
        assert isinstance(self._checker, PortableChecker)
        if self._strict:
            raise InputError("--strict needs the worker. On the portable back end, use --tasks.")
        return PortableSnippets(self._checker)

    @property
    def has_lean(self) -> bool:
        return self._runner is not None

    def settings(self, timeout: float | None = None, of_metamath: bool = False) -> Settings:
        checker = self._metamath if of_metamath else self._checker
        return checker.settings | {"timeout": timeout or self.default_timeout}

    def cache(self) -> tuple[int, int, int]:
        """The sets of imports, the parents, and their memory."""
        return self._checker.tree.census() if isinstance(self._checker, LeanChecker) else (0, 0, 0)

    async def check(
        self, pairs: Sequence[tuple[Task, str]], timeout: float | None, load: int
    ) -> list[Verdict]:
        """`load` counts all that waits, so a task's answers are split only among idle lanes."""
        if timeout and timeout > self.max_timeout:
            raise InputError(f"`timeout` is over this server's limit of {self.max_timeout:g}")
        files = {task.database: task for task, _ in pairs}
        if None in files and len(files) > 1:
            raise InputError("one request takes Lean tasks or Metamath tasks, and not both")
        for task in (task for task in files.values() if task.database):
            # Reading a database must not hold up other requests.
            await asyncio.to_thread(self._metamath.admit, task)
        if None in files:
            await self._require_builds([task for task, _ in pairs])
        seconds = timeout or self.default_timeout
        futures = submit_answers(self._checker, pairs, seconds, load, self._metamath)
        return in_order(await _gather(futures))

    async def _require_builds(self, tasks: Sequence[Task]) -> None:
        """The checker does this too, but Lake must not hold up other requests."""
        if self._lake_builds:
            await asyncio.to_thread(self._lake_builds.require_for, tasks)

    async def outline(self, task: Task) -> Mapping[str, Sequence[str]]:
        def work(session: Session) -> Mapping[str, Sequence[str]]:
            return session.outline()

        if task.database:
            return {}
        await self._require_builds([task])
        return (await _gather(self._checker.submit([(task, work)])))[0]

    async def snippets(
        self, texts: Sequence[str], wishes: Wishes, load: int
    ) -> list[SnippetOutcome]:
        if self.obstacle:
            raise InputError(self.obstacle)
        assert self._runner
        wishes = msgspec.structs.replace(
            wishes, replay=self.replays, strict=self._strict, names=bool(self.tasks)
        )
        if self._lake_builds:
            await asyncio.to_thread(self._runner.admit, texts)
        outcomes = await _gather(self._runner.submit(texts, wishes))
        if self.tasks:
            await self._hold_to_tasks(texts, outcomes, wishes.timeout, load)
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
        duties = await asyncio.to_thread(
            lambda: {i: self._named.duties(outcomes[i].names) for i in clean}
        )
        pairs = [
            (task, as_answer(texts[i])) for i in clean for choices in duties[i] for task in choices
        ]
        verdicts = iter(await self.check(pairs, timeout, load))
        for index in clean:
            rulings = [[(task, next(verdicts)) for task in choices] for choices in duties[index]]
            outcome = outcomes[index] = held(outcomes[index], rulings)
            # A snippet repeats its task's axioms. Its theorem was replayed against the task's own.
            if outcome.objection and outcome.objection.is_to_an_axiom and not self._strict:
                met = (task for choices in rulings for task, verdict in choices if verdict.accepted)
                if any(self._named.has_own_axioms(task.id) for task in met):
                    outcome.objection = None

    def close(self) -> None:
        for checker in {self._checker, self._metamath}:
            checker.close()
