"""JSON Lines, read as people really save it and written whole or not at all."""

import codecs
import json
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from types import TracebackType
from typing import BinaryIO, Generic, NamedTuple, Self, TypeVar

import msgspec

from proofgauge.core.errors import InputError

T = TypeVar("T")
MAX_LINE_BYTES = 64 << 20


class Place(NamedTuple):
    line: int
    offset: int
    size: int


class Rows(Generic[T]):
    """A file's rows, to go through once and then to fetch by place, from any thread."""

    def __init__(self, path: Path, row_type: type[T]) -> None:
        self.path = path
        self._type = row_type
        self._decoder = msgspec.json.Decoder(row_type)
        self._file = _open_as_utf8(path)

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        self._file.close()

    def __iter__(self) -> Iterator[tuple[Place, T]]:
        self._file.seek(0)
        line = offset = 0
        while data := self._file.readline(MAX_LINE_BYTES + 1):
            line += 1
            place = Place(line, offset, len(data))
            offset += len(data)
            if len(data) > MAX_LINE_BYTES:
                raise InputError(f"the line is over {MAX_LINE_BYTES >> 20} MB", self.path, line)
            if data.removeprefix(codecs.BOM_UTF8).strip():
                yield place, self._decode(data, line)

    def __getitem__(self, place: Place) -> T:
        return self._decode(os.pread(self._file.fileno(), place.size, place.offset), place.line)

    def _decode(self, data: bytes, line: int) -> T:
        data = data.removeprefix(codecs.BOM_UTF8)
        try:
            try:
                return self._decoder.decode(data)
            except msgspec.ValidationError:
                raise
            except msgspec.DecodeError:
                return msgspec.convert(_as_python_writes_it(data), self._type)
        except msgspec.ValidationError as error:
            cause = str(error).replace("`$.", "`")
        except UnicodeDecodeError:
            cause = "the line is not UTF-8"
        except json.JSONDecodeError as error:
            cause = f"not JSON (one object a line): {error.msg}, column {error.pos + 1}"
        except RecursionError:
            cause = "the row is nested too deeply"
        except ValueError as error:
            cause = str(error)
        raise InputError(cause, self.path, line)


def _as_python_writes_it(data: bytes) -> object:
    """Python's `json` writes NaN, and the half characters of a reply that was cut short."""
    row = json.loads(data.decode(), parse_constant=lambda _: None)
    return json.loads(json.dumps(row, ensure_ascii=False).encode(errors="replace"))


def _open_as_utf8(path: Path) -> BinaryIO:
    try:
        file: BinaryIO = path.open("rb")
    except OSError as error:
        raise InputError(error.strerror or str(error), path) from None
    if not file.seekable():
        with file as pipe:
            file = tempfile.TemporaryFile()  # noqa: SIM115
            shutil.copyfileobj(pipe, file)
        file.seek(0)
    if file.read(2) not in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE):
        return file
    with file as wide:
        wide.seek(0)
        file = tempfile.TemporaryFile()  # noqa: SIM115
        try:
            file.writelines(line.encode() for line in codecs.iterdecode(wide, "utf-16"))
        except UnicodeError:
            raise InputError("the file starts as UTF-16 and is not", path) from None
    file.flush()
    return file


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
    """What was at `path` stays until the new file is complete."""
    with writing(path):
        if path.exists() and not path.is_file():
            with path.open("wb") as device:
                device.writelines(map(encode_row, rows))
            return
        target = path.resolve()
        target.parent.mkdir(parents=True, exist_ok=True)
        draft = target.with_name(f".{target.name}.{os.getpid()}.part")
        try:
            with draft.open("wb") as file:
                file.writelines(map(encode_row, rows))
                file.flush()
                os.fsync(file.fileno())
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
