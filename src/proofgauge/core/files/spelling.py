"""Names of fields and of splits, and dates, as people type them."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime
from types import UnionType
from typing import Any, NamedTuple, Union, get_args, get_origin

import msgspec

# As R, pandas and spreadsheets write that there is no value.
NO_VALUE = frozenset(("NA", "N/A", "n/a", "#N/A", "NaN", "nan"))
DATES = (
    "%Y-%m-%d", "%Y/%m/%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y",
    "%d %b %Y", "%d %B %Y", "%b %d, %Y", "%B %d, %Y",
)  # fmt: skip


class Field(NamedTuple):
    name: str
    is_text: bool
    is_required: bool
    is_nullable: bool

    def is_blank(self, value: object) -> bool:
        """Whether it says that there is no value, in a way that the field's type does not take."""
        if value is None:
            return not self.is_nullable
        return isinstance(value, str) and not self.is_text and value in NO_VALUE


def _folded(name: str) -> str:
    return re.sub(r"[\s_-]", "", name).casefold()


class Fields:
    """The fields that some types of row have. Of two with one name, the first counts."""

    def __init__(self, *row_types: type[msgspec.Struct]) -> None:
        self._exact: dict[str, Field] = {}
        self._by_fold: dict[str, Field] = {}
        for info in (info for one in row_types for info in msgspec.structs.fields(one)):
            is_union = get_origin(info.type) in (Union, UnionType)
            types = get_args(info.type) if is_union else (info.type,)
            field = Field(info.encode_name, str in types, info.required, type(None) in types)
            self._exact.setdefault(field.name, field)
            self._by_fold.setdefault(_folded(field.name), field)
        self._optional = {name for name, field in self._exact.items() if not field.is_required}

    def get(self, name: str) -> Field | None:
        return self._exact.get(name) or self._by_fold.get(_folded(name))

    def respelled(self, row: dict[str, Any]) -> dict[str, Any]:
        """`Header` and `Task ID` also stand as `header` and `task_id`, unless the row has those.
        An optional field that is blank is left out."""
        for key in sorted(row.keys() - self._exact.keys()):
            if (field := self.get(key)) and row.get(field.name) is None:
                row[field.name] = row[key]
        for key in row.keys() & self._optional:
            if self._exact[key].is_blank(row[key]):
                del row[key]
        return row


def usual_spellings(labels: Iterable[str]) -> dict[str, str]:
    """For each label, the commonest that differs from it only as `Test.` does from `test`."""
    uses = Counter(labels)
    plain = {name: unicodedata.normalize("NFKC", name).strip(" .").casefold() for name in uses}
    ranked = sorted(uses, key=lambda name: (uses[name], name == plain[name], name))
    usual = {plain[name]: name for name in ranked}
    return {name: usual[plain[name]] for name in uses}


def iso_date(text: str) -> str:
    """Raises `ValueError` unless it means one day."""
    if re.match(r"\d{4}-\d\d-\d\d", text):
        return text
    days = set()
    for form in DATES:
        with suppress(ValueError):
            days.add(datetime.strptime(text.strip(), form).date().isoformat())
    if len(days) != 1:
        cause = f"could be {' or '.join(sorted(days))}" if days else "is no date"
        raise ValueError(f"{text!r} {cause}: write it as YYYY-MM-DD")
    return days.pop()
