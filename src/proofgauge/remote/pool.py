"""One server for all of a user's processes that check with the same settings.

The first to need it starts it, on a Unix socket in a folder that only that user can enter. Each
holds a shared lock on the file `users`, and the server ends when nobody does.
"""

import fcntl
import hashlib
import os
import pickle
import socket
import stat
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from proofgauge.core import ProofgaugeError, SetupError
from proofgauge.core.files.cache import cache_dir
from proofgauge.core.options.checking import CheckerOptions

SOCKET, USERS, STARTING, LOG = "socket", "users", "starting", "log"
WATCH_SECONDS = 1.0


def _own_folder(path: Path) -> Path:
    path.mkdir(mode=0o700, exist_ok=True)
    found = path.lstat()
    if not stat.S_ISDIR(found.st_mode) or found.st_uid != os.getuid() or found.st_mode & 0o077:
        raise SetupError(f"{path} must be a folder of your own that no other user can enter")
    return path


def _absolute(path: Path | None) -> Path | None:
    return path and path.resolve()


class Pool:
    """Membership. It starts the server again if that dies, while requests wait for it."""

    def __init__(self, options: CheckerOptions) -> None:
        # A second kernel may be a bare name, which is looked for on the path.
        kernel = options.confirm_with
        self._options = replace(
            options,
            project=_absolute(options.project),
            export_proofs=_absolute(options.export_proofs),
            confirm_with=_absolute(kernel) if kernel and kernel.exists() else kernel,
            timeout=float(options.timeout),
        )
        identity = (self._options, __file__, cache_dir(), os.environ.get("PROOFGAUGE_LEAN"))
        # Not TMPDIR, which launchers set anew for each process.
        shared = "/tmp" if os.access("/tmp", os.W_OK) else tempfile.gettempdir()
        pools = _own_folder(Path(shared) / f"proofgauge-{os.getuid()}")
        self.folder = _own_folder(pools / hashlib.sha256(repr(identity).encode()).hexdigest()[:16])
        self.url = f"unix:{self.folder / SOCKET}"
        self._left = threading.Event()
        self._users = (self.folder / USERS).open("ab")
        try:
            # A server that is ending holds this lock until its socket is gone.
            fcntl.flock(self._users, fcntl.LOCK_SH)
            self._require_server()
        except BaseException:
            self._users.close()
            raise
        threading.Thread(target=self._watch, name="proofgauge-pool", daemon=True).start()

    def _is_served(self) -> bool:
        with socket.socket(socket.AF_UNIX) as probe, suppress(OSError):
            probe.connect(str(self.folder / SOCKET))
            return True
        return False

    def _require_server(self) -> None:
        if self._is_served():
            return
        with (self.folder / STARTING).open("ab") as starting:
            fcntl.flock(starting, fcntl.LOCK_EX)
            try:
                if not self._is_served():
                    self._start()
            finally:
                # A fork that was made meanwhile would keep the lock.
                fcntl.flock(starting, fcntl.LOCK_UN)

    def _start(self) -> None:
        with (self.folder / LOG).open("wb") as log:
            server = subprocess.Popen(
                [sys.executable, "-P", "-m", "proofgauge.server.pool", self.folder],
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                env={k: v for k, v in os.environ.items() if not k.endswith(("_KEY", "_TOKEN"))},
                start_new_session=True,
            )
        assert server.stdin
        with suppress(BrokenPipeError), server.stdin as settings:
            pickle.dump(self._options, settings)
        while not self._is_served():
            if server.poll() is not None:
                words = (self.folder / LOG).read_text("utf-8", "replace").strip()[-2000:]
                raise SetupError(words or "the pool of workers did not start")
            time.sleep(0.02)
        threading.Thread(target=server.wait, daemon=True).start()

    def _watch(self) -> None:
        while not self._left.wait(WATCH_SECONDS):
            with suppress(ProofgaugeError, OSError):
                self._require_server()

    def leave(self) -> None:
        self._left.set()
        self._users.close()
