import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import TRUE, cli, write_jsonl

from proofgauge.runs.store import open_run

EXAMPLE = Path(__file__).parents[2] / "examples" / "plugin"
HARD = "theorem goal (l : List Nat) : l ++ [] = l"


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("plugin")
    source = shutil.copytree(EXAMPLE, folder / "source")
    flags = ("--quiet", "--no-deps", "--no-index", "--no-build-isolation")
    install = [sys.executable, "-m", "pip", "install", *flags, "--target", folder / "site", source]
    subprocess.run(install, check=True)
    return {"PYTHONPATH": str(folder / "site")}


def test_example_adds_a_benchmark_and_a_prover(installed, server, tmp_path):
    rows = [{"title": "comm", "puzzle": TRUE}, {"title": "nil", "puzzle": HARD}]
    tasks = write_jsonl(tmp_path / "puzzles.jsonl", rows)
    server.script = lambda exchange: exchange.say("by simp")
    flags = ("--prover", "first-fit", "--model", "m", "--base-url", server.url)
    for _ in range(2):
        cli("run", tasks, *flags, "-o", tmp_path / "run", env=installed)
    with open_run(tmp_path / "run") as store:
        found = [(row.task_id, row.text, row.accepted) for row in store.results()]
        assert store.about("settings")["prover"] == "first-fit"
    assert found == [("comm", "by omega", True), ("nil", "by simp", True)]
    assert len(server.requests) == 1


def test_row_that_a_plugin_cannot_read_is_named(installed, tmp_path):
    tasks = write_jsonl(tmp_path / "puzzles.jsonl", [{"puzzle": TRUE}])
    done = cli("convert", tasks, "-o", tmp_path / "tasks.jsonl", env=installed, status=2)
    assert "puzzles.jsonl:1: the row has no 'title'" in done.stderr


def test_broken_plugin_is_named_and_takes_no_built_in_name(tmp_path):
    (about := tmp_path / "broken-1.dist-info").mkdir()
    (about / "METADATA").write_text("Name: broken\nVersion: 1\n")
    (about / "entry_points.txt").write_text(
        "[proofgauge.provers]\nmine = gone:A\nreference = gone:B\n"
    )
    tasks = write_jsonl(
        tmp_path / "t.jsonl", [{"id": "a", "statement": TRUE, "reference": "by omega"}]
    )
    env = {"PYTHONPATH": str(tmp_path)}
    done = cli("run", tasks, "--prover", "mine", "-o", tmp_path / "mine", env=env, status=2)
    assert "the plugin mine (gone:A) cannot be loaded: ModuleNotFoundError" in done.stderr
    cli("run", tasks, "--prover", "reference", "-o", tmp_path / "ours", env=env)


PLUGIN = """
from pathlib import Path
from proofgauge import Attempt, Task

def recognises(row): return "puzzle" in row
def load(row): return Task(id=row["title"], statement=row["puzzle"])

class Mine:
    def __init__(self, setup): self.settings = {}
    def attempt(self, session, sample, generate): return Attempt("by omega")
"""


@pytest.mark.parametrize(
    ("right", "wrong", "told"),
    [
        ('"puzzle" in row', 'row["kind"]', "`recognises` of the plugin mine raised KeyError"),
        ("return Task(", "return dict(", "must give a Task, not dict"),
        (', statement=row["puzzle"]', "", "puzzles.jsonl:1: Object missing required field"),
        ("self.settings = {}", "pass", "needs `settings`"),
        ("{}", '{"file": Path()}', "needs `settings`"),
        ("{}", '{"timeout": 1}', "'timeout', whose name is taken"),
        ("{}", '{"prover": "auto"}', "'prover', whose name is taken"),
        ("def attempt", "def prove", "has no `attempt`"),
        ('Attempt("by omega")', '"by omega"', "must give Attempt(text)"),
        ('Attempt("by omega")', "Attempt(None)", "must give Attempt(text)"),
        ('Attempt("by omega")', 'generate("Prove it.")', "takes a list of turns"),
    ],
)
def test_mistake_in_a_plugin_is_explained(tmp_path, right, wrong, told):
    (about := tmp_path / "mine-1.dist-info").mkdir()
    (about / "METADATA").write_text("Name: mine\nVersion: 1\n")
    (about / "entry_points.txt").write_text(
        "[proofgauge.benchmarks]\nmine = mine\n[proofgauge.provers]\nmine = mine:Mine\n"
    )
    (tmp_path / "mine.py").write_text(PLUGIN.replace(right, wrong))
    tasks = write_jsonl(tmp_path / "puzzles.jsonl", [{"title": 1, "puzzle": TRUE}])
    env = {"PYTHONPATH": str(tmp_path)}
    done = cli("run", tasks, "--prover", "mine", "-o", tmp_path / "run", env=env, status=2)
    assert told in done.stderr
