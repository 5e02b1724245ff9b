"""What `serve` does, apart from HTTP."""

import asyncio
import dataclasses
import logging
from collections import defaultdict
from collections.abc import Mapping, Sequence
from concurrent.futures import Future
from functools import lru_cache
from typing import TypeVar

import msgspec

from proofgauge.benchmarks import load_tasks
from proofgauge.core import InputError, Session, Settings, Task, Verdict
from proofgauge.core.lean_text import declarations
from proofgauge.core.snippet import SnippetOutcome, SnippetRunner, Wishes
from proofgauge.core.source import normalised
from proofgauge.lean.checker import LeanChecker
from proofgauge.lean.portable.checker import PortableChecker, PortableSnippets
from proofgauge.lean.snippets import OBJECTION, Snippets
from proofgauge.runs.schedule import in_order, submit_answers
from proofgauge.workflows.options import LocalOptions
from proofgauge.workflows.run import require_positive

T = TypeVar("T")
log = logging.getLogger("proofgauge")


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
        max_timeout: float,
        strict: bool,
        source: str | None,
        exact_imports: bool,
    ) -> None:
        require_positive("--timeout", options.timeout)
        require_positive("--max-timeout", max_timeout)
        self.default_timeout = float(options.timeout)
        self.max_timeout = float(max(max_timeout, options.timeout))
        self.strict = strict
        tasks = load_tasks(source) if source is not None else []
        self.tasks = {task.id: task for task in tasks}
        self._checker = dataclasses.replace(options, timeout=self.max_timeout).start_here(tasks)
        self.jobs = self._checker.jobs
        self.description = self._checker.description
        self._declared_before = lru_cache(256)(self._names_before)
        try:
            self._runner = self._snippet_runner(exact_imports)
            self._tasks_named = self._index(tasks)
        except BaseException:
            self.close()
            raise

    def _snippet_runner(self, exact_imports: bool) -> SnippetRunner:
        if isinstance(self._checker, LeanChecker):
            return Snippets(self._checker, widen_mathlib=not exact_imports)
        assert isinstance(self._checker, PortableChecker)
        if self.strict and not self.tasks:
            raise InputError("--strict needs the worker. On the portable back end, give --tasks.")
        return PortableSnippets(self._checker)

    def _index(self, tasks: Sequence[Task]) -> dict[str, list[Task]]:
        """By the last part of the name, since a snippet may open the namespace or spell it out."""
        named: defaultdict[str, list[Task]] = defaultdict(list)
        for task in tasks:
            self._checker.admit(task)
            found = declarations(task.statement)
            named[found[-1].name.rpartition(".")[2] if found else ""].append(task)
        if nameless := named.pop("", None):
            log.warning(
                "%d tasks have no theorem name, so no snippet can name them.", len(nameless)
            )
        return dict(named)

    def _names_before(self, name: str) -> list[str]:
        """The full names that a task's context declares, and last its own."""
        task = self.tasks[name]
        text = self._checker.workspace.header_of(task) + task.statement
        return [declaration.full_name for declaration in declarations(text)]

    def settings(self, timeout: float | None = None) -> Settings:
        return self._checker.settings | {"timeout": timeout or self.default_timeout}

    def cache(self) -> tuple[int, int, int]:
        """The sets of imports, the parents, and their memory."""
        return self._checker.tree.census() if isinstance(self._checker, LeanChecker) else (0, 0, 0)

    async def check(
        self, pairs: Sequence[tuple[Task, str]], timeout: float | None, load: int
    ) -> list[Verdict]:
        """`load` counts all that waits, so a task's answers are split only among idle lanes."""
        if timeout and timeout > self.max_timeout:
            raise InputError(f"`timeout` is over this server's limit of {self.max_timeout:g}")
        futures = submit_answers(self._checker, pairs, timeout or self.default_timeout, load)
        return in_order(await _gather(futures))

    async def outline(self, task: Task) -> Mapping[str, Sequence[str]]:
        def work(session: Session) -> Mapping[str, Sequence[str]]:
            return session.outline()

        return (await _gather(self._checker.submit([(task, work)])))[0]

    async def snippets(
        self, texts: Sequence[str], wishes: Wishes, load: int
    ) -> list[SnippetOutcome]:
        # A task is the stronger test, and allows what the replay alone would not: its own axioms.
        wishes = msgspec.structs.replace(wishes, strict=self.strict and not self.tasks)
        outcomes = await _gather(self._runner.submit(texts, wishes))
        if not self.tasks:
            return outcomes
        clean = [
            i for i, o in enumerate(outcomes) if o.elaboration and not o.elaboration.has_errors
        ]
        duties = await asyncio.to_thread(lambda: {i: self._duties(texts[i]) for i in clean})
        pairs = [(task, texts[i]) for i in clean for choices in duties[i] for task in choices]
        verdicts = iter(await self.check(pairs, wishes.timeout, load))
        for index in clean:
            rulings = [[(task, next(verdicts)) for task in choices] for choices in duties[index]]
            outcomes[index] = _held(outcomes[index], rulings)
        return outcomes

    def _duties(self, text: str) -> list[list[Task]]:
        """For each task's theorem in the snippet, the tasks of that name. It must meet one.

        Theorems that the last one's context has too are that context, repeated.
        """
        duties: dict[str, list[Task]] = {}
        context: set[str] = set()
        for found in reversed(declarations(normalised(text))):
            alike = self._tasks_named.get(found.name.rpartition(".")[2], [])
            if not alike or found.full_name in context or found.full_name in duties:
                continue
            exact = [
                task for task in alike if self._declared_before(task.id)[-1] == found.full_name
            ]
            if not duties:
                before = [set(self._declared_before(task.id)[:-1]) for task in exact or alike]
                context = set.intersection(*before)
            duties[found.full_name] = exact or alike
        return list(duties.values())

    def close(self) -> None:
        self._checker.close()


def _held(outcome: SnippetOutcome, rulings: list[list[tuple[Task, Verdict]]]) -> SnippetOutcome:
    assert outcome.elaboration
    if not rulings:
        outcome.elaboration.add_error(f"{OBJECTION}it declares the theorem of none of the tasks")
    for choices in rulings:
        if any(verdict.accepted for _, verdict in choices):
            continue
        task, verdict = min(choices, key=lambda pair: pair[1].accepted is not None)
        words = verdict.messages[0].text if verdict.messages else ""
        cause = f"task {task.id}: {verdict.reason}: {words}"
        if verdict.accepted is None:
            return SnippetOutcome(failure="checker_fault", cause=cause)
        if verdict.reason == "timeout":
            return SnippetOutcome(failure="timeout", cause=cause, seconds=verdict.seconds)
        outcome.elaboration.add_error(OBJECTION + cause)
    return outcome
