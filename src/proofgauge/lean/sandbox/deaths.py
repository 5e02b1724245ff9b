"""Tells whether a process died of what it did, or of what was done to it."""

import resource
import signal
import sys
import time
from pathlib import Path

import psutil

from proofgauge.core.text import decoded
from proofgauge.lean.sandbox.limits import WorkerError, WorkerTerminated

# The sandbox lets no process send a signal, even to itself, so any other came from outside.
OWN_SIGNALS = {
    signal.SIGSEGV,
    signal.SIGBUS,
    signal.SIGILL,
    signal.SIGFPE,
    signal.SIGABRT,
    signal.SIGTRAP,
    signal.SIGSYS,
}
# A process closes its files some time before its status can be read.
LAST_MOMENTS = 10.0
# In /proc/PID/stat, counted from the field after the name.
STATE, EXIT_CODE = 0, 49


def ending_with(last_output: bytes) -> WorkerTerminated:
    words = decoded(last_output).strip()
    exhausted = "out of memory" in words or "bad_alloc" in words
    detail = f"the process ended: {words[-300:]}" if words else "the process ended"
    return WorkerTerminated("memory" if exhausted else "crash", detail)


def _is_limited(name: int) -> bool:
    return resource.getrlimit(name)[0] != resource.RLIM_INFINITY


def require_own_doing(status: int, last_output: bytes) -> None:
    """`status` is negative for a signal, as in `subprocess`."""
    is_our_limit = status == -signal.SIGXFSZ and not _is_limited(resource.RLIMIT_FSIZE)
    # Lean says why it aborts.
    is_own = -status in OWN_SIGNALS and (status != -signal.SIGABRT or last_output.strip())
    if status < 0 and not is_own and not is_our_limit:
        raise WorkerError(f"a process was killed from outside ({signal.strsignal(-status)})")
    is_starved = ending_with(last_output).cause == "memory" or b"create thread" in last_output
    if is_starved and any(map(_is_limited, (resource.RLIMIT_AS, resource.RLIMIT_DATA))):
        raise WorkerError("a process ran out of memory under a limit that was set with `ulimit`")


def _status(process: psutil.Process) -> int | None:
    """It is no child of ours, but its parent leaves it unburied for a while."""
    deadline = time.monotonic() + LAST_MOMENTS
    while process.is_running():
        fields = Path(f"/proc/{process.pid}/stat").read_bytes().rpartition(b") ")[2].split()
        if fields[STATE] == b"Z":
            code = int(fields[EXIT_CODE])
            return -(code & 127) if code & 127 else code >> 8
        if time.monotonic() > deadline:
            # It lives, and has closed its own channel.
            return 0
        time.sleep(0.001)
    return None


def death_of(process: psutil.Process | None, last_output: bytes) -> WorkerTerminated | WorkerError:
    try:
        status = _status(process) if process and sys.platform == "linux" else 0
    except (OSError, IndexError):
        status = None
    if status is None:
        return WorkerError("a process ended, and it is not known of what")
    try:
        require_own_doing(status, last_output)
    except WorkerError as fault:
        return fault
    return ending_with(last_output)
