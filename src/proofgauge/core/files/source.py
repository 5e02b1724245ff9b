"""Source files, read as Lean reads them."""

import functools
import hashlib
from dataclasses import dataclass
from pathlib import Path

from proofgauge.core.errors import InputError
from proofgauge.core.text import normalised


@dataclass(frozen=True)
class SourceFile:
    text: str
    sha256: str


def read_source(path: Path, name: str | None = None) -> SourceFile:
    """An error calls the file by `name`, if there is one."""
    try:
        status = path.stat()
        return _read_source(path, status.st_mtime_ns, status.st_size)
    except OSError as error:
        raise InputError(error.strerror or str(error), name or path) from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError("the file is not UTF-8", name or path, line) from None


@functools.lru_cache(maxsize=128)
def _read_source(path: Path, modified: int, size: int) -> SourceFile:
    text = normalised(path.read_bytes().decode())
    return SourceFile(text, hashlib.sha256(text.encode()).hexdigest())
