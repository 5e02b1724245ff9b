import re
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import cli, read_jsonl

from proofgauge.api import demo, doctor
from proofgauge.cli.preparing import app
from proofgauge.core.options.checking import CheckerOptions
from proofgauge.lean.checking import selftest


def test_doctor_names_the_setup_and_gets_every_case_right(toolchain):
    shown = cli("doctor").stdout
    assert toolchain.version in shown
    assert "Landlock and seccomp" in shown
    assert "12 of 12 verdicts are right" in shown


def test_doctor_fails_on_a_wrong_verdict(monkeypatch, capsys):
    monkeypatch.setattr(
        selftest, "CASES", (selftest.Case("mislabelled", selftest.FALSE, "omega", None),)
    )
    assert not doctor.doctor(CheckerOptions(backend="worker"))
    assert "WRONG" in capsys.readouterr().out


@pytest.mark.slow
def test_demo_scores_real_theorems_and_rejects_what_lean_lets_through(
    tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    # Plain `rfl` proves one of these, however slow the machine.
    monkeypatch.setattr(demo, "MODULES", demo.MODULES[-1:])
    monkeypatch.setattr(demo, "THEOREMS", 6)
    assert app(["demo"]) == 0
    shown = capsys.readouterr().out
    assert "6 tasks" in shown
    assert int(re.search(r"accepted (\d+)", shown)[1]) >= 1
    assert len(re.findall(r"compiles cleanly +rejected", shown)) == 5
    assert not list(tmp_path.iterdir())


def test_python_example_of_the_readme_runs(capsys):
    readme = (Path(__file__).parents[2] / "README.md").read_text("utf-8")
    exec(re.search(r"```python\n(.*?)```", readme, re.DOTALL)[1], {})
    assert capsys.readouterr().out == "True None\n[1.0, 0.0]\n"


@pytest.mark.slow
def test_commands_of_the_readme_run(tmp_path):
    readme = (Path(__file__).parents[2] / "README.md").read_text("utf-8")
    script = re.search(r"```sh\n(proofgauge extract .*?)```", readme, re.DOTALL)[1]
    prelude = f'set -e\nproofgauge() {{ "{sys.executable}" -m proofgauge "$@"; }}\n'
    subprocess.run(["bash", "-c", prelude + script], cwd=tmp_path, check=True, capture_output=True)
    rows = read_jsonl(tmp_path / "results.jsonl")
    assert [row["accepted"] for row in rows if not row.get("unanswered")] == [True]
