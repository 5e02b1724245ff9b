"""Decides whose word an acceptance needs, besides that of Lean's own kernel."""

import dataclasses
import hashlib
import logging
import re
import threading
from collections.abc import Callable, Sequence
from functools import cached_property

from msgspec.structs import replace

from proofgauge.core import InputError, Message, Reason, Verdict
from proofgauge.core.files.jsonl import writing
from proofgauge.lean.checking.config import CheckConfig
from proofgauge.lean.checking.second_kernel import SecondKernel, find_kernel, shipped_with
from proofgauge.lean.sandbox.limits import Limits, WorkerError, WorkerTerminated
from proofgauge.lean.toolchain.install import Toolchain
from proofgauge.lean.toolchain.kernels import bugs_of

log = logging.getLogger("proofgauge")


class Confirmer:
    def __init__(self, toolchain: Toolchain, config: CheckConfig, closed: threading.Event) -> None:
        self.kernel = f"Lean {toolchain.version}"
        self.is_affected = bool(bugs_of(toolchain.version))
        self._toolchain, self._config, self._closed = toolchain, config, closed
        self._given = config.confirm_with and SecondKernel(
            find_kernel(config.confirm_with, toolchain), config, closed
        )
        if config.export_proofs:
            with writing(config.export_proofs):
                config.export_proofs.mkdir(parents=True, exist_ok=True)

    @cached_property
    def _shipped(self) -> SecondKernel | None:
        path = shipped_with(self._toolchain)
        try:
            return SecondKernel(path, self._config, self._closed) if path else None
        except InputError as error:
            log.warning("The toolchain's second kernel is not used: %s", error)
            return None

    @property
    def policy(self) -> str:
        if self._given:
            return f"{self._given.name} confirms every accepted proof"
        if not self.is_affected:
            return "none is needed"
        if self._shipped:
            return f"{self._shipped.name} confirms the answers that run a metaprogram"
        return "none, so an answer that runs a metaprogram gets no verdict (see --confirm-with)"

    def settle(
        self,
        verdict: Verdict,
        doubt: str | None,
        export: Callable[[Limits], bytes] | None,
        label: str,
        axioms: Sequence[str] | None,
        abandoned: threading.Event | None,
    ) -> Verdict:
        """`verdict` accepts. `doubt` says how the answer could have reached a bug of the kernel.

        The second kernel is held to `axioms`, unless they are None.
        """
        is_needed = doubt is not None and self.is_affected
        second = (self._given or (self._shipped if is_needed else None)) if export else None
        if is_needed and not second:
            remedy = "with --confirm-with" if export else "which this back end cannot ask"
            return _overruled(
                verdict,
                "unconfirmed",
                f"{self.kernel} accepts the proof, but its kernel has known soundness bugs, and "
                f"{doubt}. It needs a second kernel, {remedy}.",
            )
        if not export or not (second or self._config.export_proofs):
            return verdict
        limits = dataclasses.replace(self._config.for_contexts, abandoned=abandoned)
        try:
            content = export(limits)
        except WorkerTerminated as end:
            raise WorkerError(f"while exporting the proof, {end}") from None
        if second:
            opinion = second.check(content, axioms, limits)
            if opinion.holds is None:
                cause = f"{second.name} could not check the proof: {opinion.words}"
                return _overruled(verdict, "unconfirmed", cause)
            if not opinion.holds:
                cause = f"{second.name} refuses what {self.kernel} accepts: {opinion.words}"
                return _overruled(verdict, "kernel", cause)
            verdict = replace(verdict, confirmed_by=second.name)
        return replace(verdict, exported=self._keep(content, label))

    def _keep(self, content: bytes, label: str) -> str | None:
        if not self._config.export_proofs:
            return None
        plain = re.sub(r"[^A-Za-z0-9_]", "_", label)[:80]
        name = f"{plain}-{hashlib.sha256(content).hexdigest()[:16]}.ndjson"
        draft = self._config.export_proofs / f".{name}.{threading.get_native_id()}"
        try:
            draft.write_bytes(content)
            draft.replace(draft.with_name(name))
        except OSError as error:
            draft.unlink(missing_ok=True)
            raise WorkerError(f"the exported proof cannot be written: {error.strerror}") from None
        return name


def ran(metaprogram: str | None) -> str | None:
    return metaprogram and f"the answer has {metaprogram}, which can build terms directly"


def _overruled(verdict: Verdict, reason: Reason, cause: str) -> Verdict:
    return replace(
        verdict,
        accepted=None if reason == "unconfirmed" else False,
        reason=reason,
        messages=(Message(severity="error", text=cause), *verdict.messages),
        axioms=(),
        native=False,
    )
