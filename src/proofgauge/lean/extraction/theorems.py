"""Makes a task of each theorem in some modules, and their training data in the same pass."""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import closing
from functools import cache, partial
from typing import Any

import msgspec

from proofgauge.core import InputError, SetupError, Source, Task
from proofgauge.core.files.source import SourceFile, read_source
from proofgauge.core.task import Premises
from proofgauge.lean.checking.backend import WorkerBackend
from proofgauge.lean.extraction.data_folder import DataFolder
from proofgauge.lean.extraction.facts import Facts, characters_at
from proofgauge.lean.sandbox.limits import WorkerError, WorkerTerminated
from proofgauge.lean.toolchain.modules import Extraction, Module, as_lake_builds_it
from proofgauge.lean.toolchain.workspace import TOOLCHAIN_SCHEME, Workspace
from proofgauge.lean.worker.headers import HeaderWalk
from proofgauge.lean.worker.nodes import Context
from proofgauge.lean.worker.process import BrokenTaskError


class _Found(msgspec.Struct):
    name: str
    start: int
    line: int
    statement: str
    reference: str
    generated: bool
    # The module of each premise, empty for the file itself.
    premises: list[str] | None


def extract_modules(
    checker: WorkerBackend, modules: Sequence[Module], data: DataFolder | None = None
) -> Iterator[Extraction]:
    """In the order given, several at a time."""
    one_lake_at_a_time = threading.Lock()
    is_own = cache(checker.workspace.has_own_module)

    def extract(module: Module) -> Extraction:
        try:
            if not module.pointer.startswith(TOOLCHAIN_SCHEME):
                with one_lake_at_a_time:
                    module = as_lake_builds_it(checker.workspace, module)
            source = read_source(module.path)
            if known := data and data.recall(module, source):
                return known
            file = Context.of(source.text, module.name, module.options)
            fields = elaborate(checker, file, detailed=data is not None)
        except (BrokenTaskError, WorkerTerminated, WorkerError, InputError, SetupError) as error:
            return Extraction(module, failure=str(error))
        found = msgspec.convert(fields["found"], list[_Found])
        extraction = Extraction(
            module,
            list(_tasks(checker.workspace, module, source, found, is_own)),
            [(skip["name"], skip["why"]) for skip in fields["skipped"]],
        )
        if data:
            facts = msgspec.convert(fields, Facts)
            facts.count_in_characters(source.text)
            data.store(extraction, source, facts)
        return extraction

    jobs: list[tuple[Future[Extraction], Callable[[], Extraction]]] = [
        (Future(), partial(extract, module)) for module in modules
    ]
    checker.slots.add([[job] for job in jobs])
    jobs.reverse()
    while jobs:
        yield jobs.pop()[0].result()


def elaborate(checker: WorkerBackend, file: Context, detailed: bool) -> dict[str, Any]:
    return read_whole(checker, file, "extract", detailed=detailed)


def read_whole(checker: WorkerBackend, file: Context, op: str, **options: bool) -> dict[str, Any]:
    limits = checker.config.for_contexts
    root, opening = checker.tree.root(file)
    try:
        with closing(HeaderWalk(file, opening, limits).begin(root)) as process:
            return process.request(
                op, limits, b"", text=file.text[len(opening) :], **options
            ).fields
    finally:
        checker.tree.release(root)


def _tasks(
    workspace: Workspace,
    module: Module,
    source: SourceFile,
    theorems: list[_Found],
    is_own: Callable[[str], bool],
) -> Iterator[Task]:
    places = characters_at(source.text, (found.start for found in theorems))
    for found in theorems:
        homes = found.premises
        yield Task(
            id=f"{module.name}:{found.name}",
            statement=found.statement,
            source=Source(module.pointer, source.sha256, places[found.start]),
            reference=found.reference,
            tags=["generated"] if found.generated else None,
            toolchain=workspace.toolchain.version,
            project=str(workspace.project) if workspace.project else None,
            module=module.name,
            line=found.line,
            options=module.options or None,
            premises=None
            if homes is None
            else Premises(homes.count(""), sum(is_own(home) for home in homes if home), len(homes)),
        )
