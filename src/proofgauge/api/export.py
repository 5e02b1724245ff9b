"""`export`: a results file whose report is the run's."""

import logging
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import msgspec

from proofgauge.core import Prices, Result
from proofgauge.core.counting import counted
from proofgauge.core.edit import Control
from proofgauge.core.files.jsonl import write_rows
from proofgauge.core.files.outputs import Kind, refuse_to_overwrite
from proofgauge.runs.rows import in_brief, unchecked
from proofgauge.runs.store import RunStore, open_run

log = logging.getLogger("proofgauge")


def _rows(store: RunStore) -> Iterator[Result]:
    tasks, samples = store.tasks(), store.about("samples")
    whole = {
        "planned_rows": len(tasks) * samples,
        "prover": in_brief(store.about("settings")),
        "prices": msgspec.convert(store.about("prices"), Prices | None),
        "panel": tuple(store.about("panel") or ()),
        "votes_each": store.about("votes"),
    }
    if left_out := store.about("left_out_tasks"):
        whole["left_out_tasks"] = left_out
    controls: defaultdict[str, list[Control]] = defaultdict(list)
    for control in store.controls():
        controls[control.task_id].append(control)
    for name, labels in tasks.items():
        stored = {row.sample: row for row in store.results_of(name, labels)}
        for sample in range(samples):
            row = stored.get(sample)
            if row is None:
                row = unchecked(name, labels, sample, "the run has not reached this sample")
                spent = store.spent((name, sample))
                row = msgspec.structs.replace(row, usage=spent if spent.calls else None)
            yield msgspec.structs.replace(row, **whole, controls=tuple(controls.pop(name, ())))


def export(folder: Path, output: Path) -> int:
    """Gives the number of samples that have no verdict."""
    refuse_to_overwrite(output, Kind.RESULTS)
    missing = 0

    def counting(row: Result) -> Result:
        nonlocal missing
        missing += row.lacks_verdict
        return row

    with open_run(folder) as store:
        write_rows(output, map(counting, _rows(store)))
    if missing:
        log.warning("The run has %s with no verdict yet.", counted(missing, "sample"))
    return missing
