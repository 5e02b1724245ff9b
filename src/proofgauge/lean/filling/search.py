"""Searches each hole of a file, and keeps the fills that also work in their places."""

import bisect
from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import as_completed
from dataclasses import dataclass
from pathlib import Path

from proofgauge.core import Attempt, InputError, Session, SetupError, Task
from proofgauge.core.backend import Progress
from proofgauge.lean.checking.backend import WorkerBackend
from proofgauge.lean.filling.fills import Edit, edited, fill_in, tactics_of, term_in
from proofgauge.lean.filling.holes import Found, HoleSession, HoleTask, Survey, survey
from proofgauge.lean.filling.journal import Journal
from proofgauge.lean.filling.tidying import as_term, proves, tidied
from proofgauge.lean.sandbox.limits import WorkerError, WorkerTerminated
from proofgauge.lean.syntax.text import SORRY, masked
from proofgauge.lean.worker.nodes import Context
from proofgauge.lean.worker.process import BrokenTaskError


@dataclass
class Outcome:
    """What became of one `sorry`."""

    start: int
    edit: Edit | None = None
    # What to try if that fails in its place.
    fallback: Edit | None = None
    why_not: str = ""
    is_our_fault: bool = False
    leans_on: frozenset[str] = frozenset()
    assumes: Sequence[tuple[int, int]] = ()
    # Why its edit is written, and yet does not count as a proof.
    doubt: str = ""

    @property
    def is_filled(self) -> bool:
        return self.edit is not None and not self.doubt


def search_holes(
    checker: WorkerBackend,
    attempt_in: Callable[[Session], Attempt],
    source: str,
    holes: Sequence[HoleTask],
    progress: Progress,
    journal: Journal,
    imports: object,
) -> list[Outcome]:
    """`imports` changes with the build of what the file imports."""
    goals: defaultdict[int, list[HoleTask]] = defaultdict(list)
    for at in holes:
        goals[at.hole.start].append(at)
    workable = {
        at.task.id: at for at in holes if not any(g.hole.obstacle for g in goals[at.hole.start])
    }

    fatal: list[SetupError] = []

    def work(session: HoleSession) -> tuple[Found, str]:
        """A script, or else any fault of ours. What is found before a server fails is kept."""
        key = imports, session.task.header, session.task.statement, session.task.id
        if (known := journal.get(key, Found)) and _holds_again(session, known):
            return known, ""
        found, fault = search(session)
        if not fault:
            journal.put(key, found)
        return found, fault

    def search(session: HoleSession) -> tuple[Found, str]:
        try:
            if fatal:
                return Found(), str(fatal[0])
            attempt = attempt_in(session)
        except SetupError as failure:
            fatal.append(failure)
            return session.second_best, str(failure)
        if attempt.fault is not None:
            return session.second_best, " ".join(
                message.text for message in attempt.fault.messages[:1]
            )
        if not attempt.text:
            return session.second_best, ""
        script = tidied(session, tactics_of(attempt.text))
        return Found(script, term=as_term(session, script)), ""

    futures = checker.submit_with(
        lambda task, _, abandoned: HoleSession(checker, workable[task.id], abandoned),
        [(at.task, work) for at in workable.values()],
    )
    with progress("Searching", len(futures)) as advance:
        for _ in as_completed(futures):
            advance("")
    found = {name: future.result() for name, future in zip(workable, futures, strict=True)}
    outcomes = []
    for start, group in sorted(goals.items()):
        if obstacle := next((at.hole.obstacle for at in group if at.hole.obstacle), None):
            outcomes.append(Outcome(start, why_not=obstacle))
            continue
        proofs, faults = zip(*(found[at.task.id] for at in group), strict=True)
        scripts = [proof.script for proof in proofs]
        if all(scripts):
            hole = group[0].hole
            opening = f"clear {' '.join(hole.cleared)}\n" if hole.cleared else ""
            edit = fill_in(
                source, start, hole.stop, hole.is_tactic, [opening + script for script in scripts]
            )
            leans_on = frozenset(name for proof in proofs for name in proof.leans_on)
            outcomes.append(
                outcome := Outcome(start, edit, leans_on=leans_on, assumes=hole.assumes)
            )
            if (term := proofs[0].term) and len(proofs) == 1 and not (hole.is_tactic or opening):
                outcome.edit, outcome.fallback = term_in(source, start, hole.stop, term), edit
        else:
            outcomes.append(
                Outcome(
                    start, why_not=max(faults) or "no proof was found", is_our_fault=any(faults)
                )
            )
    return outcomes


