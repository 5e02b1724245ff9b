"""Elaborates snippets on the tree of prefix snapshots.

A snapshot has seen only text that is part of every snippet forked from it. A task process serves a
second snippet only while it is not tainted, and a second request only if their prefix holds no code
either. A snippet is charged for its prefix whoever elaborated that. So its result does not depend
on what others have sent.
"""

import dataclasses
import re
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from functools import partial

import msgspec

from proofgauge.core import CheckerClosed, Verdict
from proofgauge.core.scheduler import Scheduler, Ticket
from proofgauge.core.text import normalised
from proofgauge.lean.checking.backend import WorkerBackend
from proofgauge.lean.checking.confirming import ran
from proofgauge.lean.checking.retrying import persist
from proofgauge.lean.checking.session import indexes_for
from proofgauge.lean.sandbox.limits import MB, Limits, WorkerError, WorkerTerminated
from proofgauge.lean.snippets.prefixes import Cut, Prefixes
from proofgauge.lean.snippets.types import Elaboration, Objection, SnippetOptions, SnippetOutcome
from proofgauge.lean.syntax.imports import imports_in
from proofgauge.lean.worker.idle import TaskProcess
from proofgauge.lean.worker.nodes import Context, PrefixSnapshot, Root
from proofgauge.lean.worker.process import BrokenTaskError, MalformedReply, Process
from proofgauge.lean.worker.protocol import (
    EvaluateClaims,
    FinishSnippet,
    Policy,
    ReplaySnippet,
    SharePrefix,
    SnippetText,
)
from proofgauge.lean.worker.replies import SnippetReply
from proofgauge.lean.worker.verifier import Layer

PART_OF_MATHLIB = re.compile(r"(?<=\bimport )\s*Mathlib(?:\.\S+)+")
MAX_RESPONSE = 64 * MB


@dataclass(frozen=True, eq=False)
class _Piece(Layer):
    """With what all pieces up to it have cost."""

    seconds: float
    memory: int
    has_code: bool
    metaprogram: str | None
    # The verifier's objection, or None, once it has been asked.
    rulings: list[Objection | None] = field(default_factory=list)


class _Unconfirmed(Exception):
    """No fault that another try would mend."""


def submit_snippets(
    slots: Scheduler, texts: Sequence[str], run: Callable[[int, threading.Event], SnippetOutcome]
) -> list[Future[SnippetOutcome]]:
    tickets: list[Ticket[SnippetOutcome]] = [Ticket() for _ in texts]
    order = sorted(range(len(texts)), key=texts.__getitem__)
    slots.add([[(tickets[i], partial(run, i, tickets[i].abandoned)) for i in order]])
    return list(tickets)


def outcome_of(
    attempt: Callable[[], SnippetOutcome],
    options: SnippetOptions,
    is_fresh: Callable[[], bool],
    reset: Callable[[Exception], None],
) -> SnippetOutcome:
    try:
        return persist(attempt, is_fresh, reset)
    except BrokenTaskError as broken:
        elaboration = Elaboration()
        first = broken.messages[0]
        elaboration.add_error(first.text, first.line or 1, first.column or 0)
        return SnippetOutcome(elaboration=elaboration)
    except (WorkerError, _Unconfirmed) as fault:
        return SnippetOutcome(failure="checker_fault", cause=str(fault))
    except WorkerTerminated as end:
        assert end.cause != "stall"
        seconds_used = options.timeout if end.cause == "timeout" else 0.0
        return SnippetOutcome(failure=end.cause, cause=str(end), seconds=seconds_used)


class Snippets:
    def __init__(self, checker: WorkerBackend, widen_mathlib: bool) -> None:
        self.checker = checker
        self.widens = widen_mathlib and any(
            (folder / "Mathlib.olean").exists() for folder in checker.workspace.search_path
        )
        self.prefixes = Prefixes()

    def admit(self, texts: Sequence[str]) -> None:
        names = (name for text in texts for name in imports_in(text))
        self.checker.builds.require(
            "Mathlib" if self.widens and name.startswith("Mathlib.") else name for name in names
        )

    def submit(self, texts: Sequence[str], options: SnippetOptions) -> list[Future[SnippetOutcome]]:
        texts = [normalised(text) for text in texts]
        # A prefix snapshot keeps no info trees: they would make every fork of it slow.
        shares = options.reuse and not options.infotree
        cuts = [self.prefixes.note(text) if shares else [] for text in texts]
        request = object()

        def run(index: int, abandoned: threading.Event) -> SnippetOutcome:
            owner = request if options.reuse else object()
            job = _Job(self, texts[index], cuts[index], options, owner, abandoned)
            return outcome_of(job.attempt, options, job.is_fresh, job.reset)

        return submit_snippets(self.checker.slots, texts, run)


