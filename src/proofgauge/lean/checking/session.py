"""Takes one task's answers to their verdicts, on the forking worker."""

import dataclasses
import hashlib
import re
import threading
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import msgspec

from proofgauge.core import HoleVerdict, Message, Query, Task, Verdict
from proofgauge.core.search import EnvFault
from proofgauge.core.text import normalised
from proofgauge.lean.checking.config import CheckConfig
from proofgauge.lean.checking.confirming import Confirmer, ran
from proofgauge.lean.checking.holes import fared, faults_of, gravest, overruled, rules_of
from proofgauge.lean.checking.retrying import RetryingSession, error, persist
from proofgauge.lean.proving.queries import (
    Apply,
    ContextQuery,
    Facts,
    Find,
    Finish,
    LeanQuery,
    ProofSoFar,
    Refute,
    Search,
    Start,
    Survey,
)
from proofgauge.lean.proving.states import ProofStates
from proofgauge.lean.proving.surveys import survey
from proofgauge.lean.sandbox.limits import MB, Budget, Limits, WorkerError, WorkerTerminated
from proofgauge.lean.syntax.reply import Block, locate, split_reply
from proofgauge.lean.syntax.text import without_body
from proofgauge.lean.worker import protocol
from proofgauge.lean.worker.headers import HeaderWalk, end_of_task
from proofgauge.lean.worker.nodes import Context, ElabOptions, PrefixSnapshot, Root
from proofgauge.lean.worker.process import (
    BrokenTaskError,
    MalformedReply,
    Process,
    Reply,
    RequestFailed,
)
from proofgauge.lean.worker.protocol import (
    ElaborateAnswer,
    ElaborateStatement,
    EvaluateClaims,
    ListContext,
    OutlineStatement,
    Policy,
    Request,
    Verify,
    VerifyHoles,
)
from proofgauge.lean.worker.replies import Elaborated, ListedHole, Ruling
from proofgauge.lean.worker.tree import Tree
from proofgauge.lean.worker.verifier import Layer

ANSWERS_PER_PROCESS = 256
# Only a hint for caching: an answer that is not matched builds its own index.
INDEXES = {"lemmas": re.compile(r"\b(exact|apply|try)\?"), "rewrites": re.compile(r"\brw\?")}


def indexes_for(texts: Sequence[str]) -> frozenset[str]:
    questions = [text for text in texts if "?" in text]
    return frozenset(name for name, use in INDEXES.items() if any(map(use.search, questions)))


