"""What both kinds of output need in order to be resumed safely."""

import fcntl
import json
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import IO, NamedTuple

from proofgauge.core import InputError, Settings, Task
from proofgauge.core.files.jsonl import writing


def claim(file: IO[bytes], output: Path) -> None:
    """Holds until the file is closed or the process dies."""
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        raise InputError("another proofgauge is writing to it", output) from None


def claim_folder(folder: Path, stack: ExitStack) -> None:
    if folder.exists() and not folder.is_dir():
        raise InputError("the output is a folder, and this is a file", folder)
    with writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
        claim(stack.enter_context((folder / "lock").open("ab")), folder)


def refusal(difference: str, output: Path) -> InputError:
    return InputError(f"cannot resume: {difference}. Undo that, or choose another -o.", output)


def require_same(stored: Settings, now: Settings, output: Path) -> None:
    differences = [
        f"{key} was {json.dumps(stored.get(key))} and is now {json.dumps(now.get(key))}"
        for key in sorted(stored.keys() | now.keys())
        if stored.get(key) != now.get(key)
    ]
    if differences:
        raise refusal("; ".join(differences), output)


class Earlier(NamedTuple):
    """A sample that an output already has."""

    task_id: str
    sample: int
    # Whether it has a verdict, or a reply that was paid for. A task with neither may be mended.
    is_binding: bool
    task_digest: str | None


def require_resumable(
    output: Path, earlier: Iterable[Earlier], plan: Sequence[tuple[Task, int]]
) -> None:
    """With `require_same`, the one rule: a plan may grow, and what is stored keeps its meaning."""
    now = {task.id: (task.digest, samples) for task, samples in plan}
    for name, sample, is_binding, stored_digest in earlier:
        digest, samples = now.get(name, (None, 0))
        if sample >= samples:
            cause = "is now left out (by TASKS, the predictions, -n, --split or --limit)"
            raise refusal(f"sample {sample} of task {name!r} {cause}", output)
        if is_binding and stored_digest != digest:
            raise refusal(f"task {name!r} has changed", output)
