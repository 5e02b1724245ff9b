"""docs/guarantees.md tells an auditor which files to read."""

import re
from pathlib import Path

from proofgauge.lean.worker.build import SOURCES


def test_every_file_that_is_said_to_decide_exists():
    page = (Path(__file__).parents[2] / "docs" / "guarantees.md").read_text("utf-8")
    section = page.partition("## The code that decides")[2].partition("\n## ")[0]
    names = re.findall(r"`([\w/]+\.(?:lean|c|py))`", section)
    folders = (SOURCES.parents[1], SOURCES, SOURCES / "Worker")
    assert "Verifier.lean" in names
    assert [name for name in names if not any((f / name).is_file() for f in folders)] == []
