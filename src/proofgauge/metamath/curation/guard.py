"""The last word on a changed database. It reads both afresh, and trusts nothing that made it."""

import re
from collections.abc import Iterator
from functools import partial

from proofgauge.metamath.curation.conventions import Conventions
from proofgauge.metamath.database.model import Database
from proofgauge.metamath.database.reading import words_of


def breaches(before: Conventions, after: Conventions) -> Iterator[tuple[str, str]]:
    """A label, and what is wrong there."""
    old, new = before.database, after.database
    unproved = set(map(old.label, old.faults))
    wrong = [f for f in new.faults.values() if f.kind != "incomplete" or f.label not in unproved]
    yield from ((fault.label, words_of(fault)) for fault in wrong)
    labels = list(map(old.label, range(len(old.kinds))))
    places = [place for label in labels if (place := new.native.find(label)) is not None]
    if len(places) < len(labels) or places != sorted(places):
        yield "the database", "a statement is missing, or has moved"
    elif not wrong:
        yield from _changed_statements(old, new, places)
        yield from _new_citations(before, after, places)
        yield from _new_dependencies(before, new, places)


def _changed_statements(
    old: Database, new: Database, places: list[int]
) -> Iterator[tuple[str, str]]:
    for statement, place in enumerate(places):
        if (
            (old.kinds[statement], old.formula(statement)) != (new.kinds[place], new.formula(place))
            or [places[h] for h in old.native.hypotheses(statement)] != new.native.hypotheses(place)
            or old.native.disjoint(statement) != new.native.disjoint(place)
        ):
            yield old.label(statement), "its statement would change"
    for place in sorted(set(new.of_kinds("af")).difference(places)):
        yield new.label(place), "it would be a new axiom"


def _new_citations(
    before: Conventions, after: Conventions, places: list[int]
) -> Iterator[tuple[str, str]]:
    old, new = before.database, after.database
    origins = {place: statement for statement, place in enumerate(places)}
    for theorem in new.of_kinds("p"):
        origin = origins.get(theorem)
        if origin is not None and old.native.proof(origin) == new.native.proof(theorem):
            continue
        breach = partial(_with_label, new, theorem)
        if origin in before.frozen:
            yield breach("changes to its proof are discouraged")
        earlier = set() if origin is None else {places[c] for c in named_by(old, origin)}
        for cited in sorted(named_by(new, theorem) - earlier):
            if cited in after.discouraged and not new.is_syntax(cited):
                yield breach(f"new usage of {new.label(cited)} is discouraged")
            if after.is_foreign(cited, theorem):
                yield breach(f"{new.label(cited)} is in another mathbox")


def named_by(database: Database, theorem: int, proof: str | None = None) -> set[int]:
    """All statements that its proof, or another, refers to, with the `$f` of its variables."""
    words = re.sub(r"\$\(.*?\$\)", " ", proof or database.native.proof(theorem), flags=re.DOTALL)
    listed = map(database.native.find, words.partition(")")[0].split())
    return {*database.native.hypotheses(theorem), *(one for one in listed if one is not None)}


def respects_mathboxes(conventions: Conventions, theorem: int, proof: str) -> bool:
    """A model's substitution, or a lemma's statement, may bring in another mathbox's syntax."""
    added = named_by(conventions.database, theorem, proof) - named_by(conventions.database, theorem)
    return not any(conventions.is_foreign(one, theorem) for one in added)


def _with_label(database: Database, statement: int, cause: str) -> tuple[str, str]:
    return database.label(statement), cause


def _new_dependencies(
    before: Conventions, new: Database, places: list[int]
) -> Iterator[tuple[str, str]]:
    old, dependencies = before.database, list(before.dependencies)
    had, has = (
        old.rests_on(dependencies),
        new.rests_on([places[barred] for barred in dependencies]),
    )
    for theorem in old.of_kinds("p"):
        if gained := has[places[theorem]] & ~had[theorem]:
            for bit, barred in enumerate(dependencies):
                if gained >> bit & 1 and theorem <= before.dependencies[barred]:
                    yield old.label(theorem), f"it would come to rest on {old.label(barred)}"
