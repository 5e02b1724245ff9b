"""Makes the networks' examples from proofs, on all cores."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import numpy as np

from proofgauge.core.backend import Progress
from proofgauge.core.model import seed_from
from proofgauge.metamath import _native
from proofgauge.metamath.database.model import Database
from proofgauge.metamath.learning.shapes import EXAMPLE, Examples

# Goals that a wrong step leads to, for each right one. The payoff network learns from them.
WRONG_SHARE = 0.25
AddExamples = Callable[[_native.ExampleBuilder, int], None]


def backward(database: Database, most: int) -> AddExamples:
    return lambda builder, t: builder.add_proof(database.native.proof(t), most, WRONG_SHARE)


def forward(database: Database, most: int) -> AddExamples:
    return lambda builder, t: builder.add_forward(database.native.proof(t), most)


def examples_of(
    database: Database,
    stats: _native.UsageStats,
    theorems: Sequence[int],
    add_examples: AddExamples,
    seed: int,
    jobs: int,
    progress: Progress,
    horizon_of: Callable[[int], int] = lambda theorem: theorem,
) -> Examples:
    def of_one(theorem: int) -> bytes:
        with suppress(_native.Refusal):
            environment = _native.Environment(database.library, theorem)
            own_seed = seed_from(seed, theorem) or 0
            add_examples(
                builder := _native.ExampleBuilder(
                    stats, environment, horizon_of(theorem), own_seed
                ),
                theorem,
            )
            return builder.examples()
        return b""

    data = bytearray()
    pool = ThreadPoolExecutor(jobs)
    try:
        with progress("Reading proofs", len(theorems)) as advance:
            for made in pool.map(of_one, theorems):
                data += made
                advance(f"{len(data) // EXAMPLE.itemsize} examples")
    finally:
        pool.shutdown(cancel_futures=True)
    return np.frombuffer(data, EXAMPLE)
