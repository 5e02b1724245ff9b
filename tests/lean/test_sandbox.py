"""The sandbox against system calls, which is what an answer that breaks out of Lean could make."""

import os
import socket
import subprocess
import threading
from pathlib import Path

import pytest

from proofgauge.lean.sandbox.limits import Limits
from proofgauge.lean.sandbox.program import Program
from proofgauge.lean.worker.build import SOURCES

EVERYTHING = {
    *("read-library", "write-library", "read-secret", "create", "chmod", "truncate", "unlink"),
    *("connect", "unix-socket", "signal", "signal-by-descriptor", "set-limit", "leave-group"),
    *("shared-memory", "fork", "exec"),
}


@pytest.mark.parametrize(
    ("layer", "possible"),
    [
        ("none", EVERYTHING),
        ("snapshot", {"read-library", "shared-memory", "fork"}),
        ("task", set()),
        ("program", {"read-library", "exec"}),
    ],
)
def test_each_layer_allows_only_what_it_needs(layer, possible, toolchain, tmp_path):
    program = tmp_path / "confined"
    source = Path(__file__).parents[1] / "data" / "confined.c"
    toolchain.run("cc", "-I", SOURCES, source, SOURCES / "sandbox.c", "-o", program)
    (tmp_path / "library").mkdir()
    (tmp_path / "library" / "module").touch()
    (tmp_path / "secret").touch()
    with socket.create_server(("127.0.0.1", 0)) as server:
        place = list(map(str, (tmp_path, server.getsockname()[1], os.getpid())))
        if layer == "program":
            confined = Program(program, True, threading.Event())
            run = confined.run(["none", *place], Limits(60, 1 << 30), [tmp_path / "library"])
            deeds = run.output.decode()
        else:
            deeds = subprocess.check_output([program, layer, *place], text=True)
    assert set(deeds.split()) == possible
