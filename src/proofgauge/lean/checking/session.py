"""Takes one task's answers to their verdicts, on the forking worker."""

import dataclasses
import hashlib
import re
import threading
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, Literal

import msgspec

from proofgauge.core import Message, Query, Task, Verdict
from proofgauge.core.search import EnvFault
from proofgauge.core.text import normalised
from proofgauge.lean.checking.config import CheckConfig
from proofgauge.lean.checking.confirming import Confirmer, ran
from proofgauge.lean.checking.retrying import RetryingSession, error, persist
from proofgauge.lean.proving.queries import (
    Apply,
    Facts,
    Finish,
    LeanQuery,
    ProofSoFar,
    Start,
    Surroundings,
)
from proofgauge.lean.proving.states import ProofStates
from proofgauge.lean.sandbox.limits import MB, Budget, Limits, WorkerError, WorkerTerminated
from proofgauge.lean.syntax.reply import Block, locate, split_reply
from proofgauge.lean.syntax.text import without_body
from proofgauge.lean.worker.headers import HeaderWalk, end_of_task
from proofgauge.lean.worker.nodes import Context, ElabOptions, PrefixSnapshot, Root
from proofgauge.lean.worker.process import BrokenTaskError, Note, Process, Reply
from proofgauge.lean.worker.tree import Tree
from proofgauge.lean.worker.verifier import Layer

ANSWERS_PER_CHILD = 256
# Only a hint for caching: an answer that is not matched builds its own index.
INDEXES = {"lemmas": re.compile(r"\b(exact|apply|try)\?"), "rewrites": re.compile(r"\brw\?")}


def indexes_for(texts: Sequence[str]) -> frozenset[str]:
    questions = [text for text in texts if "?" in text]
    return frozenset(name for name, use in INDEXES.items() if any(map(use.search, questions)))


class _Elaborated(msgspec.Struct):
    """What a child says of an answer. It cannot say "accepted"."""

    reason: Literal["no_answer", "error", "hole", "other_statement", "kernel"] | None
    notes: list[Note]
    compiles: bool


