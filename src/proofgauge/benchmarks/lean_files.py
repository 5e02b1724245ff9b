"""A folder of `.lean` files, with a task for each theorem that is left as `sorry`."""

import os
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import msgspec

from proofgauge.benchmarks import problem_rows, putnam
from proofgauge.benchmarks.tables import read_table
from proofgauge.core import Task
from proofgauge.core.lean_text import declarations
from proofgauge.core.source import read_source

SPLIT_FOLDER = re.compile(r"level\d|train|valid(ation)?|test", re.IGNORECASE)
DOCSTRING = re.compile(r"/--(.*?)-/", re.DOTALL)


def load(source: Path) -> list[Task]:
    folder = source if source.is_dir() else source.parent
    paths = list(_lean_files(source)) if source.is_dir() else [source]
    subjects, toolchain = putnam.subjects(folder), _pinned_toolchain(folder)
    found = [(path, task) for path in paths for task in _tasks_in(path, folder)]
    uses = Counter(task.id for _, task in found)
    tasks = [
        msgspec.structs.replace(
            task,
            id=task.id
            if uses[task.id] == 1
            else f"{path.relative_to(folder).with_suffix('')}:{task.id}",
            tags=subjects.get(task.id),
            toolchain=toolchain,
            # PutnamBench's lakefile sets this.
            options={"autoImplicit": False} if task.id.startswith("putnam_") else None,
        )
        for path, task in found
    ]
    return _with_ma_proofbench_details(tasks, folder)


def _lean_files(folder: Path) -> Iterator[Path]:
    for place, subfolders, names in os.walk(folder):
        subfolders[:] = sorted(name for name in subfolders if not name.startswith("."))
        yield from (
            Path(place, n) for n in sorted(names) if n.endswith(".lean") and not n.startswith(".")
        )


def _tasks_in(path: Path, folder: Path) -> Iterator[Task]:
    text = putnam.with_official_answers(read_source(path).text)
    names = (folder.resolve().name, *path.relative_to(folder).with_suffix("").parts)
    split = next((name.lower() for name in reversed(names) if SPLIT_FOLDER.fullmatch(name)), None)
    holes = [
        d
        for d in declarations(text)
        if d.has_sorry and d.keyword in ("theorem", "lemma", "example")
    ]
    module = ".".join(re.sub(r"\W|^(?=\d)", "_", name) for name in names[1:])
    for hole in holes:
        header = text[: hole.start]
        line = header.count("\n") + 1
        # In a file of one problem, its description may stand before the helpers.
        is_described = len(holes) == 1 or header.rstrip().endswith("-/")
        docstrings = (
            DOCSTRING.findall(header[max(0, header.rfind("/--")) :]) if is_described else []
        )
        yield Task(
            id=hole.full_name or f"{path.stem}:{line}",
            header=header,
            statement=text[hole.start : hole.stop],
            split=split,
            informal=docstrings[-1].strip() if docstrings else None,
            # Theorems of one file are alike, which the intervals allow for.
            module=module if len(holes) > 1 else None,
            line=line,
        )


def _pinned_toolchain(folder: Path) -> str | None:
    for place in (folder, *folder.resolve().parents[:2]):
        if (place / "lean-toolchain").is_file():
            return (
                read_source(place / "lean-toolchain")
                .text.strip()
                .rpartition(":")[2]
                .removeprefix("v")
            )
    return None


def _with_ma_proofbench_details(tasks: list[Task], folder: Path) -> list[Task]:
    """Ids, topics and the Lean version are only in the file that lies beside its folders."""
    tables = (place / "ma_proofbench.jsonl" for place in (folder, folder.resolve().parent))
    table = next((path for path in tables if path.is_file()), None)
    rows = [problem_rows.load(row) for _, row in read_table(table)] if table else []
    by_name = {declarations(row.statement)[-1].full_name: row for row in rows}
    return [
        msgspec.structs.replace(row, header=task.header, statement=task.statement)
        if (row := by_name.get(task.id))
        else task
        for task in tasks
    ]
