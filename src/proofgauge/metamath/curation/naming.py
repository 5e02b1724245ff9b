"""The label and the comment of a new lemma, in set.mm's manner."""

import itertools
import logging
import re
from contextlib import suppress
from datetime import date

from proofgauge.core import InputError
from proofgauge.core.text import decoded
from proofgauge.metamath import _native
from proofgauge.metamath.curation.terms import Terms
from proofgauge.metamath.database.model import Database

log = logging.getLogger("proofgauge")
MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
LONGEST_STEM = 12
CONTRIBUTOR = "proofgauge"
# Web pages are named after labels: `metamath` has pages of its own, and Windows has devices. And
# `verify markup` wants no `_`, and "discouraged" marks on an old or alternative version.
UNFIT = re.compile(r"(?i:^mm|^(con|prn|aux|nul|com\d|lpt\d)$)|_|(OLD|ALT)$")


class Names:
    """New labels differ from every word of the database, even if case is ignored."""

    def __init__(self, database: Database) -> None:
        self._text = database.native.text(0)
        declared = b" ".join(re.findall(rb"\$[cv]\s[^$]*", self._text)).decode().split()
        labels = map(database.label, range(len(database.kinds)))
        self._taken = {word.lower() for word in itertools.chain(declared, labels)}

    def is_free(self, label: str, hypotheses: int) -> bool:
        # `verify markup` wants `axfoo` to state what `ax-foo` does.
        twin = f"ax-{label[2:]}" if label.startswith("ax") else label
        wanted = [label, twin, *(f"{label}.{n + 1}" for n in range(hypotheses))]
        return self._taken.isdisjoint(map(str.lower, wanted))

    def take(self, label: str, hypotheses: int) -> None:
        self._taken |= {label.lower(), *(f"{label.lower()}.{n + 1}" for n in range(hypotheses))}

    def label_for(self, terms: Terms, term: int, stated: _native.Stated) -> str:
        """After the latest assertion that it cites, which says most."""
        stem = terms.database.label(max(terms.labels(term)))
        stem = re.sub(r"^ax-|^df-|_", "", stem)[:LONGEST_STEM].rstrip(".-")
        suffix = {"Deduction": "d", "Inference": "i"}.get(_form_of(stated), "")
        stem = stem.removesuffix(suffix) + suffix
        stem = f"l{stem}" if not stem or stem.lower().startswith("mm") else stem
        joint = "a" if stem[-1].isdigit() else ""
        labels = (f"{stem}{joint}{n}" if n > 1 else stem for n in itertools.count(1))
        return next(
            label
            for label in labels
            if self.is_free(label, len(stated.hypotheses)) and not UNFIT.search(label)
        )


def _form_of(stated: _native.Stated) -> str:
    found = re.match(r"\S+ \( (\S+) -> ", stated.conclusion)
    if found and stated.conclusion.split().count(found[1]) == 1:
        return "Deduction"
    return "Inference" if stated.hypotheses else "Theorem"


def comment_for(terms: Terms, term: int, stated: _native.Stated, credit: str) -> str:
    latest_first = sorted(set(terms.labels(term)), reverse=True)
    *others, last = (f"~ {terms.database.label(label)}" for label in latest_first)
    what = f"combining {' , '.join(others)} and {last}" if others else f"repeating {last}"
    return f"{_form_of(stated)} {what} .  {credit}"


def credit_for(database: Database, contributor: str, day: date | None) -> str:
    """By default it is dated no later than the database's version, as `verify markup` demands."""
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9 .'&-]{0,59}", contributor):
        raise InputError(
            "--contributor must be a name of up to 60 ASCII letters, digits and spaces"
        )
    version = date.max
    head = decoded(database.native.text(0)[:300])
    with suppress(ValueError):
        if found := re.search(r"Version of (\d{1,2})-(\w+)-(\d{4})", head):
            version = date(int(found[3]), MONTHS.index(found[2]) + 1, int(found[1]))
    if (day := day or min(date.today(), version)) > version:
        log.warning('For `verify markup`, bring the "Version of" line of the output up to --date.')
    when = f"{day.day}-{MONTHS[day.month - 1]}-{day.year}"
    return f"(Contributed by {' '.join(contributor.split())}, {when}.)"
