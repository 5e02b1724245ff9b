"""Answers that exist already: our rows, MA-ProofBench's, or a run's."""

import tempfile
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import msgspec

from proofgauge.benchmarks import ma_proofbench
from proofgauge.core import Attempt, InputError, Prices, Reply, Result, Settings, Task, Usage
from proofgauge.core.errors import in_row_terms
from proofgauge.core.files.jsonl import Place, Rows, write_rows
from proofgauge.core.files.spelling import Fields
from proofgauge.core.verdict import Generated, no_verdict
from proofgauge.runs.names import Names
from proofgauge.runs.numbering import samples_meant
from proofgauge.runs.store import RunStore, open_run


class _Prediction(msgspec.Struct):
    task_id: str | int
    text: str | None


FIELDS = Fields(_Prediction, Generated, Result, ma_proofbench.Predictions)


def _attempts(row: dict[str, Any]) -> tuple[str, list[Attempt]]:
    """One row's task, and its one or more samples."""
    if "task_id" not in row and ("raw_outputs" in row or "lean_candidates" in row):
        theirs = msgspec.convert(row, ma_proofbench.Predictions, strict=False)
        return str(theirs.id), [
            _attempt(text, theirs.details[n] if n < len(theirs.details) else {})
            for n, text in enumerate(theirs.answers())
        ]
    ours = msgspec.convert(row, _Prediction, strict=False)
    # A results file serves as predictions too. A row with no verdict may never have had a reply.
    never_asked = "accepted" in row and row["accepted"] is None and not ours.text
    return str(ours.task_id), [_attempt(None if never_asked else ours.text, row)]


def _attempt(text: str | None, row: dict[str, Any]) -> Attempt:
    if text is None:
        cause = row.get("error") or "there is no reply for this sample"
        return Attempt("", no_verdict("model_fault", cause))
    reply = Reply(text=text)
    # Other tools may use these names for something else.
    with suppress(msgspec.ValidationError):
        details = {key: row[key] for key in Reply.__struct_fields__ if row.get(key) is not None}
        reply = msgspec.convert(details | {"text": text}, Reply)
    if reply.usage.tokens and not reply.usage.calls:
        reply = msgspec.structs.replace(reply, usage=reply.usage + Usage(calls=1))
    return Attempt(text, replies=(reply,))


class Predictions:
    """Holds only places, so that a file of any size can be checked."""

    def __init__(self, rows: Rows[dict[str, Any]], shown_as: Path, names: Names) -> None:
        self._rows = rows
        self.generator: Settings = {}
        self.prices: Prices | None = None
        planned_rows = left_out = 0
        planned: dict[str, int] = {}
        answered: set[tuple[str, int]] = set()
        numbered: dict[str, list[tuple[int | None, Place, int]]] = {}
        for place, row in rows:
            # In results, such a row only keeps its task in the count.
            if row.get("unanswered") is True and "accepted" in row and not row.get("text"):
                left_out += 1
                continue
            try:
                name, attempts = _attempts(row)
                name = names.admit(name, row.get("task_digest"))
            except (msgspec.ValidationError, ValueError) as error:
                line = None if shown_as.is_dir() else place.line
                raise InputError(in_row_terms(error), shown_as, line) from None
            number = row.get("sample") if row.get("generator") and "task_id" in row else None
            number = number if isinstance(number, int) and 0 <= number < 1 << 20 else None
            if number is not None and row["text"] is not None:
                # Two files were joined, and both their samples count.
                number = None if (name, number) in answered else number
                answered.add((name, row["sample"]))
            if isinstance(row.get("generator"), dict):
                self.generator = row["generator"]
            if isinstance(row.get("planned_rows"), int):
                planned_rows = row["planned_rows"]
            if isinstance(row.get("planned_samples"), int):
                planned[name] = row["planned_samples"]
            with suppress(msgspec.ValidationError):
                self.prices = msgspec.convert(row.get("prices"), Prices | None) or self.prices
            numbered.setdefault(name, []).extend((number, place, n) for n in range(len(attempts)))
        numbered = {name: found for name, found in numbered.items() if found}
        if not numbered:
            raise InputError("there are no predictions in it", shown_as)
        self.places = _in_order(numbered, is_unfinished=False)
        present = sum(place is not None for places in self.places.values() for place in places)
        self.is_unfinished = planned_rows > present + left_out
        if self.is_unfinished:
            self.places = _in_order(numbered, is_unfinished=True)
            for name, places in self.places.items():
                wanted = min(planned.get(name) or planned_rows // len(names), 1 << 20)
                places += [None] * (wanted - len(places))

    def _place(self, name: str, sample: int) -> tuple[Place, int] | None:
        places = self.places.get(name, [])
        return places[sample] if sample < len(places) else None

    def row(self, name: str, sample: int) -> dict[str, Any]:
        return self._rows[found[0]] if (found := self._place(name, sample)) else {}

    def attempt(self, name: str, sample: int) -> Attempt:
        """One with no verdict, if there is no such sample."""
        found = self._place(name, sample)
        return _attempts(self._rows[found[0]])[1][found[1]] if found else _attempt(None, {})


def _in_order(
    numbered: dict[str, list[tuple[int | None, Place, int]]], is_unfinished: bool
) -> dict[str, list[tuple[Place, int] | None]]:
    """An unfinished `generate` has its rows as they came, and may have retried one. Its quick
    replies are no fair sample, so those that it lacks stay in the count."""
    by_number = {
        name: {number: (place, index) for number, place, index in found if number is not None}
        for name, found in numbered.items()
        if all(number is not None for number, _, _ in found)
    }
    samples: Mapping[str, Sequence[int]] = samples_meant(by_number)
    if is_unfinished and by_number:
        samples = dict.fromkeys(by_number, range(1 + max(map(max, by_number.values()))))
    return {
        name: [by_number[name].get(number) for number in samples[name]]
        if name in by_number
        else [(place, index) for _, place, index in found]
        for name, found in numbered.items()
    }


def _rows_of(store: RunStore) -> Iterator[Generated]:
    """A sample that the run has not reached stays in the count, as one with no verdict."""
    digests = store.digests()
    whole = {"generator": store.about("settings"), "prices": store.about("prices")}
    for name, labels in store.tasks().items():
        rows = {row.sample: row for row in store.results_of(name, labels)}
        about = {"task_id": name, "task_digest": digests[name], **whole}
        for sample in range(store.about("samples")):
            row = rows.get(sample)
            if row is None or not (row.is_done or row.text):
                yield Generated(**about, sample=sample, text=None)
            else:
                yield Generated(
                    **about,
                    sample=sample,
                    text=row.text,
                    reasoning=row.reasoning,
                    finish_reason=row.finish_reason,
                    usage=row.usage,
                    adjusted=row.adjusted,
                )


@contextmanager
def open_predictions(path: Path, known: Collection[str] | Names) -> Iterator[Predictions]:
    names = known if isinstance(known, Names) else Names([Task(id=name) for name in known])
    with tempfile.TemporaryDirectory() as scratch:
        file = Path(scratch, "predictions.jsonl") if path.is_dir() else path
        if path.is_dir():
            with open_run(path) as store:
                write_rows(file, _rows_of(store))
        with Rows(file, dict[str, Any], FIELDS) as rows:
            yield Predictions(rows, path, names)
