"""What a trained model's folder says of its training."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

import msgspec

from proofgauge.core import InputError, Settings, Task
from proofgauge.core.files.jsonl import write_whole
from proofgauge.core.text import encoded

MODEL_FORMAT = 2
RECORD = "proofgauge.json"
# The objectives whose models are no language models.
NETWORKS = ("holophrasm", "generator", "refactor")


class _Versioned(msgspec.Struct):
    format: int


class Record(_Versioned, kw_only=True):
    """Written last, so a folder that has one is whole."""

    settings: Settings
    # The marks of the tasks that it was trained on.
    trained_on: list[str]
    valid_loss: float | None = None
    # The marks of held-out tasks whose statements it searched in training.
    searched: list[str] = []
    # For Metamath: the database's hash, and one of which theorems were taught and held out.
    database: str | None = None
    split: str | None = None
    # The SHA-256 of each file that holds weights or statistics.
    files: dict[str, str] = {}

    @property
    def objective(self) -> object:
        return self.settings.get("objective")


def knows_outcomes(record: Record | None) -> bool:
    settings = record.settings if record else {}
    return settings.get("objective") == "gpt-f" and bool(settings.get("searches"))


def among(marks: Sequence[str], tasks: Sequence[Task]) -> list[Task]:
    known = set(marks)
    return [task for task in tasks if mark_of(task) in known]


def mark_of(task: Task) -> str:
    """It outlives changes to the rest of the task's file."""
    return mark_of_statement(task.statement, task.file or "")


def mark_of_statement(statement: str, file: str = "") -> str:
    words = " ".join([file, *statement.split()])
    return hashlib.sha256(encoded(words)).hexdigest()[:12]


def digests_of(paths: Sequence[Path]) -> dict[str, str]:
    return {path.name: _digest_of(path) for path in paths}


def _digest_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _require_whole(folder: Path, record: Record) -> None:
    for name, digest in record.files.items():
        if not (path := folder / Path(name).name).is_file():
            raise InputError("the model is damaged: this file is missing", path)
        if _digest_of(path) != digest:
            raise InputError("the model is damaged: this file is not as it was written", path)


def read_record(folder: Path) -> Record | None:
    if not (path := folder / RECORD).is_file():
        return None
    try:
        data = path.read_bytes().removeprefix(b"\xef\xbb\xbf")
        if (version := msgspec.json.decode(data, type=_Versioned).format) > MODEL_FORMAT:
            raise InputError(f"model format {version} needs a newer proofgauge", path)
        record = msgspec.json.decode(data, type=Record)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise InputError(f"the model's record is damaged: {error}", path) from None
    _require_whole(folder, record)
    return record


def write_record(folder: Path, record: Record) -> None:
    write_whole(folder / RECORD, [msgspec.json.encode(record)])
