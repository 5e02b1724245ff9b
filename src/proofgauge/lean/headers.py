"""How a parent takes in a task's header."""

import math
from dataclasses import asdict, dataclass

from proofgauge.lean.judge import Layer
from proofgauge.lean.limits import Ended, Fault, Limits
from proofgauge.lean.nodes import PLAIN, Context, Manner, Root
from proofgauge.lean.process import Broken, Process
from proofgauge.lean.retrying import error


@dataclass
class HeaderWalk:
    context: Context
    opening: str
    limits: Limits
    patience: float = math.inf

    def begin(self, root: Root) -> Process:
        process = root.fork()
        manner = self.context.kind if isinstance(self.context.kind, Manner) else PLAIN
        process.request("begin", text=self.opening, module=self.context.module, **asdict(manner))
        return process

    def append(self, process: Process, text: str, below: Layer | None) -> Layer | None:
        try:
            reply = process.request("append", self.limits, text=text)
        except Ended as end:
            raise end_of_task(end, "a command of the header") from None
        return None if reply.fields.get("continues") else Layer(reply.data, below)


def end_of_task(end: Ended, part: str) -> Exception:
    """What to raise where a process ended before any answer was seen."""
    if end.cause in ("timeout", "memory"):
        return Broken(error(f"{part} does not finish: {end}"))
    return Fault(f"while elaborating {part}, {end}")
