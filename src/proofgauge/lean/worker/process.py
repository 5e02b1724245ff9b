"""One worker process, and the frames that pass between it and the harness."""

import dataclasses
import errno
import math
import os
import select
import socket
import struct
import subprocess
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Generic, NamedTuple, TypeVar

import msgspec
import psutil

from proofgauge.core import Message
from proofgauge.core.text import decoded
from proofgauge.lean.sandbox.deaths import death_of
from proofgauge.lean.sandbox.limits import (
    MB,
    POLL_SECONDS,
    Limits,
    Meter,
    WorkerError,
    WorkerTerminated,
    private_memory,
    require_spare_mappings,
)
from proofgauge.lean.syntax.metaprograms import metaprogram_in
from proofgauge.lean.toolchain.workspace import Workspace
from proofgauge.lean.worker.protocol import ElaborateStatement, Fork, Request, decoder_for
from proofgauge.lean.worker.replies import Note

R = TypeVar("R")
FRAME = struct.Struct("=III")
REPLY, PROGRESS, TAINTED, METAPROGRAM, SOLVE, UNWATCHED, FAILURE, BROKEN_TASK = range(8)
MAX_OUTPUT = 16 * MB
MAX_ANSWER_FRAME = 128 * MB
# Lean reserves 1 GB for each thread, which counts against a hard limit though it is never touched.
THREAD_STACKS = 3584 * MB
# A process that takes longer to say hello, or to read a request, has hung.
PATIENCE = 120.0
SENDER = struct.Struct("=iII")
UNLIMITED = Limits(math.inf, 1 << 62)
# Lean makes and frees small objects by the million, and huge pages are quicker to fork.
MALLOC_TUNING = ":".join(
    f"glibc.malloc.{setting}"
    for setting in ("arena_max=1", "mxfast=0", "tcache_count=8192", "hugetlb=1")
)


class BrokenTaskError(Exception):
    """The task's context or statement does not elaborate."""

    def __init__(self, *messages: Message) -> None:
        super().__init__(messages[0].text if messages else "")
        self.messages = messages


class RequestFailed(WorkerTerminated):
    """An untrusted process has reported an error in place of a reply. It is still there."""

    def __init__(self, error: str, seconds: float) -> None:
        super().__init__("crash", f"Lean failed: {error[:2000]}")
        self.error, self.seconds = error, seconds


class MalformedReply(WorkerTerminated):
    def __init__(self) -> None:
        super().__init__("crash", "the process sent a malformed reply")


@dataclasses.dataclass
class Reply(Generic[R]):
    value: R
    data: bytes
    seconds: float


class _Frame(NamedTuple):
    kind: int
    text: bytearray
    data: bytes


# Takes a worker's options for the SAT solver, its problem and what is left of its limits.
Solver = Callable[[bytes, bytes, Limits], Reply[msgspec.Struct]]


def _channel() -> tuple[socket.socket, socket.socket]:
    ours, theirs = socket.socketpair()
    if hasattr(socket, "SO_PASSCRED"):
        ours.setsockopt(socket.SOL_SOCKET, socket.SO_PASSCRED, 1)
    return ours, theirs


