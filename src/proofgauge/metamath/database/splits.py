"""Train, valid and test for a database's theorems, with no statement in two of them."""

import hashlib
import re
import zlib
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

from proofgauge.core import InputError
from proofgauge.core.files.source import read_source
from proofgauge.metamath.database.model import Database

# Of each of valid and test: about 1,000 theorems of set.mm.
HELD_OUT = 0.0265
VARIANT = re.compile(r"(?<=.)(?:(?:ALTV?|OLD|VD|ALTN|OLDN)\d*)+$")
# Where users' lists leave out a theorem that states the same as one of theirs.
DUPLICATE = "duplicate"


def canonical(database: Database, assertion: int, with_hypotheses: bool = True) -> str:
    """The same whatever its variables are called and its hypotheses' order. `$d` is ignored."""
    types = dict(database.formula(f).split()[::-1] for f in database.floatings(assertion))
    conclusion = database.formula(assertion).split()
    shown = dict.fromkeys(symbol for symbol in conclusion if symbol in types)
    names = {name: f"${kind}" for name, kind in types.items()}
    names |= {name: f"{names[name]}{n}" for n, name in enumerate(shown)}
    given = database.essentials(assertion) if with_hypotheses else []
    hypotheses = [formula.split() for formula in set(map(database.formula, given))]

    def spelled(symbols: Sequence[str]) -> str:
        return " ".join([names.get(symbol, symbol) for symbol in symbols])

    # A variable that only hypotheses have is named by where it stands in them.
    for _ in range(2 if hypotheses and len(shown) < len(types) else 0):
        places = defaultdict(list)
        for symbols, text in zip(hypotheses, map(spelled, hypotheses), strict=True):
            for place, symbol in enumerate(symbols):
                if symbol in types and symbol not in shown:
                    places[symbol].append((text, place))
        names |= {name: f"${zlib.crc32(repr(sorted(at)).encode())}" for name, at in places.items()}
    return " $ ".join([spelled(conclusion), *sorted(map(spelled, hypotheses))])


def _drawn_from(database: Database, assertion: int) -> str:
    """The text whose hash decides its split. Any change to it moves theorems between splits."""
    types = dict(database.formula(f).split()[::-1] for f in database.floatings(assertion))
    hypotheses = [database.formula(e).split() for e in database.essentials(assertion)]
    names: dict[str, str] = {}

    def named(symbols: Sequence[str]) -> str:
        for symbol in symbols:
            if symbol in types and symbol not in names:
                names[symbol] = f"${types[symbol]}{len(names)}"
        return " ".join([names.get(symbol, symbol) for symbol in symbols])

    def outline(symbols: Sequence[str]) -> list[str]:
        return [names.get(symbol) or ("$" if symbol in types else symbol) for symbol in symbols]

    formulas = [named(database.formula(assertion).split())]
    while hypotheses:
        # Names that are given already tell apart hypotheses that look alike.
        hypotheses.sort(key=outline, reverse=True)
        count = len(names)
        while hypotheses and len(names) == count:
            formulas.append(named(hypotheses.pop()))
    return " $ ".join([formulas[0], *sorted(set(formulas[1:]))])


def _split_at(share: float, held_out: float) -> str:
    return "test" if share >= 1 - held_out else "valid" if share >= 1 - 2 * held_out else "train"


def drawn(
    database: Database, keys: Mapping[int, str], by_position: bool, held_out: float
) -> dict[int, str]:
    """A theorem follows an earlier one of its statement, or else of its name without `ALT` and the
    like. So what is added to the end of a database changes no split by hash."""
    by_key: dict[str, str] = {}
    by_stem: dict[str, str] = {}
    splits = {}
    for rank, (theorem, key) in enumerate(keys.items()):
        stem = VARIANT.sub("", database.label(theorem))
        draw = int.from_bytes(
            hashlib.sha256(_drawn_from(database, theorem).encode()).digest()[:4]
        ) / (1 << 32)
        own = _split_at(rank / len(keys) if by_position else draw, held_out)
        splits[theorem] = by_key.setdefault(key, by_stem.get(stem, own))
        by_stem.setdefault(stem, splits[theorem])
    return splits


def listed(database: Database, keys: Mapping[int, str], lists: Sequence[str]) -> dict[int, str]:
    """Each list is `SPLIT=FILE`. What none names is train."""
    splits: dict[int, str] = {}
    for one in lists:
        split, _, name = one.partition("=")
        if not split or not name:
            raise InputError(f"--labels takes SPLIT=FILE, such as test=labels.txt, not {one!r}")
        for number, line in enumerate(read_source(Path(name)).text.splitlines(), 1):
            for label in line.partition("#")[0].replace(",", " ").split():
                if (theorem := database.theorem(label)) is None:
                    raise InputError(f"the database has no theorem {label[:60]!r}", name, number)
                if splits.setdefault(theorem, split) != split:
                    raise InputError(f"{label} is in {splits[theorem]} already", name, number)
        if split not in splits.values():
            raise InputError("it names no theorem", name)
    held = [theorem for theorem, split in splits.items() if split != "train"]
    taken = {keys.get(theorem) for theorem in held}
    stems = {VARIANT.sub("", database.label(theorem)) for theorem in held}
    for theorem, key in keys.items():
        is_twin = key in taken or VARIANT.sub("", database.label(theorem)) in stems
        splits.setdefault(theorem, DUPLICATE if is_twin else "train")
    return splits
