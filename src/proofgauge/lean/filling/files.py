"""The files that `prove` is given, each after those that it imports."""

from collections.abc import Sequence
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

from proofgauge.core import InputError
from proofgauge.core.files.source import read_source
from proofgauge.lean.syntax.imports import imports_in, module_stem
from proofgauge.lean.toolchain.modules import project_around, sources_below


def lean_files(paths: Sequence[Path]) -> list[Path]:
    found: dict[Path, Path] = {}
    for path in paths:
        if not path.is_dir() and path.suffix != ".lean":
            raise InputError("`prove` takes a .lean file, a folder, or one .mm file alone", path)
        if not (own := sources_below(path) if path.is_dir() else [path]):
            raise InputError("it has no .lean file", path)
        found |= {file.resolve(): file for file in own if file.resolve() not in found}
    return list(found.values())


def project_of(files: Sequence[Path]) -> Path | None:
    first = project_around(files[0])
    if other := next((file for file in files if project_around(file) != first), None):
        raise InputError(f"it is not of the same Lake project as {files[0]}", other)
    return first


def in_import_order(files: Sequence[Path], sources: Sequence[Path]) -> list[Path]:
    """`sources` are the project's own folders of modules. An import counts also by way of a file
    that is not given."""
    given = {file.resolve(): file for file in files}
    graph: dict[Path, list[Path]] = {}
    waiting = list(reversed(given))
    while waiting:
        if (file := waiting.pop()) not in graph:
            names = imports_in(read_source(given.get(file, file)).text)
            places = (folder / f"{module_stem(name)}.lean" for name in names for folder in sources)
            graph[file] = [place.resolve() for place in places if place.is_file()]
            waiting += graph[file]
    try:
        return [given[file] for file in TopologicalSorter(graph).static_order() if file in given]
    except CycleError as cycle:
        raise InputError("it imports itself, by way of other files", cycle.args[1][0]) from None
