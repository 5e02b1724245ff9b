"""Runs outside programs, such as Lake and git, so that none outlives this process."""

import os
import signal
import subprocess
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from proofgauge.core import CheckerClosed, SetupError
from proofgauge.core.text import decoded

# Only this process holds the other end of the shell's input, so that ends even after `kill -9`.
# The whole process group is then killed: a death signal would not reach the `lean`s of a Lake.
GUARD = """
exec 3<&0 </dev/null
{ read line <&3; kill -s KILL 0; } >/dev/null 2>&1 &
"$@" 3<&-
status=$?
{ kill -s KILL $!; wait; } 2>/dev/null
exit $status
"""


def run_program(
    command: Sequence[str | Path],
    cwd: Path | None = None,
    env: Mapping[str, str] | None = None,
    *,
    aloud: bool = False,
    stop: threading.Event | None = None,
) -> subprocess.CompletedProcess[bytes]:
    """With `aloud`, all its output goes to our stderr. At `stop` it raises `CheckerClosed`."""
    ours, theirs = -1, -1
    try:
        theirs, ours = os.pipe()
        with subprocess.Popen(
            ["/bin/sh", "-c", GUARD, "sh", *command],
            cwd=cwd,
            env=env,
            stdin=theirs,
            stdout=2 if aloud else subprocess.PIPE,
            stderr=None if aloud else subprocess.PIPE,
            start_new_session=True,
        ) as guard:
            try:
                output, errors = _awaited(guard, stop)
            except BaseException:
                with suppress(ProcessLookupError):
                    os.killpg(guard.pid, signal.SIGKILL)
                raise
    except OSError as error:
        raise SetupError(f"{command[0]} could not be started: {error.strerror}") from None
    finally:
        for end in {ours, theirs} - {-1}:
            os.close(end)
    return subprocess.CompletedProcess(command, guard.returncode, output, errors)


def _awaited(guard: subprocess.Popen[bytes], stop: threading.Event | None) -> tuple[bytes, bytes]:
    while not (stop and stop.is_set()):
        with suppress(subprocess.TimeoutExpired):
            return guard.communicate(timeout=0.2 if stop else None)
    raise CheckerClosed


def output_of(
    command: Sequence[str | Path],
    cwd: Path | None = None,
    env: Mapping[str, str] | None = None,
    name: str = "",
    stop: threading.Event | None = None,
) -> str:
    done = run_program(command, cwd, env, stop=stop)
    if done.returncode != 0:
        shown = name or " ".join([Path(command[0]).name, *map(str, command[1:3])])
        output = decoded(done.stdout + done.stderr).strip()
        raise SetupError(f"`{shown}` failed:\n{output[-3000:]}")
    return decoded(done.stdout)
