"""The server that `remote/pool.py` starts. It reads its settings from the standard input."""

import fcntl
import logging
import pickle
import socket
import sys
import threading
from contextlib import closing
from pathlib import Path

import uvicorn

from proofgauge.api.service import Service
from proofgauge.core import ProofgaugeError
from proofgauge.core.machine import allow_many_files
from proofgauge.core.options.checking import CheckerOptions
from proofgauge.remote.pool import SOCKET, USERS
from proofgauge.server import ServerOptions
from proofgauge.server.app import BACKLOG, configured, make_app


def serve_pool(folder: Path, options: CheckerOptions) -> None:
    service = Service(
        options,
        max_timeout=options.timeout,
        strict=False,
        compile_only=False,
        source=None,
        exact_imports=False,
        is_public=False,
    )
    with closing(service), socket.socket(socket.AF_UNIX) as listener:
        server = uvicorn.Server(configured(make_app(service, ServerOptions())))
        (folder / SOCKET).unlink(missing_ok=True)
        listener.bind(str(folder / SOCKET))
        listener.listen(BACKLOG)

        def end_when_unused() -> None:
            with (folder / USERS).open("ab") as users:
                fcntl.flock(users, fcntl.LOCK_EX)
                (folder / SOCKET).unlink(missing_ok=True)
            server.should_exit = server.force_exit = True

        threading.Thread(target=end_when_unused, daemon=True).start()
        server.run([listener])


if __name__ == "__main__":
    logging.basicConfig(format="%(message)s")
    allow_many_files()
    try:
        serve_pool(Path(sys.argv[1]), pickle.load(sys.stdin.buffer))
    except (ProofgaugeError, OSError) as error:
        sys.exit(str(error))
