import pytest
from databases import LOGIC, saved
from helpers import cli

from proofgauge import Checker, load_tasks


@pytest.fixture(scope="session")
def logic_file(tmp_path_factory):
    folder = tmp_path_factory.mktemp("logic")
    cli("extract", saved(folder, LOGIC), "-o", folder / "tasks.jsonl")
    return folder / "tasks.jsonl"


@pytest.fixture(scope="session")
def logic(logic_file):
    return {task.id: task for task in load_tasks(logic_file)}


@pytest.fixture(scope="session")
def verifier():
    with Checker(backend="metamath") as checker:
        yield checker


@pytest.fixture(autouse=True)
def no_lean(monkeypatch):
    """Nothing of Metamath may look for one."""
    monkeypatch.setenv("PROOFGAUGE_LEAN", "/no/such/lean")
