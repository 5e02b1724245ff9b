"""The harness's side of the verifier, whose decision is in `worker/src/Worker/Verifier.lean`."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from proofgauge.lean.checking.config import CheckConfig
from proofgauge.lean.sandbox.limits import MB, Limits, WorkerError, WorkerTerminated
from proofgauge.lean.worker.process import Process, Reply

VERIFIER_GROWTH = 128 * MB


@dataclass(frozen=True, eq=False)
class Layer:
    """The declarations that one piece of a context adds to those below it."""

    data: bytes
    below: "Layer | None"
    # A module of an edit must also not clash with what is there.
    op: Literal["enter", "enter_module"] = field(default="enter", kw_only=True)


class Clash(Exception):
    """Two modules that an edit puts together declare one name."""


class KernelVerifier:
    """Holds a stack of layers, so that the next task of a file costs only what is new in it."""

    def __init__(self, process: Process) -> None:
        self.process = process
        self._stack: list[Layer] = []
        self._depths: dict[Layer, int] = {}
        self._memory_at_start = process.memory()

    @property
    def needs_restart(self) -> bool:
        return (
            not self.process.alive
            or self.process.memory() > self._memory_at_start + VERIFIER_GROWTH
        )

    def _enter(self, top: Layer | None) -> int:
        """Gives the number of layers up to `top`."""
        missing = []
        while top and top not in self._depths:
            missing.append(top)
            top = top.below
        depth = self._depths[top] + 1 if top else 0
        while missing and len(self._stack) > depth:
            del self._depths[self._stack.pop()]
        for layer in reversed(missing):
            reply = self.process.request(layer.op, data=layer.data, depth=len(self._stack))
            if "refusal" in reply.fields:
                raise Clash(reply.fields["refusal"])
            self._depths[layer] = len(self._stack)
            self._stack.append(layer)
        return depth + len(missing)

    def rule(
        self,
        op: Literal["judge", "judge_fill", "replay"],
        context: Layer | None,
        declarations: bytes,
        limits: Limits,
        axioms: Sequence[str],
        native: bool,
    ) -> Reply:
        """`verifier` also holds the declarations to the statement, which is the last layer."""
        return self.ask(op, context, declarations, limits, axioms=axioms, native=native)

    def export(
        self,
        op: Literal["judge", "replay", "module"],
        context: Layer | None,
        declarations: bytes,
        limits: Limits,
        config: CheckConfig,
    ) -> bytes:
        """What was accepted before, with all that it rests on, in lean4export's format."""
        allowed = {"axioms": config.axioms, "native": True}
        reply = self.ask(op, context, declarations, limits, export=True, **allowed)
        if not reply.data:
            raise WorkerError(f"the proof cannot be exported: {reply.fields}")
        return reply.data

    def ask(
        self, op: str, context: Layer | None, data: bytes, limits: Limits, **fields: object
    ) -> Reply:
        try:
            depth = self._enter(context)
        except (WorkerTerminated, WorkerError) as error:
            self.process.close()
            raise WorkerError(f"the verifier could not load the context: {error}") from None
        return self.process.request(op, limits, data, depth=depth, **fields)
