import pytest
from databases import opening, saved
from helpers import cli


@pytest.fixture(scope="session")
def library(tmp_path_factory):
    """Tasks of the propositional calculus at the start of set.mm."""
    folder = tmp_path_factory.mktemp("library")
    database = saved(folder, opening("set", 800_000))
    cli("extract", database, "--held-out", 0.1, "-o", folder / "tasks.jsonl")
    return folder / "tasks.jsonl"
