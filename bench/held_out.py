"""Draws theorems of Lean's own library by seed, from the modules of one split."""

import random
from contextlib import closing

import msgspec

from proofgauge import Task
from proofgauge.core.splits import split_of_file
from proofgauge.core.task import with_unique_ids
from proofgauge.lean.checking.backend import WorkerBackend
from proofgauge.lean.checking.config import CheckConfig
from proofgauge.lean.extraction.theorems import extract_modules
from proofgauge.lean.toolchain.modules import toolchain_modules
from proofgauge.lean.toolchain.workspace import open_workspace


def draw(split: str, count: int, per_module: int, seed: int) -> list[Task]:
    """The limit for each module keeps a few long and repetitive files from deciding the score."""
    chance, tasks = random.Random(seed), []
    with closing(WorkerBackend(open_workspace(None), CheckConfig())) as checker:
        modules = [
            module
            for module in toolchain_modules(checker.workspace.toolchain, "Init")
            if split_of_file(module.name) == split and "theorem " in module.path.read_text("utf-8")
        ]
        chance.shuffle(modules)
        for extraction in extract_modules(checker, modules):
            written = [task for task in extraction.tasks if not task.tags]
            tasks += chance.sample(written, min(per_module, len(written)))
            if len(tasks) >= count:
                break
    return [msgspec.structs.replace(t, split=split) for t in with_unique_ids(tasks[:count])]
