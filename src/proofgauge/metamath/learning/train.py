"""`train` on Metamath tasks."""

import logging
import random
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from proofgauge.core import InputError, Task
from proofgauge.core.errors import needing_extra
from proofgauge.core.options.checking import LocalOptions
from proofgauge.metamath.database.model import Database
from proofgauge.metamath.learning.folder import require_related
from proofgauge.metamath.learning.synthetic import synthetic_in
from proofgauge.metamath.learning.training_split import TrainingSplit
from proofgauge.models.pretrained import identity_of
from proofgauge.models.record import (
    MODEL_FORMAT,
    Record,
    digests_of,
    mark_of_statement,
    read_record,
)
from proofgauge.training.options import TrainOptions
from proofgauge.training.run import in_words, is_trained, training_run

log = logging.getLogger("proofgauge")
USES: dict[str | None, str] = {
    "generator": "mm synth TASKS -n 1000",
    "refactor": "mm refactor DATABASE",
}


@dataclass(frozen=True)
class Plan:
    split: TrainingSplit
    how: TrainOptions
    # Databases of synthetic theorems, with the place that each theorem stands at in training.
    synthetic: Sequence[tuple[Database, dict[int, int]]]
    base: Record | None
    jobs: int | None

    @cached_property
    def searched(self) -> list[int]:
        """The theorems of the model's own searches, in their order."""
        split = "test" if self.how.transductive else "train"
        if not (theorems := self.split.in_split(split)):
            raise InputError(f"no task is in the split {split!r}")
        random.Random(self.how.seed).shuffle(theorems)
        return [theorems[n % len(theorems)] for n in range(self.how.searches or 0)]

    @property
    def train_theorems(self) -> Sequence[int]:
        """Beside the model's own searches, a sample of the library is enough."""
        theorems = self.split.train_theorems
        count = min(len(theorems), 3 * (self.how.searches or len(theorems)))
        return sorted(random.Random(self.how.seed).sample(theorems, count))


def train(
    tasks: Sequence[Task], source: str, folder: Path, how: TrainOptions, options: LocalOptions
) -> None:
    split = TrainingSplit.of_tasks(tasks, source, options.project)
    databases = [Database(path) for path in how.synthetic]
    synthetic = [(database, synthetic_in(database, split)) for database in databases]
    plan = Plan(split, how, synthetic, _base_of(how, split), options.jobs)
    settings = {
        **how.settings,
        "base": how.base and identity_of(how.base),
        "tasks": split.digest,
        "synthetic": [database.sha256[:16] for database in databases],
    }
    if is_trained(folder, settings):
        return
    if how.method == "gpt-f":
        with needing_extra("local", "training"):
            from proofgauge.metamath.learning.train_decoder import train_model
    elif how.method == "refactor":
        with needing_extra("train", "training"):
            from proofgauge.metamath.learning.train_marker import train_model
    else:
        from proofgauge.metamath.learning.train_networks import train_model
    with training_run(folder, settings) as run:
        files, measures = train_model(plan, run)

        def marks(theorems: Sequence[int], earlier: Sequence[str]) -> list[str]:
            own = (mark_of_statement(split.database.statement(theorem)) for theorem in theorems)
            return sorted({*own, *earlier})

        base = plan.base or Record(format=MODEL_FORMAT, settings={}, trained_on=[])
        searched = plan.searched if how.searches else []
        record = Record(
            format=MODEL_FORMAT,
            settings=settings,
            trained_on=marks(
                [*split.train_theorems, *([] if how.transductive else searched)], base.trained_on
            ),
            searched=marks(searched if how.transductive else [], base.searched),
            valid_loss=next(iter(measures.values()), None),
            database=split.database.sha256,
            split=split.digest,
            files=digests_of(files),
        )
        run.finish(record)
    if measures:
        log.info("On the valid split: %s.", in_words(measures))
    use = USES.get(how.method, "run TASKS --prover best-first")
    log.info("Use it as in: proofgauge %s --model %s -o OUTPUT", use, folder)


def _base_of(how: TrainOptions, split: TrainingSplit) -> Record | None:
    record = read_record(Path(how.base)) if how.base else None
    is_ours = record is not None and record.objective == how.method
    if how.base and not is_ours and (record or how.method != "gpt-f"):
        raise InputError(f"it is no model that `train --method {how.method}` made", how.base)
    if record and how.base:
        require_related(Path(how.base), record, split.database)
        held = {mark_of_statement(split.database.statement(t)) for t in split.held_out}
        if seen := held.intersection(record.trained_on):
            raise InputError(
                f"it was trained on {len(seen)} of the theorems that are held out here", how.base
            )
    return record
