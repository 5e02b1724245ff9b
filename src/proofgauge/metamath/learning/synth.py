"""`mm synth`."""

import logging
import tempfile
from collections.abc import Sequence
from pathlib import Path

from proofgauge.core import InputError, Task
from proofgauge.core.counting import counted
from proofgauge.core.files.jsonl import write_whole
from proofgauge.core.progress import progress
from proofgauge.metamath import _native
from proofgauge.metamath.database import splits
from proofgauge.metamath.database.model import open_database
from proofgauge.metamath.database.selection import protect
from proofgauge.metamath.database.tasks import keys_of
from proofgauge.metamath.learning.folder import load_network
from proofgauge.metamath.learning.synthetic import Kind, TheoremFilter, candidates, synthesise
from proofgauge.metamath.learning.training_split import TrainingSplit
from proofgauge.models.record import read_record

log = logging.getLogger("proofgauge")


def synth(
    source: Path,
    tasks: Sequence[Task] | None,
    output: Path,
    count: int,
    kinds: Sequence[Kind],
    model: Path | None,
    seed: int,
    project: Path | None = None,
) -> None:
    if count < 1:
        raise InputError(f"-n must be at least 1, not {count}")
    kinds = list(dict.fromkeys(kinds))
    if model and "forward" not in kinds:
        raise InputError("--model is for --kind forward")
    split = _split_of(source, tasks, project)
    protect(output, split.database, source)
    network = _generator(model, split) if model else None
    theorems = []
    with tempfile.TemporaryDirectory() as folder, progress("Making theorems", count) as advance:
        theorem_filter = TheoremFilter(split, Path(folder) / "draft.mm")
        for rank, kind in enumerate(kinds):
            share = len(range(rank, count, len(kinds)))
            theorems += synthesise(
                theorem_filter, candidates(split, kind, network, seed), share, advance
            )
    if len(theorems) < count:
        log.warning("The database gave only %s.", counted(len(theorems), "new theorem"))
    write_whole(output, theorem_filter.database_with(theorems))
    log.info("Wrote %s with %s at its end.", output, counted(len(theorems), "synthetic theorem"))


def _split_of(source: Path, tasks: Sequence[Task] | None, project: Path | None) -> TrainingSplit:
    """A database is split as `extract` splits it by default."""
    if tasks is not None:
        return TrainingSplit.of_tasks(tasks, str(source), project)
    database = open_database(source)
    drawn = splits.drawn(database, keys_of(database), False, splits.HELD_OUT)
    return TrainingSplit.of(database, drawn, set(drawn))


def _generator(folder: Path, split: TrainingSplit) -> _native.Network:
    record = read_record(folder)
    if record is None or record.objective != "generator":
        raise InputError("it is no model that `train --method generator` made", folder)
    if record.split != split.digest:
        raise InputError("it was trained on another database or split than this", folder)
    return load_network(folder, record, split.database)
