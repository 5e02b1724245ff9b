"""Sound, fast checking of Lean 4 and Metamath proofs. These names are the whole public surface."""

from importlib import import_module
from typing import TYPE_CHECKING

__all__ = [
    "Checker",
    "Goal",
    "Message",
    "MetamathEnv",
    "Proof",
    "ProofgaugeError",
    "Task",
    "Verdict",
    "load_tasks",
]

if TYPE_CHECKING:
    from proofgauge.benchmarks import load_tasks
    from proofgauge.core import Message, ProofgaugeError, Task, Verdict
    from proofgauge.core.search import Goal, Proof
    from proofgauge.workflows.checker import Checker
    from proofgauge.workflows.metamath_env import MetamathEnv
else:

    def __getattr__(name: str) -> object:
        """Imports on first use, so that the command line is ready for Ctrl-C from its start."""
        if name not in __all__:
            raise AttributeError(f"module 'proofgauge' has no attribute {name!r}")
        homes = {
            "Checker": "workflows.checker",
            "Goal": "core.search",
            "MetamathEnv": "workflows.metamath_env",
            "Proof": "core.search",
            "load_tasks": "benchmarks",
        }
        return getattr(import_module(f"proofgauge.{homes.get(name, 'core')}"), name)

    def __dir__() -> list[str]:
        return __all__
