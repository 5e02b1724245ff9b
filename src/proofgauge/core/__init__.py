"""The types and protocols that all else shares.

    source → Task → attempt(session, sample, generate) → Verdict → store → report

A `Backend` opens a `Session` on a task, in which any number of answers are checked. A `Prover` is
given a session and a `Generate`, and makes an `Attempt`. The loop that drives them is in `runs`.
"""

from proofgauge.core.backend import Backend, Query, Session
from proofgauge.core.errors import CheckerClosed, InputError, ProofgaugeError, SetupError
from proofgauge.core.model import Model, NoReply, Prices, PromptTooLong, Reply, Turn, Usage
from proofgauge.core.prover import Generate, Prover
from proofgauge.core.task import Source, Task
from proofgauge.core.verdict import Attempt, HoleVerdict, Message, Reason, Result, Settings, Verdict

__all__ = [
    "Attempt",
    "Backend",
    "CheckerClosed",
    "Generate",
    "HoleVerdict",
    "InputError",
    "Message",
    "Model",
    "NoReply",
    "Prices",
    "PromptTooLong",
    "ProofgaugeError",
    "Prover",
    "Query",
    "Reason",
    "Reply",
    "Result",
    "Session",
    "Settings",
    "SetupError",
    "Source",
    "Task",
    "Turn",
    "Usage",
    "Verdict",
]
