"""The harness's side of the verifier, whose decision is in `worker/src/Worker/Verifier.lean`."""

from dataclasses import dataclass, field
from typing import TypeVar

from msgspec.structs import replace

from proofgauge.lean.checking.config import CheckConfig
from proofgauge.lean.sandbox.limits import MB, Limits, WorkerError, WorkerTerminated
from proofgauge.lean.worker.process import Process, Reply
from proofgauge.lean.worker.protocol import (
    Enter,
    EnterModule,
    Exported,
    ExportProof,
    Policy,
    VerifierRequest,
)

R = TypeVar("R")
VERIFIER_GROWTH = 128 * MB


@dataclass(frozen=True, eq=False)
class Layer:
    """The declarations that one piece of a context adds to those below it."""

    data: bytes
    below: "Layer | None"
    # A module of an edit must also not clash with what is there.
    is_module: bool = field(default=False, kw_only=True)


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
            below = len(self._stack)
            if layer.is_module:
                reply = self.process.request(EnterModule(depth=below), data=layer.data)
                if reply.value.refusal is not None:
                    raise Clash(reply.value.refusal)
            else:
                self.process.request(Enter(depth=below), data=layer.data)
            self._depths[layer] = below
            self._stack.append(layer)
        return depth + len(missing)

    def export(
        self,
        kind: Exported,
        context: Layer | None,
        declarations: bytes,
        limits: Limits,
        config: CheckConfig,
    ) -> bytes:
        """What was accepted before, with all that it rests on, in lean4export's format."""
        request = ExportProof(kind, Policy(config.axioms, allow_native=True))
        return self.ask(request, context, declarations, limits).data

    def ask(
        self, request: VerifierRequest[R], context: Layer | None, data: bytes, limits: Limits
    ) -> Reply[R]:
        try:
            depth = self._enter(context)
        except (WorkerTerminated, WorkerError) as error:
            self.process.close()
            raise WorkerError(f"the verifier could not load the context: {error}") from None
        return self.process.request(replace(request, depth=depth), limits, data)
