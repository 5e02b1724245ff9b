"""The output of `check` and `generate`: rows are appended as they come, and ordered at the end."""

import hashlib
import io
import mmap
import os
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Generic, NamedTuple, TypeVar, get_args

import msgspec

from proofgauge.core import InputError, Reason, Result, Settings, Usage
from proofgauge.core.errors import in_row_terms
from proofgauge.core.files.jsonl import MAX_LINE_BYTES, Place, Rows, encode_row, write_rows, writing
from proofgauge.core.files.layouts import value_at
from proofgauge.core.files.outputs import Kind, refuse_to_overwrite
from proofgauge.core.files.spelling import Fields
from proofgauge.core.verdict import RESULT_FORMAT, Generated
from proofgauge.runs.resume import Earlier, claim, refusal, require_same

Key = tuple[str, int]
Row = TypeVar("Row", Result, Generated)
FOREIGN = "the rows in it were not written by this command"


class Stored(NamedTuple):
    place: Place
    is_done: bool
    task_digest: str | None
    text_digest: bytes
    is_accepted: bool


def digest_of(text: str | None) -> bytes:
    return hashlib.blake2b((text or "").encode(), digest_size=12).digest()


def read_journal(path: Path, row_type: type[Row]) -> Iterator[tuple[Place, Row]]:
    """Passes over a last row that a kill has torn."""
    with Rows(path, dict[str, Any], Fields(row_type), _size_of_whole_rows(path, row_type)) as rows:
        for place, fields in rows:
            if isinstance(version := fields.get("format"), int) and version > RESULT_FORMAT:
                raise InputError(f"format {version} needs a newer proofgauge", path, place.line)
            try:
                row = msgspec.convert(
                    fields if "format" in fields else _essentials(fields), row_type, strict=False
                )
            except msgspec.ValidationError as error:
                raise InputError(in_row_terms(error), path, place.line) from None
            yield place, row


def _essentials(fields: dict[str, Any]) -> dict[str, Any]:
    """Of a row that another tool wrote, whose other fields may mean anything."""
    row: dict[str, Any] = {
        key: fields[key] for key in ("task_id", "sample", "accepted") if key in fields
    }
    if isinstance(row.get("task_id"), int | float):
        row["task_id"] = str(row["task_id"]).removesuffix(".0")
    if row.get("task_id") == "Total" and row.get("accepted") is None:
        raise msgspec.ValidationError("a row of totals is no result: remove it")
    row |= {
        k: fields[k]
        for k in ("text", "split", "file", "guarantee")
        if isinstance(fields.get(k), str)
    }
    if isinstance(fields.get("tags"), list):
        row["tags"] = list(map(str, fields["tags"]))
    return row | ({"reason": fields["reason"]} if fields.get("reason") in get_args(Reason) else {})


def _size_of_whole_rows(path: Path, row_type: type[Row]) -> int | None:
    """None unless the file ends in the start of one of our rows."""
    if not path.is_file():
        return None
    with path.open("rb") as file:
        size = file.seek(0, io.SEEK_END)
        if size == 0:
            return None
        with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
            last = data[max(data.rfind(b"\n") + 1, size - MAX_LINE_BYTES) :]
    start = b'{"%s":' % row_type.__struct_fields__[0].encode()
    if not last or not start.startswith(last[: len(start)]):
        return None
    with suppress(ValueError, RecursionError):
        value_at(last.decode(), 0)
        return None
    return size - len(last)


class Journal(Generic[Row]):
    """A row that is not done is retried, and the later row for a sample replaces the earlier."""

    def __init__(
        self, path: Path, file: io.FileIO, row_type: type[Row], settings: Settings
    ) -> None:
        self._path = path
        self._file = file
        self._lock = threading.Lock()
        self.stored: dict[Key, Stored] = {}
        self.spent = Usage()
        whole = _size_of_whole_rows(path, row_type)
        self._size = file.seek(0, io.SEEK_END) if whole is None else whole
        self._lacks_newline = self._size > 0 and os.pread(file.fileno(), 1, self._size - 1) != b"\n"
        for place, row in read_journal(path, row_type):
            if row.settings is None:
                raise refusal(FOREIGN, path)
            if row.is_done:
                require_same(row.settings, settings, path)
            self._note(place, row)

    def _note(self, place: Place, row: Row) -> None:
        self.stored[row.task_id, row.sample] = Stored(
            place,
            row.is_done,
            row.task_digest,
            digest_of(row.text),
            bool(getattr(row, "accepted", False)),
        )
        self.spent += row.usage or Usage()

    def earlier(self) -> Iterator[Earlier]:
        return (Earlier(*key, one.is_done, one.task_digest) for key, one in self.stored.items())

    def is_done(self, key: Key) -> bool:
        return key in self.stored and self.stored[key].is_done

    def add(self, row: Row) -> None:
        data = encode_row(row)
        with self._lock, writing(self._path):
            data = b"\n" + data if self._lacks_newline else data
            # Whatever lies past the last whole row is a torn one.
            self._file.truncate(self._size)
            rest = memoryview(data)
            while rest:
                rest = rest[self._file.write(rest) or 0 :]
            self._note(Place(0, self._size, len(data)), row)
            self._size += len(data)
            self._lacks_newline = False

    def put_in_order(
        self, keys: Iterable[Key], refreshed: Callable[[str], Mapping[str, object]] = lambda _: {}
    ) -> None:
        """`refreshed` gives, for a task's id, the fields that may have changed since."""
        with Rows(self._path, dict[str, Any]) as rows:
            places = ((key[0], self.stored[key].place) for key in keys if key in self.stored)
            write_rows(self._path, ({**rows[place], **refreshed(name)} for name, place in places))


def refuse_journal(path: Path, row_type: type[Row], *inputs: Path) -> None:
    if path.exists() and not path.is_file():
        raise InputError("the output must be an ordinary file, so that it can be resumed", path)
    # A kill may have left only the start of a first row.
    if _size_of_whole_rows(path, row_type) != 0:
        refuse_to_overwrite(path, Kind.RESULTS if row_type is Result else Kind.PREDICTIONS, *inputs)


@contextmanager
def open_journal(path: Path, row_type: type[Row], settings: Settings) -> Iterator[Journal[Row]]:
    refuse_journal(path, row_type)
    with writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        file = io.FileIO(path, "a+")
    with file:
        claim(file, path)
        yield Journal(path, file, row_type, settings)
