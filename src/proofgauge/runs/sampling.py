"""Keeps a model's requests and the checker busy at the same time.

A sample goes round: reply, store, check, and perhaps another reply. The threads that call the
model never wait for a check.
"""

import logging
import threading
from collections import defaultdict, deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import partial
from typing import Protocol

from proofgauge.core import (
    Attempt,
    Checker,
    Model,
    ModelProver,
    NoReply,
    PromptTooLong,
    Reply,
    Session,
    Task,
    Verdict,
)
from proofgauge.core.verdict import no_verdict
from proofgauge.runs.allowance import Allowance

log = logging.getLogger("proofgauge")
# Replies that wait for the checker are held in memory as well as on disk.
MAX_UNFINISHED = 8192


class ReplyStore(Protocol):
    def reply(self, task: Task, sample: int, round_number: int) -> Reply | None: ...

    def add_reply(self, task: Task, sample: int, round_number: int, reply: Reply) -> None: ...


@dataclass
class _Sample:
    task: Task
    number: int
    history: list[tuple[Reply, Verdict]] = field(default_factory=list)


@dataclass(kw_only=True)
class Sampler:
    """With no checker, a sample is finished by its first reply, and has no verdict."""

    model: Model
    prover: ModelProver
    allowance: Allowance
    concurrency: int
    finish: Callable[[Task, int, Attempt, Verdict | None], None]
    checker: Checker | None = None
    store: ReplyStore | None = None

    def __post_init__(self) -> None:
        self._changed = threading.Condition()
        self._waiting: deque[_Sample] = deque()
        self._unchecked: defaultdict[str, deque[tuple[_Sample, Reply]]] = defaultdict(deque)
        self._unfinished = self._advancing = 0
        self._failure: BaseException | None = None
        self._stopped = False

    def run(self, samples: Iterable[tuple[Task, int]]) -> None:
        self._waiting.extend(_Sample(task, number) for task, number in samples)
        try:
            for _ in range(min(self.concurrency, len(self._waiting))):
                threading.Thread(target=self._work, daemon=True).start()
            with self._changed:
                self._changed.wait_for(
                    lambda: self._failure or not (self._waiting or self._unfinished)
                )
                if self._failure and self._advancing:
                    log.info("Stopping. Replies that are on their way are stored first.")
                    self._changed.wait_for(lambda: not self._advancing)
        finally:
            # Every write happens under this lock, so none comes after it.
            with self._changed:
                self._stopped = True
                self._changed.notify_all()
        if self._failure:
            raise self._failure

    def _can_start(self) -> bool:
        return bool(
            self._waiting and (self._waiting[0].history or self._unfinished < MAX_UNFINISHED)
        )

    def _work(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._stopped or self._failure or self._can_start())
                if self._stopped or self._failure:
                    return
                sample = self._waiting.popleft()
                self._unfinished += not sample.history
                self._advancing += 1
            self._guarded(partial(self._advance, sample))
            with self._changed:
                self._advancing -= 1
                if self._failure:
                    self._changed.notify_all()

    def _guarded(self, step: Callable[[], None]) -> None:
        try:
            step()
        except BaseException as error:
            with self._changed:
                self._failure = self._failure or error
                self._changed.notify_all()

    def _advance(self, sample: _Sample) -> None:
        replies = tuple(reply for reply, _ in sample.history)
        try:
            reply = self._stored(sample) or self._request(sample)
        except NoReply as missing:
            if sample.history and isinstance(missing, PromptTooLong):
                log.warning(
                    "%s: the model's window is full after round %d, so that answer stands.",
                    sample.task.id,
                    len(replies),
                )
                last = Attempt(replies[-1].text, replies=replies, other_usage=missing.usage)
                self._end(sample, last, sample.history[-1][1])
                return
            fault = no_verdict("model_fault", missing)
            self._end(sample, Attempt("", fault, replies, missing.usage), fault)
            return
        if reply is None:
            self._end(sample, None, None)
        elif self.checker is None:
            self._end(sample, Attempt(reply.text, replies=(reply,)), None)
        else:
            with self._changed:
                self._unchecked[sample.task.id].append((sample, reply))
            (future,) = self.checker.submit([(sample.task, self._check_all)])
            future.add_done_callback(lambda _: self._guarded(future.result))

    def _check_all(self, session: Session) -> None:
        """Takes every reply that waits for this task, since its child is ready. Other lanes that
        come for the task share them, or find none left."""
        while True:
            with self._changed:
                if not self._unchecked[session.task.id]:
                    return
                sample, reply = self._unchecked[session.task.id].popleft()
            self._checked(sample, reply, session.check(reply.text))

    def _stored(self, sample: _Sample) -> Reply | None:
        with self._changed:
            if self.store is None or self._stopped:
                return None
            return self.store.reply(sample.task, sample.number, len(sample.history))

    def _request(self, sample: _Sample) -> Reply | None:
        """None once the budget is spent."""
        task, round_number = sample.task, len(sample.history)
        turns = self.prover.prompt(task, sample.history)
        seed = self.prover.seed_for(task, sample.number, round_number)
        reply = self.allowance.complete(self.model, turns, seed)
        with self._changed:
            if reply and self.store and not self._stopped:
                self.store.add_reply(task, sample.number, round_number, reply)
        return reply

    def _checked(self, sample: _Sample, reply: Reply, verdict: Verdict) -> None:
        sample.history.append((reply, verdict))
        if self.prover.wants_another(sample.history):
            with self._changed:
                self._waiting.appendleft(sample)
                self._changed.notify_all()
        else:
            self._end(
                sample, Attempt(reply.text, replies=tuple(r for r, _ in sample.history)), verdict
            )

    def _end(self, sample: _Sample, attempt: Attempt | None, verdict: Verdict | None) -> None:
        with self._changed:
            if attempt and not self._stopped:
                self.finish(sample.task, sample.number, attempt, verdict)
            self._unfinished -= 1
            if self._unfinished in (0, MAX_UNFINISHED - 1):
                self._changed.notify_all()
