"""The label and the comment of a new lemma, in set.mm's manner."""

import itertools
import logging
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date

from proofgauge.core import InputError
from proofgauge.core.text import decoded
from proofgauge.metamath import _native
from proofgauge.metamath.curation.forms import form_of
from proofgauge.metamath.curation.terms import Terms
from proofgauge.metamath.database.model import Database

log = logging.getLogger("proofgauge")
MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
ORDINALS = ("first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth")
LONGEST_LABEL = 20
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

    def label_for(self, terms: Terms, term: int, stated: _native.Stated) -> str | None:
        """None if every name that describes it is taken."""
        labels = (
            f"l{x}" if x.lower().startswith("mm") else x for x in _labels(terms, term, stated)
        )
        count = len(stated.hypotheses)
        return next((x for x in labels if self.is_free(x, count) and not UNFIT.search(x)), None)


def _is_logic(database: Database, label: int) -> bool:
    """Whether it speaks of formulas alone."""
    kinds = {database.formula(f).partition(" ")[0] for f in database.floatings(label)}
    return kinds == {database.library.formula_type}


def _only_detaches(database: Database, label: int) -> bool:
    """As `ax-mp`, `a1i` and `syl2anc` do, which bring a theorem into another form."""
    variables = {database.formula(f).split()[1] for f in database.floatings(label)}
    conclusion, *given = (
        {*database.formula(one).split()[1:]} - variables
        for one in (label, *database.essentials(label))
    )
    plain = {"(", ")", "->"}
    return bool(given) and conclusion <= plain and all(one <= {*plain, "/\\"} for one in given)


def _restated(terms: Terms, term: int, stated: _native.Stated) -> int | None:
    """The assertion of which it is just the deduction form or the inference form."""
    database, form = terms.database, form_of(stated.conclusion, stated.hypotheses)
    others = [label for label in terms.labels(term) if not _only_detaches(database, label)]
    if len(others) != 1 or form == "Theorem":
        return None
    is_deduction = form == "Deduction"
    if is_deduction and form_of(database.formula(others[0]), ()) == form:
        return None
    ours = _constants(database, stated.conclusion)[is_deduction:]
    is_its_consequent = (
        ours and _constants(database, database.formula(others[0]))[-len(ours) :] == ours
    )
    return others[0] if is_its_consequent and not _is_logic(database, others[0]) else None


def _constants(database: Database, formula: str) -> list[str]:
    return [s for s in formula.split()[1:] if s not in "()" and s not in database.variables]


def _stem(database: Database, label: int, whole: bool = False) -> str:
    """Without the suffix for its form, where the library shows that it is one."""
    name = re.sub(r"^ax-(?=.*[a-z])|[-_]", "", database.label(label))
    is_suffixed = not whole and name[-1:] in ("d", "i") and database.essentials(label)
    has_kin = any(database.has_label(name[:-1] + other) for other in {"", "d", "i"} - {name[-1:]})
    return name[:-1] if is_suffixed and has_kin and len(name) > 3 else name


def _in_order(terms: Terms, term: int, slot: int = 0) -> Iterator[tuple[int, int]]:
    """Each label after those of its first premise, with the number of the premise that it is."""
    head, children = terms.native.parts(term)
    for number, child in enumerate(children[:1], 1):
        yield from _in_order(terms, child, number)
    yield from [(head, slot)] if head >= 0 else []
    for number, child in enumerate(children[1:], 2):
        yield from _in_order(terms, child, number)


def _labels(terms: Terms, term: int, stated: _native.Stated) -> Iterator[str]:
    """The shortest first. As in the library, a number before a name counts its uses, and one
    after it is the place of a hypothesis."""
    database = terms.database
    suffix = {"Deduction": "d", "Inference": "i"}.get(
        form_of(stated.conclusion, stated.hypotheses), ""
    )
    if (source := _restated(terms, term, stated)) is not None:
        yield _stem(database, source) + suffix
    steps = list(_in_order(terms, term))
    telling = [step for step in steps if not _only_detaches(database, step[0])]
    # Logic's labels say their form in other ways than by a suffix.
    is_logic = all(_is_logic(database, label) for label, _ in steps)
    # The later an assertion, the more it says.
    latest = sorted({label for label, _ in steps})[-2:]
    few = [next(step for step in steps if step[0] == label) for label in latest]
    choices = (telling, steps, sorted(few, key=steps.index))
    for numbered, chosen, order in itertools.product((False, True), choices, (1, -1)):
        stems = (
            _stem(database, label, is_logic) + str(slot) * (numbered and slot > 1)
            for label, slot in chosen[::order]
        )
        runs = [(stem, len(list(run))) for stem, run in itertools.groupby(stems)]
        parts = [*dict.fromkeys(f"{count}{stem}" if count > 1 else stem for stem, count in runs)]
        is_plain = not any(a[-1].isdigit() and b[0].isdigit() for a, b in itertools.pairwise(parts))
        if len(chosen) > 1 and is_plain and sum(map(len, parts)) < LONGEST_LABEL:
            yield "".join(parts) + ("" if is_logic else suffix)


def _gist(database: Database, label: int) -> str:
    """The first sentence of its comment, if that is short and plain."""
    comment = " ".join(database.native.comment(label).removeprefix("$(").split())
    found = re.match(r"([A-Z][A-Za-z0-9 ,'-]{8,90})\. ", comment)
    return found[1] if found and not re.search("form|version|nference|eduction", found[1]) else ""


def comment_for(terms: Terms, term: int, stated: _native.Stated, credit: str) -> str:
    database, form = terms.database, form_of(stated.conclusion, stated.hypotheses)
    if (source := _restated(terms, term, stated)) is not None:
        relation = "Deduction form of" if form == "Deduction" else "Inference associated with"
        gist = f"{gist}.  " if (gist := _gist(database, source)) else ""
        return f"{gist}{relation} ~ {database.label(source)} .  {credit}"
    root, children = terms.native.parts(term)
    uses = [
        (f"its {ORDINALS[n]} hypothesis" if len(children) > 1 else "its hypothesis", labels)
        for n, child in enumerate(children[: len(ORDINALS)])
        if (labels := dict.fromkeys(reversed(terms.labels(child))))
    ]
    how = ", and ".join(
        f"{which} from {' and '.join(f'~ {database.label(label)}' for label in labels)} "
        for which, labels in uses
    )
    return f"Special case of ~ {database.label(root)} with {how}.  {credit}"


def credit_for(
    database: Database, contributor: str, day: date | None, deed: str = "Contributed"
) -> str:
    """By default it is dated no later than the database's version, as `verify markup` demands."""
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9 .'&-]{0,59}", contributor):
        raise InputError(
            "a contributor must be a name of up to 60 ASCII letters, digits and spaces"
        )
    version = date.max
    head = decoded(database.native.text(0)[:300])
    with suppress(ValueError):
        if found := re.search(r"Version of (\d{1,2})-(\w+)-(\d{4})", head):
            version = date(int(found[3]), MONTHS.index(found[2]) + 1, int(found[1]))
    if (day := day or min(date.today(), version)) > version:
        log.warning('For `verify markup`, bring the "Version of" line of the output up to --date.')
    when = f"{day.day}-{MONTHS[day.month - 1]}-{day.year}"
    return f"({deed} by {' '.join(contributor.split())}, {when}.)"
