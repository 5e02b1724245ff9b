"""Counts of verdicts for each task, from a run folder or a results file."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from proofgauge.core import HoleVerdict, InputError, Prices, Result, Settings, Usage
from proofgauge.core.edit import Control, Vote
from proofgauge.core.files.spelling import usual_spellings
from proofgauge.report.failures import FailureTally
from proofgauge.runs.journal import read_journal
from proofgauge.runs.numbering import samples_meant
from proofgauge.runs.rows import Labels
from proofgauge.runs.store import key_of, open_run

NO_LABELS = Labels(None, None, None, (), None)
# A damaged count must not use up the memory.
MOST_NAMELESS = 1 << 20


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
    holes: dict[int, tuple[HoleVerdict, ...]] = field(default_factory=dict)
    # The samples that came after a success, and were not checked.
    skipped: set[int] = field(default_factory=set)
    accepted: int = 0
    compiling: int = 0
    repeating: int = 0
    broken: bool = False
    unanswered: bool = False
    # Of each accepted answer that a search found.
    search_seconds: list[float] = field(default_factory=list)
    # For each accepted edit, by sample.
    votes: dict[int, list[Vote]] = field(default_factory=dict)

    @property
    def missing(self) -> int:
        return self.samples - len(self.verdicts) - len(self.skipped)


@dataclass
class Tally:
    name: str
    path: Path
    tasks: dict[str, TaskTally] = field(default_factory=dict)
    settings: Settings | None = None
    prices: Prices | None = None
    usage: Usage = field(default_factory=Usage)
    guarantees: set[str] = field(default_factory=set)
    # The versions of Lean that ruled, and how many proofs each second kernel confirmed or awaits.
    kernels: set[str] = field(default_factory=set)
    confirmed: Counter[str] = field(default_factory=Counter)
    unconfirmed: int = 0
    unmatched: int = 0
    adjusted: set[str] = field(default_factory=set)
    disagreements: list[Disagreement] = field(default_factory=list)
    failures: FailureTally = field(default_factory=FailureTally)
    knows_compiling: bool = True
    native: int = 0
    truncated: int = 0
    characters: int = 0
    # Rows that a finished file would have, and this one lacks. They are in the tasks' counts.
    absent: int = 0
    # The tasks that a file counts and has no row of. They have made-up names, and no labels.
    nameless: dict[str, TaskTally] = field(default_factory=dict)
    # Tasks that the user chose not to score.
    left_out: int = 0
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
        task.unanswered = row.unanswered
        self.left_out = row.left_out_tasks
        self.prices = self.prices or row.prices
        self.characters += len(row.text) + sum(len(message.text) for message in row.messages)
        self.characters += len(row.edit.diff) if row.edit else 0
        self.characters += sum(len(part.text) for part in row.votes)
        self.characters += sum(len(step.observation) for step in row.steps)
        if row.usage:
            self.usage += row.usage
        if version := (row.kernel or "").removeprefix("Lean ") or (row.checker or {}).get("lean"):
            self.kernels.add(str(version))
        self.failures.add(row)
        # A later row for a sample replaces an earlier one.
        task.skipped.discard(row.sample)
        if row.reason == "skipped" and row.accepted is None:
            task.skipped.add(row.sample)
        self.unconfirmed += row.reason == "unconfirmed"
        self.unmatched += row.reason == "unmatched"
        if row.holes:
            task.holes[row.sample] = row.holes
        if row.accepted is None:
            return
        if row.confirmed_by:
            self.confirmed[row.confirmed_by] += 1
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
        elif row.compiles != row.accepted and row.reason != "disproved":
            self.disagreements.append(Disagreement(row.task_id, row.sample, row.compiles, verdict))
        self.native += row.native
        self.truncated += row.truncated + (row.finish_reason == "length" and not row.steps)
        self.truncated += sum(reply.finish_reason == "length" for reply in row.earlier_replies)
        self.adjusted.update(row.adjusted)
        if row.guarantee:
            self.guarantees.add(row.guarantee)

    @property
    def stops_at_success(self) -> bool:
        return any(task.skipped for task in self.tasks.values())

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
    tally.guarantees = set(usual_spellings(tally.guarantees).values())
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
        last = None
        for last in store.results():
            tally.add(last)
        tally.left_out = store.about("left_out_tasks") or tally.left_out
        # A run that `judge` made of an unfinished file lacks what that file did.
        if last:
            _add_nameless(tally, last)
        _add_judging(tally, store.about("panel") or [], store.about("votes"), store.controls())
        # Replies that were paid for count, even if they have no verdict yet.
        tally.usage = max(tally.usage, store.spent(), key=lambda usage: usage.tokens)


def _add_judging(
    tally: Tally, panel: Sequence[str], votes: int | None, controls: list[Control]
) -> None:
    tally.panel, tally.controls = list(panel), controls
    # An earlier `judge` may have asked for more.
    ballots = [cast for task in tally.tasks.values() for cast in task.votes.values()]
    for cast in (*ballots, *(control.votes for control in controls)):
        cast[:] = [v for v in cast if v.judge not in panel or votes is None or v.number < votes]
    for control in (control for control in controls if control.kind == "labelled"):
        task = tally.tasks.get(control.task_id)
        control.votes = task.votes.get(control.number, []) if task else []


def _add_file(tally: Tally, path: Path) -> None:
    last = None
    numbers: defaultdict[str, set[int]] = defaultdict(set)
    planned: dict[str, int] = {}
    controls: list[Control] = []
    for place, row in read_journal(path, Result):
        if row.task_id in tally.tasks and row.sample in tally.tasks[row.task_id].verdicts:
            cause = f"a second verdict for sample {row.sample} of task {row.task_id!r}"
            raise InputError(cause, path, place.line)
        if row.is_done:
            settings = (row.prover or {}) | (row.checker or {}) or None
            tally.settings = tally.settings or settings
            tally.is_mixed |= settings != tally.settings
        numbers[row.task_id].add(row.sample)
        planned[row.task_id] = row.planned_samples or 0
        controls += row.controls
        tally.add(last := row)
    if last is None:
        return
    present = sum(map(len, numbers.values()))
    tally.absent = max(0, (last.planned_rows or 0) - present)
    if tally.absent:
        most = max(task.samples for task in tally.tasks.values())
        for name, task in tally.tasks.items():
            task.samples = max(task.samples, planned[name] or most)
    else:
        for name, samples in samples_meant(numbers).items():
            tally.tasks[name].samples = len(samples)
    _add_nameless(tally, last)
    _add_judging(tally, last.panel, last.votes_each, sorted(controls, key=key_of))


def _add_nameless(tally: Tally, last: Result) -> None:
    """The quickest checks end first, so to leave out the others would inflate the score."""
    counts = [task.samples for task in tally.tasks.values()]
    rows = max(0, (last.planned_rows or 0) - sum(counts))
    unanswered = max(0, last.unanswered_tasks - sum(t.unanswered for t in tally.tasks.values()))
    if last.planned_tasks is None:
        lacking = unanswered + math.ceil(rows / max(counts))
    else:
        lacking = last.planned_tasks - len(counts)
    for number in range(min(lacking, MOST_NAMELESS)):
        task = TaskTally(NO_LABELS, min(counts), unanswered=number < unanswered)
        tally.nameless[f"(task {number + 1} with no row)"] = task
    tally.tasks |= tally.nameless
