"""Sound, fast checking of Lean 4 proofs. The names here are the whole public Python surface."""

from proofgauge.core import Message, ProofgaugeError, Task, Verdict, load_tasks
from proofgauge.workflows.checker import Checker

__all__ = ["Checker", "Message", "ProofgaugeError", "Task", "Verdict", "load_tasks"]
