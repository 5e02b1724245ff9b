"""`extract DB.mm` and `setup metamath`."""

import dataclasses
import logging
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from proofgauge.core import InputError
from proofgauge.core.counting import counted
from proofgauge.core.files.jsonl import write_rows
from proofgauge.core.files.outputs import Kind, refuse_to_overwrite
from proofgauge.core.options.extraction import ExtractOptions
from proofgauge.core.task import task_row
from proofgauge.metamath.database import splits
from proofgauge.metamath.database.model import open_database
from proofgauge.metamath.database.tasks import INSTANCE, keys_of, tasks_of

log = logging.getLogger("proofgauge")


def extract(sources: Sequence[str], output: Path, wanted: ExtractOptions) -> None:
    _require_fit(sources, wanted)
    database = open_database(Path(sources[0]))
    lists = [Path(one.partition("=")[2]) for one in wanted.labels]
    refuse_to_overwrite(output, Kind.TASKS, *map(Path, database.native.paths()), *lists)
    database.require_valid()
    if not (keys := keys_of(database)):
        raise InputError("it has no theorem, so no tasks are written", database.path)
    held_out = splits.HELD_OUT if wanted.held_out is None else wanted.held_out
    chosen = (
        splits.listed(database, keys, wanted.labels)
        if wanted.labels
        else splits.drawn(database, keys, wanted.split_by == "position", held_out)
    )
    tasks = list(tasks_of(database, keys, chosen))
    write_rows(output, map(task_row, tasks))
    sizes = Counter(task.split for task in tasks)
    log.info("Splits: %s.", ", ".join(f"{name} {size}" for name, size in sizes.most_common()))
    if instances := sum(task.split == "test" and INSTANCE in task.labels for task in tasks):
        log.info("Tagged as a direct instance: %s.", counted(instances, "test theorem"))
    if database.unsound:
        log.warning(
            "No reference is given for %s, unproved or resting on unproved ones.",
            counted(len(database.unsound), "theorem"),
        )
    log.info("Wrote %s to %s.", counted(len(tasks), "task"), output)


def _require_fit(sources: Sequence[str], wanted: ExtractOptions) -> None:
    if len(sources) > 1:
        raise InputError("extract one database at a time")
    if wanted.data:
        raise InputError("--data is for Lean. `proofgauge mm steps` writes a database's steps.")
    for name, value in dataclasses.asdict(wanted).items():
        if name not in ("split_by", "labels", "held_out") and value != getattr(
            ExtractOptions, name
        ):
            raise InputError(f"--{name.replace('_', '-')} is not for a Metamath database")
    if wanted.split_by in ("file", "date"):
        raise InputError("a database is split by statement or by position")
    if wanted.labels and (wanted.split_by or wanted.held_out is not None):
        raise InputError("--labels makes the splits: leave out --split-by and --held-out")
    if wanted.held_out is not None and not 0 <= wanted.held_out <= 0.5:
        raise InputError(f"--held-out must be from 0 to 0.5, not {wanted.held_out}")


def setup_metamath(url: str | None) -> Path:
    from proofgauge.metamath.database.download import pinned_set_mm

    return pinned_set_mm(url)
