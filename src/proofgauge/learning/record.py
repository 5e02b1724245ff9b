"""What a trained model's folder says of its training."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

import msgspec

from proofgauge.core import InputError, Settings, Task
from proofgauge.core.jsonl import write_whole

MODEL_FORMAT = 1
RECORD = "proofgauge.json"


class _Versioned(msgspec.Struct):
    format: int


class Record(_Versioned, kw_only=True):
    """Written last, so a folder that has one is whole."""

    settings: Settings
    # The marks of the tasks that it was trained on.
    trained_on: list[str]
    valid_loss: float | None = None

    def has_seen(self, tasks: Sequence[Task]) -> list[Task]:
        marks = set(self.trained_on)
        return [task for task in tasks if mark_of(task) in marks]


def mark_of(task: Task) -> str:
    """It outlives changes to the rest of the task's file."""
    words = " ".join([task.file or "", *task.statement.split()])
    return hashlib.sha256(words.encode(errors="replace")).hexdigest()[:12]


def read_record(folder: Path) -> Record | None:
    if not (path := folder / RECORD).is_file():
        return None
    try:
        data = path.read_bytes().removeprefix(b"\xef\xbb\xbf")
        if (version := msgspec.json.decode(data, type=_Versioned).format) > MODEL_FORMAT:
            raise InputError(f"model format {version} needs a newer proofgauge", path)
        return msgspec.json.decode(data, type=Record)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise InputError(f"the model's record is damaged: {error}", path) from None


def write_record(folder: Path, record: Record) -> None:
    write_whole(folder / RECORD, [msgspec.json.encode(record)])
