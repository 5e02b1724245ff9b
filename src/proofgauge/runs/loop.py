"""The one run loop: each sample is an attempt, a check and a row.

`generate` is this loop with no back end, and `check` has stored answers as its prover.
"""

import logging
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import as_completed
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from operator import itemgetter

from msgspec.structs import replace

from proofgauge.core import Attempt, Backend, CheckerClosed, Prover, Session, Task, Verdict
from proofgauge.core.machine import spare_files
from proofgauge.core.progress import progress
from proofgauge.core.verdict import SKIPPED
from proofgauge.runs.calls import Generation, ModelCalls
from proofgauge.runs.schedule import shares
from proofgauge.runs.sessions import BorrowingSession, WatchedSession

log = logging.getLogger("proofgauge")
# For each task, the numbers of its samples that are still to do.
Work = Sequence[tuple[Task, Sequence[int]]]
# How many attempts the model may be ahead of the back end. Each is a thread.
BACKLOG = 256


@dataclass(kw_only=True)
class Loop:
    prover: Prover
    backend: Backend | None
    # Stores a row. There is no verdict where there is no back end.
    keep: Callable[[Task, int, Attempt, Verdict | None], None]
    calls: ModelCalls = field(default_factory=ModelCalls)
    # With a model, a limit on the attempts under way.
    at_once: int | None = None
    # With none, how many answers are checked in one call.
    batch: int = 1
    # To skip a task's samples after its first success: the samples that are accepted already.
    successes: Iterable[tuple[str, int]] | None = None

    def __post_init__(self) -> None:
        self._changed = threading.Condition()
        self._running = self._asking = self._in_call = 0
        self._failure: BaseException | None = None
        self._stopped = False
        self._first_success: dict[str, int] = {}
        for name, sample in self.successes or ():
            self._note_success(name, sample)

    def _note_success(self, name: str, sample: int) -> None:
        self._first_success[name] = min(sample, self._first_success.get(name, sample))

    def _skips(self, task: Task, sample: int) -> bool:
        """Never for a later success, so that the first k samples stay a fair draw."""
        if self.successes is None or sample <= self._first_success.get(task.id, sample):
            return False
        self._keep(task, sample, Attempt(""), SKIPPED)
        return True

    def _keep(self, task: Task, sample: int, attempt: Attempt, verdict: Verdict | None) -> None:
        with self._changed:
            if verdict:
                self._note_success(task.id, sample)
            if not self._stopped:
                self.keep(task, sample, attempt, verdict)

    def run(self, work: Work) -> None:
        work = [(task, samples) for task, samples in work if samples]
        try:
            if self.backend and not self.calls.model:
                self._run_in_slots(self.backend, work)
            else:
                self._run_in_threads(self._sound(self.backend, work) if self.backend else work)
        finally:
            # Every row is written under this lock, so none comes after it.
            with self._changed:
                self._stopped = True

    def _serve(self, generations: Sequence[tuple[int, Generation]], session: Session) -> None:
        watched = {n: WatchedSession(session) for n, _ in generations}
        made = [(n, one.attempt(self.prover, watched[n]), one) for n, one in generations]
        # One that the budget cut short gets no row, and goes on when the run is resumed.
        attempts = {n: attempt for n, attempt, one in made if not one.ran_out}
        texts = [attempt.text for attempt in attempts.values()]
        verdicts = session.check_all(texts) if self.backend else [None] * len(texts)
        for (sample, attempt), verdict in zip(attempts.items(), verdicts, strict=True):
            # Had an earlier check given its verdict, the attempt might not have failed.
            unsettled = watched[sample].fault
            if verdict is not None and verdict.reason != "broken_task":
                if attempt.fault is not None:
                    verdict = replace(attempt.fault, accepted=None)
                elif unsettled is not None and verdict.accepted is False:
                    verdict = unsettled
            self._keep(session.task, sample, attempt, verdict)

    def _run_in_slots(self, backend: Backend, work: Work) -> None:
        """An attempt that waits for no model keeps its slot, so a file's tasks stay in order."""

        def serve(samples: Sequence[int], session: Session) -> None:
            task, size = session.task, self.batch if self.successes is None else 1
            for start in range(0, len(samples), size):
                if some := [n for n in samples[start : start + size] if not self._skips(task, n)]:
                    self._serve([(n, Generation(self.calls, task, n)) for n in some], session)

        total = sum(len(samples) for _, samples in work)
        jobs = [
            (task, partial(serve, share))
            for task, samples in work
            for share in shares(samples, total, backend.jobs)
        ]
        for future in as_completed(backend.submit(jobs)):
            future.result()

    def _sound(self, backend: Backend, work: Work) -> Work:
        """No token is spent on a task that no answer could pass."""
        jobs = [(task, lambda session: session.check("")) for task, _ in work]
        pairs = list(
            zip(work, backend.gather(jobs, progress, "Elaborating statements"), strict=True)
        )
        if broken := [(part, verdict) for part, verdict in pairs if verdict.accepted is None]:
            log.warning(
                "%d of %d tasks do not elaborate, and are not sampled.", len(broken), len(work)
            )
        for (task, samples), verdict in broken:
            for sample in samples:
                self.keep(task, sample, Attempt(""), verdict)
        return [part for part, verdict in pairs if verdict.accepted is not None]

    def _run_in_threads(self, work: Work) -> None:
        """An attempt starts only when the model has room that none under way wants."""
        concurrency = self.calls.concurrency
        limit = self.at_once or concurrency + BACKLOG
        if self.backend:
            # A search keeps one session for its states and one for its checks.
            wanted = 2 * self.at_once if self.at_once else min(concurrency, spare_files() // 12)
            self.backend.idle_limit = max(wanted, 2 * self.backend.jobs)
        self._left = {task.id: len(some) for task, some in work}
        samples = ((t, digest, n) for t, some in work for digest in [t.digest] for n in some)
        # Every task has its first try before any has its second.
        for sample in samples if self.successes is None else sorted(samples, key=itemgetter(2)):
            with self._changed:
                self._changed.wait_for(
                    lambda: self._failure or (self._asking < concurrency and self._running < limit)
                )
                if self._failure:
                    break
                self._running += 1
                self._asking += 1
            threading.Thread(target=self._attempt, args=sample, daemon=True).start()
        with self._changed:
            self._changed.wait_for(lambda: self._failure or not self._running)
            if self._failure and self._in_call:
                log.info("Stopping. Replies that are on their way are stored first.")
            # With no back end, a reply is stored as its attempt ends.
            self._changed.wait_for(lambda: not (self._in_call if self.backend else self._running))
        if self._failure:
            raise self._failure

    def _attempt(self, task: Task, digest: str, sample: int) -> None:
        # It counts as asking from its start to its first reply, and later during each call.
        is_counted = True

        @contextmanager
        def asking() -> Iterator[None]:
            nonlocal is_counted
            with self._changed:
                if self._failure or self._stopped:
                    raise CheckerClosed
                self._asking += not is_counted
                self._in_call += 1
            try:
                yield
            finally:
                with self._changed:
                    is_counted = False
                    self._asking -= 1
                    self._in_call -= 1
                    self._changed.notify()

        failure = None
        try:
            if not self._skips(task, sample):
                generation = Generation(self.calls, task, sample, asking)
                self._serve([(sample, generation)], BorrowingSession(self.backend, task, digest))
            with self._changed:
                self._left[task.id] -= 1
                is_last = not self._left[task.id]
            if is_last and self.backend:
                self.backend.close_idle(0, digest)
        except BaseException as error:
            failure = error
        with self._changed:
            self._failure = self._failure or failure
            self._running -= 1
            self._asking -= is_counted
            self._changed.notify()