class Process:
    def __init__(self, channel: socket.socket, output: int, solver: Solver) -> None:
        self._channel = channel
        self._solver = solver
        self._output = os.fdopen(output, "rb", buffering=0)
        self._lock = threading.Lock()
        self._received = bytearray()
        self._last_output = b""
        self._handle: psutil.Process | None = None
        self.tainted = False
        # Code that it has compiled, or inherited in a fork, which could build terms directly.
        self._metaprogram: str | None = None
        self._is_watched = True
        channel.settimeout(PATIENCE)
        try:
            sender = self._await_sender()
            claimed = self._decode(Fork(), self._await_reply(UNLIMITED, None), UNLIMITED, 0.0)
            self._handle = psutil.Process(sender or claimed)
        except (WorkerTerminated, WorkerError, OSError, psutil.Error) as error:
            self.close()
            raise WorkerError(f"a worker did not start: {error}") from None

    def _await_sender(self) -> int | None:
        """As the kernel tells it: a process that ran a header's code could name any other."""
        _, extras, _, _ = self._channel.recvmsg(1, socket.CMSG_SPACE(SENDER.size), socket.MSG_PEEK)
        return next((SENDER.unpack(data)[0] for _, _, data in extras), None)

    @property
    def alive(self) -> bool:
        with suppress(ValueError, OSError):
            poller = select.poll()
            poller.register(self._channel, 0)  # a hang-up is reported unasked
            return not poller.poll(0)
        return False

    def metaprogram(self, text: str, header: str) -> str | None:
        """Once it has elaborated `text`."""
        return self._metaprogram or (None if self._is_watched else metaprogram_in(text, header))

    def fork(self) -> "Process":
        ours, theirs = _channel()
        output, their_output = os.pipe()
        request = msgspec.json.encode(Fork())
        # If this fails, the new channel reads as closed, which is reported below.
        with self._lock, theirs, suppress(OSError):
            frame = FRAME.pack(0, len(request), 0) + request
            socket.send_fds(self._channel, [frame], [theirs.fileno(), their_output])
        os.close(their_output)
        fork = Process(ours, output, self._solver)
        fork._metaprogram, fork._is_watched = self._metaprogram, self._is_watched
        return fork

    def _send(self, message: msgspec.Struct, data: bytes) -> None:
        text = msgspec.json.encode(message)
        self._channel.sendall(FRAME.pack(0, len(text), len(data)) + text + data)

    def request(
        self, request: Request[R], limits: Limits = UNLIMITED, data: bytes = b""
    ) -> Reply[R]:
        """Raises `WorkerTerminated`, and ends the process, if it goes over a limit."""
        with self._lock:
            meter = None
            try:
                meter = Meter(self._handle, limits) if self._handle else None
                self._send(request, data)
                frame = self._await_reply(limits, meter)
            except (OSError, psutil.Error) as error:
                lacks_files = getattr(error, "errno", None) in (errno.EMFILE, errno.ENFILE)
                death = WorkerError("too many files are open") if lacks_files else self._death()
                self.close()
                raise death from None
            except BaseException:
                self.close()
                raise
            finally:
                if meter:
                    meter.finish()
        seconds = meter.seconds if meter else 0.0
        return Reply(self._decode(request, frame, limits, seconds), frame.data, seconds)

    def _decode(self, request: Request[R], frame: _Frame, limits: Limits, seconds: float) -> R:
        """An untrusted process can blame neither the task nor the harness."""
        if frame.kind == FAILURE:
            error = decoded(frame.text)
            raise RequestFailed(error, seconds) if limits.untrusted else WorkerError(error)
        try:
            if frame.kind == REPLY:
                value: R = decoder_for(type(request)).decode(frame.text)
                return value
            notes = msgspec.json.decode(frame.text, type=list[Note])
        except (ValueError, msgspec.DecodeError, RecursionError) as cause:
            if not limits.untrusted:
                self.close()
                raise WorkerError(f"a worker sent a malformed reply: {cause}") from None
        else:
            if not limits.untrusted or isinstance(request, ElaborateStatement):
                raise BrokenTaskError(*(note.message() for note in notes))
        self.close()
        raise MalformedReply

    def _await_reply(self, limits: Limits, meter: Meter | None) -> _Frame:
        poller = select.poll()
        poller.register(self._channel, select.POLLIN)
        poller.register(self._output, select.POLLIN)
        written = 0
        self._last_output = b""
        while True:
            for descriptor, _ in poller.poll(POLL_SECONDS * 1000):
                if descriptor == self._output.fileno():
                    if count := self._read_output():
                        written += count
                    else:
                        poller.unregister(descriptor)
                elif frame := self._read_channel(limits, meter):
                    return frame
            if limits.untrusted and written > MAX_OUTPUT:
                raise WorkerTerminated(
                    "crash", f"more than {MAX_OUTPUT // MB} MB of output was written"
                )
            if meter:
                meter.sample()

    def _read_output(self) -> int:
        chunk = self._output.read(1 << 16)
        self._last_output = (self._last_output + chunk)[-2000:]
        return len(chunk)

    def _read_channel(self, limits: Limits, meter: Meter | None) -> _Frame | None:
        try:
            chunk = self._channel.recv(1 << 16)
        except ConnectionError:
            chunk = b""
        if not chunk:
            raise self._death()
        self._received += chunk
        while len(self._received) >= FRAME.size:
            kind, text_size, data_size = FRAME.unpack_from(self._received)
            if limits.untrusted and (text_size > 2 * MB or data_size > MAX_ANSWER_FRAME):
                raise WorkerTerminated("memory", f"the proof is over {MAX_ANSWER_FRAME // MB} MB")
            split = FRAME.size + text_size
            if len(self._received) < split + data_size:
                break
            text = self._received[FRAME.size : split]
            data = bytes(self._received[split : split + data_size])
            del self._received[: split + data_size]
            if kind in (REPLY, FAILURE, BROKEN_TASK):
                return _Frame(kind, text, data)
            if kind == SOLVE and meter:
                self._solve(bytes(text), data, limits, meter)
            elif kind == UNWATCHED:
                self._is_watched = False
            elif kind != PROGRESS:
                self.tainted = True
                if kind == METAPROGRAM and self._metaprogram is None:
                    self._metaprogram = decoded(text[:300]) or "a metaprogram"
            elif meter and not limits.untrusted:
                meter.restart()
        return None

    def _solve(self, options: bytes, problem: bytes, limits: Limits, meter: Meter) -> None:
        left = dataclasses.replace(limits, seconds=limits.seconds - meter.seconds)
        answer = self._solver(options, problem, left)
        meter.charge(answer.seconds)
        self._send(answer.value, answer.data)

    def _death(self) -> WorkerTerminated | WorkerError:
        with suppress(OSError, ValueError):
            poller = select.poll()
            poller.register(self._output, select.POLLIN)
            if poller.poll(0):
                self._read_output()
        return death_of(self._handle, self._last_output)

    def cap_memory(self, growth: int) -> None:
        """A hard stop for what grows faster than it is sampled. The sandbox keeps it in place."""
        if self._handle and hasattr(self._handle, "rlimit"):
            with suppress(psutil.Error, ValueError):
                cap = self._handle.memory_info().data + growth + THREAD_STACKS
                self._handle.rlimit(
                    psutil.RLIMIT_DATA, (cap, self._handle.rlimit(psutil.RLIMIT_DATA)[1])
                )

    def require_spare_mappings(self) -> None:
        if self._handle:
            require_spare_mappings(self._handle.pid)

    def memory(self) -> int:
        with suppress(psutil.Error):
            return private_memory(self._handle) if self._handle else 0
        return 0

    def close(self) -> None:
        if self._handle:
            with suppress(psutil.Error):
                self._handle.kill()
        self._channel.close()
        self._output.close()


