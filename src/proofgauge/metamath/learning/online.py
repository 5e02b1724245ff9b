"""Online training, as for HyperTree Proof Search: the searches and the updates run side by side."""

from collections.abc import Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from typing import Any

import numpy as np

from proofgauge.core import ProofgaugeError, SetupError
from proofgauge.metamath.learning.network import Networks
from proofgauge.metamath.learning.searchers import Report, SubmitSearch
from proofgauge.metamath.learning.shapes import EXAMPLE, Examples, packed

SEARCHES_AN_UPDATE = 8
UPDATES_A_VERSION = 8
EXAMPLES_KEPT = 20_000


class Trainer:
    """Each batch is half the library's examples, so that those are not forgotten."""

    def __init__(
        self,
        networks: Networks,
        library: Examples,
        searchers: Sequence[SubmitSearch],
        seed: int,
        in_order: bool,
    ) -> None:
        """`in_order` waits for the oldest search, so that no machine's speed changes a batch."""
        self._networks, self._library, self._searchers = networks, library, searchers
        self._seed, self._in_order = seed, in_order
        self._recent: Examples = np.zeros(0, EXAMPLE)
        self._running: dict[Future[Report], int] = {}
        self._weights = b""
        self._up_to_date: set[int] = set()
        self._work: Iterator[tuple[int, int]] = iter(())
        self._updates = 0
        self.searches = self.proved = 0

    def start(self, theorems: Sequence[int], updates_done: int) -> None:
        self._updates = updates_done
        self._work = iter(list(enumerate(theorems))[updates_done * SEARCHES_AN_UPDATE :])
        self._publish()
        # A second search keeps a searcher busy during an update.
        for searcher in [*range(len(self._searchers))] * 2:
            self._send(searcher)

    def _publish(self) -> None:
        self._weights = packed(self._networks.weights())
        self._up_to_date.clear()

    def _send(self, searcher: int) -> None:
        if work := next(self._work, None):
            weights = None if searcher in self._up_to_date else self._weights
            self._up_to_date.add(searcher)
            self._running[self._searchers[searcher](work[1], work[0], weights)] = searcher

    def _receive(self) -> Examples:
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
        self.proved += report.is_proved
        return np.frombuffer(report.examples, EXAMPLE)

    def losses_of(self, places: Sequence[int]) -> Iterator[Any]:
        """`places` are in the library's examples."""
        if (self._updates + 1) % UPDATES_A_VERSION == 0:
            self._publish()
        new = [self._receive() for _ in range(SEARCHES_AN_UPDATE) if self._running]
        self._recent = np.concatenate([self._recent, *new])[-EXAMPLES_KEPT:]
        self._updates += 1
        rng = np.random.default_rng([self._seed % (1 << 32), self._updates])
        found = self._recent[rng.permutation(len(self._recent))[: len(places) // 2]]
        known = self._library[list(places[len(found) :])]
        return self._networks.losses_of(np.concatenate([found, known]))
