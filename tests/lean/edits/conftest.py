import os

import pytest
from edited_library import make_repository
from helpers import cli

from proofgauge import load_tasks


@pytest.fixture(scope="module")
def mined(own_cache, tmp_path_factory):
    """The repository, its task file, the tasks, and what `extract` said."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(os.environ, "PROOFGAUGE_CACHE", str(own_cache))
        root = make_repository(tmp_path_factory.mktemp("repository"))
        path = root.parent / f"{root.name}.jsonl"
        said = cli("extract", root, "--edits", "-o", path).stderr
        yield root, path, load_tasks(path), said
