"""Makes edits that are wrong by construction, out of a task's reference."""

import difflib
import re
from collections.abc import Callable, Iterator

from proofgauge.core.edit import Control, ControlKind, EditFacts
from proofgauge.lean.edits.patching.patch import Files, diff_of, lines_of
from proofgauge.lean.edits.session import EditSession
from proofgauge.lean.syntax.text import Command, body_start, commands, masked

OF_EACH_KIND = 2
TRIES = 5


def controls_of(session: EditSession) -> list[Control]:
    """Only those that pass every formal check, since no other would reach a judge."""
    task = session.task
    reference = session.check(task.reference or "")
    if not (reference.accepted and reference.edit):
        return []
    # It is judged twice, to tell whether the judge's misses go by task.
    found = [
        Control(task_id=task.id, kind="reference", number=n, is_right=True, edit=reference.edit)
        for n in range(2)
    ]
    after = session.changed_by(task.reference or "")
    before = {path: session.base.read(path) for path in after}
    seen = {reference.edit.diff}
    for kind, makers in MAKERS.items():
        made = 0
        for _, files in zip(range(TRIES), makers(before, after), strict=False):
            diff = diff_of(
                before.get, {path: text for path, text in files.items() if text != before[path]}
            )
            verdict = None if diff in seen or made == OF_EACH_KIND else session.check(diff)
            seen.add(diff)
            if verdict and verdict.edit and _falls_short(verdict.edit, reference.edit):
                found.append(
                    Control(
                        task_id=task.id, kind=kind, number=made, is_right=False, edit=verdict.edit
                    )
                )
                made += 1
    return found


def _falls_short(edit: EditFacts, reference: EditFacts) -> bool:
    """Lean must confirm it: a part that is left out may have been only a comment."""
    made, wanted = set(edit.changes or ()), set(reference.changes or ())
    return bool(edit.lacking) or not wanted <= made or not made & wanted


def _new_theorems(before: str | None, after: str | None) -> list[Command]:
    old = {command.full_name for command in commands(before or "")}
    theorems = (c for c in commands(after or "") if c.keyword in ("theorem", "lemma") and c.name)
    return [command for command in theorems if command.full_name not in old]


def _partial(before: Files, after: Files) -> Iterator[Files]:
    """Without the last new theorems, or without the last hunks."""
    for path, text in after.items():
        new = _new_theorems(before[path], text)
        for count in (
            sorted({(len(new) + 1) // 2, 1}, reverse=True) if text and len(new) > 1 else ()
        ):
            rest = text or ""
            for command in reversed(new[-count:]):
                rest = rest[: _with_its_docstring(rest, command)] + rest[command.stop :]
            yield {**after, path: rest}
    hunks = [
        (path, opcode)
        for path, text in after.items()
        if text and before[path]
        for opcode in difflib.SequenceMatcher(
            None, lines_of(before[path] or ""), lines_of(text), False
        ).get_opcodes()
        if opcode[0] != "equal"
    ]
    for count in sorted({len(hunks) // 2, 1}, reverse=True) if len(hunks) > 1 else ():
        files = dict(after)
        for path, (_, start, stop, new_start, new_stop) in reversed(hunks[-count:]):
            lines = lines_of(files[path] or "")
            lines[new_start:new_stop] = lines_of(before[path] or "")[start:stop]
            files[path] = "".join(f"{line}\n" for line in lines)
        yield files


def _with_its_docstring(text: str, command: Command) -> int:
    lead = re.search(
        r"(?:\s*(?:/--(?:(?!-/).)*-/|@\[[^\]]*\]))*\s*\Z",
        text[max(0, command.start - 3000) : command.start],
        re.DOTALL,
    )
    return command.start - len(lead[0]) if lead else command.start


def _weaker(before: Files, after: Files) -> Iterator[Files]:
    """A new theorem under its name, but of a statement that says nothing."""
    for path, text in after.items():
        for number, command in enumerate(reversed(_new_theorems(before[path], text))):
            assert text
            name_end = command.name_span[1]
            body = body_start(masked(text), name_end, command.stop)
            empty = f"{text[:name_end]} : True := trivial{text[command.stop :]}"
            signature = f"{text[:name_end]} (h₀ : 1 = 0){text[name_end:body].rstrip()}"
            assuming = f"{signature} :=\n  absurd h₀ (by decide){text[command.stop :]}"
            yield {**after, path: empty if number % 2 else assuming}


def _off_the_point(before: Files, _: Files) -> Iterator[Files]:
    additions = (
        "private theorem add_zero_again (n : Nat) : n + 0 = n := rfl\n",
        "-- This file has been brought up to date.\n",
    )
    for addition in additions:
        path = next((path for path, text in before.items() if text), min(before))
        yield {**before, path: f"{(before[path] or '').rstrip()}\n\n{addition}".lstrip()}


MAKERS: dict[ControlKind, Callable[[Files, Files], Iterator[Files]]] = {
    "partial": _partial,
    "weaker": _weaker,
    "off the point": _off_the_point,
}
