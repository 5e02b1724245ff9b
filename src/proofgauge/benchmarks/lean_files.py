"""A folder of `.lean` files, with a task for each theorem that is left as `sorry`, or for each file
whose holes depend on each other."""

import logging
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from msgspec.structs import replace

from proofgauge.benchmarks import (
    combibench,
    hole_files,
    lean_eval,
    problem_rows,
    putnam,
    vericoding,
    verina,
)
from proofgauge.benchmarks.tables import read_table
from proofgauge.core import InputError, Task
from proofgauge.core.counting import counted, some
from proofgauge.core.files.source import read_source
from proofgauge.core.files.spelling import Fields
from proofgauge.core.task import with_unique_ids
from proofgauge.lean.syntax.sorries import Doubt, Sorries, Unproved, commands_of, sorries_in
from proofgauge.lean.syntax.text import declarations

log = logging.getLogger("proofgauge")
# For the text of each file, what Lean finds in it, or None where Lean cannot read it.
AskLean = Callable[[Sequence[str]], Sequence[Sorries | None]]
SPLIT_FOLDER = re.compile(r"level\d|train|valid(ation)?|test", re.IGNORECASE)
DOCSTRING = re.compile(r"/--(.*?)-/", re.DOTALL)
# The benchmarks whose files are known by their marks, and are one task each or none.
WHOLE_FILES = (vericoding, verina, lean_eval)


def is_source(path: Path) -> bool:
    return path.is_dir() or path.suffix.lower() == ".lean"


def load(source: Path, ask_lean: AskLean | None = None, open_answers: bool = False) -> list[Task]:
    folder = source if source.is_dir() else source.parent
    paths = list(_lean_files(source, set())) if source.is_dir() else [source]
    saved = {path: _text_of(path) for path in paths}
    forms = {
        path: next((f for f in WHOLE_FILES if f.owns(path, saved[path])), None) for path in paths
    }
    prepared = putnam.with_open_answers if open_answers else putnam.with_official_answers
    texts = {path: prepared(saved[path]) for path in paths if not forms[path]}
    answers = dict(zip(texts, ask_lean([*texts.values()]), strict=True)) if ask_lean else {}
    subjects, toolchain = putnam.subjects(folder), pinned_toolchain(folder)
    rows = _ma_proofbench_rows(folder)
    tasks, idle, others = [], [], []
    for path in paths:
        file = str(path.relative_to(folder).with_suffix(""))
        if form := forms[path]:
            if whole := form.task_of(path, file, saved[path]):
                tasks.append(replace(whole, toolchain=pinned_toolchain(path.parent) or toolchain))
            elif form is not lean_eval:
                idle.append(str(path))
            continue
        text = texts[path]
        sorries = _sorries(path, text, answers.get(path))
        own = list(_tasks_in(path, folder, text, sorries.found))
        if own and hole_files.holes_depend(text):
            like = replace(own[-1], tags=subjects.get(path.stem), toolchain=toolchain)
            like = like if len(own) == 1 else replace(like, id=file, aliases=(), informal=None)
            tasks.append(_as_one_task(like, path, text, saved[path]))
            continue
        for hole, task in zip(sorries.found, with_unique_ids(own), strict=True):
            tasks.append(
                replace(row, header=task.header, statement=task.statement)
                if (row := rows.get(hole.name))
                else replace(task, tags=subjects.get(hole.name), toolchain=toolchain)
            )
        idle += [] if sorries.found else [str(path)]
        others += [f"{path}:{_line_at(text, place)}" for place in sorries.others]
    if idle:
        log.info("%d of %s gave no task: %s.", len(idle), counted(len(paths), "file"), some(idle))
    if others:
        count = counted(len(others), "`sorry` is", "`sorry`s are")
        log.info("%s in no theorem or example, and so no task: %s.", count, some(others))
    return list(with_unique_ids(tasks))


def _as_one_task(like: Task, path: Path, text: str, saved: str) -> Task:
    header, statement = hole_files.cut(text) or ("", text)
    names = {hole.name for hole in hole_files.open_definitions(text)}
    official = {
        name: term for name, term in putnam.official_answers(saved).items() if name in names
    }
    beside = combibench.official_answers(path, text)
    return replace(
        like,
        header=header,
        statement=statement,
        definition_rule="answer" if beside else hole_files.rule_for(text),
        official_answers=official or beside or None,
        # CombiBench's lakefile sets this.
        options={"autoImplicit": False} if beside else like.options,
        module=None,
        line=_line_at(text, len(header)),
    )