class LeanSession(RetryingSession):
    """One task process serves answer after answer, until one of them taints it."""

    def __init__(
        self,
        task: Task,
        context: Context,
        shared: bool,
        tree: Tree,
        config: CheckConfig,
        budget: Budget,
        confirmer: Confirmer,
        abandoned: threading.Event,
    ) -> None:
        super().__init__(
            task, config.timeout, config.replay_guarantee, lambda: tree.closed, confirmer
        )
        self._abandoned = abandoned
        self._for_task = dataclasses.replace(config.for_contexts, abandoned=abandoned)
        self._context = context
        self._shared = shared
        self._tree = tree
        self._config = config
        self._policy = Policy(config.axioms, config.native)
        self._budget = budget
        self._root: Root | None = None
        self._opening = ""
        self._snapshot: PrefixSnapshot | None = None
        self._task_process: Process | None = None
        self._states: tuple[tuple[str, Search], ProofStates] | None = None
        self._statement = Layer(b"", None)
        self._holes: list[ListedHole] = []
        self._indexes: frozenset[str] = frozenset()
        self._served = self._memory_at_start = 0

    def outline(self, for_audit: bool = False) -> Mapping[str, Sequence[str]]:
        try:
            task_process = self._open_process(frozenset())
            reply = task_process.request(OutlineStatement(for_audit), self._for_task)
        except (BrokenTaskError, WorkerError, WorkerTerminated):
            # The next check will report it.
            self.close()
            return {}
        if not for_audit:
            return reply.value
        return reply.value | {"identity": [hashlib.sha256(reply.data).hexdigest()]}

    def ask(self, query: Query[Any]) -> Any:
        reply = self._reply_to(query)
        if self._states:
            shared = self._snapshot.memory // max(1, self._snapshot.pins) if self._snapshot else 0
            self.memory = self._states[1].memory + shared
        elif isinstance(query, Finish):
            self.memory = 0
        return reply

    def _reply_to(self, query: Query[Any]) -> Any:
        if isinstance(query, LeanQuery) and query.search.records:
            self._keep_records()
        match query:
            case Start():
                return self._states_for(query).start()
            case Apply(route, steps, seconds):
                return [self._states_for(query).apply(route, step, seconds) for step in steps]
            case Facts(route):
                return self._states_for(query).facts(route)
            case Find():
                return self._states_for(query).find(query)
            case Refute(route):
                return self._states_for(query).refute(route)
            case Survey():
                return survey(
                    query,
                    partial(self._own_process, indexes_for([query.text])),
                    self._limits_of_a_query,
                )
            case Finish():
                return self.close()
            case ProofSoFar():
                return self.proof_so_far()
            case ContextQuery():
                return self._list_context(query)
        return super().ask(query)

    def _keep_records(self) -> None:
        """Its checks then use the same snapshot of the header, which is elaborated once."""
        kind = self._context.kind
        if isinstance(kind, ElabOptions) and not kind.records:
            self.close()
            kind = dataclasses.replace(kind, records=True)
            self._context = dataclasses.replace(self._context, kind=kind)

    def _own_process(self, indexes: frozenset[str]) -> Process:
        task_process = persist(lambda: self._open_process(indexes), lambda: True, self._reset)
        # What it is sent may run code, so it must check no answer.
        self._task_process = None
        return task_process

    @property
    def _limits_of_a_query(self) -> Limits:
        config = self._config
        return Limits(config.timeout, config.memory, self._budget, abandoned=self._abandoned)

    def _states_for(self, query: LeanQuery[Any]) -> ProofStates:
        key, search = (query.cache, query.search), query.search
        if self._states is None or self._states[0] != key:
            self._drop_states()
            opening = partial(
                self._own_process, frozenset({"lemmas"} if search.lemma_index else ())
            )
            limits, native = self._limits_of_a_query, self._config.native
            self._states = key, ProofStates(opening, limits, native, search.splits_goals)
        return self._states[1]

    def _drop_states(self) -> None:
        if self._states:
            self._states[1].close()
        self._states = None

    def proof_so_far(self) -> str:
        return f"{without_body(self.task.statement)} := by\n"

    def _list_context(self, query: ContextQuery) -> str:
        def ask() -> str:
            if query.about == "imports":
                return repr(
                    (self._tree.read_imports(self._context.text)[0].key, self._context.options)
                )
            request = ListContext(query.about, query.names)
            return self._open_process(frozenset()).request(request, self._for_task).data.decode()

        try:
            return persist(ask, lambda: True, self._reset)
        except (BrokenTaskError, WorkerTerminated, WorkerError) as failure:
            raise EnvFault(f"the context could not be listed: {failure}") from None

    def _elaborate_statement(self) -> None:
        self._open_process(frozenset())

    def _is_fresh(self) -> bool:
        return self._task_process is None or self._served == 0

    def _reset(self, failure: Exception) -> None:
        if isinstance(failure, WorkerError):
            self._release()
        self._retire_process()
        super()._reset(failure)

    def _settle(self, text: str, seconds: float) -> Verdict:
        verdict = super()._settle(text, seconds)
        if verdict.holes or verdict.accepted is not False:
            return verdict
        lost = (HoleVerdict(hole.name, hole.kind, False, verdict.reason) for hole in self._holes)
        return msgspec.structs.replace(verdict, holes=tuple(lost))

    def _check(self, text: str, seconds: float) -> Verdict:
        verdict = self._elaborate_and_verify(text, seconds, equate=False)
        if verdict.reason != "unmatched":
            return verdict
        # The automation is ours, so whatever it runs into is not held against the answer.
        try:
            helped = self._elaborate_and_verify(text, seconds, equate=True)
        except WorkerTerminated as end:
            self._reset(end)
            return verdict
        return verdict if helped.accepted is False else helped

    def _elaborate_and_verify(self, text: str, seconds: float, equate: bool) -> Verdict:
        blocks = split_reply(text) or [Block("")]
        texts = [block.text for block in blocks]
        task_process = self._open_process(indexes_for(texts))
        limits = Limits(seconds, self._config.memory, self._budget, abandoned=self._abandoned)
        sent = [protocol.Block(b.text, b.kind, b.in_answer_tags, b.revises) for b in blocks]
        try:
            reply = task_process.request(
                ElaborateAnswer(sent, equate), dataclasses.replace(limits, untrusted=True)
            )
        except (RequestFailed, MalformedReply) as failure:
            if task_process.tainted:
                raise MalformedReply from None
            raise WorkerError(f"the worker failed: {failure}") from None
        self._served += 1
        growth = task_process.memory() - self._memory_at_start
        self.memory = 16 * MB + growth + (self._snapshot.memory if self._snapshot else 0)
        grown = growth > min(self._budget.share, 256 * MB)
        if task_process.tainted or grown or self._served >= ANSWERS_PER_PROCESS:
            self._retire_process()
        outcome = reply.value
        messages = locate(blocks, [note.message() for note in outcome.notes])
        if outcome.reason and not (self._holes and reply.data):
            verdict = self._verdict(False, outcome.reason, *messages, seconds=reply.seconds)
        else:
            code = task_process.metaprogram("\n".join(texts), self._context.text)
            verify = self._verify_holes if self._holes else self._verify
            verdict = verify(reply, messages, limits, code)
        return msgspec.structs.replace(verdict, compiles=outcome.compiles)

    def _verify(
        self,
        answer: Reply[Elaborated],
        messages: list[Message],
        limits: Limits,
        metaprogram: str | None,
    ) -> Verdict:
        assert self._root
        proof = answer.data
        reply = self._root.verifier().ask(Verify(self._policy), self._statement, proof, limits)
        ruling, seconds = reply.value, answer.seconds + reply.seconds
        if not ruling.accepted:
            return self._verdict(
                False, ruling.reason, error(ruling.detail), *messages, seconds=seconds
            )
        taken = self._acceptance(messages, ruling.axioms, seconds, bool(ruling.claims))
        return self._confirmed(taken, ruling, proof, proof, limits, metaprogram)

    def _verify_holes(
        self,
        answer: Reply[Elaborated],
        messages: list[Message],
        limits: Limits,
        metaprogram: str | None,
    ) -> Verdict:
        assert self._root
        outcome, proof, request = answer.value, answer.data, VerifyHoles(self._policy)
        reply = self._root.verifier().ask(request, self._statement, proof, limits)
        ruling, seconds = reply.value.ruling, answer.seconds + reply.seconds
        faults = faults_of(outcome, reply.value)
        disproved = [holds and not outcome.reason for holds in reply.value.disproved]
        holes = fared(self._holes, faults, disproved)
        is_whole = ruling.accepted and not outcome.reason
        taken = self._acceptance(messages, ruling.axioms, seconds, bool(ruling.claims))
        if is_whole or any(disproved) or None in faults:
            is_result = is_whole or any(disproved)
            taken = self._confirmed(
                taken, ruling, proof, reply.data, limits, metaprogram, is_result
            )
            holes = holes if taken else overruled(holes, taken)
            if is_whole or (is_result and not taken):
                return msgspec.structs.replace(taken, holes=holes)
        if any(disproved):
            return msgspec.structs.replace(taken, accepted=False, reason="disproved", holes=holes)
        fault = gravest(faults)
        if outcome.reason and (
            outcome.reason == "error" or not fault or fault.reason == "unmatched"
        ):
            verdict = self._verdict(False, outcome.reason, *messages, seconds=seconds)
        else:
            reason = fault.reason if fault else ruling.reason
            causes = map(error, dict.fromkeys(f.detail for f in (fault, *faults) if f and f.detail))
            verdict = self._verdict(
                None if reason == "unmatched" else False,
                reason,
                *causes,
                *messages,
                seconds=seconds,
            )
        return msgspec.structs.replace(verdict, holes=holes)

    def _confirmed(
        self,
        taken: Verdict,
        ruling: Ruling,
        proof: bytes,
        replayed: bytes,
        limits: Limits,
        metaprogram: str | None,
        is_result: bool = True,
    ) -> Verdict:
        """Asks what the verifier's word still needs. A part of a task is exported only in doubt."""
        assert self._confirmer
        if ruling.claims and (refuted := self._first_false(ruling.claims, replayed, limits)):
            cause = error(f"the claim `{refuted}` does not hold when it is evaluated again")
            return self._verdict(False, "axiom", cause, *taken.messages, seconds=taken.seconds)
        doubt = ran(metaprogram) or ruling.doubt
        return self._confirmer.settle(
            taken,
            doubt,
            partial(self._export, proof) if is_result or doubt else None,
            self.task.id,
            [*ruling.axioms, *ruling.claims],
            self._abandoned,
        )

    def _export(self, proof: bytes, limits: Limits) -> bytes:
        with self._tree.root_with_proofs(self._context) as root:
            return root.verifier().export("proof", self._statement, proof, limits, self._config)

    def _first_false(self, claims: list[str], proof: bytes, limits: Limits) -> str | None:
        self._retire_process()
        try:
            reply = self._open_process(frozenset()).request(EvaluateClaims(claims), limits, proof)
        finally:
            self._retire_process()
        return reply.value.refuted

    def _open_process(self, indexes: frozenset[str]) -> Process:
        if self._task_process and indexes <= self._indexes:
            return self._task_process
        self._retire_process()
        try:
            self._task_process, layer = self._fork_in_context(indexes)
            statement = self._elaborated_in(self._task_process)
        except WorkerTerminated as end:
            raise end_of_task(end, "the statement") from None
        self._statement, self._holes = Layer(statement.data, layer), statement.value or []
        self._task_process.cap_memory(self._config.memory)
        self._served, self._memory_at_start = 0, self._task_process.memory()
        return self._task_process

    def _elaborated_in(self, process: Process) -> Reply[Any]:
        """A model wrote the statement of a sketch's part, so no end of it is a fault of ours."""
        if not normalised(self.task.statement).startswith(protocol.MARK):
            return process.request(self._statement_request(), self._for_task)
        config = self._config
        process.cap_memory(config.memory)
        limits = Limits(config.timeout, config.memory, self._budget, True, self._abandoned)
        try:
            return process.request(self._statement_request(), limits)
        except WorkerTerminated as end:
            if end.cause == "stall":
                raise
            raise BrokenTaskError(error(f"the part's statement does not finish: {end}")) from None

    def _statement_request(self) -> Request[Any]:
        statement = normalised(self.task.statement)
        return ElaborateStatement(statement, self._policy, rules_of(self.task))

    def _fork_in_context(self, indexes: frozenset[str]) -> tuple[Process, Layer | None]:
        tree, context = self._tree, self._context
        if self._root is None:
            self._root, self._opening = tree.root(context)
        root = self._root
        root.ready()
        root.share_indexes(indexes)
        if self._snapshot is None:
            alone = not self._shared and indexes <= root.indexes
            walk = HeaderWalk(context, self._opening, self._for_task)
            if alone and tree.is_new_and_short(context, self._opening):
                self._indexes = root.indexes
                self._task_process = walk.begin(root)
                rest = context.text[len(self._opening) :]
                return self._task_process, walk.append(self._task_process, rest, None)
            self._snapshot = tree.snapshot(root, walk)
        with self._snapshot.lock:
            self._snapshot.build_indexes(indexes)
            self._indexes = self._snapshot.indexes
            return self._snapshot.fork(), self._snapshot.layer

    def _retire_process(self) -> None:
        if self._task_process:
            self._task_process.close()
            self._task_process = None

    def close(self) -> None:
        self._drop_states()
        self._release()

    def _release(self) -> None:
        self._retire_process()
        for node in (self._snapshot, self._root):
            if node:
                self._tree.release(node)
        self._snapshot = self._root = None
