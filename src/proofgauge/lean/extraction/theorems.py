"""Makes a task of each theorem in some modules, and their training data in the same pass."""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import closing
from functools import cache, partial
from typing import TypeVar

from proofgauge.core import InputError, SetupError, Source, Task
from proofgauge.core.files.source import SourceFile, read_source
from proofgauge.core.task import Premises
from proofgauge.lean.checking.backend import WorkerBackend
from proofgauge.lean.extraction.data_folder import DataFolder
from proofgauge.lean.sandbox.limits import WorkerError, WorkerTerminated
from proofgauge.lean.toolchain.modules import Extraction, Module, as_lake_builds_it
from proofgauge.lean.toolchain.workspace import TOOLCHAIN_SCHEME, Workspace
from proofgauge.lean.worker.facts import characters_at
from proofgauge.lean.worker.headers import HeaderWalk
from proofgauge.lean.worker.nodes import Context
from proofgauge.lean.worker.process import BrokenTaskError
from proofgauge.lean.worker.protocol import Extract, Request
from proofgauge.lean.worker.replies import Extracted, Theorem

R = TypeVar("R")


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
            extracted = elaborate(checker, file, detailed=data is not None)
        except (BrokenTaskError, WorkerTerminated, WorkerError, InputError, SetupError) as error:
            return Extraction(module, failure=str(error))
        extraction = Extraction(
            module,
            list(_tasks(checker.workspace, module, source, extracted.found, is_own)),
            [(skip.name, skip.why) for skip in extracted.skipped],
        )
        if data:
            extracted.count_in_characters(source.text)
            data.store(extraction, source, extracted)
        return extraction

    jobs: list[tuple[Future[Extraction], Callable[[], Extraction]]] = [
        (Future(), partial(extract, module)) for module in modules
    ]
    checker.slots.add([[job] for job in jobs])
    jobs.reverse()
    while jobs:
        yield jobs.pop()[0].result()


def elaborate(checker: WorkerBackend, file: Context, detailed: bool) -> Extracted:
    return read_whole(checker, file, lambda text: Extract(text, detailed))


def read_whole(
    checker: WorkerBackend, file: Context, request_for: Callable[[str], Request[R]]
) -> R:
    """`request_for` takes the file's text after its imports."""
    limits = checker.config.for_contexts
    root, opening = checker.tree.root(file)
    try:
        with closing(HeaderWalk(file, opening, limits).begin(root)) as process:
            return process.request(request_for(file.text[len(opening) :]), limits).value
    finally:
        checker.tree.release(root)


def _tasks(
    workspace: Workspace,
    module: Module,
    source: SourceFile,
    theorems: list[Theorem],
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
