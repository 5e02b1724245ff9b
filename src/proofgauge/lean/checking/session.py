"""Takes one task's answers to their verdicts, on the forking worker."""

import dataclasses
import hashlib
import re
import threading
from collections.abc import Mapping, Sequence
from contextlib import closing
from functools import partial
from typing import Any

import msgspec

from proofgauge.core import HoleVerdict, Message, Query, Task, Verdict
from proofgauge.core.search import EnvFault
from proofgauge.lean.checking.config import CheckConfig
from proofgauge.lean.checking.confirming import Confirmer, ran
from proofgauge.lean.checking.holes import fared, faults_of, gravest, overruled
from proofgauge.lean.checking.retrying import RetryingSession, error, persist
from proofgauge.lean.checking.task_processes import TaskProcesses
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
from proofgauge.lean.sandbox.limits import Budget, Limits, WorkerError, WorkerTerminated
from proofgauge.lean.syntax.reply import Block, locate, split_reply
from proofgauge.lean.syntax.text import without_body
from proofgauge.lean.worker.nodes import Context, ElabOptions
from proofgauge.lean.worker.process import (
    BrokenTaskError,
    MalformedReply,
    Process,
    Reply,
    RequestFailed,
)
from proofgauge.lean.worker.protocol import (
    ElaborateAnswer,
    EvaluateClaims,
    ListContext,
    OutlineStatement,
    Verify,
    VerifyHoles,
    sent_blocks,
)
from proofgauge.lean.worker.replies import Elaborated, Ruling
from proofgauge.lean.worker.tree import Tree

# Only a hint for caching: an answer that is not matched builds its own index.
INDEXES = {"lemmas": re.compile(r"\b(exact|apply|try)\?"), "rewrites": re.compile(r"\brw\?")}


def indexes_for(texts: Sequence[str]) -> frozenset[str]:
    questions = [text for text in texts if "?" in text]
    return frozenset(name for name, use in INDEXES.items() if any(map(use.search, questions)))


