"""Rows that are not one JSON object a line: a JSON array, indented objects, or CSV."""

import ast
import csv
import io
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

from proofgauge.core.errors import InputError
from proofgauge.core.files.spelling import Field, Fields

Numbered = Iterator[tuple[int, Any]]
# Blanks, comments, and the code fence of a chat.
FILLER = re.compile(r"(?:\s|//.*|```.*)*")
# How far down the names of the columns may stand, below a title.
TITLE_ROWS = 10
_DECODER = json.JSONDecoder(parse_constant=lambda _: None)


def rows_in(text: str, path: Path, fields: Fields) -> Numbered:
    """Each with the line on which it starts."""
    start = _past_filler(text, 0)
    is_json = text[start : start + 1] in ("[", "{", "")
    return _json_rows(text, path) if is_json else _csv_rows(text, path, fields)


def _past_filler(text: str, position: int) -> int:
    found = FILLER.match(text, position)
    return found.end() if found else position


def value_at(text: str, start: int) -> tuple[Any, int]:
    """A JSON value and its end. It may have NaN, and a comma after a last item."""
    while True:
        try:
            return _DECODER.raw_decode(text, start)
        except json.JSONDecodeError as error:
            # Pythons differ in whether they point at the comma or at the bracket.
            comma = text.rfind(",", start, error.pos + 1)
            if comma < 0 or not re.compile(r",\s*[]}]").match(text, comma):
                raise
            if text[comma + 1 : error.pos].strip():
                raise
            text = f"{text[:comma]} {text[comma + 1 :]}"


def _json_rows(text: str, path: Path) -> Numbered:
    position, line, counted_to, is_in_array = 0, 1, 0, False
    while (position := _past_filler(text, position)) < len(text):
        line, counted_to = line + text.count("\n", counted_to, position), position
        if text[position] in (",]" if is_in_array else "["):
            is_in_array = text[position] != "]"
            position += 1
            continue
        try:
            row, position = value_at(text, position)
        except json.JSONDecodeError as error:
            cause = f"not JSON: {error.msg}, column {error.colno}"
            raise InputError(cause, path, error.lineno) from None
        except (RecursionError, ValueError):
            raise InputError("the row is nested too deeply, or too large", path, line) from None
        yield line, row
    if is_in_array:
        raise InputError("the array is not closed: the file may be cut short", path, line)


def _records(text: str, delimiter: str, spaced: bool) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(
        io.StringIO(text), delimiter=delimiter, skipinitialspace=spaced, strict=True
    )
    line = 1
    try:
        for cells in reader:
            if any(map(str.strip, cells)) and not (len(cells) == 1 and cells[0][:3] == "```"):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise csv.Error(str(error), line) from None


def _heading(text: str, path: Path, fields: Fields) -> tuple[int, str]:
    """The line that names the most fields, and what separates them there."""
    choices = [(0, 0, "")]
    for delimiter in ",;\t":
        with suppress(csv.Error):
            for line, cells in islice(_records(text, delimiter, True), TITLE_ROWS):
                choices.append((sum(bool(fields.get(cell)) for cell in cells), -line, delimiter))
    known, line, delimiter = max(choices)
    if not known:
        raise InputError("not JSON, and not CSV with a row that names its fields", path, 1)
    return -line, delimiter


def _csv_rows(text: str, path: Path, fields: Fields) -> Numbered:
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    first, delimiter = _heading(text, path, fields)
    # A proof's own indentation must stay, unless the names too have a space before them.
    spaced = f"{delimiter} " in text.split("\n", first)[first - 1]
    records = (record for record in _records(text, delimiter, spaced) if record[0] >= first)
    try:
        names = [name.strip() for name in next(records)[1]]
        while not names[-1]:
            names.pop()
        columns = [fields.get(name) or Field(name, True, False, True) for name in names]
        if twice := [name for name in names if fields.get(name) and names.count(name) > 1]:
            raise InputError(f"two columns are named `{twice[0]}`", path, first)
        for line, cells in records:
            if len(cells) < len(names) or any(map(str.strip, cells[len(names) :])):
                cause = f"the row has {len(cells)} cells for {len(names)} columns"
                raise InputError(f"{cause}: quote each cell that holds {delimiter!r}", path, line)
            yield line, dict(_values(columns, cells))
    except csv.Error as error:
        raise InputError(f"not CSV: {error.args[0]}", path, error.args[1]) from None


def _values(columns: list[Field], cells: list[str]) -> Iterator[tuple[str, object]]:
    for column, cell in zip(columns, cells, strict=False):
        if column.name in ("id", "task_id", "name", "split"):
            cell = cell.strip()
        if cell:
            yield column.name, cell if column.is_text else _typed(cell.strip())
        elif column.name == "header":
            # With none at all, a benchmark's row would get the default one.
            yield column.name, ""
        elif column.is_required:
            yield column.name, None if column.is_nullable else ""


def _typed(cell: str) -> object:
    """As JSON, a spreadsheet or pandas writes it."""
    for parse in (json.loads, ast.literal_eval):
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            value = parse(cell.lower() if cell.lower() in ("true", "false") else cell)
            value = int(value) if isinstance(value, float) and value.is_integer() else value
            return json.loads(json.dumps(value))
    return cell
