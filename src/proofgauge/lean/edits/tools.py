"""What an agent's tools do at the back end. They see the snapshot and the agent's own changes,
and no history or reference."""

from collections.abc import Callable, Sequence
from itertools import islice
from typing import Annotated, Literal

import msgspec

from proofgauge.core import (
    Message,
    Query,
    Task,
)
from proofgauge.lean.edits.building.base import Base, files_of
from proofgauge.lean.edits.patching.hunks import Unplaced
from proofgauge.lean.edits.patching.patch import Files, diff_of, lines_of, patched, safe_path
from proofgauge.provers.agent.toolbox import shortened

LINES_SHOWN = 200
MATCHES_SHOWN = 40
Action = Literal["read", "search", "edit", "check", "goals"]


class Used(msgspec.Struct):
    """What the tool showed, and the working copy after it, also as a diff."""

    observation: str
    changed: dict[str, str | None]
    diff: str


class UseTool(Query[Used]):
    """`changed` is the working copy: each file that differs, or None for one that is deleted."""

    reply = Used
    changed: dict[str, str | None]
    tool: Action
    path: str = ""
    lines: Annotated[tuple[int, ...], msgspec.Meta(max_length=2)] = ()
    text: str = ""


class EditTools:
    def __init__(
        self, task: Task, base: Base, try_out: Callable[[Files], list[Message]], changed: Files
    ) -> None:
        self._offered, self._base, self._try_out = list(files_of(task)), base, try_out
        self.changed = {safe_path(path): text for path, text in changed.items()}
        self._require_editable(self.changed)

    def _require_editable(self, changed: Files) -> None:
        for path in changed:
            self._base.module_at(path)
            # Its diff would show what is hidden.
            if self._base.shown(path) != self._base.read(path):
                raise Unplaced(f"{path} cannot be edited in this task")

    def use(self, query: UseTool) -> Used:
        seen = shortened(self._use(query))
        return Used(seen, self.changed, diff_of(self._base.read, self.changed))

    def _read(self, path: str) -> str | None:
        return self.changed[path] if path in self.changed else self._base.shown(path)

    def _lines(self, path: str) -> list[str]:
        if not path.endswith(".lean") or (text := self._read(safe_path(path))) is None:
            raise Unplaced(f"there is no Lean file {path[:200]!r}")
        return lines_of(text)

    def _use(self, query: UseTool) -> str:
        try:
            match query.tool:
                case "read":
                    return self._show(query.path, *query.lines)
                case "search":
                    return self._search(query.text)
                case "edit":
                    return self._edit(query.path, query.text)
                case "check" if self.changed:
                    return _told(self._try_out(self.changed))
                case "check":
                    return "You have changed nothing yet."
                case "goals":
                    return self._goals(query.path, query.lines[0] if query.lines else 0)
        except Unplaced as cause:
            return f"That failed: {cause}."

    def _show(self, path: str, first: int = 1, last: int = 1 << 30) -> str:
        lines, first = self._lines(path), max(1, first)
        shown = list(enumerate(lines[first - 1 : min(last, first + LINES_SHOWN - 1)], first))
        return "\n".join(
            [f"{path} has {len(lines)} lines.", *(f"{n}| {line}" for n, line in shown)]
        )

    def _search(self, wanted: str) -> str:
        paths = dict.fromkeys([*self._offered, *self.changed, *self._base.sources()])
        matches = (
            f"{path}:{number}: {line.strip()[:200]}"
            for path in paths
            if wanted in (text := self._read(path) or "")
            for number, line in enumerate(lines_of(text), 1)
            if wanted in line
        )
        return "\n".join(islice(matches, MATCHES_SHOWN)) or "No line holds that."

    def _edit(self, path: str, body: str) -> str:
        offered = [safe_path(path)] if path else self._offered
        if not (edits := patched(body, self._read, offered)):
            return "That changes nothing."
        self._require_editable(edits)
        report = f"Applied:\n{diff_of(self._read, edits)}"
        self.changed = {
            p: text for p, text in (self.changed | edits).items() if text != self._base.read(p)
        }
        return report

    def _goals(self, path: str, number: int) -> str:
        lines, path = self._lines(path), safe_path(path)
        if not 1 <= number <= len(lines):
            return f"{path} has {len(lines)} lines."
        line = lines[number - 1]
        column = len(line) - len(line.lstrip(" ·"))
        lines[number - 1 : number] = [f"{line[:column]}trace_state", " " * column + line[column:]]
        said = self._try_out(self.changed | {path: "\n".join(lines) + "\n"})
        here = [m.text for m in said if (m.file, m.line, m.severity) == (path, number, "info")]
        return "\n\n".join(here) or "Lean reaches no tactic at the start of that line."


def _told(messages: Sequence[Message]) -> str:
    said = [m for m in messages if m.severity != "info"]
    said.sort(key=lambda message: message.severity != "error")
    places = (f"{m.file}:{m.line}:{m.column}: " if m.file else "" for m in said)
    return (
        "\n\n".join(
            f"{place}{m.severity}: {m.text[:2000]}"
            for place, m in zip(places, said[:10], strict=False)
        )
        or "It compiles, with no warning."
    )
