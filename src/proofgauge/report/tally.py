"""Counts of verdicts for each task, from a run folder or a results file."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from proofgauge.core import InputError, Result, Settings
from proofgauge.runs.results_file import read_results
from proofgauge.runs.store import open_run


@dataclass
class TaskTally:
    file: str | None
    split: str | None
    digest: str | None = None
    samples: int = 0
    # By sample: "accepted", or the reason.
    verdicts: dict[int, str] = field(default_factory=dict)
    broken: bool = False

    @property
    def accepted(self) -> int:
        return sum(outcome == "accepted" for outcome in self.verdicts.values())

    @property
    def missing(self) -> int:
        return self.samples - len(self.verdicts)


@dataclass
class Tally:
    name: str
    tasks: dict[str, TaskTally] = field(default_factory=dict)
    guarantees: set[str] = field(default_factory=set)
    native: int = 0
    settings: Settings | None = None

    def add(self, row: Result) -> None:
        task = self.tasks.setdefault(row.task_id, TaskTally(row.file, row.split))
        task.digest = row.task_digest
        task.samples = max(task.samples, row.sample + 1)
        task.broken = row.reason == "broken_task"
        if row.accepted is not None:
            rejection = row.reason or "rejected"
            task.verdicts[row.sample] = "accepted" if row.accepted else rejection
            self.native += row.native
            if row.guarantee:
                self.guarantees.add(row.guarantee)

    def outcomes(self) -> Counter[str]:
        return Counter(o for task in self.tasks.values() for o in task.verdicts.values())


def read_tally(path: Path) -> Tally:
    tally = _of_run(path) if path.is_dir() else _of_file(path)
    if not tally.tasks:
        raise InputError("there are no results in it", path)
    if len(tally.guarantees) > 1:
        mixed = " and ".join(sorted(tally.guarantees))
        raise InputError(f"verdicts with the guarantees {mixed} cannot be pooled", path)
    return tally


def _of_run(folder: Path) -> Tally:
    with open_run(folder) as store:
        samples = store.about("samples")
        tasks = {
            name: TaskTally(file, split, samples=samples) for name, file, split in store.tasks()
        }
        tally = Tally(str(folder), tasks, settings=store.about("settings"))
        for row in store.results():
            tally.add(row)
    return tally


def _of_file(path: Path) -> Tally:
    tally = Tally(str(path))
    for place, row in read_results(path):
        if row.task_id in tally.tasks and row.sample in tally.tasks[row.task_id].verdicts:
            cause = f"a second verdict for sample {row.sample} of task {row.task_id!r}"
            raise InputError(cause, path, place.line)
        tally.settings = tally.settings or row.checker
        tally.add(row)
    return tally
