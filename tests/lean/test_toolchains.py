import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from proofgauge import Checker, ProofgaugeError
from proofgauge.core.cache import fill_once
from proofgauge.lean import checker as pool
from proofgauge.lean.toolchain import default_toolchain, project_toolchain


@pytest.fixture
def only_on_path(monkeypatch, tmp_path, toolchain):
    def put(name, script):
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o755)

    monkeypatch.delenv("PROOFGAUGE_LEAN", raising=False)
    monkeypatch.setenv("ELAN_HOME", str(tmp_path))
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{toolchain.prefix / 'bin'}")
    return put


def test_lean_on_the_path_is_used(only_on_path, toolchain):
    found = default_toolchain()
    assert (found.origin, found.prefix) == ("PATH", toolchain.prefix)


def test_elan_is_asked_in_the_project_for_its_toolchain(only_on_path, toolchain, tmp_path):
    (tmp_path / "lean-toolchain").write_text("leanprover/lean4:v4.33.0\n")
    only_on_path(
        "elan", f'[ "$*" = "which lean" -a -f lean-toolchain ] && echo {toolchain.prefix}/bin/lean'
    )
    assert project_toolchain(tmp_path).origin == "elan"


def test_project_for_another_lean_is_refused_without_elan(only_on_path, tmp_path):
    (tmp_path / "lean-toolchain").write_text("leanprover/lean4:v4.9.0\n")
    with pytest.raises(ProofgaugeError, match=r"asks for leanprover/lean4:v4\.9\.0"):
        project_toolchain(tmp_path)


def test_killed_install_leaves_nothing_that_passes_for_complete(tmp_path):
    script = f"""
import os, pathlib
from proofgauge.core.cache import fill_once
def fill(folder):
    (folder / "half").touch()
    os.kill(os.getpid(), 9)
fill_once(pathlib.Path({str(tmp_path / "x")!r}), fill)
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == -9
    folder = fill_once(tmp_path / "x", lambda folder: (folder / "whole").touch())
    assert [path.name for path in folder.glob("[!.]*")] == ["whole"]


def test_concurrent_installs_do_the_work_once(tmp_path):
    calls = []

    def fill(folder):
        calls.append(folder)
        time.sleep(0.3)
        (folder / "whole").touch()

    with ThreadPoolExecutor(4) as threads:
        ready = threads.map(
            lambda _: (fill_once(tmp_path / "x", fill) / "whole").exists(), range(4)
        )
        assert list(ready) == [True] * 4
    assert len(calls) == 1


def test_system_with_no_sandbox_needs_the_flag(monkeypatch):
    monkeypatch.setattr(pool, "missing_sandbox", lambda worker: "this kernel has no Landlock")
    with pytest.raises(ProofgaugeError, match=r"no Landlock.*--no-sandbox"):
        Checker()
    Checker(sandbox=False).close()
