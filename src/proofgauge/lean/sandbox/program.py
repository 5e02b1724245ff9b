"""Runs a program once, in the sandbox, within limits."""

import json
import os
import re
import select
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import psutil

from proofgauge.core import CheckerClosed
from proofgauge.core.text import decoded
from proofgauge.lean.sandbox.confine import REFUSED, Missing
from proofgauge.lean.sandbox.deaths import ending_with, require_own_doing
from proofgauge.lean.sandbox.limits import (
    MB,
    POLL_SECONDS,
    Limits,
    Meter,
    WorkerError,
    WorkerTerminated,
)
from proofgauge.lean.sandbox.system_calls import allowed_calls
from proofgauge.lean.worker.process import MAX_OUTPUT, THREAD_STACKS

LAUNCHER = Path(__file__).with_name("confine.py")
MAX_WRITTEN = 512 * MB
MAX_FILES = 64


@dataclass(frozen=True)
class Finished:
    status: int
    output: bytes
    seconds: float
    memory: int


class Program:
    def __init__(self, path: Path, sandbox: bool, closed: threading.Event, mapped: int = 0) -> None:
        """`mapped` is the size of the files that it may map, which the hard limit counts too."""
        self.path = path
        self._mapped = mapped
        self._sandbox = sandbox
        self._closed = closed

    @cached_property
    def _parts(self) -> list[str]:
        """The program, the loader and the shared libraries, as the loader lists them."""
        listing = subprocess.run(
            [self.path, "--version"],
            env={"LD_TRACE_LOADED_OBJECTS": "1"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            check=False,
        )
        return [str(self.path), *re.findall(r"(/.*) \(0x", os.fsdecode(listing.stdout))]

    def _calls(self) -> str | None:
        try:
            return allowed_calls().hex() if self._sandbox else None
        except Missing as missing:
            raise WorkerError(f"`{self.path.name}` cannot be sandboxed: {missing}") from None

    def run(
        self,
        arguments: Sequence[str | Path],
        limits: Limits,
        readable: Iterable[str | Path] = (),
        writable: Path | None = None,
        environment: Mapping[str, str] | None = None,
    ) -> Finished:
        plan = {
            "calls": self._calls(),
            "command": [str(self.path), *map(str, arguments)],
            # Nothing is inherited: the user's environment holds API keys.
            "environment": environment or {},
            "programs": self._parts,
            "readable": ["/etc/ld.so.cache", "/dev/urandom", *map(str, readable)],
            "writable": [str(writable)] if writable else [],
            "limits": {
                "RLIMIT_CORE": 0,
                "RLIMIT_NOFILE": MAX_FILES,
                "RLIMIT_FSIZE": MAX_WRITTEN,
                "RLIMIT_DATA": limits.memory + 3 * THREAD_STACKS + self._mapped,
            },
        }
        finished = _launch(plan, limits, writable, self._closed)
        if finished.status:
            require_own_doing(finished.status, finished.output[-2000:])
        # An answer can exit in the same way, so the launcher is tried by itself.
        is_suspect = finished.status == REFUSED and arguments != ["--version"]
        if is_suspect and self.run(["--version"], limits).status == REFUSED:
            raise WorkerError(f"`{self.path.name}` could not be started: {ended(finished)}")
        return finished


def missing_sandbox() -> str | None:
    nothing: dict[str, list[str]] = {k: [] for k in ("command", "readable", "writable", "programs")}
    try:
        plan = {**nothing, "calls": allowed_calls().hex(), "limits": {}}
    except Missing as missing:
        return str(missing)
    probe = _launch(plan, Limits(60, 1024 * MB), None, threading.Event())
    return (decoded(probe.output) or "the probe was killed") if probe.status else None


def _launch(
    plan: Mapping[str, object],
    limits: Limits,
    writable: Path | None,
    closed: threading.Event,
) -> Finished:
    try:
        with tempfile.NamedTemporaryFile("w", prefix="proofgauge-plan-") as file:
            json.dump({**plan, "harness": os.getpid()}, file)
            file.flush()
            with subprocess.Popen(
                [sys.executable, "-I", "-S", LAUNCHER, file.name],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                cwd="/",
                env={k: v for k, v in os.environ.items() if k == "LD_LIBRARY_PATH"},
                start_new_session=True,
            ) as process:
                try:
                    return _watch(process, limits, writable, closed)
                finally:
                    process.kill()
    except (OSError, psutil.Error) as error:
        raise WorkerError(f"a program could not be run: {error}") from None


def _watch(
    process: subprocess.Popen[bytes], limits: Limits, writable: Path | None, closed: threading.Event
) -> Finished:
    assert process.stdout
    handle = psutil.Process(process.pid)
    meter = Meter(handle, limits)
    poller = select.poll()
    poller.register(process.stdout, select.POLLIN)
    output = bytearray()
    is_open = True
    try:
        while is_open or handle.status() != psutil.STATUS_ZOMBIE:
            if poller.poll(POLL_SECONDS * 1000 if is_open else 2):
                chunk = os.read(process.stdout.fileno(), 1 << 16)
                output += chunk
                if not chunk:
                    is_open = False
                    poller.unregister(process.stdout)
            if closed.is_set():
                raise CheckerClosed
            if limits.untrusted and len(output) > MAX_OUTPUT:
                raise WorkerTerminated(
                    "crash", f"more than {MAX_OUTPUT // MB} MB of output was written"
                )
            if writable and _overflows(writable):
                raise WorkerTerminated("crash", "too much was written to files")
            meter.sample()
    finally:
        meter.finish()
    return Finished(process.wait(), bytes(output), meter.seconds, meter.peak_growth)


def _overflows(folder: Path) -> bool:
    with suppress(FileNotFoundError):
        sizes = [entry.stat().st_size for entry in os.scandir(folder)]
        return len(sizes) > MAX_FILES or sum(sizes) > 2 * MAX_WRITTEN
    return False


def ended(finished: Finished) -> WorkerTerminated:
    return ending_with(finished.output[-2000:])
