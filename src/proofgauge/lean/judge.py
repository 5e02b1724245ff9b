"""The harness's side of the judge, whose decision is in `worker/Worker/Judge.lean`."""

from dataclasses import dataclass

from proofgauge.lean.limits import MB, Ended, Limits
from proofgauge.lean.process import Fault, Process, Reply

JUDGE_GROWTH = 128 * MB


@dataclass(frozen=True, eq=False)
class Layer:
    """The declarations that one piece of a context adds to those below it."""

    data: bytes
    below: "Layer | None"


class Judge:
    """Holds a stack of layers, so that the next task of a file costs only what is new in it."""

    def __init__(self, process: Process) -> None:
        self.process = process
        self._stack: list[Layer] = []
        self._depths: dict[Layer, int] = {}
        self._memory_at_start = process.memory()

    @property
    def worn(self) -> bool:
        return (
            not self.process.alive or self.process.memory() > self._memory_at_start + JUDGE_GROWTH
        )

    def _enter(self, top: Layer) -> None:
        missing = []
        layer: Layer | None = top
        while layer and (
            layer not in self._depths or (layer is top and top is not self._stack[-1])
        ):
            missing.append(layer)
            layer = layer.below
        if not missing:
            return
        depth = self._depths[layer] + 1 if layer else 0
        while len(self._stack) > depth:
            del self._depths[self._stack.pop()]
        for layer in reversed(missing):
            self.process.request("enter", data=layer.data, depth=len(self._stack))
            self._depths[layer] = len(self._stack)
            self._stack.append(layer)

    def judge(
        self, statement: Layer, proof: bytes, limits: Limits, axioms: list[str], native: bool
    ) -> Reply:
        try:
            self._enter(statement)
        except (Ended, Fault) as error:
            self.process.close()
            raise Fault(f"the judge could not load the context: {error}") from None
        return self.process.request("judge", limits, proof, axioms=axioms, native=native)
