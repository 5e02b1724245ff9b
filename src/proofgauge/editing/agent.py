"""A short loop in which a model reads, edits and checks a project.

Its tools see the snapshot before the edit and its own changes. It has no history or reference.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import islice

from proofgauge.core import (
    Attempt,
    Message,
    NoReply,
    PromptTooLong,
    Reply,
    Session,
    Settings,
    Task,
    Turn,
    Usage,
)
from proofgauge.core.edit import Step
from proofgauge.core.verdict import no_verdict
from proofgauge.editing.hunks import Unplaced
from proofgauge.editing.patch import diff_of, lines_of, patched, safe_path
from proofgauge.editing.session import EditSession
from proofgauge.lean.limits import Fault
from proofgauge.provers.prompts import fill

ACTION = re.compile(
    r"^[ \t*`>]*ACTION[*:` ]+(?P<tool>\w+)[ \t*`]*(?P<rest>.*?)[ \t*`]*$",
    re.MULTILINE | re.IGNORECASE,
)
LINES_SHOWN = 200
MATCHES_SHOWN = 40
LONGEST_OBSERVATION = 16_000


class Desk:
    """The tools, over one attempt's working copy."""

    def __init__(self, session: EditSession) -> None:
        self._session = session
        self.changed: dict[str, str | None] = {}
        self.plan = ""

    def _read(self, path: str) -> str | None:
        return self.changed[path] if path in self.changed else self._session.base.shown(path)

    def _lines(self, path: str) -> list[str]:
        if not path.endswith(".lean") or (text := self._read(safe_path(path))) is None:
            raise Unplaced(f"there is no Lean file {path[:200]!r}")
        return lines_of(text)

    def use(self, tool: str, rest: str, body: str) -> str:
        path, *numbers = rest.split() or [""]
        lines = [int(number) for number in re.findall(r"\d{1,9}", " ".join(numbers))]
        try:
            match tool:
                case "plan":
                    self.plan = f"{rest}{body}".strip()[:2000]
                    return "Noted."
                case "read":
                    return self._show(path, *lines[:2])
                case "search" if rest:
                    return self._search(rest.strip("\"'"))
                case "edit":
                    return self._edit(path, body)
                case "check":
                    return (
                        _told(self._session.try_out(self.changed))
                        if self.changed
                        else "You have changed nothing yet."
                    )
                case "goals" if lines:
                    return self._goals(path, lines[0])
        except Unplaced as cause:
            return f"That failed: {cause}."
        return "That is no action. Give one of: plan, read, search, edit, check, goals, done."

    def _show(self, path: str, first: int = 1, last: int = 1 << 30) -> str:
        lines, first = self._lines(path), max(1, first)
        shown = list(enumerate(lines[first - 1 : min(last, first + LINES_SHOWN - 1)], first))
        return "\n".join(
            [f"{path} has {len(lines)} lines.", *(f"{n}| {line}" for n, line in shown)]
        )

    def _search(self, wanted: str) -> str:
        paths = dict.fromkeys(
            [*(self._session.task.files or ()), *self.changed, *self._session.base.sources()]
        )
        matches = (
            f"{path}:{number}: {line.strip()[:200]}"
            for path in paths
            if wanted in (text := self._read(path) or "")
            for number, line in enumerate(lines_of(text), 1)
            if wanted in line
        )
        return "\n".join(islice(matches, MATCHES_SHOWN)) or "No line holds that."

    def _edit(self, path: str, body: str) -> str:
        offered = [safe_path(path)] if path else list(self._session.task.files or ())
        if not (edits := patched(body, self._read, offered)):
            return "That changes nothing."
        for one in edits:
            self._session.base.module_at(one)
        report = f"Applied:\n{diff_of(self._read, edits)}"
        self.changed = {
            p: text
            for p, text in (self.changed | edits).items()
            if text != self._session.base.read(p)
        }
        return report

    def _goals(self, path: str, number: int) -> str:
        lines, path = self._lines(path), safe_path(path)
        if not 1 <= number <= len(lines):
            return f"{path} has {len(lines)} lines."
        line = lines[number - 1]
        column = len(line) - len(line.lstrip(" ·"))
        lines[number - 1 : number] = [f"{line[:column]}trace_state", " " * column + line[column:]]
        said = self._session.try_out(self.changed | {path: "\n".join(lines) + "\n"})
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


@dataclass(frozen=True, kw_only=True)
class AgentProver:
    # For a task, a sample's number, a turn's number and the conversation.
    ask: Callable[[Task, int, int, Sequence[Turn]], Reply]
    template: str
    system: str | None
    max_steps: int
    max_tokens: int
    more_settings: Settings

    @property
    def settings(self) -> Settings:
        budgets = {"agent_steps": self.max_steps, "agent_tokens": self.max_tokens}
        return {
            "prover": "agent",
            "prompt": self.template,
            "system_prompt": self.system,
            **budgets,
            **self.more_settings,
        }

    def attempt(self, session: Session, sample: int) -> Attempt:
        """When a budget or the model's window is used up, the edits stand as they are."""
        assert isinstance(session, EditSession)
        if (posed := session.check("")).accepted is None:
            return Attempt("", posed)
        task, desk = session.task, Desk(session)
        values = {
            "instruction": task.instruction or "",
            "paths": ", ".join(task.files or ()),
            "steps": str(self.max_steps),
        }
        turns = [
            *([Turn("system", self.system)] if self.system else []),
            Turn("user", fill(self.template, values)),
        ]
        replies: list[Reply] = []
        steps: list[Step] = []
        fault, lost = None, Usage()
        try:
            while (
                len(steps) < self.max_steps
                and sum(reply.usage.tokens for reply in replies) < self.max_tokens
            ):
                replies.append(self.ask(task, sample, len(steps), turns))
                text = replies[-1].text.rpartition("</think>")[2]
                found = ACTION.search(text)
                tool = found["tool"].lower() if found else ""
                if tool == "done":
                    steps.append(Step("done", ""))
                    break
                body = ACTION.split(text[found.end() :], 1)[0] if found else ""
                seen = desk.use(tool, found["rest"] if found else "", body)[:LONGEST_OBSERVATION]
                steps.append(
                    Step(f"{tool} {found['rest'][:200]}".strip() if found else "(no action)", seen)
                )
                reminder = f"Your plan: {desk.plan}\n" if desk.plan and tool != "plan" else ""
                left = f"Turns left: {self.max_steps - len(steps)}."
                turns += [
                    Turn("assistant", text or "(nothing)"),
                    Turn("user", f"{seen}\n\n{reminder}{left}"),
                ]
        except NoReply as missing:
            lost = missing.usage
            if not (steps and isinstance(missing, PromptTooLong)):
                fault = no_verdict("model_fault", missing)
        except Fault as cause:
            fault = no_verdict("checker_fault", cause)
        diff = "" if fault is not None else diff_of(session.base.read, desk.changed)
        return Attempt(diff, fault, tuple(replies), lost, steps=tuple(steps))
