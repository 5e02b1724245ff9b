"""What both kinds of output need in order to be resumed safely."""

import fcntl
import json
from contextlib import ExitStack
from pathlib import Path
from typing import IO

from proofgauge.core import InputError, Settings
from proofgauge.core.jsonl import writing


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
