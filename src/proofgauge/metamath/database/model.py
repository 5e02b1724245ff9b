"""A database, and what is worked out from it once for all its users."""

import codecs
import hashlib
import threading
from collections import OrderedDict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property, reduce
from operator import or_
from pathlib import Path

from proofgauge.core import InputError, Task
from proofgauge.metamath import _native
from proofgauge.metamath.database.reading import error_of, read, verify

DATABASES_KEPT = 4


class NoGrammar(InputError):
    pass


class Database:
    """It never changes, so threads share it. A statement is its place in the database."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.native = read(path)
        self.kinds = self.native.kinds()
        self.label, self.formula = self.native.label, self.native.formula
        self._stamps = self._stamp_files()

    def _stamp_files(self) -> list[tuple[int, int, int] | None]:
        def stamp(path: str) -> tuple[int, int, int] | None:
            with suppress(OSError):
                status = Path(path).stat()
                return status.st_ino, status.st_size, status.st_ctime_ns
            return None

        return list(map(stamp, self.native.paths()))

    @property
    def is_stale(self) -> bool:
        return self._stamps != self._stamp_files()

    @cached_property
    def sha256(self) -> str:
        """Of its files in the order of reading, with no BOM and with LF line ends."""
        digest = hashlib.sha256()
        for file in range(len(self._stamps)):
            text = self.native.text(file).removeprefix(codecs.BOM_UTF8)
            digest.update(text.replace(b"\r\n", b"\n"))
        return digest.hexdigest()

    def of_kinds(self, kinds: str) -> list[int]:
        return [statement for statement, kind in enumerate(self.kinds) if kind in kinds]

    def theorem(self, label: str) -> int | None:
        found = self.native.find(label) if label.isascii() else None
        return found if found is not None and self.kinds[found] == "p" else None

    def required(self, label: str) -> int:
        if (theorem := self.theorem(label)) is None:
            raise InputError(f"the database has no theorem {label[:200]!r}")
        return theorem

    def has_label(self, word: str) -> bool:
        return word.isascii() and self.native.find(word) is not None

    def essentials(self, statement: int) -> list[int]:
        return [one for one in self.native.hypotheses(statement) if self.kinds[one] == "e"]

    def floatings(self, statement: int) -> list[int]:
        return [one for one in self.native.hypotheses(statement) if self.kinds[one] == "f"]

    def statement(self, assertion: int) -> str:
        """All that a prover is shown of it. Other `$d` would tell the proof's dummy variables."""
        groups = sorted({" ".join(group) for group in self.native.disjoint(assertion)})
        lines = [" ".join(f"$d {group} $." for group in groups)] if groups else []
        lines += [f"{self.label(e)} $e {self.formula(e)} $." for e in self.essentials(assertion)]
        lines.append(f"{self.label(assertion)} ${self.kinds[assertion]} {self.formula(assertion)}")
        return "\n".join(lines)

    @cached_property
    def faults(self) -> dict[int, _native.Fault]:
        """For each theorem whose proof is wrong or incomplete."""
        found = ((self.theorem(fault.label), fault) for fault in verify(self.native))
        return {theorem: fault for theorem, fault in found if theorem is not None}

    def require_valid(self) -> None:
        """Proofs may be incomplete."""
        for fault in self.faults.values():
            if fault.kind != "incomplete":
                raise error_of(fault)

    @cached_property
    def variables(self) -> set[str]:
        return {self.formula(f).split()[1] for f in self.of_kinds("f")}

    @cached_property
    def _syntax_typecodes(self) -> set[str]:
        return {self.formula(f).partition(" ")[0] for f in self.of_kinds("f")} | {"wff"}

    def is_syntax(self, assertion: int) -> bool:
        return self.formula(assertion).partition(" ")[0] in self._syntax_typecodes

    def rests_on(self, dependencies: Sequence[int]) -> dict[int, int]:
        """For each assertion, a bit for each dependency that it is, or that its proof needs."""
        bits = dict.fromkeys(self.of_kinds("ap"), 0) | {
            g: 1 << n for n, g in enumerate(dependencies)
        }
        for theorem in self.of_kinds("p"):
            if theorem not in self.faults:
                cited = map(bits.__getitem__, self.native.cited(theorem))
                bits[theorem] = reduce(or_, cited, bits[theorem])
        return bits

    @cached_property
    def _dependencies(self) -> tuple[list[int], dict[int, int]]:
        """The axioms and unproved theorems, and a bit set of those for each assertion."""
        axioms = (a for a in self.of_kinds("a") if not self.label(a).startswith("df-"))
        dependencies = [*(axiom for axiom in axioms if not self.is_syntax(axiom)), *self.faults]
        return dependencies, self.rests_on(dependencies)

    def dependencies_of(self, assertions: Iterable[int]) -> set[int]:
        """The axioms and unproved theorems that they rest on. Syntax and `df-` are left out."""
        dependencies, bits = self._dependencies
        return {
            dependencies[place]
            for place in _ones(reduce(or_, map(bits.__getitem__, assertions), 0))
        }

    @cached_property
    def unsound(self) -> set[int]:
        """The theorems that are unproved, or rest on one that is."""
        if not self.faults:
            return set()
        dependencies, bits = self._dependencies
        holes = sum(
            1 << place for place, dependency in enumerate(dependencies) if dependency in self.faults
        )
        return {assertion for assertion, rests_on in bits.items() if rests_on & holes}

    def outlines(self, theorems: Iterable[int]) -> "Iterator[tuple[int, _native.Outline]]":
        """Of those whose proofs are complete, and can be read as formulas."""
        for theorem in theorems:
            with suppress(_native.Refusal):
                yield theorem, _native.outline_of(self.library, theorem)

    def step_counts(self, theorems: Iterable[int]) -> dict[int, int]:
        return {theorem: len(outline) for theorem, outline in self.outlines(theorems)}

    def prepare_for_search(self) -> None:
        """So that no search pays for what all share. Raises `NoGrammar`."""
        _ = self.library, self._dependencies

    @cached_property
    def library(self) -> _native.Library:
        """Raises `NoGrammar`."""
        try:
            return _native.Library(self.native, sorted(self.unsound))
        except _native.Refusal as refusal:
            cause = f"formulas cannot be parsed, since {refusal.args[0].cause}"
            raise NoGrammar(cause, self.path) from None


