"""Counts of verdicts for each task, from a run folder or a results file."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from proofgauge.core import InputError, Prices, Result, Settings, Usage
from proofgauge.core.edit import Control, Vote
from proofgauge.runs.journal import read_journal
from proofgauge.runs.rows import Labels
from proofgauge.runs.store import open_run


class Disagreement(msgspec.Struct):
    """An answer that "it compiles" would have scored the other way."""

    task_id: str
    sample: int
    compiles: bool
    verdict: str


@dataclass
class TaskTally:
    labels: Labels
    samples: int = 0
    digest: str | None = None
    # By sample: "accepted", or the reason.
    verdicts: dict[int, str] = field(default_factory=dict)
    accepted: int = 0
    compiling: int = 0
    repeating: int = 0
    broken: bool = False
    # Of each accepted answer that a search found.
    search_seconds: list[float] = field(default_factory=list)
    # For each accepted edit, by sample.
    votes: dict[int, list[Vote]] = field(default_factory=dict)

    @property
    def missing(self) -> int:
        return self.samples - len(self.verdicts)


@dataclass
class Tally:
    name: str
    path: Path
    tasks: dict[str, TaskTally] = field(default_factory=dict)
    settings: Settings | None = None
    prices: Prices | None = None
    usage: Usage = field(default_factory=Usage)
    guarantees: set[str] = field(default_factory=set)
    adjusted: set[str] = field(default_factory=set)
    disagreements: list[Disagreement] = field(default_factory=list)
    knows_compiling: bool = True
    native: int = 0
    truncated: int = 0
    characters: int = 0
    # Rows that a finished file would have, and this one lacks.
    absent: int = 0
    unanswered: int = 0
    is_mixed: bool = False
    # The last day of the model's training data.
    cutoff: str | None = None
    # The judges whose votes count, and what tells their errors.
    panel: list[str] = field(default_factory=list)
    controls: list[Control] = field(default_factory=list)

    def add(self, row: Result) -> None:
        task = self.tasks.get(row.task_id)
        if task is None:
            labels = Labels(
                row.statement, row.file, row.split, row.tags, row.toolchain, row.created
            )
            task = self.tasks[row.task_id] = TaskTally(labels)
        task.digest = row.task_digest
        task.samples = max(task.samples, row.sample + 1)
        task.broken = row.reason == "broken_task"
        self.characters += len(row.text) + sum(len(message.text) for message in row.messages)
        self.characters += len(row.edit.diff) if row.edit else 0
        self.characters += sum(len(part.text) for part in row.votes)
        self.characters += sum(len(step.observation) for step in row.steps)
        if row.usage:
            self.usage += row.usage
        if row.accepted is None:
            return
        verdict = task.verdicts[row.sample] = (
            "accepted" if row.accepted else row.reason or "rejected"
        )
        task.accepted += row.accepted
        if row.accepted and row.search_seconds is not None:
            task.search_seconds.append(row.search_seconds)
        if row.accepted and row.edit:
            task.votes[row.sample] = [msgspec.structs.replace(vote, text="") for vote in row.votes]
        task.repeating += row.accepted and row.repeats_reference
        task.compiling += bool(row.compiles)
        if row.compiles is None:
            self.knows_compiling = False
        elif row.compiles != row.accepted:
            self.disagreements.append(Disagreement(row.task_id, row.sample, row.compiles, verdict))
        self.native += row.native
        self.truncated += row.truncated + (row.finish_reason == "length" and not row.steps)
        self.truncated += sum(reply.finish_reason == "length" for reply in row.earlier_replies)
        self.adjusted.update(row.adjusted)
        if row.guarantee:
            self.guarantees.add(row.guarantee)

    def outcomes(self) -> Counter[str]:
        return Counter(o for task in self.tasks.values() for o in task.verdicts.values())


def results_in(path: Path) -> Iterator[Result]:
    if path.is_dir():
        with open_run(path) as store:
            yield from store.results()
    else:
        yield from (row for _, row in read_journal(path, Result))


def read_tally(path: Path, name: str | None = None) -> Tally:
    tally = Tally(name or str(path), path)
    (_add_run if path.is_dir() else _add_file)(tally, path)
    if not tally.tasks:
        raise InputError("there are no results in it", path)
    if len(tally.guarantees) > 1:
        mixed = " and ".join(sorted(tally.guarantees))
        raise InputError(f"verdicts with the guarantees {mixed} cannot be pooled", path)
    return tally


def _add_run(tally: Tally, folder: Path) -> None:
    with open_run(folder) as store:
        samples = store.about("samples")
        tally.tasks = {name: TaskTally(labels, samples) for name, labels in store.tasks().items()}
        tally.settings = store.about("settings")
        tally.prices = msgspec.convert(store.about("prices"), Prices | None)
        for row in store.results():
            tally.add(row)
        tally.panel, tally.controls = store.about("panel") or [], store.controls()
        # An earlier `judge` may have asked for more.
        ballots = [cast for task in tally.tasks.values() for cast in task.votes.values()]
        for cast in (*ballots, *(control.votes for control in tally.controls)):
            cast[:] = [
                v for v in cast if v.judge not in tally.panel or v.number < store.about("votes")
            ]
        for control in (control for control in tally.controls if control.kind == "labelled"):
            control.votes = tally.tasks[control.task_id].votes.get(control.number, [])
        # Replies that were paid for count, even if they have no verdict yet.
        tally.usage = max(tally.usage, store.spent(), key=lambda usage: usage.tokens)


def _add_file(tally: Tally, path: Path) -> None:
    planned = 0
    for place, row in read_journal(path, Result):
        if row.task_id in tally.tasks and row.sample in tally.tasks[row.task_id].verdicts:
            cause = f"a second verdict for sample {row.sample} of task {row.task_id!r}"
            raise InputError(cause, path, place.line)
        if row.is_done:
            settings = (row.prover or {}) | (row.checker or {}) or None
            tally.settings = tally.settings or settings
            tally.is_mixed |= settings != tally.settings
        planned, tally.unanswered = row.planned_rows or 0, row.unanswered_tasks
        tally.add(row)
    tally.absent = max(0, planned - sum(task.samples for task in tally.tasks.values()))
