"""Time and memory, measured from outside the process that spends them."""

import sys
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import psutil

from proofgauge.core import SetupError
from proofgauge.core.machine import spare_files
from proofgauge.core.scheduler import Abandoned

MB = 1 << 20
POLL_SECONDS = 0.05
MOST_MAPPINGS = Path("/proc/sys/vm/max_map_count")
SPARE_MAPPINGS = 1000


class WorkerError(Exception):
    """The worker failed at something that is neither the task's doing nor the answer's."""


class WorkerTerminated(Exception):
    """A process went over a limit or died. A stall is the machine's fault, not the work's."""

    def __init__(self, cause: Literal["timeout", "memory", "crash", "stall"], detail: str) -> None:
        super().__init__(detail)
        self.cause = cause


def usable_memory() -> int:
    total = psutil.virtual_memory().total
    with suppress(OSError, ValueError):
        return min(total, int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return total


def require_spare_mappings(pid: int) -> None:
    """Lean maps five files for each module. At Linux's limit it can get no memory either, and
    would seem to fail by the task's fault or the answer's."""
    with suppress(OSError, ValueError):
        most = int(MOST_MAPPINGS.read_text())
        if Path(f"/proc/{pid}/maps").read_bytes().count(b"\n") > most - SPARE_MAPPINGS:
            raise SetupError(
                f"these imports need more than the {most:,} mapped files that Linux allows a "
                f"process. Run `sudo sysctl vm.max_map_count={max(4 * most, 1 << 20)}`."
            )


def private_memory(process: psutil.Process) -> int:
    """Resident memory that no file backs. A fork counts what it shares with its origin too."""
    info = process.memory_info()
    return int(info.rss - getattr(info, "shared", 0))


class Budget:
    """Half of the memory is for prefix snapshots, a quarter is split among the worker slots, and
    a quarter is for answers that outgrow their slot's share. Those take turns, so that none is
    failed for another's use.
    """

    def __init__(self, total: int, per_answer: int, slots: int) -> None:
        self.slots = max(1, min(slots, total // 4 // (64 * MB), spare_files() // 12))
        self.for_snapshots = total // 2
        self.share = total // 4 // self.slots
        self.turns = threading.Semaphore(max(1, total // 4 // per_answer))


@dataclass(frozen=True)
class Limits:
    seconds: float
    memory: int
    budget: Budget | None = None
    untrusted: bool = False
    abandoned: threading.Event | None = None

    def heed_abandonment(self) -> None:
        if self.abandoned and self.abandoned.is_set():
            raise Abandoned

    def require_time(self, seconds: float) -> None:
        if seconds > self.seconds:
            raise WorkerTerminated("timeout", f"the limit of {self.seconds:g} s was reached")


class Meter:
    """Charges a request for CPU time and for sleep, but not for waiting on a busy machine."""

    def __init__(self, process: psutil.Process, limits: Limits) -> None:
        self._process = process
        self._limits = limits
        self._memory_before = private_memory(process)
        self._has_turn = False
        self.peak_growth = 0
        self.restart()

    def restart(self) -> None:
        self.seconds = self._waited = 0.0
        self._cpu = self._cpu_now()
        self._sampled = time.monotonic()

    def _cpu_now(self) -> float:
        if sys.platform == "linux":
            # The process's own clock is exact, and far quicker to read than /proc.
            with suppress(OSError):
                return time.clock_gettime(~self._process.pid << 3 | 2)
        times = self._process.cpu_times()
        return times.user + times.system

    def sample(self) -> None:
        self._limits.heed_abandonment()
        now = time.monotonic()
        if now - self._sampled < POLL_SECONDS:
            return
        # Capped, since the harness itself may have been suspended.
        interval = min(now - self._sampled, 4 * POLL_SECONDS)
        cpu = self._cpu_now()
        asleep = self._process.status() == psutil.STATUS_SLEEPING and not self._any_thread_runs()
        self.seconds += max(cpu - self._cpu, interval if asleep else 0.0)
        self._waited += interval
        self._cpu, self._sampled = cpu, now
        self._check_time()
        self._check_memory()

    def charge(self, seconds: float) -> None:
        """For what another program did while the process waited."""
        self.seconds += seconds + POLL_SECONDS
        self._sampled = time.monotonic()
        self._check_time()

    def _any_thread_runs(self) -> bool:
        with suppress(OSError):
            for thread in Path(f"/proc/{self._process.pid}/task").iterdir():
                if (thread / "stat").read_bytes().rpartition(b") ")[2].startswith(b"R"):
                    return True
        return False

    def _check_time(self) -> None:
        self._limits.require_time(self.seconds)
        if self._waited > 20 * self._limits.seconds + 60:
            raise WorkerTerminated(
                "stall", f"the machine gave only {self.seconds:.1f} s in {self._waited:.0f} s"
            )

    def _check_memory(self) -> None:
        growth = private_memory(self._process) - self._memory_before
        self.peak_growth = max(self.peak_growth, growth)
        if growth > self._limits.memory:
            raise WorkerTerminated(
                "memory", f"the limit of {self._limits.memory // MB} MB was reached"
            )
        budget = self._limits.budget
        if budget and growth > budget.share and not self._has_turn:
            self._process.suspend()
            self._has_turn = budget.turns.acquire()
            self._process.resume()

    def finish(self) -> None:
        with suppress(psutil.Error):
            self.seconds += max(0.0, self._cpu_now() - self._cpu)
        if self._has_turn and self._limits.budget:
            self._limits.budget.turns.release()
