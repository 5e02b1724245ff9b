"""Takes one edit task's answers to their verdicts."""

import re
import threading
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Literal

import msgspec

from proofgauge.core import Message, Query, Reason, Task, Verdict
from proofgauge.core.edit import EditFacts
from proofgauge.core.options.checking import Dependents, EditRule
from proofgauge.core.search import EnvFault
from proofgauge.core.text import normalised
from proofgauge.lean.checking.config import CheckConfig
from proofgauge.lean.checking.confirming import ran
from proofgauge.lean.checking.retrying import RetryingSession, error, persist
from proofgauge.lean.edits.building.base import Base, files_of
from proofgauge.lean.edits.building.builds import MESSAGES_KEPT, BuildEnvironment, Builder, Built
from proofgauge.lean.edits.declarations import Difference
from proofgauge.lean.edits.patching.hunks import Unplaced
from proofgauge.lean.edits.patching.patch import Files, diff_of, patched
from proofgauge.lean.edits.tools import EditTools, UseTool
from proofgauge.lean.sandbox.limits import WorkerError, WorkerTerminated
from proofgauge.lean.syntax.metaprograms import metaprogram_in
from proofgauge.lean.syntax.text import masked
from proofgauge.lean.worker.process import BrokenTaskError

# Between commands, as libraries lay them out.
TOP_LEVEL = re.compile(r"\n++(?=[^\s|]|\Z)")
CHANGES_KEPT = 500
# A quoted name, as in a linter's own code, is none.
HOLE = re.compile(r"(?<![\w'`.])(?:sorry|sorryAx|admit)(?![\w'])|warn\.sorry")
# The verifier does not run compiled code, so what rests on these is not checked.
NOT_REPLAYED = {"Lean.ofReduceBool", "Lean.ofReduceNat", "Lean.trustCompiler"}


@dataclass(frozen=True)
class EditConfig:
    # APE-Bench asks only for no error and no warning in the changed files.
    rule: EditRule = "strict"
    dependents: Dependents = "always"

    def guarantee(self, config: CheckConfig) -> str:
        return config.replay_guarantee if self.rule == "strict" else "weak"


@dataclass(frozen=True)
class EditResources:
    """What a session gets from its checker."""

    config: CheckConfig
    edit_config: EditConfig
    # Raises `BrokenTaskError`.
    environment: Callable[[], BuildEnvironment]
    release: Callable[[], None]
    references: dict[str, Difference]
    closed: threading.Event


