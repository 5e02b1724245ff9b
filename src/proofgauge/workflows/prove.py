"""`prove`."""

import bisect
import dataclasses
import logging
import re
import sys
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import as_completed
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path

from proofgauge.core import InputError, Prover, Session, SetupError, Task, Usage
from proofgauge.core.jsonl import write_whole
from proofgauge.core.lean_text import SORRY, masked
from proofgauge.core.source import normalised, read_source
from proofgauge.editing.patch import file_diff
from proofgauge.lean.checker import LeanChecker
from proofgauge.lean.fills import Edit, edited, fill_in, tactics_of
from proofgauge.lean.holes import HoleSession, HoleTask, Survey, survey, tasks_of
from proofgauge.lean.limits import Ended
from proofgauge.lean.modules import module_at, project_around
from proofgauge.lean.nodes import Context, Manner
from proofgauge.lean.process import Broken, Fault
from proofgauge.provers.search import SEARCHES
from proofgauge.workflows.model_options import ModelOptions
from proofgauge.workflows.options import LocalOptions
from proofgauge.workflows.progress import progress
from proofgauge.workflows.searching import SearchOptions

log = logging.getLogger("proofgauge")


@dataclass
class Outcome:
    """What became of one `sorry`."""

    start: int
    edit: Edit | None = None
    why_not: str = ""
    is_our_fault: bool = False


@dataclass(frozen=True)
class Proved:
    is_complete: bool
    has_faults: bool


def prove(
    path: Path,
    write: bool,
    search: str,
    limits: SearchOptions,
    asking: ModelOptions,
    seed: int | None,
    options: LocalOptions,
) -> Proved:
    if path.suffix != ".lean":
        raise InputError("`prove` takes a .lean file", path)
    if search not in SEARCHES:
        raise InputError(f"there is no search {search!r}: choose one of {', '.join(SEARCHES)}")
    if options.allow_native:
        raise InputError(
            "`prove` writes no proof that runs compiled code: leave out --allow-native"
        )
    source = read_source(path).text
    saved = path.read_bytes()
    options = dataclasses.replace(options, project=options.project or project_around(path))
    with ExitStack() as stack:
        asking = asking.for_tactics()
        model = stack.enter_context(closing(asking.open_model())) if asking.model else None
        checker = stack.enter_context(closing(options.start_worker("`prove`")))
        checker.manner = Manner(tolerant=True)
        prover = (
            limits.with_model(
                search, checker, model, asking, seed, asking.allowance(Usage()), lambda *_: None
            )
            if model
            else limits.with_no_model(search, checker, asking, seed)
        )
        module = module_at(checker.workspace, path)
        like = Task(id="", statement="", module=module.name, options=module.options)
        file = _File(checker, path, source, like)
        for note in (note for command in file.before.commands for note in command.errors[:1]):
            log.warning(
                "%s:%d: the file has an error here: %s",
                path,
                note.line,
                note.text.partition("\n")[0],
            )
        outcomes = _search(checker, prover, source, list(tasks_of(source, file.before, like)))
        after = file.keep_what_fits(outcomes)
    outcomes += _unreached(source, outcomes)
    _tell(path, source, sorted(outcomes, key=lambda outcome: outcome.start), file.before, after)
    if edits := [outcome.edit for outcome in outcomes if outcome.edit]:
        filled = _as_saved(saved.decode(), source, edits)
        if not write:
            sys.stdout.buffer.write(
                file_diff(saved.decode(), filled, (str(path), str(path))).encode()
            )
        elif path.read_bytes() != saved:
            sys.stdout.buffer.write(
                file_diff(saved.decode(), filled, (str(path), str(path))).encode()
            )
            raise InputError("it changed during the search, so the fills are only printed", path)
        else:
            write_whole(path, [filled.encode()])
    is_open = any(c.holes or c.uses_sorry or c.errors for c in after.commands)
    is_open |= any(outcome.edit is None for outcome in outcomes)
    return Proved(not is_open, any(outcome.is_our_fault for outcome in outcomes))


