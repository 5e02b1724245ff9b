"""Which task a stored row is about, where it knows that task by another name than its id."""

import unicodedata
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from proofgauge.core import InputError, Task
from proofgauge.core.counting import some
from proofgauge.core.verdict import Generated
from proofgauge.runs.journal import read_journal
from proofgauge.runs.store import open_run


def _stem(name: str) -> str:
    return unicodedata.normalize("NFC", name).strip().partition("#")[0]


class Names:
    def __init__(self, tasks: Sequence[Task]) -> None:
        self._tasks = tasks
        self._ids = {task.id for task in tasks}
        self._by_stem: defaultdict[str, list[Task]] = defaultdict(list)
        for task in tasks:
            for stem in {_stem(name) for name in (task.id, *task.aliases)}:
                self._by_stem[stem].append(task)
        # By a task's id, the name under which it was asked for.
        self._called: dict[str, str] = {}
        self._settled: set[str] = set()

    def __len__(self) -> int:
        return len(self._tasks)

    def admit(self, name: str, digest: object = None) -> str:
        """Gives the name without slips of typing. Raises `ValueError` unless it means one task,
        which no other name has meant."""
        if name not in self._ids:
            name = unicodedata.normalize("NFC", name).strip()
        if name not in self._settled:
            task = self._meant(name, digest)
            if (other := self._called.setdefault(task.id, name)) != name:
                raise ValueError(f"{other!r} and {name!r} both name the task {task.id!r}")
            self._settled.add(name)
        return name

    def _meant(self, name: str, digest: object) -> Task:
        related = self._by_stem.get(_stem(name), [])
        same = [task for task in related if digest and task.digest == digest]
        if len(same) == 1:
            return same[0]
        found = [task for task in related if task.id == name] or [
            task
            for task in same or related
            if name in (*task.aliases, f"{_stem(task.id)}#{task.mark}")
        ]
        if not found:
            raise ValueError(f"a prediction for the unknown task {name!r}")
        if len(found) > 1:
            choices = some([task.id for task in found])
            raise ValueError(f"{name!r} could mean several tasks, so write its id: {choices}")
        return found[0]

    def tasks(self) -> list[Task]:
        """Each has as its id the name that was admitted for it."""

        def id_of(task: Task) -> str:
            is_taken = task.id in self._settled
            return self._called.get(task.id) or (f"{task.id}#{task.mark}" if is_taken else task.id)

        return [
            task
            if id_of(task) == task.id
            else replace(task, id=id_of(task), aliases=(task.id, *task.aliases))
            for task in self._tasks
        ]


def _digests_in(output: Path) -> Mapping[str, str | None]:
    # The command that writes there says what is wrong with it.
    with suppress(InputError):
        if output.is_dir():
            with open_run(output) as store:
                return store.digests()
        if output.is_file():
            return {row.task_id: row.task_digest for _, row in read_journal(output, Generated)}
    return {}


def as_stored(tasks: Sequence[Task], output: Path) -> list[Task]:
    """With the names that they have in an output that is to be resumed."""
    names = Names(tasks)
    for name, digest in _digests_in(output).items():
        with suppress(ValueError):
            names.admit(name, digest)
    return names.tasks()
