"""How a prefix snapshot takes in a task's header."""

import math
from dataclasses import dataclass

from proofgauge.lean.checking.retrying import error
from proofgauge.lean.sandbox.limits import Limits, WorkerError, WorkerTerminated
from proofgauge.lean.worker.nodes import PLAIN, Context, ElabOptions, Root
from proofgauge.lean.worker.process import BrokenTaskError, Process
from proofgauge.lean.worker.protocol import Append, BeginFile
from proofgauge.lean.worker.verifier import Layer


@dataclass
class HeaderWalk:
    context: Context
    opening: str
    limits: Limits
    patience: float = math.inf

    def begin(self, root: Root) -> Process:
        self.begin_in(process := root.fork())
        return process

    def begin_in(self, process: Process) -> None:
        elab_options = self.context.kind if isinstance(self.context.kind, ElabOptions) else PLAIN
        process.request(
            BeginFile(
                self.opening, self.context.module, elab_options.records, elab_options.tolerant
            )
        )

    def append(self, process: Process, text: str, below: Layer | None) -> Layer | None:
        try:
            reply = process.request(Append(text), self.limits)
        except WorkerTerminated as end:
            raise end_of_task(end, "a command of the header") from None
        return None if reply.value.continues else Layer(reply.data, below)


def end_of_task(end: WorkerTerminated, part: str) -> Exception:
    """What to raise where a process ended before any answer was seen."""
    if end.cause in ("timeout", "memory"):
        return BrokenTaskError(error(f"{part} does not finish: {end}"))
    return WorkerError(f"while elaborating {part}, {end}")
