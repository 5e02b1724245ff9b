"""Sound, fast checking of Lean 4 and Metamath proofs. These names are the whole public surface."""

from importlib import import_module
from typing import TYPE_CHECKING

__all__ = [
    "Attempt",
    "Checker",
    "Generate",
    "Goal",
    "HoleVerdict",
    "LeanEnv",
    "Message",
    "MetamathEnv",
    "NoReply",
    "Proof",
    "ProofgaugeError",
    "Prover",
    "ProverSetup",
    "Reply",
    "Reward",
    "Session",
    "Task",
    "Turn",
    "Verdict",
    "compute_score",
    "dataset_rows",
    "load_tasks",
]

if TYPE_CHECKING:
    from proofgauge.adapters.datasets import dataset_rows
    from proofgauge.adapters.reward import Reward
    from proofgauge.adapters.verl import compute_score
    from proofgauge.api.checker import Checker
    from proofgauge.api.lean_env import LeanEnv
    from proofgauge.benchmarks import load_tasks
    from proofgauge.core import (
        Attempt,
        Generate,
        HoleVerdict,
        Message,
        NoReply,
        ProofgaugeError,
        Prover,
        Reply,
        Session,
        Task,
        Turn,
        Verdict,
    )
    from proofgauge.core.search import Goal, Proof
    from proofgauge.metamath.public_env import MetamathEnv
    from proofgauge.provers.setup import ProverSetup
else:

    def __getattr__(name: str) -> object:
        """Imports on first use, so that the command line is ready for Ctrl-C from its start."""
        if name not in __all__:
            raise AttributeError(f"module 'proofgauge' has no attribute {name!r}")
        homes = {
            "Checker": "api.checker",
            "Goal": "core.search",
            "LeanEnv": "api.lean_env",
            "MetamathEnv": "metamath.public_env",
            "Proof": "core.search",
            "ProverSetup": "provers.setup",
            "Reward": "adapters.reward",
            "compute_score": "adapters.verl",
            "dataset_rows": "adapters.datasets",
            "load_tasks": "benchmarks",
        }
        return getattr(import_module(f"proofgauge.{homes.get(name, 'core')}"), name)

    def __dir__() -> list[str]:
        return __all__