class LeanSession(RetryingSession):
    """One child serves answer after answer, until one of them could have run code of its own."""

    def __init__(
        self,
        task: Task,
        context: Context,
        shared: bool,
        tree: Tree,
        rules: CheckConfig,
        budget: Budget,
        confirmer: Confirmer,
        abandoned: threading.Event,
    ) -> None:
        super().__init__(
            task, rules.timeout, rules.replay_guarantee, lambda: tree.closed, confirmer
        )
        self._abandoned = abandoned
        self._for_task = dataclasses.replace(rules.for_contexts, abandoned=abandoned)
        self._context = context
        self._shared = shared
        self._tree = tree
        self._rules = rules
        self._budget = budget
        self._root: Root | None = None
        self._opening = ""
        self._parent: PrefixSnapshot | None = None
        self._child: Process | None = None
        self._states: tuple[str, ProofStates] | None = None
        self._statement = Layer(b"", None)
        self._indexes: frozenset[str] = frozenset()
        self._served = self._memory_at_start = 0

    def outline(self, for_audit: bool = False) -> Mapping[str, Sequence[str]]:
        try:
            child = self._open_child(frozenset())
            reply = child.request("outline", self._for_task, audit=for_audit)
        except (BrokenTaskError, WorkerError, WorkerTerminated):
            # The next check will report it.
            self.close()
            return {}
        if not for_audit:
            return reply.fields
        return reply.fields | {"identity": [hashlib.sha256(reply.data).hexdigest()]}

    def ask(self, query: Query[Any]) -> Any:
        if isinstance(query, LeanQuery) and query.search.records:
            self._keep_records()
        match query:
            case Start():
                return self._states_for(query).start()
            case Apply(route, steps, seconds):
                return [self._states_for(query).apply(route, step, seconds) for step in steps]
            case Facts(route):
                return self._states_for(query).facts(route)
            case Finish():
                return self.close()
            case ProofSoFar():
                return self.proof_so_far()
            case Surroundings(about, names):
                return self._surroundings(about, names)
        return super().ask(query)

    def _keep_records(self) -> None:
        """Its checks then use the same snapshot of the header, which is elaborated once."""
        kind = self._context.kind
        if isinstance(kind, ElabOptions) and not kind.records:
            self.close()
            kind = dataclasses.replace(kind, records=True)
            self._context = dataclasses.replace(self._context, kind=kind)

    def _states_for(self, query: LeanQuery[Any]) -> ProofStates:
        def own_child() -> Process:
            indexes = frozenset({"lemmas"} if query.search.lemma_index else ())
            child = persist(lambda: self._open_child(indexes), lambda: True, self._reset)
            # Steps may run code, so it must check no answer.
            self._child = None
            return child

        if self._states is None or self._states[0] != query.cache:
            self._drop_states()
            rules, split = self._rules, query.search.splits_goals
            limits = Limits(rules.timeout, rules.memory, self._budget, abandoned=self._abandoned)
            self._states = query.cache, ProofStates(own_child, limits, rules.native, split)
        return self._states[1]

    def _drop_states(self) -> None:
        if self._states:
            self._states[1].close()
        self._states = None

    def proof_so_far(self) -> str:
        return f"{without_body(self.task.statement)} := by\n"

    def _surroundings(self, about: str, names: list[str]) -> str:
        def ask() -> str:
            if about == "imports":
                return repr((self._tree.read_imports(self._context.text)[0], self._context.options))
            child = self._open_child(frozenset())
            return child.request(
                "surroundings", self._for_task, about=about, names=names
            ).data.decode()

        try:
            return persist(ask, lambda: True, self._reset)
        except (BrokenTaskError, WorkerTerminated, WorkerError) as failure:
            raise EnvFault(f"the context could not be listed: {failure}") from None

    def _pose(self) -> None:
        self._open_child(frozenset())

    def _is_fresh(self) -> bool:
        return self._child is None or self._served == 0

    def _reset(self, failure: Exception) -> None:
        if isinstance(failure, WorkerError):
            self._release()
        self._retire_child()
        super()._reset(failure)

    def _check(self, text: str, seconds: float) -> Verdict:
        blocks = split_reply(text) or [Block("")]
        texts = [block.text for block in blocks]
        child = self._open_child(indexes_for(texts))
        limits = Limits(seconds, self._rules.memory, self._budget, abandoned=self._abandoned)
        untrusted = dataclasses.replace(limits, untrusted=True)
        reply = child.request("answer", untrusted, blocks=[block.for_worker() for block in blocks])
        self._served += 1
        grown = child.memory() - self._memory_at_start > min(self._budget.share, 256 * MB)
        if child.spent or grown or self._served >= ANSWERS_PER_CHILD:
            self._retire_child()
        try:
            outcome = msgspec.convert(reply.fields, _Elaborated)
        except msgspec.ValidationError:
            if child.spent:
                raise WorkerTerminated("crash", "the process sent a malformed reply") from None
            raise WorkerError(f"the worker failed: {reply.fields.get('fault')}") from None
        messages = locate(blocks, [note.message() for note in outcome.notes])
        if outcome.reason:
            verdict = self._verdict(False, outcome.reason, *messages, seconds=reply.seconds)
        else:
            code = child.metaprogram("\n".join(texts), self._context.text)
            verdict = self._judge(reply, messages, limits, code)
        return msgspec.structs.replace(verdict, compiles=outcome.compiles)

    def _judge(
        self, answer: Reply, messages: list[Message], limits: Limits, metaprogram: str | None
    ) -> Verdict:
        assert self._root
        assert self._confirmer
        proof, spent = answer.data, answer.seconds
        ruling = self._root.verifier().rule(
            "judge", self._statement, proof, limits, self._rules.axioms, self._rules.native
        )
        spent += ruling.seconds
        fields = ruling.fields
        if fields["accepted"] is not True:
            cause = error(fields["detail"])
            return self._verdict(False, fields["reason"], cause, *messages, seconds=spent)
        if fields["claims"] and (refuted := self._first_false(fields["claims"], proof, limits)):
            cause = error(f"the claim `{refuted}` does not hold when it is evaluated again")
            return self._verdict(False, "axiom", cause, *messages, seconds=spent)
        return self._confirmer.settle(
            self._acceptance(messages, fields["axioms"], spent, bool(fields["claims"])),
            ran(metaprogram) or fields["doubt"],
            partial(self._export, proof),
            self.task.id,
            [*fields["axioms"], *fields["claims"]],
            self._abandoned,
        )

    def _export(self, proof: bytes, limits: Limits) -> bytes:
        with self._tree.root_with_proofs(self._context) as root:
            return root.verifier().export("judge", self._statement, proof, limits, self._rules)

    def _first_false(self, claims: list[str], proof: bytes, limits: Limits) -> str | None:
        self._retire_child()
        try:
            reply = self._open_child(frozenset()).request("evaluate", limits, proof, claims=claims)
        finally:
            self._retire_child()
        refuted: str | None = reply.fields["refuted"]
        return refuted

    def _open_child(self, indexes: frozenset[str]) -> Process:
        if self._child and indexes <= self._indexes:
            return self._child
        self._retire_child()
        try:
            self._child, layer = self._fork_in_context(indexes)
            posed = self._pose_in(self._child)
        except WorkerTerminated as end:
            raise end_of_task(end, "the statement") from None
        self._statement = Layer(posed.data, layer)
        self._child.cap_memory(self._rules.memory)
        self._served, self._memory_at_start = 0, self._child.memory()
        return self._child

    def _pose_in(self, child: Process) -> Reply:
        allowed = {"axioms": self._rules.axioms, "native": self._rules.native}
        return child.request(
            "pose", self._for_task, b"", text=normalised(self.task.statement), **allowed
        )

    def _fork_in_context(self, indexes: frozenset[str]) -> tuple[Process, Layer | None]:
        tree, context = self._tree, self._context
        if self._root is None:
            self._root, self._opening = tree.root(context)
        root = self._root
        root.ready()
        # An index that is asked for twice is built in the root, for all later parents.
        root.index_requests.update(indexes)
        root.build_indexes(frozenset(i for i in indexes if root.index_requests[i] > 1))
        if self._parent is None:
            alone = not self._shared and indexes <= root.indexes
            walk = HeaderWalk(context, self._opening, self._for_task)
            if alone and tree.is_new_and_short(context, self._opening):
                self._indexes = root.indexes
                self._child = walk.begin(root)
                rest = context.text[len(self._opening) :]
                return self._child, walk.append(self._child, rest, None)
            self._parent = tree.parent(root, walk)
        with self._parent.lock:
            self._parent.build_indexes(indexes)
            self._indexes = self._parent.indexes
            return self._parent.fork(), self._parent.layer

    def _retire_child(self) -> None:
        if self._child:
            self._child.close()
            self._child = None

    def close(self) -> None:
        self._drop_states()
        self._release()

    def _release(self) -> None:
        self._retire_child()
        for node in (self._parent, self._root):
            if node:
                self._tree.release(node)
        self._parent = self._root = None
