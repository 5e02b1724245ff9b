"""What both kinds of output need in order to be resumed safely."""

import fcntl
import json
from pathlib import Path
from typing import IO

from proofgauge.core import InputError, Settings


def claim(file: IO[bytes], output: Path) -> None:
    """Holds until the file is closed or the process dies."""
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        raise InputError("another proofgauge is writing to it", output) from None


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
