"""JSON Lines, read as people really save it and written whole or not at all."""

import codecs
import glob
import gzip
import io
import json
import os
import shutil
import tempfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from types import TracebackType
from typing import Any, BinaryIO, Generic, NamedTuple, Self, TypeVar, cast

import msgspec
import psutil

from proofgauge.core.errors import InputError, in_row_terms
from proofgauge.core.files.layouts import rows_in, value_at
from proofgauge.core.files.spelling import Fields
from proofgauge.core.text import json_of

T = TypeVar("T")
MAX_LINE_BYTES = 64 << 20


class Place(NamedTuple):
    line: int
    offset: int
    size: int


class Rows(Generic[T]):
    """A file's rows, to go through once and then to fetch by place, from any thread."""

    def __init__(
        self, path: Path, row_type: type[T], fields: Fields | None = None, size: int | None = None
    ) -> None:
        """With `fields` it is a user's file, which may spell them in other ways, and may be a JSON
        array or CSV. Of JSON Lines, what lies past `size` bytes is not read."""
        self._size = size
        self.path = path
        self._type = row_type
        self._fields = fields
        self._decoder: msgspec.json.Decoder[Any] = msgspec.json.Decoder(
            dict[str, Any] if fields else row_type
        )
        self._file = _open_as_utf8(path)
        # Where each row starts in a file that had to be rewritten as JSON Lines.
        self._lines: list[int] = []
        if fields and not _is_json_lines(self._file):
            self._size = None
            self._file = _spooled(self._file, self._rewritten(fields))

    def _rewritten(self, fields: Fields) -> Iterator[bytes]:
        self._file.seek(0)
        try:
            text = self._file.read().decode("utf-8-sig")
        except UnicodeDecodeError as error:
            line = error.object.count(b"\n", 0, error.start) + 1
            raise InputError("the line is not UTF-8", self.path, line) from None
        for line, row in rows_in(io.StringIO(text, newline=None).read(), self.path, fields):
            self._lines.append(line)
            yield json_of(row) + b"\n"

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        self._file.close()

    def __iter__(self) -> Iterator[tuple[Place, T]]:
        self._file.seek(0)
        count = offset = 0
        while offset != self._size and (data := self._file.readline(MAX_LINE_BYTES + 1)):
            line = self._lines[count] if self._lines else count + 1
            place = Place(line, offset, len(data))
            count, offset = count + 1, offset + len(data)
            if len(data) > MAX_LINE_BYTES:
                raise InputError(f"the line is over {MAX_LINE_BYTES >> 20} MB", self.path, line)
            if _content(data):
                yield place, self._decode(data, line)

    def __getitem__(self, place: Place) -> T:
        return self._decode(os.pread(self._file.fileno(), place.size, place.offset), place.line)

    def _decode(self, data: bytes, line: int) -> T:
        data = data.removeprefix(codecs.BOM_UTF8)
        try:
            try:
                row = self._decoder.decode(data)
            except msgspec.ValidationError:
                raise
            except msgspec.DecodeError:
                row = msgspec.convert(_as_python_writes_it(data), self._decoder.type)
            if self._fields:
                row = msgspec.convert(self._fields.respelled(row), self._type, strict=False)
            return cast(T, row)
        except msgspec.ValidationError as error:
            cause = in_row_terms(error).replace(
                "`object`, got `array`", "`object` on each line, got `array`"
            )
        except UnicodeDecodeError:
            cause = "the line is not UTF-8"
        except json.JSONDecodeError as error:
            cause = f"not JSON (one object a line): {error.msg}, column {error.pos + 1}"
        except RecursionError:
            cause = "the row is nested too deeply"
        except ValueError as error:
            cause = str(error)
        raise InputError(cause, self.path, line)


def _content(line: bytes) -> bytes:
    """Nothing, for a comment and for the code fence of a chat."""
    line = line.removeprefix(codecs.BOM_UTF8).strip()
    return b"" if line.startswith((b"//", b"```")) and b"\r" not in line else line


def _is_json_lines(file: BinaryIO) -> bool:
    file.seek(0)
    lines = iter(lambda: file.readline(MAX_LINE_BYTES + 1), b"")
    first = next(filter(None, map(_content, lines)), b"{}")
    return first.startswith(b"{") and first != b"{" and b"\r" not in first


def _as_python_writes_it(data: bytes) -> object:
    """Python's `json` writes NaN, and the half characters of a reply that was cut short."""
    text = data.decode().rstrip()
    row, end = value_at(text, len(text) - len(text.lstrip()))
    if end < len(text):
        raise json.JSONDecodeError("Extra data", text, end)
    return json.loads(json_of(row))


def _open_as_utf8(path: Path) -> BinaryIO:
    try:
        file: BinaryIO = path.open("rb")
    except OSError as error:
        raise InputError(error.strerror or str(error), path) from None
    try:
        if not file.seekable():
            file = _spooled(file, file)
        if _starts_with(file, b"\x1f\x8b"):
            file = _spooled(file, gzip.GzipFile(fileobj=file))
        if _starts_with(file, codecs.BOM_UTF16_LE) or _starts_with(file, codecs.BOM_UTF16_BE):
            file = _spooled(file, (text.encode() for text in codecs.iterdecode(file, "utf-16")))
    except (UnicodeError, EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise InputError(f"the file is damaged: {error}", path) from None
    return file


def _starts_with(file: BinaryIO, mark: bytes) -> bool:
    return os.pread(file.fileno(), len(mark), 0) == mark


def _spooled(original: BinaryIO, pieces: Iterable[bytes]) -> BinaryIO:
    copy = tempfile.TemporaryFile()  # noqa: SIM115
    with original, ExitStack() as on_failure:
        on_failure.callback(copy.close)
        copy.writelines(pieces)
        on_failure.pop_all()
    copy.seek(0)
    return copy


def encode_row(row: object) -> bytes:
    """Unicode's other line ends are escaped, since Python's `splitlines` would cut there."""
    data = msgspec.json.encode(row)
    for code in (0x85, 0x2028, 0x2029):
        data = data.replace(chr(code).encode(), b"\\u%04x" % code)
    return data + b"\n"


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Names the file in the errors of a full disk and the like."""
    try:
        yield
    except OSError as error:
        raise InputError(f"cannot write: {error.strerror or error}", path) from None


def write_rows(path: Path, rows: Iterable[object]) -> None:
    write_whole(path, map(encode_row, rows))


def is_device(path: Path) -> bool:
    """What is written to one is added, and replaces nothing."""
    return str(path).startswith(("/dev/std", "/dev/fd/")) or (path.exists() and not path.is_file())


def write_whole(path: Path, pieces: Iterable[bytes]) -> None:
    """What was at `path` stays until the new file is complete."""
    with writing(path):
        if is_device(path):
            with path.open("ab") as device:
                device.writelines(pieces)
            return
        target = path.resolve()
        target.parent.mkdir(parents=True, exist_ok=True)
        _remove_abandoned_drafts(target)
        draft = target.with_name(f".{target.name}.{os.getpid()}.part")
        try:
            with draft.open("wb") as file:
                file.writelines(pieces)
                file.flush()
                os.fsync(file.fileno())
            with suppress(FileNotFoundError):
                shutil.copymode(target, draft)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)


def _remove_abandoned_drafts(target: Path) -> None:
    for draft in target.parent.glob(f".{glob.escape(target.name)}.*.part"):
        writer = draft.name.split(".")[-2]
        if writer.isdecimal() and not psutil.pid_exists(int(writer)):
            draft.unlink(missing_ok=True)
