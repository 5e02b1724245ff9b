"""The tactics of a project's dependencies run as native code, and only those that are imported."""

import re
import shutil
from contextlib import suppress
from pathlib import Path

import pytest
from helpers import cli, descendants, outcome, task, wait_until

from proofgauge import Checker
from proofgauge.lean.worker import native_code

pytestmark = pytest.mark.slow

TACTIC = """module
public meta import Lean.Elab.Tactic.Basic
public meta import Dep.Count
open Lean Elab Tactic
elab "{name}" : tactic => do
  unless (← count.get) == {count} && next 1 == 2 do throwError "uninitialized"
  evalTactic (← `(tactic| {by}))
"""
FILES = {
    "dep/lakefile.toml": 'name = "dep"\n[[lean_lib]]\nname = "Dep"\nglobs = ["Dep.+"]\n',
    "dep/Dep/Count.lean": "module\nimport Dep.Idle\npublic initialize count : IO.Ref Nat ← "
    "IO.mkRef 7\n@[noinline] public def next (n : Nat) := n + 1\n",
    "dep/Dep/Idle.lean": "module\npublic def idle := 3\n",
    "dep/Dep/Crush.lean": TACTIC.format(name="crush", count=7, by="omega"),
    "dep/Dep/Other.lean": TACTIC.format(name="other", count=7, by="rfl"),
    "dep/Dep/Fatal.lean": TACTIC.format(name="fatal", count=7, by="omega")
    + "public meta def never : Nat := sorry\n",
    "top/lakefile.toml": 'name = "top"\n[[require]]\nname = "dep"\npath = "../dep"\n',
}
CRUSH = "import Dep.Crush\n"


@pytest.fixture(scope="module")
def built(tmp_path_factory, toolchain):
    root = tmp_path_factory.mktemp("precompiling")
    for name, text in FILES.items():
        (root / name).parent.mkdir(exist_ok=True)
        (root / name).write_text(text)
    toolchain.run("lake", "build", "dep/Dep", cwd=root / "top")
    return root


@pytest.fixture
def project(built, tmp_path, own_cache, monkeypatch):
    monkeypatch.setenv("PROOFGAUGE_CACHE", str(own_cache))
    shutil.rmtree(own_cache / "tactics", ignore_errors=True)
    return shutil.copytree(built, tmp_path / "copy") / "top"


def loaded():
    """The modules whose native code a worker has."""
    maps = ""
    for process in descendants():
        with suppress(OSError):
            maps += Path(f"/proc/{process.pid}/maps").read_text()
    return set(re.findall(r"/tactics/[^/]+/([\w.]+)-\w+\.so", maps))


def compile_for(project, *modules):
    return cli("setup", "tactics", *modules, "--project", project).stdout


@pytest.mark.exhaustive("module")
@pytest.mark.parametrize("header", [CRUSH, f"module\n{CRUSH}"], ids=["plain", "module"])
def test_only_the_code_of_imported_tactics_is_loaded(project, header):
    assert "3 modules" in compile_for(project, "Dep.Crush", "Dep.Other")
    with Checker(project, jobs=1) as checker:
        assert checker.check(task(header=header), "crush")
        assert loaded() == {"Dep.Crush", "Dep.Count"}


def test_new_build_does_not_get_the_old_code(project, toolchain):
    compile_for(project, "Dep.Crush")
    (project / "../dep/Dep/Crush.lean").write_text(TACTIC.format(name="crush", count=8, by="omega"))
    toolchain.run("lake", "build", "Dep.Crush", cwd=project)
    for expected in ({"Dep.Count"}, {"Dep.Crush", "Dep.Count"}):
        with Checker(project, jobs=1) as checker:
            assert outcome(checker.check(task(header=CRUSH), "crush")) == "error"
            assert loaded() == expected
        compile_for(project, "Dep.Crush")


def test_c_that_is_not_of_the_build_is_not_compiled(project):
    code = project / "../dep/.lake/build/ir/Dep/Count.c"
    code.write_text(code.read_text().replace("lean_unsigned_to_nat(7u)", "lean_box(8)") + "\n")
    assert "1 module " in compile_for(project, "Dep.Crush")
    with Checker(project, jobs=1) as checker:
        assert checker.check(task(header=CRUSH), "crush")
        assert loaded() == set()


def test_code_that_dies_as_it_loads_is_interpreted(project, caplog):
    compile_for(project, "Dep.Fatal")
    for warnings in (1, 1):
        with Checker(project, jobs=1) as checker:
            assert checker.check(task(header="import Dep.Fatal\n"), "fatal")
        assert caplog.text.count("do not load") == warnings


def test_checker_goes_over_to_tactics_compiled_in_the_background(project, monkeypatch):
    monkeypatch.setattr(native_code, "SECONDS_BEFORE_COMPILING", 0)
    with Checker(project, jobs=1) as checker:

        def is_native():
            assert checker.check(task(header=CRUSH), "crush")
            return loaded()

        wait_until(is_native)


def test_module_that_is_not_built_is_named(project):
    said = cli("setup", "tactics", "--project", project, status=2).stderr
    assert "no built module Mathlib" in said
