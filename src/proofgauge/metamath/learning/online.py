"""Online training, as for HyperTree Proof Search: the searches and the updates run side by side."""

from collections.abc import Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from typing import Any

from proofgauge.core import ProofgaugeError, SetupError
from proofgauge.metamath import _native
from proofgauge.metamath.learning.lessons import STEPS_A_LESSON
from proofgauge.metamath.learning.network_learner import NetworkLearner
from proofgauge.metamath.learning.searchers import Report, SubmitSearch
from proofgauge.metamath.learning.shapes import Weights

SEARCHES_AN_UPDATE = 4
UPDATES_A_VERSION = 32
ALL_STEPS = (1 << 32) - 1


class OnlineLearner(NetworkLearner):
    """It adds what the searches find to each batch of the library, which is so not forgotten."""

    def __init__(
        self,
        stats: _native.UsageStats,
        start: Weights,
        threads: int,
        searchers: Sequence[SubmitSearch],
        theorems: Sequence[int],
        in_order: bool,
    ) -> None:
        """`in_order` waits for the oldest search, so that no machine's speed changes a batch."""
        super().__init__(stats, start, _native.Course.PROVER, threads)
        self._searchers, self._theorems, self._in_order = searchers, theorems, in_order
        self._running: dict[Future[Report], int] = {}
        self._weights = b""
        self._up_to_date: set[int] = set()
        self._updates = self._sent = self.searches = self.proved = 0

    def restore(self, checkpoint: Any) -> list[float]:
        losses = super().restore(checkpoint)
        self._sent = len(losses) * SEARCHES_AN_UPDATE
        return losses

    def update(self, batch: Sequence[_native.Lesson], rate: float, seed: int) -> float:
        if self._updates % UPDATES_A_VERSION == 0:
            self._weights = self.network.weights()
            self._up_to_date.clear()
        if not self._updates:
            # Further searches keep a searcher busy during an update.
            for searcher in [*range(len(self._searchers))] * 3:
                self._send(searcher)
        self._updates += 1
        found = [self._receive() for _ in range(SEARCHES_AN_UPDATE) if self._running]
        return super().update([*found, *batch], rate, seed)

    def _send(self, searcher: int) -> None:
        if self._sent < len(self._theorems):
            weights = None if searcher in self._up_to_date else self._weights
            self._up_to_date.add(searcher)
            search = self._searchers[searcher](self._theorems[self._sent], self._sent, weights)
            self._running[search] = searcher
            self._sent += 1

    def _receive(self) -> _native.Lesson:
        awaited = list(self._running)[: 1 if self._in_order else None]
        done = next(iter(wait(awaited, return_when=FIRST_COMPLETED).done))
        try:
            report = done.result()
            self._send(self._running.pop(done))
        except ProofgaugeError:
            raise
        # Ray and the local pool each have errors of their own for a process that is lost.
        except Exception as error:
            raise SetupError(
                f"a searcher has failed, and the same command goes on: {error}"
            ) from None
        self.searches += 1
        self.proved += report.proof is not None
        return lesson_of(self.stats, report)


def lesson_of(stats: _native.UsageStats, report: Report) -> _native.Lesson:
    theorem, end = report.theorem, ALL_STEPS if report.proof else 0
    return _native.Lesson(
        stats, theorem, theorem, 0, end, STEPS_A_LESSON, report.proof, report.targets
    )
