import dataclasses
import os
import re
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
from helpers import command, living, wait_until

from proofgauge import Checker, ProofgaugeError
from proofgauge.core.files.cache import fill_once
from proofgauge.lean.checking import backend as pool
from proofgauge.lean.toolchain.install import default_toolchain, project_toolchain
from proofgauge.lean.worker.build import SHIM, link, missing_sandbox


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


@pytest.mark.parametrize("fault", ["exits", "no interpreter", "not executable", "dangling link"])
def test_lean_that_does_not_start_is_reported_and_none_is_installed(
    only_on_path, monkeypatch, tmp_path, fault
):
    monkeypatch.setattr("proofgauge.lean.toolchain.install.conda_toolchain", None)
    monkeypatch.setenv("PATH", str(tmp_path))
    lean = tmp_path / "lean"
    only_on_path("lean", "echo no default toolchain; exit 1")
    if fault == "no interpreter":
        lean.write_text("#!/no/such/shell\n")
    elif fault == "not executable":
        lean.chmod(0o644)
    elif fault == "dangling link":
        lean.unlink()
        lean.symlink_to(tmp_path / "gone")
    with pytest.raises(ProofgaugeError, match=f"the `lean` on the PATH, {lean}, does not") as told:
        default_toolchain()
    assert ("no default toolchain" in str(told.value)) == (fault == "exits")


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGTERM])
def test_lake_and_its_compilers_end_with_a_killed_extract(tmp_path, how):
    lakefile = 'name = "slow"\ndefaultTargets = ["Slow"]\n[[lean_lib]]\nname = "Slow"\n'
    (tmp_path / "lakefile.toml").write_text(lakefile)
    (tmp_path / "Slow.lean").write_text('#eval IO.FS.writeFile "begun" "" *> IO.sleep 200000\n')
    with subprocess.Popen(command("extract", tmp_path, "-o", tmp_path / "tasks.jsonl")) as extract:
        try:
            wait_until((tmp_path / "begun").exists, 180)
            started = psutil.Process(extract.pid).children(recursive=True)
            assert {"lake", "lean"} <= {process.name() for process in started}
        finally:
            extract.send_signal(how)
    wait_until(lambda: not living(started))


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
from proofgauge.core.files.cache import fill_once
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


def test_shim_links_against_the_c_library_that_its_headers_are_of(toolchain, tmp_path):
    """As under elan, `cc` is the system's, and Lean's own linker has an older C library."""
    (tmp_path / "bin").mkdir()
    for part in ("include", "lib", "bin/leanc"):
        (tmp_path / part).symlink_to(toolchain.prefix / part)
    like_elans = dataclasses.replace(toolchain, prefix=tmp_path)
    newer = tmp_path / "newer.c"
    newer.write_text(
        "#include <malloc.h>\n"
        "int lean_worker_main(int count, char **words) { return mallinfo2().arena == 1; }\n"
    )
    link(like_elans, [newer, *SHIM], worker := tmp_path / "worker")
    wanted = subprocess.check_output(["nm", "-D", "-u", worker], text=True)
    assert "mallinfo2@GLIBC_2.33" in wanted and "lean_finalize_task_manager" in wanted
    resolved = subprocess.run(["ldd", "-r", worker], capture_output=True, text=True, check=True)
    assert not re.search("undefined symbol|not found", resolved.stdout + resolved.stderr)
    assert missing_sandbox(worker) is None
