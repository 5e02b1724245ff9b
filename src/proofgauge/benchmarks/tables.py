from collections.abc import Iterator
from pathlib import Path
from typing import Any

from proofgauge.core import InputError
from proofgauge.core.errors import needing_extra
from proofgauge.core.files.jsonl import Rows
from proofgauge.core.files.spelling import Fields


def read_table(path: Path, fields: Fields) -> Iterator[tuple[int, dict[str, Any]]]:
    """The rows of a JSON, CSV or Parquet file, each with its number."""
    if _is_parquet(path):
        yield from enumerate(map(fields.respelled, _parquet_rows(path)), 1)
        return
    with Rows(path, dict[str, Any], fields) as rows:
        yield from ((place.line, row) for place, row in rows)


def _is_parquet(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(4) == b"PAR1"


def _parquet_rows(path: Path) -> Iterator[dict[str, Any]]:
    with needing_extra("data", "a Parquet file"):
        import pyarrow.parquet
    try:
        for batch in pyarrow.parquet.ParquetFile(path).iter_batches(1024):
            yield from map(_without_nulls, batch.to_pylist())
    except (pyarrow.ArrowException, OSError) as error:
        raise InputError(f"not a whole Parquet file: {error}", path) from None


def _without_nulls(row: dict[str, Any]) -> dict[str, Any]:
    """A table gives every row every column, in nested ones too."""
    return {
        key: _without_nulls(value) if isinstance(value, dict) else value
        for key, value in row.items()
        if value is not None
    }