def _ones(bits: int) -> Iterator[int]:
    while bits:
        yield (place := bits.bit_length() - 1)
        bits ^= 1 << place


_lock = threading.Lock()
_opened: OrderedDict[Path, Database] = OrderedDict()


def open_database(path: Path) -> Database:
    """It is read again only if one of its files has changed."""
    with _lock:
        database = _opened.pop(path.absolute(), None)
        if database is None or database.is_stale:
            database = Database(path)
        _opened[path.absolute()] = database
        if len(_opened) > DATABASES_KEPT:
            _opened.popitem(last=False)
        return database


def database_of(task: Task, folder: Path | None = None) -> Database:
    """`folder` is where it is now, if it has moved."""
    assert task.database
    path = Path(task.database.path)
    if folder is not None:
        path = folder / path.name if folder.is_dir() else folder
    database = open_database(path)
    if database.sha256 != task.database.sha256.lower():
        raise InputError(
            f"it is not the database that task {task.id!r} was made from: "
            "extract again, or give that one as --project",
            path,
        )
    return database


def theorems_of(
    tasks: Sequence[Task], source: Path | str, folder: Path | None = None
) -> tuple[Database, dict[int, Task]]:
    if len({task.database for task in tasks}) > 1 or not tasks[0].database:
        raise InputError("its tasks must all be of one Metamath database", source)
    database = database_of(tasks[0], folder)
    try:
        return database, {database.required(task.id): task for task in tasks}
    except InputError as error:
        raise InputError(str(error), source) from None