def _search(
    checker: LeanChecker, prover: Prover, source: str, holes: Sequence[HoleTask]
) -> list[Outcome]:
    goals: defaultdict[int, list[HoleTask]] = defaultdict(list)
    for at in holes:
        goals[at.hole.start].append(at)
    workable = {
        at.task.id: at for at in holes if not any(g.hole.obstacle for g in goals[at.hole.start])
    }

    fatal: list[SetupError] = []

    def work(session: Session) -> tuple[str, str]:
        """A script, or else any fault of ours. What is found before a server fails is kept."""
        assert isinstance(session, HoleSession)
        try:
            if fatal:
                return "", str(fatal[0])
            attempt = prover.attempt(session, 0)
        except SetupError as failure:
            fatal.append(failure)
            return tactics_of(session.second_best), str(failure)
        if attempt.fault is not None:
            return tactics_of(session.second_best), " ".join(
                message.text for message in attempt.fault.messages[:1]
            )
        return tactics_of(attempt.text or session.second_best), ""

    futures = checker.submit(
        [(at.task, work) for at in workable.values()],
        lambda task, _, abandoned: HoleSession(checker, workable[task.id], abandoned),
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
        scripts, faults = zip(*(found[at.task.id] for at in group), strict=True)
        if all(scripts):
            hole = group[0].hole
            opening = f"clear {' '.join(hole.cleared)}\n" if hole.cleared else ""
            edit = fill_in(
                source, start, hole.stop, hole.is_tactic, [opening + script for script in scripts]
            )
            outcomes.append(Outcome(start, edit))
        else:
            outcomes.append(
                Outcome(
                    start, why_not=max(faults) or "no proof was found", is_our_fault=any(faults)
                )
            )
    return outcomes


class _File:
    def __init__(self, checker: LeanChecker, path: Path, source: str, like: Task) -> None:
        self._checker, self._path, self._source, self._like = checker, path, source, like
        self.before = self._survey(source)

    def _survey(self, text: str) -> Survey:
        try:
            return survey(self._checker, Context.of(text, self._like.module, self._like.options))
        except Broken as failure:
            raise InputError(" ".join(m.text for m in failure.messages), self._path) from None
        except (Ended, Fault) as failure:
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

    def keep_what_fits(self, outcomes: Sequence[Outcome]) -> Survey:
        """A proof of its goal can still fail in place, or change a definition for what follows."""
        kept: list[Outcome] = []
        after = self.before
        waiting = [[outcome for outcome in outcomes if outcome.edit]]
        while waiting and (trial := waiting.pop()):
            if found := self._with(kept + trial):
                kept, after = kept + trial, found
            elif len(trial) > 1:
                waiting += [trial[len(trial) // 2 :], trial[: len(trial) // 2]]
            else:
                trial[0].edit, trial[0].why_not = (
                    None,
                    "the proof that was found fails in its place",
                )
        return after


def _unreached(source: str, outcomes: Sequence[Outcome]) -> list[Outcome]:
    places = {found.start() for found in SORRY.finditer(masked(source))} - {
        one.start for one in outcomes
    }
    return [Outcome(start, why_not="Lean does not reach it") for start in places]


def _tell(
    path: Path, source: str, outcomes: Sequence[Outcome], before: Survey, after: Survey
) -> None:
    starts = [command.start for command in before.commands]
    for outcome in outcomes:
        line = source.count("\n", 0, outcome.start) + 1
        column = outcome.start - source.rfind("\n", 0, outcome.start) - 1
        words = f"left: {outcome.why_not}"
        if outcome.edit:
            command = after.commands[bisect.bisect_right(starts, outcome.start) - 1]
            unfinished = ", ".join(f"`{name}`" for name in sorted(command.rests_on))
            words = (
                "filled, but its declaration still has a `sorry`"
                if command.uses_sorry
                else "filled"
            )
            words = f"filled, but it rests on the unfinished {unfinished}" if unfinished else words
        log.info("%s:%d:%d: %s", path, line, column, words)
    log.info(
        "Filled %d of %d.", sum(outcome.edit is not None for outcome in outcomes), len(outcomes)
    )
    if hidden := sum(
        command.uses_sorry and not (command.holes or command.errors) for command in after.commands
    ):
        log.warning("%d declarations use `sorry` with no goal to fill, as `stop` does.", hidden)


def _as_saved(saved: str, source: str, edits: Sequence[Edit]) -> str:
    """Each line that stays keeps its own ending, and the file its byte order mark."""
    assert normalised(saved) == source
    endings = iter(re.findall(r"\r?\n", saved))
    usual = "\r\n" if 2 * saved.count("\r\n") > saved.count("\n") else "\n"
    # No fill replaces a line's end, so those of the fills are told apart by a mark.
    marked = edited(source, edits, newline="\0\n")
    lines = re.sub(r"\0?\n", lambda end: usual if end[0] != "\n" else next(endings), marked)
    return "\ufeff" * saved.startswith("\ufeff") + lines
