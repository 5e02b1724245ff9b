"""The tactic steps of tasks' reference proofs, to train on."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from functools import partial

import msgspec

from proofgauge.core import Task
from proofgauge.core.text import normalised
from proofgauge.lean.checking.backend import WorkerBackend
from proofgauge.lean.extraction.theorems import elaborate
from proofgauge.lean.extraction.toolkit import examples_of, tactic_at
from proofgauge.lean.proving.context import Fit, Fitter
from proofgauge.lean.sandbox.limits import WorkerError, WorkerTerminated
from proofgauge.lean.syntax.text import (
    SORRY,
    declarations,
    is_body,
    is_whole_command,
    masked,
    without_body,
)
from proofgauge.lean.worker.nodes import Context
from proofgauge.lean.worker.process import BrokenTaskError


class TacticStep(msgspec.Struct, array_like=True):
    so_far: str
    state: str
    tactic: str


class ProofTrace(msgspec.Struct):
    """One proof. `before` is the file up to its theorem, as it fits the budget."""

    task_id: str
    before: str
    # Training's scratch files have it under this name.
    steps: list[TacticStep] = msgspec.field(name="moves")


@dataclass(frozen=True)
class FileTraces:
    file: str
    proofs: list[ProofTrace]
    failure: str | None = None


def trace_files(
    checker: WorkerBackend, tasks: Sequence[Task], held_out: Sequence[Task], fit: Fit | None
) -> Iterator[FileTraces]:
    """One for each file. No theorem of `held_out` shows in a context, nor shares a proof."""
    hidden = {_words(task) for task in held_out}
    jobs: list[tuple[Future[FileTraces], Callable[[], FileTraces]]] = [
        (Future(), partial(_trace_file, checker, group, hidden, fit)) for group in by_file(tasks)
    ]
    checker.slots.add([[job] for job in jobs])
    return (future.result() for future, _ in jobs)


def _words(task: Task) -> str:
    """From its keyword on, since an `open … in` before it is a command by itself."""
    statement = without_body(normalised(task.statement))
    start = max((found.keyword_at for found in declarations(statement)), default=0)
    return " ".join(masked(statement)[start:].split())


def by_file(tasks: Sequence[Task]) -> list[list[Task]]:
    """Each in the order of its file, which one pass over the last of them then covers."""
    files: defaultdict[tuple[object, ...], list[list[Task]]] = defaultdict(list)
    for task in sorted(tasks, key=lambda t: t.source.offset if t.source else len(t.header)):
        groups = files[
            task.module, task.source and task.source.sha256, task.header[:200] * (not task.module)
        ]
        group = next((g for g in groups if _follows(task, g[-1])), None)
        if group is None:
            groups.append(group := [])
        group.append(task)
    return [group for groups in files.values() for group in groups]


def _follows(task: Task, earlier: Task) -> bool:
    return bool(task.source) or task.header.startswith(
        earlier.header + without_body(earlier.statement)
    )


def _with_its_proof(task: Task) -> str:
    statement, reference = normalised(task.statement), normalised(task.reference or "")
    if is_body(reference):
        return without_body(statement) + reference
    if is_whole_command(reference, "generated" in task.labels):
        return reference
    return f"{without_body(statement)} := {reference.lstrip()}"


def _trace_file(
    checker: WorkerBackend, tasks: list[Task], hidden: set[str], fit: Fit | None
) -> FileTraces:
    last, header_of = tasks[-1], checker.workspace.header_of
    name, text = last.file or last.id, header_of(last) + _with_its_proof(last) + "\n"
    try:
        facts = elaborate(checker, Context.of(text, last.module, last.options), detailed=True)
    except (BrokenTaskError, WorkerTerminated, WorkerError) as failure:
        return FileTraces(name, [], str(failure))
    facts.count_in_characters(text)

    def is_held_out(code: str) -> bool:
        words = " ".join(masked(code).split())
        return any(statement in words for statement in present)

    flat = " ".join(masked(text).split())
    present = [statement for statement in hidden if statement in flat]
    fitter = Fitter(text, fit, is_held_out) if fit else None
    commands = {command.start: command for command in facts.commands}
    proofs = []
    for task in tasks:
        start = len(header_of(task))
        command = commands.pop(start + len(task.statement) - len(task.statement.lstrip()), None)
        code = text[command.start : command.stop] if command else ""
        # The steps of a command that generates a theorem are no proof of that.
        if not command or "generated" in task.labels:
            continue
        if SORRY.search(masked(code)) or is_held_out(code):
            continue
        steps = [
            TacticStep(
                fitter.cut_to_size(text[command.start : step.start]) if fitter else "",
                step.before,
                tactic_at(text, step.start, step.stop),
            )
            for step in examples_of(command, text)
        ]
        before = fitter.before(command.start, task.statement) if fitter and steps else ""
        proofs += [ProofTrace(task.id, before, steps)] if steps else []
    failures = (skip.why for skip in facts.skipped if "does not elaborate" in skip.why)
    return FileTraces(name, proofs, next(failures, None))