class _Job:
    """One snippet. It is also the walk that takes a prefix snapshot through its prefix."""

    def __init__(
        self,
        snippets: Snippets,
        text: str,
        cuts: list[Cut],
        options: SnippetOptions,
        owner: object,
        abandoned: threading.Event,
    ) -> None:
        self._snippets = snippets
        self._tree, self._config = snippets.checker.tree, snippets.checker.config
        self._text = text
        self._options = options
        self._owner = owner
        # A claim is evaluated in a fork of the root, which knows nothing of any prefix.
        self._may_claim = options.replay and self._config.native and _mentions_native(text)
        self._cuts = [] if self._may_claim else cuts
        self.limits = Limits(
            options.timeout,
            self._config.memory,
            snippets.checker.budget,
            untrusted=True,
            abandoned=abandoned,
        )
        self.opening = ""
        self.patience = options.timeout
        self._has_failed = False
        self._was_fresh = True

    def is_fresh(self) -> bool:
        return self._was_fresh

    def reset(self, failure: Exception) -> None:
        self._has_failed = self._was_fresh = True
        if self._tree.closed:
            raise CheckerClosed

    def attempt(self) -> SnippetOutcome:
        if self._options.timeout <= 0:
            raise WorkerTerminated("timeout", "no time was given")
        _, self.opening = self._tree.read_imports(self._text)
        imports = self.opening
        if self._snippets.widens:
            imports = PART_OF_MATHLIB.sub("Mathlib", imports)
        with ExitStack() as pins:
            self._imports = Context(imports + "\nsection\n", "", ())
            root, _ = self._tree.root(self._imports)
            pins.callback(self._tree.release, root)
            indexes = indexes_for([self._text])
            root.build_indexes(indexes)
            if snapshot := self._snapshot(root, indexes):
                pins.callback(self._tree.release, snapshot)
            outcome = self._finish(root, snapshot) if snapshot else None
            outcome = outcome or self._finish(root, None)
        if outcome is None:
            raise MalformedReply
        return outcome

    def _snapshot(self, root: Root, indexes: frozenset[str]) -> PrefixSnapshot | None:
        cut = self._snippets.prefixes.longest_shared(self._cuts, len(self.opening))
        if cut is None:
            return None
        kind = ("snippet", self._options.replay, self._options.names, indexes)
        self.context = Context(self._text[: cut[0]], "", (), kind)
        try:
            return self._tree.snapshot(root, self)
        except WorkerTerminated as end:
            self._snippets.prefixes.give_up(cut)
            if end.cause == "timeout":
                raise
            return None

    def begin(self, root: Root) -> Process:
        return root.fork()

    def append(self, process: Process, text: str, below: Layer | None) -> Layer | None:
        assert below is None or isinstance(below, _Piece)
        before = process.memory()
        process.cap_memory(self._config.memory)
        said, data, seconds = self._send(process, SharePrefix, text, below)
        if said.continues:
            return None
        memory = (below.memory if below else 0) + max(0, process.memory() - before)
        has_code = process.tainted or bool(below and below.has_code)
        metaprogram = process.metaprogram(self.context.text, "")
        return _Piece(data, below, seconds, memory, has_code, metaprogram)

    def _send(
        self,
        process: Process,
        kind: Callable[[SnippetText], SharePrefix | FinishSnippet],
        text: str,
        below: _Piece | None,
    ) -> tuple[SnippetReply, bytes, float]:
        """Gives the seconds with those of the prefix."""
        seconds, memory = (below.seconds, below.memory) if below else (0.0, 0)
        limits = dataclasses.replace(
            self.limits, seconds=self.limits.seconds - seconds, memory=self.limits.memory - memory
        )
        if limits.seconds <= 0:
            raise WorkerTerminated("timeout", "its first commands take longer than that")
        reply = process.request(kind(SnippetText(text, self.opening, self._options)), limits)
        return reply.value, reply.data, seconds + reply.seconds

    def _process_for(self, root: Root, snapshot: PrefixSnapshot | None) -> TaskProcess:
        has_code = snapshot and isinstance(snapshot.layer, _Piece) and snapshot.layer.has_code
        request = self._owner if has_code or not self._options.reuse else None
        origin = (snapshot or root, root.indexes, request)
        if not self._has_failed and (
            idle := self._tree.idle.take(lambda one: one.origin == origin)
        ):
            return idle
        task_process = TaskProcess((snapshot or root).fork(), root, origin, root.indexes)
        task_process.cap_memory(self._config.memory)
        return task_process

    def _finish(
        self, root: Root, snapshot: PrefixSnapshot | None, is_plain: bool = False
    ) -> SnippetOutcome | None:
        """None if the rest of the text turns out to carry on the prefix snapshot's last command."""
        below = snapshot.layer if snapshot else None
        assert below is None or isinstance(below, _Piece)
        start = len(snapshot.context.text if snapshot else self.opening)
        try:
            task_process = self._process_for(root, snapshot)
        except WorkerError:
            if snapshot is None:
                raise
            return None
        self._was_fresh = task_process.served == 0
        with ExitStack() as unless_kept:
            process = unless_kept.enter_context(closing(task_process.process))
            finishing = partial(FinishSnippet, is_plain=is_plain)
            said, data, seconds = self._send(process, finishing, self._text[start:], below)
            code = process.metaprogram(self._text, "")
            if self._options.reuse and task_process.note_answer(self._snippets.checker.budget):
                unless_kept.pop_all()
                self._tree.idle.keep(task_process)
        if said.continues:
            return None
        if said.needs_plain_pass and not is_plain:
            return self._finish(root, snapshot, is_plain=True)
        elaboration = _read_elaboration(data[: said.split])
        objection = None
        if self._options.replay and not elaboration.has_errors:
            if said.unchecked:
                objection = Objection(said.unchecked)
            elif self._options.strict or not elaboration.has_open_sorry:
                objection = self._objection(root, below, data[said.split :], code)
        return SnippetOutcome(
            seconds=seconds,
            elaboration=elaboration,
            objection=objection,
            shared=start - len(self.opening),
            names=said.names,
        )

    def _objection(
        self, root: Root, top: _Piece | None, declarations: bytes, code: str | None
    ) -> Objection | None:
        pieces: list[_Piece] = []
        layer: Layer | None = top
        while isinstance(layer, _Piece):
            pieces.append(layer)
            layer = layer.below
        for piece in reversed(pieces):
            if not piece.rulings:
                piece.rulings.append(self._replay(root, piece.below, piece.data, piece.metaprogram))
            if piece.rulings[0]:
                return piece.rulings[0]
        return self._replay(root, top, declarations, code)

    def _replay(
        self, root: Root, context: Layer | None, declarations: bytes, code: str | None
    ) -> Objection | None:
        limits = dataclasses.replace(self.limits, untrusted=False)
        request = ReplaySnippet(Policy(self._config.axioms, self._may_claim))
        ruling = root.verifier().ask(request, context, declarations, limits).value
        if not ruling.accepted:
            return Objection(ruling.detail, ruling.reason == "axiom")
        if ruling.claims:
            with closing(root.fork()) as fresh:
                reply = fresh.request(EvaluateClaims(ruling.claims), limits, declarations)
            if refuted := reply.value.refuted:
                return Objection(f"the claim `{refuted}` does not hold when it is evaluated again")

        def export(limits: Limits) -> bytes:
            with self._tree.root_with_proofs(self._imports) as whole:
                verifier = whole.verifier()
                return verifier.export("snippet", context, declarations, limits, self._config)

        verdict = self._snippets.checker.confirmer.settle(
            Verdict(accepted=True),
            ran(code) or ruling.doubt,
            export,
            "snippet",
            [*ruling.axioms, *ruling.claims],
            limits.abandoned,
        )
        if verdict.accepted is None:
            raise _Unconfirmed(verdict.messages[0].text)
        return None if verdict else Objection(verdict.messages[0].text)


def _mentions_native(text: str) -> bool:
    return "native" in text or "bv_" in text


def _read_elaboration(response: bytes) -> Elaboration:
    if len(response) > MAX_RESPONSE:
        raise WorkerTerminated(
            "memory", f"its messages and info trees are over {MAX_RESPONSE // MB} MB"
        )
    try:
        response.decode()
        return msgspec.json.decode(response, type=Elaboration)
    except (ValueError, msgspec.DecodeError):
        raise MalformedReply from None
    except RecursionError:
        raise WorkerTerminated("memory", "its info tree is nested too deeply") from None
