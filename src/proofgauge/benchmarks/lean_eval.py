"""A workspace of lean-eval. Its modules are joined into one text, each in a section of its own."""

import re
from pathlib import Path

import msgspec

from proofgauge.benchmarks.hole_files import cut
from proofgauge.core import InputError, Task
from proofgauge.core.files.source import read_source
from proofgauge.lean.syntax.imports import imports_in, module_stem
from proofgauge.lean.syntax.sorries import commands_of
from proofgauge.lean.syntax.text import masked

IMPORT = re.compile(r"^import[ \t]+\S+[ \t]*\n?", re.MULTILINE)


class _Config(msgspec.Struct):
    theorem_names: list[str]
    definition_names: list[str] = []


def _workspace_of(path: Path) -> Path | None:
    marks = ("Challenge.lean", "Solution.lean", "config.json")
    return next((p for p in path.parents[:4] if all((p / m).is_file() for m in marks)), None)


def owns(path: Path, text: str) -> bool:
    return _workspace_of(path.absolute()) is not None


def _closed(text: str) -> str:
    """What a module opens ends with it."""
    scopes: list[str] = []
    code = masked(text)
    for command in commands_of(text):
        words = code[command.keyword_at : command.stop].partition("\n")[0].split()
        name = "".join(words[1:2])
        if command.keyword in ("namespace", "section", "mutual"):
            scopes += name.split(".") if command.keyword != "mutual" else [""]
        elif command.keyword == "end":
            del scopes[max(0, len(scopes) - 1 - name.count(".")) :]
    ends = "".join(f"end {name}".rstrip() + "\n" for name in reversed(scopes))
    return f"section\n{text.strip()}\n{ends}end\n\n"


def _joined(workspace: Path, module: str) -> str:
    """The module, after those of the workspace that it imports."""
    outside: dict[str, None] = {}
    bodies: dict[str, str] = {}
    seen: set[str] = set()

    def visit(name: str) -> None:
        path = workspace / f"{module_stem(name)}.lean"
        if name in seen or not path.is_file():
            outside.update({} if name in seen or name == "Init" else {name: None})
            return
        seen.add(name)
        text = read_source(path).text
        for imported in imports_in(text):
            visit(imported)
        spans = [found.span() for found in IMPORT.finditer(masked(text))]
        for start, stop in reversed(spans):
            text = text[:start] + text[stop:]
        bodies[name] = text

    visit(module)
    *earlier, own = bodies.values()
    imports = "".join(f"import {name}\n" for name in outside)
    return f"{imports}\n{''.join(map(_closed, earlier))}{own.strip()}\n"


def task_of(path: Path, name: str, text: str) -> Task | None:
    workspace = path.absolute().parent
    if path.name != "Challenge.lean" or _workspace_of(path.absolute()) != workspace:
        return None
    try:
        config = msgspec.json.decode(read_source(workspace / "config.json").text, type=_Config)
    except msgspec.DecodeError as error:
        raise InputError(str(error), workspace / "config.json") from None
    parts = cut(_joined(workspace, "Challenge"))
    return parts and Task(
        id=workspace.resolve().name,
        header=parts[0],
        statement=parts[1],
        # Its own checker takes any term, and leaves it to people to say whether that is an answer.
        definition_rule="any" if config.definition_names else None,
        reference=_joined(workspace, "Solution"),
        options={"autoImplicit": False},
    )
