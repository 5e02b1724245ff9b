import shutil
from pathlib import Path

import pytest

from proofgauge import ProofgaugeError
from proofgauge.cli import curation, metamath, preparing, proving, scoring  # noqa: F401
from proofgauge.cli.app import app

DATABASE = "$c wff |- T $.\nwt $a wff T $.\nax $a |- T $.\nth $p |- T $= ax $.\n"
WRITERS = {
    "page": "report results.jsonl --html",
    "table": "report results.jsonl -o",
    **{form: f"report run results.jsonl --{form} -o" for form in ("json", "csv", "markdown")},
    "latex": "report run --latex -o",
    "results": "export run -o",
    "tasks": "convert tasks.jsonl -o",
    "minictx": "convert tasks.jsonl --to minictx -o",
    "database": "mm write db.mm -o",
    "steps": "mm steps db.mm -o",
    "lines": "mm steps db.mm --to gptf -o",
    "sizes": "mm compress db.mm -o",
}
SAME = dict.fromkeys(("json", "csv", "markdown", "latex"), "table") | {"lines": "steps"}
SLOWER = {
    "results": "check tasks.jsonl predictions.jsonl -o",
    "tasks": "extract lean:Init.Data.Bool -o",
    "findings": "audit tasks.jsonl -o",
    "database": "mm shorten db.mm -o",
}


@pytest.fixture
def folder(tmp_path, monkeypatch):
    shutil.copytree(Path(__file__).parents[1] / "data" / "format-1", tmp_path / "stored")
    monkeypatch.chdir(tmp_path / "stored")
    Path("db.mm").write_text(DATABASE)
    Path("notes").write_text("my notes\n")
    return tmp_path / "stored"


def test_each_command_replaces_its_own_kind_of_file_and_no_other(folder):
    for _ in range(2):
        for kind, line in WRITERS.items():
            assert not app([*line.split(), kind])
    others = ["notes", "predictions.jsonl", "run/run.sqlite", *WRITERS]
    before = {name: Path(name).read_bytes() for name in others}
    for kind, line in [*WRITERS.items(), *SLOWER.items()]:
        for name in (name for name in others if SAME.get(name, name) != SAME.get(kind, kind)):
            with pytest.raises(ProofgaugeError, match=r"overwrit|the run itself"):
                app([*line.split(), name])
    assert {name: Path(name).read_bytes() for name in others} == before


def test_page_and_text_cannot_share_a_file(folder):
    with pytest.raises(ProofgaugeError, match="the same file"):
        app(["report", "run", "--html", "out", "-o", "out"])
    assert not Path("out").exists()
