"""A task for each theorem of a database."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress

from proofgauge.core import Task
from proofgauge.core.search import EnvFault
from proofgauge.core.task import DatabaseFile
from proofgauge.metamath.database.model import Database
from proofgauge.metamath.database.splits import canonical
from proofgauge.metamath.proving.proof_env import MetamathProofEnv

INSTANCE, NO_INSTANCE, MATHBOX = "direct instance", "no direct instance", "mathbox"


def keys_of(database: Database) -> dict[int, str]:
    """The canonical statements of the theorems that can be held out: those that are no syntax."""
    syntax = {database.formula(f).partition(" ")[0] for f in database.of_kinds("f")}
    keys = {theorem: canonical(database, theorem) for theorem in database.of_kinds("p")}
    logical = {t: key for t, key in keys.items() if key.partition(" ")[0] not in syntax}
    return logical or keys


def bare_tasks(database: Database, theorems: Iterable[int]) -> list[Task]:
    file = DatabaseFile(str(database.path.resolve()), database.sha256)
    return [Task(id=database.label(theorem), database=file) for theorem in theorems]


def tasks_of(
    database: Database, keys: Mapping[int, str], splits: Mapping[int, str]
) -> Iterator[Task]:
    file = DatabaseFile(str(database.path.resolve()), database.sha256)
    mathboxes = database.native.find("mathbox")
    first_with = {key: theorem for theorem, key in reversed(list(keys.items()))}

    def is_instance(theorem: int) -> bool:
        with suppress(EnvFault):
            return MetamathProofEnv(database, theorem).native.generalisation() is not None
        return theorem in keys and first_with[keys[theorem]] < theorem

    for theorem in database.of_kinds("p"):
        split = splits.get(theorem, "train")
        tags = [] if split == "train" else [INSTANCE if is_instance(theorem) else NO_INSTANCE]
        tags += [MATHBOX] if mathboxes is not None and theorem > mathboxes else []
        proof = " ".join(database.native.proof(theorem).split())
        yield Task(
            id=database.label(theorem),
            statement=database.statement(theorem),
            database=file,
            reference=None if theorem in database.unsound else proof,
            split=split,
            tags=tags or None,
            line=database.native.line(theorem),
        )