def _holds_again(session: HoleSession, found: Found) -> bool:
    """A stored fill goes through the verifier like a new one."""
    if not found.script or proves(session, found.script):
        return True
    return session.second_best == found


class FileToFill:
    def __init__(self, checker: WorkerBackend, path: Path, source: str, like: Task) -> None:
        self._checker, self._path, self._source, self._like = checker, path, source, like
        self.before = self._survey(source)

    def _survey(self, text: str) -> Survey:
        try:
            return survey(self._checker, Context.of(text, self._like.module, self._like.options))
        except BrokenTaskError as failure:
            raise InputError(" ".join(m.text for m in failure.messages), self._path) from None
        except (WorkerTerminated, WorkerError) as failure:
            raise SetupError(
                f"{self._path}: Lean does not get through the file: {failure}"
            ) from None

    def _with(self, fills: Sequence[Outcome]) -> Survey | None:
        """None unless the file keeps its commands and signatures, and gains no error."""
        after = self._survey(edited(self._source, [fill.edit for fill in fills if fill.edit]))
        pairs = zip(self.before.commands, after.commands, strict=False)
        is_same = len(after.commands) == len(self.before.commands)
        return (
            after
            if is_same
            and all(
                len(new.errors) <= len(old.errors) and new.signatures == old.signatures
                for old, new in pairs
            )
            else None
        )

    def settle(self, outcomes: Sequence[Outcome]) -> Survey:
        """Takes back the edits that do not hold, and gives the file as it is with the others."""
        after = self._keep_what_fits(outcomes)
        # A lemma that a fill uses may have been filled as well, so only now can this be told.
        hollow = [one for one in outcomes if one.edit and one.leans_on & self._debts(one, after)]
        for one in hollow:
            names = _listed(one.leans_on & self._debts(one, after))
            one.edit, one.why_not = None, f"the only proof found rests on the unfinished {names}"
        after = self._keep_what_fits(outcomes) if hollow else after
        still_open = [one.start for one in outcomes if not one.edit]
        for one in (one for one in outcomes if one.edit):
            if debts := self._debts(one, after):
                one.doubt = f"its declaration rests on the unfinished {_listed(debts)}"
            elif any(start <= at < stop for at in still_open for start, stop in one.assumes):
                one.doubt = "a hypothesis of its goal still has a `sorry`"
        return after

    def _debts(self, outcome: Outcome, after: Survey) -> frozenset[str]:
        """The unfinished declarations that its command uses."""
        index = bisect.bisect_right(self.before.commands, outcome.start, key=lambda c: c.start)
        return after.commands[index - 1].rests_on

    def _keep_what_fits(self, outcomes: Sequence[Outcome]) -> Survey:
        """A proof of its goal can still fail in place, or change a definition for what follows."""
        kept: list[Outcome] = []
        after = self.before
        waiting = [[outcome for outcome in outcomes if outcome.edit]]
        while waiting and (trial := waiting.pop()):
            if found := self._with(kept + trial):
                kept, after = kept + trial, found
            elif len(trial) > 1:
                waiting += [trial[len(trial) // 2 :], trial[: len(trial) // 2]]
            elif fallback := trial[0].fallback:
                trial[0].edit, trial[0].fallback = fallback, None
                waiting.append(trial)
            else:
                trial[0].edit, trial[0].why_not = (
                    None,
                    "the proof that was found fails in its place",
                )
        return after


def _listed(names: frozenset[str]) -> str:
    return ", ".join(f"`{name}`" for name in sorted(names))


def unreached(source: str, outcomes: Sequence[Outcome]) -> list[Outcome]:
    places = {found.start() for found in SORRY.finditer(masked(source))} - {
        one.start for one in outcomes
    }
    return [Outcome(start, why_not="Lean does not reach it") for start in places]