class ProcessGroup:
    """A supervisor, and `base`, from which all others are forked. None outlives this object."""

    def __init__(
        self,
        worker: Path,
        workspace: Workspace,
        sandboxed: bool,
        solver: Solver,
        *also_readable: Path,
    ) -> None:
        search_path = self.search_path = workspace.search_path
        sources = (*filter(None, [workspace.project]), *workspace.sources)
        ours, theirs = _channel()
        output, their_output = os.pipe()
        mode = "sandboxed" if sandboxed else "open"
        with theirs:
            self._supervisor = subprocess.Popen(
                [worker, mode, str(theirs.fileno()), "/dev/urandom", *search_path, *also_readable],
                stdin=subprocess.PIPE,
                stdout=their_output,
                stderr=their_output,
                pass_fds=[theirs.fileno()],
                cwd=workspace.project or "/",
                # Nothing is inherited: the user's environment holds API keys.
                env={
                    "LEAN_PATH": os.pathsep.join(map(str, search_path)),
                    "LEAN_SRC_PATH": os.pathsep.join(map(str, sources)),
                    "LEAN_NUM_THREADS": "1",
                    "LEAN_BACKTRACE": "0",
                    "GLIBC_TUNABLES": MALLOC_TUNING,
                },
                start_new_session=True,
            )
        os.close(their_output)
        self.base = Process(ours, output, solver)

    def close(self) -> None:
        if self._supervisor.stdin:
            # A byte as well as the end: a fork of the harness may hold the pipe open.
            with suppress(OSError, ValueError), self._supervisor.stdin as lifeline:
                lifeline.write(b"\n")
        self._supervisor.wait()
