"""Elaborates only the end of an edited file, in a fork of a process that has read its start."""

import bisect
import dataclasses
import os
from contextlib import ExitStack, closing
from dataclasses import dataclass

import msgspec

from proofgauge.lean.checking.config import CheckConfig
from proofgauge.lean.edits.building.base import Unit
from proofgauge.lean.sandbox.limits import Limits
from proofgauge.lean.snippets.prefixes import CUT
from proofgauge.lean.snippets.types import Elaboration, SnippetMessage, SnippetOptions
from proofgauge.lean.worker.nodes import Context, PrefixSnapshot, Root
from proofgauge.lean.worker.process import MalformedReply, Process, Reply
from proofgauge.lean.worker.protocol import FinishSnippet, SharePrefix, SnippetText
from proofgauge.lean.worker.replies import SnippetReply
from proofgauge.lean.worker.tree import Tree
from proofgauge.lean.worker.verifier import Layer

# Where prefix snapshots are kept, as shares of the file. Most edits add something near its end.
STOPS = (0.25, 0.5, 0.625, 0.75, 0.875, 0.94, 0.97, 0.985, 0.993)
OPTIONS = SnippetOptions(timeout=0)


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

    def snippet(self, text: str) -> SnippetText:
        return SnippetText(text, self.opening, OPTIONS, self.context.module)

    def append(self, process: Process, text: str, below: Layer | None) -> Layer | None:
        reply = process.request(SharePrefix(self.snippet(text)), self.limits)
        return None if reply.value.continues else Layer(reply.data, below, is_module=True)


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
                    rest = _Walk(context, opening, limits).snippet(unit.text[stop:])
                    reply = task_process.request(FinishSnippet(rest), limits)
                if not reply.value.continues:
                    return _suffix_in(reply, stop, snapshot.layer if snapshot else None)
        raise MalformedReply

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


def _suffix_in(reply: Reply[SnippetReply], start: int, below: Layer | None) -> ElaboratedSuffix:
    split = reply.value.split
    try:
        messages = msgspec.json.decode(reply.data[:split], type=Elaboration).messages
    except (ValueError, msgspec.DecodeError, RecursionError):
        raise MalformedReply from None
    return ElaboratedSuffix(start, below, messages, reply.data[split:], reply.seconds)
