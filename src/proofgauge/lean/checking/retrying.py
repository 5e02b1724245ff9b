"""What every back end does around a check: remember it, retry it, and say whose fault it was."""

import hashlib
import re
from abc import abstractmethod
from collections.abc import Callable
from typing import Any, Literal, TypeVar

from proofgauge.core import CheckerClosed, Message, Reason, Session, Task, Verdict
from proofgauge.core.text import normalised
from proofgauge.lean.checking.confirming import Confirmer
from proofgauge.lean.sandbox.limits import WorkerError, WorkerTerminated
from proofgauge.lean.worker.process import BrokenTaskError

T = TypeVar("T")
MAX_REPLY_CHARACTERS = 4_000_000
TRIES_AFTER_FAULTS = 4
REFUSAL = re.compile(r"(?:operation not permitted|permission denied) \(error code", re.IGNORECASE)
IN_WORDS = Message(
    severity="info",
    text="The sandbox refused this. An answer can open no file, start no program and use no "
    "network. A header can read the compiled modules and its project's files, and no more.",
)


def error(cause: object) -> Message:
    return Message(severity="error", text=str(cause))


def persist(
    attempt: Callable[[], T], is_fresh: Callable[[], bool], reset: Callable[[Exception], None]
) -> T:
    """A process may die of something else than its answer, so one death proves nothing.

    Raises `WorkerTerminated` where the answer is to blame, and `WorkerError` where it is not.
    """
    deaths = faults = 0
    while True:
        try:
            return attempt()
        except WorkerError as fault:
            reset(fault)
            faults += 1
            if faults == TRIES_AFTER_FAULTS:
                raise
        except WorkerTerminated as end:
            was_fresh = is_fresh()
            reset(end)
            deaths += 1
            if end.cause == "stall":
                raise WorkerError(str(end)) from None
            if deaths == 2 or end.cause == "timeout" or (end.cause == "memory" and was_fresh):
                raise


class RetryingSession(Session):
    def __init__(
        self,
        task: Task,
        timeout: float,
        guarantee: str,
        is_closed: Callable[[], bool],
        confirmer: Confirmer | None,
    ) -> None:
        """There is no `confirmer` where the kernel is not known."""
        self.task = task
        self._confirmer = confirmer
        self._timeout = timeout
        self._guarantee = guarantee
        self._is_closed = is_closed
        self._broken: Verdict | None = None
        self._verdicts: dict[bytes, Verdict] = {}

    @abstractmethod
    def _elaborate_statement(self) -> None:
        """Raises `BrokenTaskError` if no answer could pass."""

    @abstractmethod
    def _check(self, text: str, seconds: float) -> Verdict: ...

    def _is_fresh(self) -> bool:
        """Whether no earlier answer has used the memory that this one had."""
        return True

    def _reset(self, failure: Exception) -> None:
        if self._is_closed():
            raise CheckerClosed

    def check(self, text: str, timeout: float | None = None) -> Verdict:
        text = normalised(text)
        key = hashlib.sha256(text.encode()).digest()
        if (known := self._verdicts.get(key, self._broken)) is not None:
            return known
        seconds = min(timeout or self._timeout, self._timeout)
        verdict = self._settle(text, seconds)
        cut_short = verdict.reason == "timeout" and seconds < self._timeout
        if verdict.accepted is not None and not cut_short and len(self._verdicts) < 1024:
            self._verdicts[key] = verdict
        return verdict

    def _settle(self, text: str, seconds: float) -> Verdict:
        def attempt() -> Verdict:
            if len(text) <= MAX_REPLY_CHARACTERS:
                return self._check(text, seconds)
            self._elaborate_statement()
            cause = f"the reply is over {MAX_REPLY_CHARACTERS:,} characters"
            return self._verdict(False, "no_answer", error(cause))

        try:
            return persist(attempt, self._is_fresh, self._reset)
        except BrokenTaskError as broken:
            self._broken = self._verdict(None, "broken_task", *broken.messages)
            return self._broken
        except WorkerError as fault:
            return self._verdict(None, "checker_fault", error(fault))
        except WorkerTerminated as end:
            assert end.cause != "stall"
            spent = seconds if end.cause == "timeout" else 0.0
            return self._verdict(False, end.cause, error(end), seconds=spent)

    def _with_kernel(self, **fields: Any) -> Verdict:
        if known := self._confirmer:
            fields |= {"kernel": known.kernel, "kernel_affected": known.is_affected}
        return Verdict(guarantee=self._guarantee, **fields)

    def _verdict(
        self,
        accepted: Literal[False] | None,
        reason: Reason,
        *messages: Message,
        seconds: float = 0,
    ) -> Verdict:
        was_refused = any(REFUSAL.search(message.text) for message in messages)
        return self._with_kernel(
            accepted=accepted,
            reason=reason,
            messages=(*messages, IN_WORDS) if was_refused else messages,
            compiles=accepted,
            seconds=round(float(seconds), 3),
        )

    def _acceptance(
        self, messages: list[Message], axioms: list[str], seconds: float, native: bool = False
    ) -> Verdict:
        return self._with_kernel(
            accepted=True,
            messages=tuple(messages),
            axioms=tuple(sorted(axioms)),
            native=native,
            seconds=round(seconds, 3),
        )
