import hashlib
import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Annotated, Any, Literal

import msgspec

from proofgauge.core.files.spelling import iso_date
from proofgauge.core.model import after_reasoning
from proofgauge.core.text import encoded

TASK_FORMAT = 1
# What a definition that fills a hole must be. See docs/holes.md.
DefinitionRule = Literal["program", "answer", "any"]


class Source(msgspec.Struct, frozen=True):
    """Stands for a header: the first `offset` characters of a file."""

    path: str
    sha256: str
    offset: Annotated[int, msgspec.Meta(ge=0)]


class DatabaseFile(msgspec.Struct, frozen=True):
    """The Metamath database of which a task's `id` names a theorem."""

    path: str
    sha256: str


class Created(msgspec.Struct, frozen=True):
    """When git first saw it. What is not committed has a date alone."""

    commit: str | None = None
    date: str | None = None

    def __post_init__(self) -> None:
        if self.date is not None:
            msgspec.structs.force_setattr(self, "date", iso_date(self.date))


class Premises(msgspec.Struct, frozen=True):
    """How many constants a theorem and its proof use, or only whether any.

    `cross_file` counts those of other files of its own library.
    """

    in_file: int | bool | None = None
    cross_file: int | bool | None = None
    total: int | None = None


def _bucket(name: str, size: int, limits: tuple[int, ...], unit: str) -> str:
    """Numbered, so that they sort."""
    rank = sum(size > limit for limit in limits)
    span = f"up to {limits[rank]:,}" if rank < len(limits) else f"over {limits[-1]:,}"
    return f"{name} {rank + 1}: {span} {unit}"


class Task(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """Asks to fill the holes of `statement` after the source before it, for a proof of a Metamath
    theorem, or for an edit of files. The usual statement is one theorem."""

    id: str
    statement: str = ""
    header: str = ""
    source: Source | None = None
    definition_rule: DefinitionRule | None = None
    # By the name of the hole. No prover is shown them.
    official_answers: dict[str, str] | None = None
    allow_disproof: bool = False
    reference: str | None = None
    split: str | None = None
    tags: list[str] | dict[str, Any] | None = None
    informal: str | None = None
    toolchain: str | None = None
    project: str | None = None
    module: str | None = None
    line: int | None = None
    options: dict[str, bool | int | str] | None = None
    created: Created | None = None
    file_created: Created | None = None
    premises: Premises | None = None
    instruction: str | None = None
    # Each file's text at `commit`, which is before the edit. A new file has None.
    files: dict[str, str | None] | None = None
    repository: str | None = None
    commit: str | None = None
    database: DatabaseFile | None = None
    # Other names by which predictions may know it.
    aliases: tuple[str, ...] = ()

    @property
    def library(self) -> str:
        """Tasks can share work only if this is the same."""
        source = self.source and self.source.sha256
        return repr(
            (self.module or "", self.options or {}, source, self.database, self.files and self.id)
        )

    @property
    def date(self) -> str | None:
        return self.created.date[:10] if self.created and self.created.date else None

    @property
    def digest(self) -> str:
        """Changes with whatever could change an attempt or a verdict."""
        context = (self.source.sha256, self.source.offset) if self.source else self.header
        shown = (self.statement, self.informal, self.reference)
        edit = (self.instruction, self.files, self.commit) if self.instruction is not None else ()
        theorem = (self.database.sha256, self.id) if self.database else ()
        rules = (self.definition_rule, self.official_answers or None, self.allow_disproof)
        parts = (context, *shown, self.module, self.options or {}, *edit, *theorem)
        parts += rules if any(rules) else ()
        return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:16]

    @property
    def mark(self) -> str:
        """Tells it from other tasks of its name, by what it states."""
        stated = " ".join(f"{self.header} {self.statement}".split())
        return hashlib.sha256(encoded(stated)).hexdigest()[:8]

    @property
    def labels(self) -> tuple[str, ...]:
        """The tags as a report shows them, and for a library's theorem miniCTX's breakdowns."""
        if not isinstance(self.tags, dict):
            return (*(self.tags or ()), *self._breakdowns())
        listed = {key: v if isinstance(v, list) else [v] for key, v in self.tags.items()}
        tags = (f"{key}: {value}" for key, values in listed.items() for value in values)
        return (*tags, *self._breakdowns())

    def _breakdowns(self) -> Iterator[str]:
        if self.premises is None:
            return
        context = self.source.offset if self.source else len(self.header)
        yield _bucket("context", context, (4_000, 16_000, 64_000), "characters")
        if self.reference:
            lines = self.reference_proof.count("\n") + 1
            yield _bucket("proof", lines, (2, 5, 10), "lines")
        if None not in (uses := (self.premises.in_file, self.premises.cross_file)):
            kinds = [
                kind for kind, count in zip(("in-file", "cross-file"), uses, strict=True) if count
            ]
            yield f"premises: {' and '.join(kinds) or 'neither'}"

    def is_repeated_by(self, answer: str, openings: Iterable[str]) -> bool:
        """Whether the answer has the reference's proof after one of `openings`, spacing aside."""
        proof, code = ("".join(t.split()) for t in (self.reference_proof, after_reasoning(answer)))
        return bool(proof) and any(f"{start}{proof}```" in f"```{code}```" for start in openings)

    @property
    def reference_proof(self) -> str:
        return re.sub(r"\A\s*(:=\s*)?(by\s+)?", "", self.reference or "").strip()

    @property
    def file(self) -> str | None:
        """Tasks that share one are not independent evidence."""
        return self.module or (
            self.source.path if self.source else min(self.files or (), default=None)
        )


def task_row(task: Task) -> dict[str, object]:
    header = {} if task.source or task.files or task.database else {"header": task.header}
    return {"format": TASK_FORMAT, **msgspec.to_builtins(task), **header}


def with_unique_ids(tasks: Iterable[Task]) -> Iterator[Task]:
    """Later tasks of one name become `name#2`, `name#3` and so on."""
    uses: Counter[str] = Counter()
    for task in tasks:
        name = task.id
        while uses[name]:
            uses[task.id] += 1
            name = f"{task.id}#{uses[task.id]}"
        uses[name] += 1
        yield task if name == task.id else msgspec.structs.replace(task, id=name)
