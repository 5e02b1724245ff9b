"""Processes that search with the newest weights, here or on a Ray cluster."""

import multiprocessing
import os
import random
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ProcessPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from proofgauge.core import InputError
from proofgauge.core.options.search import SearchOptions
from proofgauge.metamath import _native
from proofgauge.metamath.database.model import open_database
from proofgauge.metamath.learning.experience import critic_targets, explore
from proofgauge.metamath.proving.network_policy import NetworkPolicy
from proofgauge.metamath.proving.proof_env import MetamathProofEnv

TARGETS_A_SEARCH = 16


@dataclass(frozen=True)
class SearcherConfig:
    database: Path
    sha256: str
    citations: Sequence[tuple[int, Sequence[int]]]
    limits: SearchOptions


@dataclass(frozen=True)
class Report:
    theorem: int
    proof: str | None
    targets: "list[_native.Target]"


class Searcher:
    """It reads no proof of the theorem that it searches, and none that is held out."""

    def __init__(self, config: SearcherConfig) -> None:
        self._config = config
        self._network: _native.Network | None = None

    def search(self, theorem: int, seed: int, weights: bytes | None) -> Report:
        """`weights` are sent only when they are new to it."""
        database, limits = open_database(self._config.database), self._config.limits
        if database.sha256 != self._config.sha256:
            raise InputError("a searcher finds another database here", database.path)
        if self._network is None:
            stats = _native.UsageStats(database.library, self._config.citations)
            self._network = _native.Network(stats, weights or b"")
        elif weights:
            self._network.load(weights)
        env = MetamathProofEnv(database, theorem)
        graph, proof = explore(env, NetworkPolicy(self._network, env, limits), "best-first", limits)
        targets = critic_targets(graph, TARGETS_A_SEARCH, random.Random(seed))
        return Report(theorem, proof, targets)


# Starts one searcher's `search`.
SubmitSearch = Callable[[int, int, bytes | None], "Future[Report]"]
_own: Searcher | None = None


def _start(config: SearcherConfig) -> None:
    global _own
    _own = Searcher(config)
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def end_with_trainer() -> None:
        if trainer := multiprocessing.parent_process():
            trainer.join()
            os._exit(1)

    threading.Thread(target=end_with_trainer, daemon=True).start()


def _search(theorem: int, seed: int, weights: bytes | None) -> Report:
    assert _own
    return _own.search(theorem, seed, weights)


@contextmanager
def local_searchers(config: SearcherConfig, count: int) -> Iterator[list[SubmitSearch]]:
    # A fork would copy the locks that other threads hold.
    fresh = multiprocessing.get_context("spawn")
    with ExitStack() as stack:
        pools = [ProcessPoolExecutor(1, fresh, _start, (config,)) for _ in range(count)]
        submits: list[Any] = [stack.enter_context(pool).submit for pool in pools]
        yield [partial(submit, _search) for submit in submits]


@contextmanager
def ray_searchers(
    ray: Any, config: SearcherConfig, count: int | None
) -> Iterator[list[SubmitSearch]]:
    """By default one for each CPU of the cluster."""
    try:
        if not (cores := int(ray.cluster_resources().get("CPU", 0))):
            raise InputError("the Ray cluster has no CPU to search on")
        kind, shared = ray.remote(num_cpus=1)(Searcher), ray.put(config)
        actors = [kind.remote(shared) for _ in range(min(count or cores, cores))]
        yield [partial(lambda actor, *work: actor.search.remote(*work).future(), a) for a in actors]
    finally:
        ray.shutdown()
