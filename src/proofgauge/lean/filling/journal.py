"""What an unfinished `prove` has done, so that the same command can go on. It lies in the cache."""

import hashlib
import shutil
from contextlib import suppress
from typing import TypeVar

import msgspec

from proofgauge.core.files.cache import cache_dir
from proofgauge.core.files.jsonl import write_whole

T = TypeVar("T")


def _digest(value: object) -> str:
    return hashlib.sha256(msgspec.json.encode(value, order="sorted")).hexdigest()[:24]


class Journal:
    """A key holds all that its value depends on, so what has changed since is simply not found."""

    def __init__(self, command: object) -> None:
        self._folder = cache_dir() / "fills" / _digest(command)

    @property
    def is_resumed(self) -> bool:
        return self._folder.exists()

    def get(self, key: object, kind: type[T]) -> T | None:
        with suppress(OSError, msgspec.DecodeError):
            return msgspec.json.decode((self._folder / _digest(key)).read_bytes(), type=kind)
        return None

    def put(self, key: object, value: object) -> None:
        write_whole(self._folder / _digest(key), [msgspec.json.encode(value)])

    def discard(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)