def _lean_files(folder: Path, seen: set[Path]) -> Iterator[Path]:
    """Links are followed, but no folder is read twice."""
    seen.add(folder.resolve())
    entries = sorted(path for path in folder.iterdir() if not path.name.startswith("."))
    yield from (path for path in entries if not path.is_dir() and is_source(path))
    for path in sorted(entries, key=Path.is_symlink):
        if path.is_dir() and path.resolve() not in seen:
            yield from _lean_files(path, seen)


def _text_of(path: Path) -> str:
    """Lean takes no lone CR for a line's end, but may have one in a string."""
    text = read_source(path).text
    return text if "\n" in text else text.replace("\r", "\n")


def _line_at(text: str, position: int) -> int:
    return text.count("\n", 0, position) + 1


def _sorries(path: Path, text: str, leans: Sorries | None) -> Sorries:
    if leans:
        # A task is cut in the same place whether or not Lean was asked, so that runs can resume.
        starts = {command.keyword_at: command.start for command in commands_of(text)}
        for hole in leans.found:
            is_alone, start = hole.outer == hole.start, starts.get(hole.keyword_at, hole.start)
            hole.outer, hole.start = start if is_alone else hole.outer, start
            if not is_alone and not text[: hole.outer].rpartition("\n")[2].strip():
                hole.outer = text.rfind("\n", 0, hole.outer) + 1
        return leans
    try:
        return sorries_in(text)
    except Doubt as doubt:
        advice = "Make the tasks with `proofgauge convert`, on a Lean that can read the file."
        raise InputError(f"{doubt}. {advice}", path, _line_at(text, doubt.position)) from None


def _tasks_in(path: Path, folder: Path, text: str, holes: list[Unproved]) -> Iterator[Task]:
    file = path.relative_to(folder).with_suffix("")
    names = (folder.resolve().name, *file.parts)
    split = next((name.lower() for name in reversed(names) if SPLIT_FOLDER.fullmatch(name)), None)
    module = ".".join(re.sub(r"\W|^(?=\d)", "_", name) for name in names[1:])
    for hole in holes:
        header, statement = text[: hole.outer], text[hole.start : hole.stop]
        line = _line_at(text, hole.start)
        # In a file of one problem, its description may stand before the helpers.
        is_described = len(holes) == 1 or header.rstrip().endswith("-/")
        docstrings = (
            DOCSTRING.findall(header[max(0, header.rfind("/--")) :]) if is_described else []
        )
        name = hole.name or f"example#{Task(id='', statement=statement).mark}"
        full = str(file) if name == path.stem else f"{file}:{name}"
        short = hole.name or f"{path.stem}:{line}"
        yield Task(
            id=full,
            aliases=tuple(alias for alias in (short, f"{file}:{short}") if alias != full),
            header=header,
            statement=statement,
            split=split,
            informal=docstrings[-1].strip() if docstrings else None,
            # PutnamBench's lakefile sets this.
            options={"autoImplicit": False} if name.startswith("putnam_") else None,
            # Theorems of one file are alike, which the intervals allow for.
            module=module if len(holes) > 1 else None,
            line=line,
        )


def pinned_toolchain(folder: Path) -> str | None:
    for place in (folder, *folder.resolve().parents[:2]):
        if (place / "lean-toolchain").is_file():
            return (
                read_source(place / "lean-toolchain")
                .text.strip()
                .rpartition(":")[2]
                .removeprefix("v")
            )
    return None


def _ma_proofbench_rows(folder: Path) -> dict[str, Task]:
    """Ids, topics and the Lean version are only in the file that lies beside its folders."""
    tables = (place / "ma_proofbench.jsonl" for place in (folder, folder.resolve().parent))
    table = next((path for path in tables if path.is_file()), None)
    rows = (
        [problem_rows.load(row) for _, row in read_table(table, Fields(problem_rows.Row))]
        if table
        else []
    )
    return {declarations(row.statement)[-1].full_name: row for row in rows}
