"""Takes one task's answers to their verdicts."""

import hashlib
import re
import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import msgspec

from proofgauge.core import CheckerClosed, Message, Reason, Task, Verdict
from proofgauge.core.source import normalised
from proofgauge.lean.judge import Judge, Layer
from proofgauge.lean.limits import MB, Budget, Ended, Limits
from proofgauge.lean.process import Broken, Fault, Note, Process
from proofgauge.lean.reply import Block, split_reply
from proofgauge.lean.tree import Context, Parent, Root, Tree

MAX_REPLY_CHARACTERS = 4_000_000
ANSWERS_PER_CHILD = 256
# Only a hint for caching: an answer that is not matched builds its own index.
INDEXES = {"lemmas": re.compile(r"\b(exact|apply|try)\?"), "rewrites": re.compile(r"\brw\?")}


@dataclass(frozen=True)
class Rules:
    timeout: float
    memory: int
    axioms: list[str]
    native: bool
    guarantee: str


class _Elaborated(msgspec.Struct):
    """What a child says of an answer. It cannot say "accepted"."""

    block: int
    reason: Literal["no_answer", "error", "other_statement", "kernel"] | None
    notes: list[Note]
    compiles: bool


class LeanSession:
    """One child serves answer after answer, until one of them could have run code of its own."""

    def __init__(
        self, task: Task, context: Context, shared: bool, tree: Tree, rules: Rules, budget: Budget
    ) -> None:
        self.task = task
        self._context = context
        self._shared = shared
        self._tree = tree
        self._rules = rules
        self._budget = budget
        self._root: Root | None = None
        self._opening = ""
        self._parent: Parent | None = None
        self._child: Process | None = None
        self._statement = Layer(b"", None)
        self._indexes: frozenset[str] = frozenset()
        self._served = self._memory_at_start = 0
        self._broken: Verdict | None = None
        self._verdicts: dict[bytes, Verdict] = {}

    def check(self, text: str, timeout: float | None = None) -> Verdict:
        text = normalised(text)
        key = hashlib.sha256(text.encode()).digest()
        if (known := self._verdicts.get(key, self._broken)) is not None:
            return known
        seconds = min(timeout or self._rules.timeout, self._rules.timeout)
        verdict = self._check_twice(text, seconds)
        cut_short = verdict.reason == "timeout" and seconds < self._rules.timeout
        if verdict.accepted is not None and not cut_short and len(self._verdicts) < 1024:
            self._verdicts[key] = verdict
        return verdict

    def outline(self, for_audit: bool = False) -> Mapping[str, Sequence[str]]:
        try:
            child = self._open_child(frozenset())
            reply = child.request("outline", self._tree.limits, audit=for_audit)
        except (Broken, Fault, Ended):
            # The next check will report it.
            self.close()
            return {}
        if not for_audit:
            return reply.fields
        return reply.fields | {"identity": [hashlib.sha256(reply.data).hexdigest()]}

    def _check_twice(self, text: str, seconds: float) -> Verdict:
        """A process may die of something else than its answer, so one death proves nothing."""
        for is_last_try in (False, True):
            was_fresh = self._child is None or self._served == 0
            try:
                return self._check(text, seconds)
            except Broken as broken:
                self._broken = self._verdict(None, "broken_task", *broken.messages)
                return self._broken
            except Fault as fault:
                self.close()
                verdict = self._verdict(None, "checker_fault", _error(fault))
            except Ended as end:
                self._retire_child()
                if end.cause == "stall":
                    return self._verdict(None, "checker_fault", _error(end))
                spent = seconds if end.cause == "timeout" else 0.0
                verdict = self._verdict(False, end.cause, _error(end), seconds=spent)
                is_last_try |= end.cause == "timeout" or (end.cause == "memory" and was_fresh)
            if self._tree.closed:
                raise CheckerClosed
            if is_last_try:
                break
        return verdict

    def _check(self, text: str, seconds: float) -> Verdict:
        if len(text) > MAX_REPLY_CHARACTERS:
            self._open_child(frozenset())
            cause = f"the reply is over {MAX_REPLY_CHARACTERS:,} characters"
            return self._verdict(False, "no_answer", _error(cause))
        blocks, fenced = split_reply(text, self._context.text)
        blocks = blocks or [Block("")]
        texts = [block.text for block in blocks]
        wanted = frozenset(name for name, use in INDEXES.items() if any(map(use.search, texts)))
        child = self._open_child(wanted)
        limits = Limits(seconds, self._rules.memory, self._budget, untrusted=True)
        reply = child.request("answer", limits, blocks=texts, fenced=fenced)
        self._served += 1
        grown = child.memory() - self._memory_at_start > min(self._budget.share, 256 * MB)
        if child.spent or grown or self._served >= ANSWERS_PER_CHILD:
            self._retire_child()
        try:
            outcome = msgspec.convert(reply.fields, _Elaborated)
            messages = [blocks[outcome.block].locate(note.message()) for note in outcome.notes]
        except (msgspec.ValidationError, IndexError):
            if child.spent:
                raise Ended("crash", "the process sent a malformed reply") from None
            raise Fault(f"the worker failed: {reply.fields.get('fault')}") from None
        if outcome.reason:
            verdict = self._verdict(False, outcome.reason, *messages, seconds=reply.seconds)
        else:
            verdict = self._judge(reply.data, messages, seconds, reply.seconds)
        return msgspec.structs.replace(verdict, compiles=outcome.compiles)

    def _judge(
        self, proof: bytes, messages: list[Message], seconds: float, spent: float
    ) -> Verdict:
        limits = Limits(seconds, self._rules.memory, self._budget)
        ruling = self._own_judge().judge(
            self._statement, proof, limits, self._rules.axioms, self._rules.native
        )
        spent += ruling.seconds
        fields = ruling.fields
        if fields["accepted"] is not True:
            cause = _error(fields["detail"])
            return self._verdict(False, fields["reason"], cause, *messages, seconds=spent)
        if fields["claims"] and (refuted := self._first_false(fields["claims"], proof, limits)):
            cause = _error(f"the claim `{refuted}` does not hold when it is evaluated again")
            return self._verdict(False, "axiom", cause, *messages, seconds=spent)
        return Verdict(
            accepted=True,
            guarantee=self._rules.guarantee,
            messages=tuple(messages),
            axioms=tuple(sorted(fields["axioms"])),
            native=bool(fields["claims"]),
            seconds=round(spent, 3),
        )

    def _first_false(self, claims: list[str], proof: bytes, limits: Limits) -> str | None:
        self._retire_child()
        try:
            reply = self._open_child(frozenset()).request("evaluate", limits, proof, claims=claims)
        finally:
            self._retire_child()
        refuted: str | None = reply.fields["refuted"]
        return refuted

    def _own_judge(self) -> Judge:
        assert self._root
        lane = threading.get_ident()
        judge = self._root.judges.get(lane)
        if judge is None or judge.worn:
            if judge:
                judge.process.close()
            judge = self._root.judges[lane] = Judge(self._root.ready().fork())
        return judge

    def _open_child(self, indexes: frozenset[str]) -> Process:
        if self._child and indexes <= self._indexes:
            return self._child
        self._retire_child()
        try:
            self._child, layer = self._fork_in_context(indexes)
            statement = normalised(self.task.statement)
            posed = self._child.request(
                "pose",
                self._tree.limits,
                text=statement,
                axioms=self._rules.axioms,
                native=self._rules.native,
            )
        except Ended as end:
            if end.cause in ("timeout", "memory"):
                raise Broken(_error(f"the statement does not finish: {end}")) from None
            raise Fault(f"while elaborating the task, {end}") from None
        self._statement = Layer(posed.data, layer)
        self._child.cap_memory(self._rules.memory)
        self._served, self._memory_at_start = 0, self._child.memory()
        return self._child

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
            if alone and tree.is_new_and_short(context, self._opening):
                self._indexes = root.indexes
                self._child = tree.begin(root, context, self._opening)
                return self._child, tree.append(
                    self._child, context.text[len(self._opening) :], None
                )
            self._parent = tree.parent(root, context, self._opening)
        with self._parent.lock:
            self._parent.build_indexes(indexes)
            self._indexes = self._parent.indexes
            return self._parent.ready().fork(), self._parent.layer

    def _verdict(
        self,
        accepted: Literal[False] | None,
        reason: Reason,
        *messages: Message,
        seconds: float = 0,
    ) -> Verdict:
        return Verdict(
            accepted=accepted,
            reason=reason,
            guarantee=self._rules.guarantee,
            messages=messages,
            compiles=accepted,
            seconds=round(float(seconds), 3),
        )

    def _retire_child(self) -> None:
        if self._child:
            self._child.close()
            self._child = None

    def close(self) -> None:
        self._retire_child()
        for node in (self._parent, self._root):
            if node:
                self._tree.release(node)
        self._parent = self._root = None


def _error(cause: object) -> Message:
    return Message(severity="error", text=str(cause))
