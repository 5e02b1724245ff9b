"""Checks answers as whole files, one compilation for each."""

import dataclasses
import re
import threading
from abc import abstractmethod
from collections.abc import Callable

from proofgauge.core import Task, Verdict
from proofgauge.core.text import normalised
from proofgauge.lean.checking.config import CheckConfig
from proofgauge.lean.checking.confirming import Confirmer, ran
from proofgauge.lean.checking.retrying import RetryingSession, error
from proofgauge.lean.portable.compiler import Compiled
from proofgauge.lean.portable.drafts import Draft, drafts, placed
from proofgauge.lean.portable.statements import ParsedTask, Sketch, parse_task
from proofgauge.lean.sandbox.limits import Budget, Limits, WorkerTerminated
from proofgauge.lean.syntax.holes import needs_the_worker
from proofgauge.lean.syntax.metaprograms import metaprogram_in
from proofgauge.lean.syntax.sorries import HOLE
from proofgauge.lean.syntax.text import masked
from proofgauge.lean.worker.headers import end_of_task
from proofgauge.lean.worker.process import BrokenTaskError

OPAQUE, PARTIAL = re.compile(r"\bopaque\s"), re.compile(r"\bpartial\s")


@dataclasses.dataclass(frozen=True)
class Setting:
    """What a session is opened with."""

    task: Task
    header: str
    config: CheckConfig
    budget: Budget | None
    abandoned: threading.Event
    is_closed: Callable[[], bool]
    confirmer: Confirmer | None = None


class FileSession(RetryingSession):
    reads_whole_files = False

    def __init__(self, setting: Setting, guarantee: str) -> None:
        super().__init__(
            setting.task, setting.config.timeout, guarantee, setting.is_closed, setting.confirmer
        )
        self._setting = setting
        self._config = setting.config
        self._for_task = dataclasses.replace(self._config.for_contexts, abandoned=setting.abandoned)
        self._parsed: ParsedTask | None = None
        self._sketch = Sketch("", "")
        self._cost = Compiled([], 0.0)

    @abstractmethod
    def _compile_task(self, text: str) -> Compiled: ...

    def _examine_task(self, parsed: ParsedTask) -> None:
        """Raises `BrokenTaskError` if it compiles and still cannot be passed."""

    @abstractmethod
    def _try(self, parsed: ParsedTask, draft: Draft, limits: Limits) -> Verdict: ...

    def _reset(self, failure: Exception) -> None:
        """The task's scratch files may be what failed."""
        if not (isinstance(failure, WorkerTerminated) and failure.cause in ("timeout", "memory")):
            self._parsed = None
        super()._reset(failure)

    def _elaborate_statement(self) -> None:
        if self._parsed:
            return
        parsed = parse_task(self._setting.header, normalised(self.task.statement))
        failures = []
        try:
            for self._sketch in parsed.sketches:
                self._cost = self._compile_task(parsed.context + self._sketch.text)
                if not self._cost.errors:
                    self._examine_task(parsed)
                    self._parsed = parsed
                    return
                failures.append(self._cost.errors)
        except WorkerTerminated as end:
            raise end_of_task(end, "the task") from None
        raise BrokenTaskError(*placed(failures[0]))

    def _check(self, text: str, seconds: float) -> Verdict:
        if needs_the_worker(self.task):
            cause = "only the worker can judge a definition to fill in, or a disproof"
            return self._verdict(None, "checker_fault", error(cause))
        self._elaborate_statement()
        assert self._parsed
        # Each compilation goes through the imports and the context again, at no charge.
        limits = Limits(
            seconds + 1.5 * self._cost.seconds,
            self._config.memory + self._cost.memory,
            self._setting.budget,
            abandoned=self._setting.abandoned,
        )
        first = None
        for draft in drafts(self._parsed, self._sketch.stem, text):
            if draft.opening is not None and not self.reads_whole_files:
                continue
            verdict = self._try(self._parsed, draft, limits)
            if verdict.reason != "error":
                return verdict
            first = verdict if first is None else first
        if first is None:
            return self._verdict(False, "no_answer", error("the reply holds no Lean proof"))
        return first

    def _confirmed(
        self,
        verdict: Verdict,
        draft: Draft,
        doubt: str | None = None,
        export: Callable[[Limits], bytes] | None = None,
    ) -> Verdict:
        assert self._parsed
        code = masked(draft.text)
        # The kernel sees nothing of such a body.
        is_hidden = OPAQUE.search(code) or (PARTIAL.search(code) and HOLE.search(code))
        if verdict and is_hidden and self._parsed.keyword in ("def", "abbrev", "instance"):
            return self._verdict(False, "hole", error("a definition has a `sorry`, or no body"))
        if not (verdict and self._confirmer):
            return verdict
        doubt = ran(metaprogram_in(draft.text, self._setting.header)) or doubt
        return self._confirmer.settle(
            verdict, doubt, export, self.task.id, verdict.axioms, self._setting.abandoned
        )

    def _own_seconds(self, compiled: Compiled) -> float:
        return max(0.0, compiled.seconds - self._cost.seconds)
