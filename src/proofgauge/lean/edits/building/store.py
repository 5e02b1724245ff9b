"""Folders stored by content. Each file is kept once, and a folder is restored as hard links."""

import fcntl
import hashlib
import os
import shutil
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import msgspec

from proofgauge.core import InputError, SetupError
from proofgauge.core.files.cache import cache_dir, fill_once
from proofgauge.core.files.jsonl import write_whole, writing

SNAPSHOT_FORMAT = 1


class Library(msgspec.Struct):
    """The modules of one `lean_lib`, which share a folder and options."""

    folder: str
    options: dict[str, bool | int | str]
    modules: list[str]
    # Those that do not build, or import one that does not.
    broken: list[str] = []


class _Versioned(msgspec.Struct):
    format: int


class Manifest(_Versioned, kw_only=True):
    """Written last, so all of its files are there."""

    commit: str
    lean: str
    # Why the commit does not build. It then has no files.
    failure: str | None = None
    libraries: list[Library] = []
    search_path: list[str] = []
    # The hash of each file, by its path.
    files: dict[str, str] = {}


@dataclass(frozen=True)
class Sizes:
    snapshots: int
    stored: int
    as_copies: int


class Store:
    """Any number of processes may hold it open, and `clean` needs it to itself."""

    def __init__(self, root: Path | None = None) -> None:
        self.root = root or cache_dir() / "snapshots"
        with writing(self.root):
            self.root.mkdir(parents=True, exist_ok=True)
            self._lock = (self.root / "lock").open("ab")
        fcntl.flock(self._lock, fcntl.LOCK_SH)
        self._hashes: dict[tuple[Path, int, int], str] = {}

    def _object(self, digest: str) -> Path:
        return self.root / "objects" / digest[:2] / digest

    def _manifest(self, key: str) -> Path:
        return self.root / "manifests" / f"{key}.json"

    def manifest(self, key: str) -> Manifest | None:
        path = self._manifest(key)
        try:
            data = path.read_bytes()
            if (version := msgspec.json.decode(data, type=_Versioned).format) > SNAPSHOT_FORMAT:
                raise InputError(f"snapshot format {version} needs a newer proofgauge", path)
            return msgspec.json.decode(data, type=Manifest)
        except (FileNotFoundError, msgspec.DecodeError):
            return None

    def add(self, key: str, manifest: Manifest, files: Mapping[str, Path]) -> Manifest:
        with writing(self.root):
            manifest.files = {name: self._keep(path) for name, path in files.items()}
        write_whole(self._manifest(key), [msgspec.json.encode(manifest)])
        return manifest

    def _keep(self, path: Path) -> str:
        """A copy, since a build may write to its files again."""
        status = path.stat()
        identity = path, status.st_size, status.st_mtime_ns
        if identity not in self._hashes:
            with path.open("rb") as file:
                self._hashes[identity] = hashlib.file_digest(file, "sha256").hexdigest()
        target = self._object(self._hashes[identity])
        if not target.exists():
            target.parent.mkdir(parents=True, exist_ok=True)
            with (
                path.open("rb") as source,
                tempfile.NamedTemporaryFile(dir=target.parent, suffix=".part") as draft,
            ):
                shutil.copyfileobj(source, draft)
                draft.flush()
                os.fchmod(draft.fileno(), 0o444)
                os.fsync(draft.fileno())
                with suppress(FileExistsError):
                    target.hardlink_to(draft.name)
        return target.name

    def restore(self, key: str, manifest: Manifest) -> Path:
        """The folder must not be written to."""

        def link(tree: Path) -> None:
            for folder in {Path(name).parent for name in manifest.files}:
                (tree / folder).mkdir(parents=True, exist_ok=True)
            for name, digest in manifest.files.items():
                try:
                    (tree / name).hardlink_to(self._object(digest))
                except FileNotFoundError:
                    self._manifest(key).unlink(missing_ok=True)
                    raise SetupError(
                        f"the snapshot of {manifest.commit} has lost {name}: run again"
                    ) from None

        with suppress(OSError):
            os.utime(self._manifest(key))
        return fill_once(self.root / "trees" / key, link)

    def _manifests(self) -> dict[Path, Manifest | None]:
        return {path: self.manifest(path.stem) for path in self.root.glob("manifests/*.json")}

    def sizes(self) -> Sizes:
        built = [m for m in self._manifests().values() if m and not m.failure]
        sizes = {path.name: path.stat().st_size for path in self.root.glob("objects/*/*")}
        copies = sum(
            sizes.get(digest, 0) for manifest in built for digest in manifest.files.values()
        )
        return Sizes(len(built), sum(sizes.values()), copies)

    def clean(self, unused_days: float) -> None:
        """Also forgets failed builds, and drops the restored folders and the working ones."""
        with self._alone(), writing(self.root):
            for name in ("trees", "builders"):
                shutil.rmtree(self.root / name, ignore_errors=True)
            needed: set[str] = set()
            for path, manifest in self._manifests().items():
                is_old = time.time() - path.stat().st_mtime >= unused_days * 86400
                if manifest is None or manifest.failure or is_old:
                    path.unlink()
                else:
                    needed.update(manifest.files.values())
            for path in self.root.glob("objects/*/*"):
                if path.name not in needed:
                    path.unlink()

    @contextmanager
    def _alone(self) -> Iterator[None]:
        try:
            fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            yield
        except BlockingIOError:
            raise InputError("another proofgauge is using the snapshots", self.root) from None
        finally:
            fcntl.flock(self._lock, fcntl.LOCK_SH)

    def close(self) -> None:
        self._lock.close()
