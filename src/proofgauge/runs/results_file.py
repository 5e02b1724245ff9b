"""The output of `check`: rows are appended as they come, and put in order at the end."""

import hashlib
import io
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from proofgauge.core import InputError, Result, Settings
from proofgauge.core.jsonl import Place, Rows, encode_row, write_rows, writing
from proofgauge.core.verdict import RESULT_FORMAT
from proofgauge.runs.resume import claim, refusal, require_same

Key = tuple[str, int]
ROW_START = b'{"accepted":'


class Stored(NamedTuple):
    place: Place
    has_verdict: bool
    task_digest: str | None
    text_digest: bytes


def digest_of(text: str) -> bytes:
    return hashlib.blake2b(text.encode(), digest_size=12).digest()


def read_results(path: Path) -> Iterator[tuple[Place, Result]]:
    with Rows(path, Result) as rows:
        for place, row in rows:
            if row.format > RESULT_FORMAT:
                raise InputError(
                    f"result format {row.format} needs a newer proofgauge", path, place.line
                )
            yield place, row


class ResultsFile:
    """A row with no verdict is retried, and the later row for a sample replaces the earlier."""

    def __init__(self, path: Path, file: io.FileIO, settings: Settings) -> None:
        self._path = path
        self._file = file
        self._lock = threading.Lock()
        self.stored: dict[Key, Stored] = {}
        self._drop_torn_row()
        for place, row in read_results(path):
            if row.checker is None:
                raise refusal("the rows in it were not written by proofgauge", path)
            has_verdict = row.accepted is not None
            if has_verdict:
                require_same(row.checker, settings, path)
            self.stored[row.task_id, row.sample] = Stored(
                place, has_verdict, row.task_digest, digest_of(row.text)
            )

    def _drop_torn_row(self) -> None:
        with self._path.open("rb") as reader:
            last = b""
            for last in reader:  # noqa: B007
                pass
            size = reader.tell()
        if not last or last.endswith(b"\n"):
            return
        if not ROW_START.startswith(last[: len(ROW_START)]):
            raise refusal("the rows in it were not written by proofgauge", self._path)
        self._file.truncate(size - len(last))

    def add(self, result: Result) -> None:
        data = encode_row(result)
        with self._lock, writing(self._path):
            offset = self._file.seek(0, io.SEEK_END)
            try:
                rest = memoryview(data)
                while rest:
                    rest = rest[self._file.write(rest) or 0 :]
            except OSError:
                self._file.truncate(offset)
                raise
            self.stored[result.task_id, result.sample] = Stored(
                Place(0, offset, len(data)), result.accepted is not None, result.task_digest, b""
            )

    def put_in_order(self, keys: Iterable[Key]) -> None:
        with Rows(self._path, Result) as rows:
            write_rows(self._path, (rows[self.stored[key].place] for key in keys))


@contextmanager
def open_results(path: Path, settings: Settings) -> Iterator[ResultsFile]:
    if path.exists() and not path.is_file():
        raise InputError("results go to an ordinary file, so that they can be resumed", path)
    with writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        file = io.FileIO(path, "a+")
    with file:
        claim(file, path)
        yield ResultsFile(path, file, settings)
