"""Stand-ins on this machine take the place of GitHub: git is told to rewrite its address."""

import dataclasses
import functools
import http.server
import io
import shutil
import subprocess
import tarfile
import threading
from pathlib import Path

import pytest
from helpers import cli, read_jsonl, task, write_jsonl

from proofgauge import ProofgaugeError, load_tasks
from proofgauge.benchmarks.published import PUBLISHED
from proofgauge.core.files.cache import cache_dir
from proofgauge.lean.toolchain import elan, pins
from proofgauge.lean.toolchain.mathlib import mathlib_for
from proofgauge.lean.toolchain.workspace import project_of

GIT = ("git", "-c", "user.name=test", "-c", "user.email=test@example.invalid")
# Mathlib's outline: a `cache` program, and a library of that name.
MATHLIB = {
    "lean-toolchain": "leanprover/lean4:v4.33.0\n",
    "lakefile.lean": "import Lake\nopen Lake DSL\npackage mathlib\n"
    "@[default_target] lean_lib Mathlib\nlean_exe cache where root := `Cache\n",
    "Mathlib.lean": "theorem famous : 1 = 1 := rfl\n",
    "Cache.lean": "def main (words : List String) : IO Unit := do\n"
    '  unless ← System.FilePath.pathExists "asked" do\n'
    '    IO.FS.writeFile "asked" s!"{words}"\n    throw (.userError "the line is down")\n',
}


@pytest.fixture
def publish(tmp_path, monkeypatch, checker):
    (tmp_path / "cache").mkdir()
    for name in ("workers", "trials"):
        (tmp_path / "cache" / name).symlink_to(cache_dir() / name)
    monkeypatch.setenv("PROOFGAUGE_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("GIT_CONFIG_COUNT", "1")
    monkeypatch.setenv("GIT_CONFIG_KEY_0", f"url.{tmp_path}/github/.insteadOf")
    monkeypatch.setenv("GIT_CONFIG_VALUE_0", "https://github.com/")

    def publish(name, files):
        folder = tmp_path / "github" / name
        for path, text in files.items():
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_text(text)
        for words in (("init",), ("add", "."), ("commit", "-m", "stand-in"), ("tag", "v4.33.0")):
            subprocess.run([*GIT, *words], cwd=folder, check=True, capture_output=True)
        return subprocess.check_output(["git", "rev-parse", "HEAD"], cwd=folder, text=True).strip()

    return publish


@pytest.fixture
def elans_release(tmp_path, monkeypatch, toolchain):
    """It answers as elan does, and gives the Lean that is at hand."""
    script = f"""#!/bin/sh
case "$*" in
  "-y --no-modify-path --default-toolchain none")
    mkdir "$ELAN_HOME/bin" && cp "$0" "$ELAN_HOME/bin/elan";;
  "which lean") [ -f "$ELAN_HOME/bin/elan" -a -f lean-toolchain ] &&
    echo {toolchain.prefix}/bin/lean;;
  *) exit 1;;
esac
""".encode()
    (folder := tmp_path / "release").mkdir()
    for machine in ("x86_64", "aarch64"):
        with tarfile.open(folder / f"elan-{machine}-unknown-linux-gnu.tar.gz", "w:gz") as archive:
            member = tarfile.TarInfo("elan-init")
            member.size = len(script)
            archive.addfile(member, io.BytesIO(script))
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=folder)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.02]).start()
        monkeypatch.setattr(elan, "RELEASE", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.delenv("PROOFGAUGE_LEAN", raising=False)
        monkeypatch.setenv("ELAN_HOME", str(tmp_path / "no elan"))
        yield folder
        server.shutdown()


@pytest.mark.slow
@pytest.mark.skipif(shutil.which("elan") is not None, reason="the user's elan would be taken")
def test_one_command_goes_from_a_name_to_a_score_and_resumes(
    publish, elans_release, tmp_path, monkeypatch
):
    publish("leanprover-community/mathlib4", MATHLIB)
    row = '{"id": 1, "formal_statement": "import Mathlib\\ntheorem t : 1 = 1", "version": "4.33.0"}'
    benchmark = PUBLISHED["ma-proofbench"]
    commit = publish(benchmark.name_on_github, {benchmark.path: row})
    monkeypatch.setitem(PUBLISHED, "ma-proofbench", dataclasses.replace(benchmark, commit=commit))
    answers = write_jsonl(tmp_path / "answers.jsonl", [{"task_id": "1", "text": "famous"}])
    check = ("check", "MA-ProofBench", answers, "-o", tmp_path / "results.jsonl")

    said = cli(*check, status=2).stderr
    assert "mathlib4@v4.33.0" in said and "elan and its Lean and its build: several GB" in said
    assert "`lake exe cache get` failed" in said
    # The stand-in's download fails again unless it finds what it left.
    assert "accepted 1" in cli(*check).stdout
    folder = Path(cli("setup", "mathlib", "--rev", "4.33.0").stdout.strip())
    assert (folder / "asked").read_text() == "[get]"
    assert not (tmp_path / "no elan").exists()
    cli("setup", "mathlib", "--rev", "v4.0.1", status=2)


def test_download_of_elan_that_fails_says_so(publish, elans_release):
    for archive in elans_release.iterdir():
        archive.write_text("not an archive")
    with pytest.raises(ProofgaugeError, match="cannot download elan"):
        elan.install_elan()


def test_benchmark_keeps_its_pin_when_converted_and_a_file_of_its_name_comes_first(
    publish, tmp_path, monkeypatch
):
    row = '{"name": "p", "formal_statement": "theorem p : 1 = 1 := by", "header": "import Mathlib"}'
    benchmark = PUBLISHED["minif2f"]
    commit = publish(benchmark.name_on_github, {benchmark.path: row})
    monkeypatch.setitem(PUBLISHED, "minif2f", dataclasses.replace(benchmark, commit=commit))
    monkeypatch.chdir(tmp_path)
    cli("convert", "minif2f", "-o", "tasks.jsonl")
    (written,) = read_jsonl(tmp_path / "tasks.jsonl")
    assert (written["toolchain"], written["project"]) == ("4.9", str(pins.DEEPSEEK))
    tasks = load_tasks("tasks.jsonl")
    assert project_of(tasks) is None
    with pytest.raises(ProofgaugeError, match="github/xinhjBrant/mathlib4"):
        mathlib_for(tasks)
    write_jsonl(tmp_path / "minif2f", [{"id": "mine", "statement": "example : True"}])
    assert [one.id for one in load_tasks("minif2f")] == ["mine"]


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ([{"toolchain": "a" * 40}], "no release for Lean"),
        ([{"toolchain": "../4.33.0"}], "no release for Lean"),
        ([{"toolchain": "4.27.0"}, {}], r"several Mathlibs \(v4.27.0, v4.33.0\)"),
        ([{"project": f"{pins.MATHLIB}@{'a' * 40}"}], "extracted from the Lake project"),
    ],
)
def test_task_file_cannot_choose_what_is_fetched(publish, fields, cause):
    tasks = [task(header="/- notes -/\nimport Mathlib.Tactic\n", **each) for each in fields]
    with pytest.raises(ProofgaugeError, match=f"{cause}.*give --project"):
        project_of(tasks) or mathlib_for(tasks)
    assert not (cache_dir() / "mathlib").exists()


def test_tasks_that_only_mention_mathlib_fetch_nothing():
    assert mathlib_for([task(header="/-\nimport Mathlib\n-/\nimport MathlibExtras\n")]) is None
