"""The networks in a model's folder."""

from pathlib import Path

import msgspec
import numpy as np
import safetensors.numpy

from proofgauge.core import InputError
from proofgauge.core.files.jsonl import write_whole
from proofgauge.metamath import _native
from proofgauge.metamath.database.model import Database
from proofgauge.metamath.learning import shapes
from proofgauge.metamath.learning.migration import FORMAT_1, from_format_1
from proofgauge.metamath.learning.shapes import Weights
from proofgauge.metamath.learning.training_split import TrainingSplit
from proofgauge.models.record import Record, mark_of_statement

WEIGHTS, CITATIONS = "networks.safetensors", "citations.json"
# The share of a model's theorems, or of the database's, that the two must have in common.
LEAST_IN_COMMON = 0.5


def save_networks(folder: Path, weights: Weights, split: TrainingSplit) -> list[Path]:
    label = split.database.label
    cited = {label(theorem): list(map(label, used)) for theorem, used in split.citations}
    write_whole(folder / WEIGHTS, [safetensors.numpy.save(weights)])
    write_whole(folder / CITATIONS, [msgspec.json.encode(cited)])
    return [folder / WEIGHTS, folder / CITATIONS]


def read_weights(folder: Path) -> Weights:
    try:
        weights: Weights = safetensors.numpy.load((folder / WEIGHTS).read_bytes())
    except safetensors.SafetensorError as error:
        raise InputError(f"the model is damaged: {error}", folder / WEIGHTS) from None
    is_format_1 = "inner" in weights
    wanted = FORMAT_1 if is_format_1 else {name: one[0] for name, one in shapes.WEIGHTS.items()}
    for name, shape in wanted.items():
        found = weights.get(name)
        if found is None or found.shape != shape or found.dtype != np.float32:
            raise InputError(
                f"the model's `{name}` is missing or has another shape", folder / WEIGHTS
            )
        if not np.isfinite(found).all():
            raise InputError(f"the model is damaged: `{name}` is not finite", folder / WEIGHTS)
    return from_format_1(weights) if is_format_1 else weights


def require_related(folder: Path, record: Record, database: Database) -> None:
    """A model serves any database that has most of its theorems, such as one that has grown."""
    if record.database == database.sha256:
        return
    theorems = database.of_kinds("p")
    marks = {mark_of_statement(database.statement(theorem)) for theorem in theorems}
    common = len(marks.intersection(record.trained_on))
    if common < LEAST_IN_COMMON * min(len(theorems), len(record.trained_on)):
        raise InputError(
            f"it was trained on another database: {database.path.name} has {common} of its "
            f"{len(record.trained_on)} theorems",
            folder,
        )


def load_network(folder: Path, record: Record, database: Database) -> _native.Network:
    require_related(folder, record, database)
    try:
        cited = msgspec.json.decode((folder / CITATIONS).read_bytes(), type=dict[str, list[str]])
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise InputError(f"the model is damaged: {error}", folder / CITATIONS) from None
    places = {database.label(one): one for one in database.of_kinds("ap")}
    trained_on = set(record.trained_on)

    def was_trained_on(theorem: int) -> bool:
        """A search reads its proof, and since then its label may have gone to another theorem."""
        return record.database == database.sha256 or (
            theorem not in database.faults
            and mark_of_statement(database.statement(theorem)) in trained_on
        )

    citations = sorted(
        (theorem, [place for label in labels if (place := places.get(label, theorem)) < theorem])
        for name, labels in cited.items()
        if (theorem := places.get(name)) is not None and was_trained_on(theorem)
    )
    stats = _native.UsageStats(database.library, citations)
    return _native.Network(stats, shapes.packed(read_weights(folder)))
