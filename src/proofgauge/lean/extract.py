"""Makes a task of each theorem in a toolchain's modules or in a Lake project."""

import logging
import os
import re
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import msgspec

from proofgauge.core import InputError, SetupError, Source, Task
from proofgauge.core.source import read_source
from proofgauge.lean.checker import LeanChecker
from proofgauge.lean.headers import HeaderWalk
from proofgauge.lean.limits import Ended
from proofgauge.lean.process import Broken, Fault
from proofgauge.lean.toolchain import Toolchain
from proofgauge.lean.tree import Context
from proofgauge.lean.workspace import TOOLCHAIN_SCHEME, Workspace

log = logging.getLogger("proofgauge")
Options = dict[str, bool | int | str]


@dataclass(frozen=True)
class Module:
    path: Path
    pointer: str
    name: str
    options: Options = field(default_factory=dict)


@dataclass(frozen=True)
class Extraction:
    """What became of one file. `failure` is why it could not be read at all."""

    module: Module
    tasks: list[Task] = field(default_factory=list)
    skipped: list[tuple[str, str]] = field(default_factory=list)
    failure: str | None = None


class _Found(msgspec.Struct):
    name: str
    start: int
    line: int
    statement: str
    reference: str
    generated: bool


class _LakeSetup(msgspec.Struct):
    name: str
    options: Options = {}


def toolchain_modules(toolchain: Toolchain, prefix: str) -> list[Module]:
    """The module of that name and all below it."""
    if not re.fullmatch(r"\w+(\.\w+)*", prefix):
        raise InputError(f"{prefix!r} is not a module's name, such as Init.Data.List.Lemmas")
    base = toolchain.sources.joinpath(*prefix.split("."))
    paths = [path for path in (base.with_suffix(".lean"), *base.rglob("*.lean")) if path.is_file()]
    if not paths:
        raise InputError(f"Lean {toolchain.version} has no module {prefix} in {toolchain.sources}")
    relatives = sorted(path.relative_to(toolchain.sources) for path in paths)
    return [
        Module(toolchain.sources / path, TOOLCHAIN_SCHEME + str(path), _dotted(path))
        for path in relatives
    ]


def _dotted(path: Path) -> str:
    return ".".join(path.with_suffix("").parts)


def project_modules(workspace: Workspace, prefixes: Sequence[str]) -> list[Module]:
    """Builds the project. Lake says later what each file's module and options really are."""
    root = workspace.project
    assert root
    paths = []
    for folder, subfolders, names in os.walk(root):
        subfolders[:] = [name for name in subfolders if not name.startswith(".")]
        paths += [Path(folder, name).relative_to(root) for name in names if name.endswith(".lean")]
    modules = [
        Module(root / p, str(p), _dotted(p)) for p in sorted(paths) if p.name != "lakefile.lean"
    ]
    if not modules:
        raise InputError("it has no .lean file", root)
    if prefixes:
        return list(
            {m.pointer: m for p in prefixes for m in _below(workspace, modules, p)}.values()
        )
    log.info("Running `lake build` in %s", root)
    try:
        workspace.toolchain.lake_aloud("build", "--log-level=error", cwd=root)
    except SetupError as error:
        log.warning("%s. Going on with the files whose imports build.", error)
    return modules


def _below(workspace: Workspace, modules: Sequence[Module], prefix: str) -> list[Module]:
    """A library may lie in a subfolder, so a path that only holds the name is put to Lake."""

    def is_below(module: Module) -> bool:
        return f"{module.name}.".startswith(f"{prefix}.")

    candidates = (module for module in modules if f".{prefix}." in f".{module.name}.")
    found = [m for m in candidates if is_below(m) or is_below(_as_lake_builds_it(workspace, m))]
    if not found:
        raise InputError(f"it has no module {prefix}", workspace.project)
    return found


def extract_modules(checker: LeanChecker, modules: Sequence[Module]) -> Iterator[Extraction]:
    """In the order given, several at a time."""
    one_lake_at_a_time = threading.Lock()

    def extract(module: Module) -> Extraction:
        try:
            if not module.pointer.startswith(TOOLCHAIN_SCHEME):
                with one_lake_at_a_time:
                    module = _as_lake_builds_it(checker.workspace, module)
            return _extract(checker, module)
        except (Broken, Ended, Fault, InputError, SetupError) as error:
            return Extraction(module, failure=str(error))

    jobs: list[tuple[Future[Extraction], Callable[[], Extraction]]] = [
        (Future(), partial(extract, module)) for module in modules
    ]
    checker.lanes.add([[job] for job in jobs])
    jobs.reverse()
    while jobs:
        yield jobs.pop()[0].result()


def _as_lake_builds_it(workspace: Workspace, module: Module) -> Module:
    output = workspace.toolchain.run("lake", "setup-file", module.path, cwd=workspace.project)
    try:
        setup = msgspec.json.decode(output.strip().rpartition("\n")[2], type=_LakeSetup)
    except msgspec.DecodeError as error:
        raise SetupError(f"`lake setup-file` gave what cannot be read: {error}") from None
    name = module.name if setup.name == "_unknown" else setup.name
    return Module(module.path, module.pointer, name, setup.options)


def _extract(checker: LeanChecker, module: Module) -> Extraction:
    workspace, tree, limits = checker.workspace, checker.tree, checker.rules.for_contexts
    source = read_source(module.path)
    context = Context.of(source.text, module.name, module.options)
    root, opening = tree.root(context)
    try:
        process = HeaderWalk(context, opening, limits).begin(root)
        try:
            fields = process.request("extract", limits, text=source.text[len(opening) :]).fields
        finally:
            process.close()
    finally:
        tree.release(root)

    data = source.text.encode()
    tasks = []
    in_bytes = in_characters = 0
    for found in msgspec.convert(fields["found"], list[_Found]):
        in_characters += len(data[in_bytes : found.start].decode())
        in_bytes = found.start
        task = Task(
            id=f"{module.name}:{found.name}",
            statement=found.statement,
            source=Source(module.pointer, source.sha256, in_characters),
            reference=found.reference,
            tags=["generated"] if found.generated else None,
            toolchain=workspace.toolchain.version,
            project=str(workspace.project) if workspace.project else None,
            module=module.name,
            line=found.line,
            options=module.options or None,
        )
        tasks.append(task)
    return Extraction(module, tasks, [(s["name"], s["why"]) for s in fields["skipped"]])