class LeanSession(RetryingSession):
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
        hole: int | None = None,
    ) -> None:
        super().__init__(
            task, config.timeout, config.replay_guarantee, lambda: tree.closed, confirmer
        )
        self._abandoned = abandoned
        self._tree = tree
        self._config = config
        self._budget = budget
        self._processes = TaskProcesses(
            task, context, shared, tree, config, budget, abandoned, hole
        )
        self._states: tuple[tuple[str, Search], ProofStates] | None = None

    def outline(self, for_audit: bool = False) -> Mapping[str, Sequence[str]]:
        try:
            reply = self._processes.ask(OutlineStatement(for_audit))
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
            self.memory = self._states[1].memory + self._processes.share_of_snapshot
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
        context = self._processes.context
        kind = context.kind
        if isinstance(kind, ElabOptions) and not kind.records:
            self.close()
            kind = dataclasses.replace(kind, records=True)
            self._processes.context = dataclasses.replace(context, kind=kind)

    def _own_process(self, indexes: frozenset[str]) -> Process:
        """What it is sent may run code, so it must check no answer."""
        return persist(lambda: self._processes.hand_over(indexes), lambda: True, self._reset)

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
                context = self._processes.context
                return repr((self._tree.read_imports(context.text)[0].key, context.options))
            return self._processes.ask(ListContext(query.about, query.names)).data.decode()

        try:
            return persist(ask, lambda: True, self._reset)
        except (BrokenTaskError, WorkerTerminated, WorkerError) as failure:
            raise EnvFault(f"the context could not be listed: {failure}") from None

    def _elaborate_statement(self) -> None:
        self._processes.for_answers(frozenset())

    def _is_fresh(self) -> bool:
        return self._processes.is_fresh

    def _reset(self, failure: Exception) -> None:
        self._processes.discard()
        if isinstance(failure, WorkerError):
            self._processes.release()
        super()._reset(failure)

    def _settle(self, text: str, seconds: float) -> Verdict:
        verdict = super()._settle(text, seconds)
        if verdict.holes or verdict.accepted is not False:
            return verdict
        holes = self._processes.holes
        lost = (HoleVerdict(hole.name, hole.kind, False, verdict.reason) for hole in holes)
        return msgspec.structs.replace(verdict, holes=tuple(lost))

    def _check(self, text: str, seconds: float) -> Verdict:
        verdict = self._elaborate_and_verify(text, seconds, equate=False, is_plain=False)
        if verdict.reason != "unmatched":
            return verdict
        # The automation is ours, so whatever it runs into is not held against the answer.
        try:
            helped = self._elaborate_and_verify(text, seconds, equate=True, is_plain=True)
        except WorkerTerminated as end:
            self._reset(end)
            return verdict
        return verdict if helped.accepted is False else helped

    def _elaborate_and_verify(
        self, text: str, seconds: float, equate: bool, is_plain: bool
    ) -> Verdict:
        blocks = split_reply(text) or [Block("")]
        texts = [block.text for block in blocks]
        processes = self._processes
        task_process = processes.for_answers(indexes_for(texts))
        limits = Limits(seconds, self._config.memory, self._budget, abandoned=self._abandoned)
        request = ElaborateAnswer(sent_blocks(blocks), equate, is_plain, self._config.first_error)
        try:
            reply = task_process.request(request, dataclasses.replace(limits, untrusted=True))
        except (RequestFailed, MalformedReply) as failure:
            if task_process.tainted:
                raise MalformedReply from None
            raise WorkerError(f"the worker failed: {failure}") from None
        self.memory = processes.note_answer()
        outcome = reply.value
        if outcome.needs_plain_pass and not is_plain:
            return self._elaborate_and_verify(text, seconds, equate, is_plain=True)
        if outcome.spared:
            # It must not pass only because another answer has run its first steps.
            limits.require_time(reply.seconds + outcome.spared)
        messages = locate(blocks, [note.message() for note in outcome.notes])
        if outcome.reason and not (processes.holes and reply.data):
            verdict = self._verdict(False, outcome.reason, *messages, seconds=reply.seconds)
            return msgspec.structs.replace(verdict, compiles=outcome.compiles)
        code = task_process.metaprogram("\n".join(texts), processes.context.text)
        verify = self._verify_holes if processes.holes else self._verify
        is_deferred = not is_plain and outcome.deferred is not None
        try:
            verdict = verify(reply, messages, limits, code)
            if not is_deferred or verdict.accepted is not False:
                return msgspec.structs.replace(verdict, compiles=outcome.compiles)
        except WorkerTerminated as end:
            if not is_deferred or end.cause != "crash":
                raise
        # With the kernel, Lean may word the fault otherwise, or pass another reading of the text.
        return self._elaborate_and_verify(text, seconds, equate, is_plain=True)

    def _verify(
        self,
        answer: Reply[Elaborated],
        messages: list[Message],
        limits: Limits,
        metaprogram: str | None,
    ) -> Verdict:
        proof, request = (
            answer.data,
            Verify(self._processes.policy, answer.value.deferred or (0, 0)),
        )
        reply = self._processes.ask_verifier(request, proof, limits)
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
        outcome, proof, request = answer.value, answer.data, VerifyHoles(self._processes.policy)
        reply = self._processes.ask_verifier(request, proof, limits)
        ruling, seconds = reply.value.ruling, answer.seconds + reply.seconds
        faults = faults_of(outcome, reply.value)
        disproved = [holds and not outcome.reason for holds in reply.value.disproved]
        holes = fared(self._processes.holes, faults, disproved)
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
        statement = self._processes.statement
        with self._tree.root_with_proofs(self._processes.context) as root:
            return root.verifier().export("proof", statement, proof, limits, self._config)

    def _first_false(self, claims: list[str], proof: bytes, limits: Limits) -> str | None:
        self._processes.discard()
        with closing(self._processes.hand_over(frozenset())) as fresh:
            return fresh.request(EvaluateClaims(claims), limits, proof).value.refuted

    def close(self) -> None:
        self._drop_states()
        self._processes.release()
