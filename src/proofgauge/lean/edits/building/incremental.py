"""Elaborates only the end of an edited file, in a fork of a process that has read its start."""

import bisect
import dataclasses
import os
from contextlib import ExitStack, closing
from dataclasses import dataclass

import msgspec

from proofgauge.lean.checking.config import CheckConfig
from proofgauge.lean.edits.building.base import Unit
from proofgauge.lean.sandbox.limits import Limits, WorkerTerminated
from proofgauge.lean.snippets.prefixes import CUT
from proofgauge.lean.snippets.types import Elaboration, SnippetMessage, SnippetOptions
from proofgauge.lean.worker.nodes import Context, PrefixSnapshot, Root
from proofgauge.lean.worker.process import Process, Reply
from proofgauge.lean.worker.tree import Tree
from proofgauge.lean.worker.verifier import Layer

# Where prefix snapshots are kept, as shares of the file. Most edits add something near its end.
STOPS = (0.25, 0.5, 0.625, 0.75, 0.875, 0.94, 0.97, 0.985, 0.993)
OPTIONS = SnippetOptions(timeout=0)


class _Said(msgspec.Struct):
    continues: bool = False
    split: int = 0


@dataclass(frozen=True)
class ElaboratedSuffix:
    """The messages of a whole file, and the declarations from `start` on."""

    start: int
    below: Layer | None
    messages: list[SnippetMessage]
    declarations: bytes
    seconds: float


class _Walk:
    patience = float("inf")

    def __init__(self, context: Context, opening: str, limits: Limits) -> None:
        self.context, self.opening, self.limits = context, opening, limits

    def begin(self, root: Root) -> Process:
        return root.fork()

    def send(self, process: Process, op: str, text: str, limits: Limits) -> Reply:
        return process.request(
            op, limits, text=text, opening=self.opening, options=OPTIONS, module=self.context.module
        )

    def append(self, process: Process, text: str, below: Layer | None) -> Layer | None:
        reply = self.send(process, "share", text, self.limits)
        return (
            None if reply.fields.get("continues") else Layer(reply.data, below, op="enter_module")
        )


class IncrementalElaborator:
    """For one file as it was. It pins the prefix snapshots that it has made."""

    def __init__(self, tree: Tree, config: CheckConfig, original: str) -> None:
        self._tree, self._config, self._original = tree, config, original
        cuts = [found.end() for found in CUT.finditer(original)]
        stops = {bisect.bisect_right(cuts, share * len(original)) - 1 for share in STOPS}
        self._stops = [cuts[stop] for stop in sorted(stops) if stop >= 0]
        self._snapshots: dict[int, PrefixSnapshot] = {}

    def shared_with(self, text: str) -> int:
        return len(os.path.commonprefix([self._original, text]))  # noqa: RUF071 (they are no paths)

    def elaborate(self, unit: Unit, limits: Limits, shared: int) -> ElaboratedSuffix:
        """No more than the first `shared` characters are taken from a prefix snapshot."""
        context = dataclasses.replace(Context.of(unit.text, unit.name, unit.options), kind="edit")
        with ExitStack() as stack:
            root, opening = self._tree.root(context)
            stack.callback(self._tree.release, root)
            root.ready()
            stops = [stop for stop in self._stops if len(opening) < stop <= shared]
            for stop in stops:
                self._reach(root, dataclasses.replace(context, text=unit.text[:stop]), opening)
            # The edit may carry on the command before it.
            for stop in (*reversed(stops), len(opening)):
                snapshot = self._snapshots[stop] if stop in stops else None
                with closing((snapshot or root).fork()) as task_process:
                    task_process.cap_memory(limits.memory)
                    reply = _Walk(context, opening, limits).send(
                        task_process, "snippet", unit.text[stop:], limits
                    )
                if suffix := _suffix_in(reply, stop, snapshot):
                    return suffix
        raise WorkerTerminated("crash", "the process sent a malformed reply")

    def _reach(self, root: Root, context: Context, opening: str) -> None:
        known = self._snapshots.get(len(context.text))
        if known is None or known.dead or known.root is not root:
            self._snapshots[len(context.text)] = self._tree.snapshot(
                root, _Walk(context, opening, self._config.for_contexts)
            )
            if known:
                self._tree.release(known)

    def close(self) -> None:
        while self._snapshots:
            self._tree.release(self._snapshots.popitem()[1])


def _suffix_in(
    reply: Reply, start: int, snapshot: PrefixSnapshot | None
) -> ElaboratedSuffix | None:
    if "fault" in reply.fields:
        raise WorkerTerminated("crash", f"Lean failed: {str(reply.fields['fault'])[:2000]}")
    try:
        said = msgspec.convert(reply.fields, _Said)
        if said.continues:
            return None
        messages = msgspec.json.decode(reply.data[: said.split], type=Elaboration).messages
    except (ValueError, msgspec.DecodeError, RecursionError):
        raise WorkerTerminated("crash", "the process sent a malformed reply") from None
    return ElaboratedSuffix(
        start,
        snapshot.layer if snapshot else None,
        messages,
        reply.data[said.split :],
        reply.seconds,
    )
