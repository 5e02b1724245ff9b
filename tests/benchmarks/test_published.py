"""Whole benchmarks, if PROOFGAUGE_BENCHMARKS names a folder with their checkouts."""

import os
from pathlib import Path

import pytest
from helpers import read_jsonl

from proofgauge import load_tasks
from proofgauge.benchmarks import read_tasks

FILES = ("data/minictx/*.jsonl", "data/minif2f.jsonl", "dataset*/*.jsonl", "benchmark/*.jsonl")
FOLDER = os.environ.get("PROOFGAUGE_BENCHMARKS")
pytestmark = pytest.mark.skipif(not FOLDER, reason="PROOFGAUGE_BENCHMARKS is not set")


def test_every_row_of_every_file_is_a_task():
    paths = [path for pattern in FILES for path in Path(FOLDER).glob(f"*/{pattern}")]
    assert paths
    for path in paths:
        tasks = load_tasks(path)
        assert len({task.id for task in tasks}) == len(read_jsonl(path)), path
        assert not [task.id for task in tasks if (task.informal or "").startswith("/-")]


def test_every_putnam_file_is_a_task_of_its_name():
    (folder,) = Path(FOLDER).glob("*/lean4/src")
    assert [task.id for task in load_tasks(folder)] == sorted(p.stem for p in folder.glob("*.lean"))


@pytest.mark.parametrize(
    ("pattern", "tasks", "with_rule", "with_official"),
    [
        ("*/lean4/src", 672, 346, 346),
        ("*/lean/CombiBench", 201, 45, 45),
        ("*/specs", 7138, 7138, 0),
        ("*/datasets/verina", 190, 189, 0),
        ("*/generated", 309, 15, 0),
    ],
)
def test_benchmark_with_holes_loads_whole(pattern, tasks, with_rule, with_official):
    for folder in list(Path(FOLDER).glob(pattern)) or pytest.skip(f"there is no {pattern}"):
        found = read_tasks(folder, None, open_answers=True)
        assert len(found) == tasks
        assert sum(task.definition_rule is not None for task in found) == with_rule
        assert sum(task.official_answers is not None for task in found) == with_official
