"""Limits that only a library of Mathlib's size reaches."""

import sys
import threading
from pathlib import Path

import pytest
from helpers import task

from proofgauge import Checker, ProofgaugeError
from proofgauge.lean.portable.command import LeanCommand
from proofgauge.lean.sandbox import limits
from proofgauge.lean.toolchain.install import Toolchain
from proofgauge.lean.toolchain.workspace import Workspace


def test_too_many_mapped_files_are_no_fault_of_the_task(monkeypatch, tmp_path):
    (tmp_path / "most").write_text("2000\n")
    monkeypatch.setattr(limits, "MOST_MAPPINGS", tmp_path / "most")
    with Checker() as checker, pytest.raises(ProofgaugeError, match=r"2,000 .*vm\.max_map_count="):
        checker.check(task(), "by omega")


def test_mapped_modules_do_not_count_against_an_answers_memory(tmp_path):
    """The program maps a module as Lean does. The module is a hole, and takes no room."""
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin" / "lean").write_text(
        f"#!{sys.executable}\nimport mmap, sys\nfile = open(sys.argv[2], 'rb')\n"
        "maps = [mmap.mmap(file.fileno(), 1 << 30, mmap.MAP_PRIVATE, offset=n << 30)"
        " for n in range(12)]\n"
    )
    (tmp_path / "bin" / "lean").chmod(0o755)
    (library := tmp_path / "library").mkdir()
    with (module := library / "Large.olean.private").open("wb") as file:
        file.truncate(12 << 30)

    def status(*libraries: Path):
        workspace = Workspace(Toolchain(tmp_path, "4.33.0", "", ""), libraries=libraries)
        command = LeanCommand(workspace, False, threading.Event())
        return command.run([module], limits.Limits(60, 100 << 20), readable=[]).status

    assert (status(library), status()) == (0, 1)