class EditSession(RetryingSession):
    def __init__(self, task: Task, resources: EditResources, abandoned: threading.Event) -> None:
        super().__init__(
            task,
            resources.config.timeout,
            resources.edit_config.guarantee(resources.config),
            resources.closed.is_set,
            None,
        )
        self._resources, self._abandoned = resources, abandoned
        self._opened: tuple[Base, Builder] | None = None

    def _open(self) -> tuple[Base, Builder]:
        if self._opened is None:
            env = self._resources.environment()
            self._confirmer = env.confirmer
            self._opened = env.base, Builder(env, self._abandoned)
        return self._opened

    @property
    def base(self) -> Base:
        """Once a check has shown that the task is not broken."""
        return self._open()[0]

    def _elaborate_statement(self) -> None:
        self._open()

    def changed_by(self, reply: str) -> Files:
        return patched(reply, self.base.read, list(files_of(self.task)))

    def _build(self, changed: Files, seconds: float, depth: Literal["compile", "replay"]) -> Built:
        config = self._resources.edit_config
        is_several = len({*changed, *files_of(self.task)}) > 1 or None in changed.values()
        with_dependents = config.rule == "strict" and (is_several or config.dependents == "always")
        return self._open()[1].build(changed, with_dependents, seconds, depth)

    def ask(self, query: Query[Any]) -> Any:
        if not isinstance(query, UseTool):
            return super().ask(query)
        try:
            return EditTools(self.task, self.base, self._try_out, query.changed).use(query)
        except (BrokenTaskError, WorkerError, Unplaced) as cause:
            raise EnvFault(str(cause)) from None

    def _try_out(self, changed: Files) -> list[Message]:
        """Lean's messages alone, which tell nothing of the reference. Raises `WorkerError`."""
        try:
            built = persist(
                lambda: self._build(changed, self._timeout, "compile"), lambda: True, self._reset
            )
        except (BrokenTaskError, WorkerTerminated, Unplaced) as cause:
            return [error(cause)]
        return built.messages

    def _check(self, text: str, seconds: float) -> Verdict:
        base, _ = self._open()
        if not text.strip():
            return self._verdict(False, "no_answer", error("the reply is empty"))
        try:
            if not (changed := self.changed_by(text)):
                return self._verdict(False, "no_change", error("the edit changes no text"))
            is_strict = self._resources.edit_config.rule == "strict"
            built = self._build(changed, seconds, "replay" if is_strict else "compile")
        except Unplaced as cause:
            return self._verdict(False, "patch", error(cause))
        is_clean = not any(message.severity != "info" for message in built.messages)
        facts = EditFacts(diff=diff_of(base.read, changed))
        objection: tuple[Reason, list[Message]] | None
        if not is_strict:
            objection = None if is_clean else ("error" if built.has_errors else "warning", [])
        else:
            objection = self._formal_objection(built, changed)
        if built.difference:
            facts.changes = built.difference.changes()[:CHANGES_KEPT]
            if not objection and (reference := self._reference(text, built.difference)):
                objection = _against(reference, built.difference, facts)
        reason, causes = objection or (None, [])
        said = sorted(
            built.messages, key=lambda message: ("error", "warning", "info").index(message.severity)
        )
        messages = list(dict.fromkeys([*causes, *said]))[:MESSAGES_KEPT]
        verdict = (
            self._verdict(False, reason, *messages, seconds=built.seconds)
            if reason
            else self._acceptance(messages, [], built.seconds)
        )
        if verdict and is_strict:
            verdict = self._confirmed(verdict, built, changed)
        return msgspec.structs.replace(verdict, compiles=is_clean, edit=facts)

    def _confirmed(self, verdict: Verdict, built: Built, changed: Files) -> Verdict:
        assert self._confirmer
        old = [self.base.read(path) or "" for path in changed]
        known = {piece for text in old for piece in TOP_LEVEL.split(text)}
        pieces = (piece for text in changed.values() for piece in TOP_LEVEL.split(text or ""))
        written = "\n".join(piece for piece in pieces if piece not in known)
        code = ran(metaprogram_in(written, "\n".join(old)))
        for doubt, export in built.replays:
            if verdict:
                verdict = self._confirmer.settle(
                    verdict, code or doubt, export, self.task.id, None, self._abandoned
                )
        return verdict

    def _formal_objection(
        self, built: Built, changed: Files
    ) -> tuple[Reason, list[Message]] | None:
        if built.has_errors:
            return "error", []
        if built.refusal:
            return built.refusal.reason, [error(built.refusal)]
        assert built.difference
        if found := built.difference.new_axiom(set(self._resources.config.axioms) - NOT_REPLAYED):
            name, axiom = found
            if axiom == "sorryAx":
                return "hole", [error(f"`{name}` now rests on `sorry`")]
            return "axiom", [error(f"`{name}` now rests on the axiom `{axiom}`")]
        # The kernel sees no unsafe code, and cannot tell a second `sorry` from the first.
        if _sorries(changed.values()) > _sorries(map(self.base.read, changed)):
            return "hole", [error("the edit adds a `sorry`")]
        return ("warning", built.new_warnings) if built.new_warnings else None

    def _reference(self, answer: str, of_answer: Difference) -> Difference | None:
        reference, known, digest = self.task.reference, self._resources.references, self.task.digest
        if reference is None:
            return None
        if digest not in known and answer == normalised(reference):
            known[digest] = of_answer
        if digest not in known:
            try:
                built = self._build(
                    self.changed_by(reference),
                    self._resources.config.for_contexts.seconds,
                    "replay",
                )
            except (WorkerTerminated, Unplaced) as cause:
                if isinstance(cause, WorkerTerminated) and cause.cause in ("stall", "crash"):
                    raise WorkerError(f"while building the reference edit, {cause}") from None
                raise BrokenTaskError(error(f"the reference edit fails: {cause}")) from None
            if built.difference is None:
                cause_text = built.refusal or next(
                    m.text for m in built.messages if m.severity == "error"
                )
                raise BrokenTaskError(error(f"the reference edit fails: {cause_text}"))
            known[digest] = built.difference
        return known[digest]

    def close(self) -> None:
        if self._opened:
            self._opened[1].close()
        self._opened = None
        self._resources.release()


def _sorries(texts: Iterable[str | None]) -> int:
    return sum(len(HOLE.findall(masked(text or ""))) for text in texts)


def _against(
    reference: Difference, answer: Difference, facts: EditFacts
) -> tuple[Reason, list[Message]] | None:
    for wanted in reference.new_statements()[:CHANGES_KEPT]:
        (facts.provided if answer.provides(wanted) else facts.lacking).append(wanted.name)
    harmed = list(answer.harm_beyond(reference))
    causes = [
        error(f"`{change.name}`: {change.how}, though the reference edit leaves it alone")
        for change in harmed[:8]
    ]
    return ("declaration", causes) if harmed else None
