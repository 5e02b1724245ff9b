"""`audit`."""

from collections import Counter
from contextlib import closing
from pathlib import Path

import msgspec

from proofgauge.api.predictions import open_predictions
from proofgauge.core import InputError, Task
from proofgauge.core.counting import counted
from proofgauge.core.files.jsonl import write_rows
from proofgauge.core.files.outputs import Kind, refuse_to_overwrite
from proofgauge.core.finding import Finding
from proofgauge.core.options import require_positive
from proofgauge.core.options.checking import LocalOptions
from proofgauge.core.progress import progress
from proofgauge.core.terminal import Sheet, Terminal, render
from proofgauge.domains import METAMATH, domain_of_all
from proofgauge.lean.checking import audit as lean_audit
from proofgauge.lean.checking.choosing import open_lean
from proofgauge.lean.checking.specifications import NEGATION, refutations
from proofgauge.metamath import audit as metamath_audit
from proofgauge.metamath.backend import MetamathBackend
from proofgauge.runs.names import Names


def _texts(path: Path, known: list[Task]) -> dict[str, list[str]]:
    """By task, the answers that could be disproofs."""
    with open_predictions(path, names := Names(known)) as predictions:
        return {
            task.id: [
                text
                for sample in range(len(predictions.places.get(called.id, ())))
                if NEGATION.search(text := predictions.attempt(called.id, sample).text)
            ]
            for task, called in zip(known, names.tasks(), strict=True)
        }


def _of_lean(
    tasks: list[Task], texts: dict[str, list[str]], search_time: float, options: LocalOptions
) -> list[Finding]:
    with closing(open_lean(options, tasks)) as checker:
        findings = lean_audit.audit(checker, tasks, search_time, progress)
        answered = [task for task in tasks if texts.get(task.id)]
        refuted = refutations(checker, answered, lambda task: texts[task.id], progress)
    statements = {task.id: task.statement for task in answered}
    findings += [
        Finding(name, "refuted", f"an answer disproves {', '.join(holes)}", statements[name], text)
        for name, (text, holes) in refuted.items()
    ]
    if not checker.answers_queries:
        settled = {finding.task_id for finding in findings if finding.kind != "escaped"}
        why = "without the worker, only broken and trivial tasks are found"
        findings += [Finding(task.id, "unchecked", why) for task in tasks if task.id not in settled]
    return findings


def audit(
    tasks: list[Task],
    search_time: float,
    output: Path | None,
    as_json: bool,
    options: LocalOptions,
    answers: tuple[Path, list[Task]] | None = None,
) -> int:
    """Prints the findings, and gives the number of tasks that could not be examined.

    `answers` are predictions or a run, with the tasks that they may name.
    """
    require_positive("--search-time", search_time)
    if (domain := domain_of_all(tasks)) is not METAMATH and not domain.is_lean_source:
        raise InputError(f"this is for Lean and Metamath tasks, not {domain.name} tasks")
    if output:
        refuse_to_overwrite(output, Kind.FINDINGS)
    if domain is METAMATH:
        if answers:
            raise InputError("--answers is for Lean tasks")
        with closing(MetamathBackend(domain.configure(options))) as verifier:
            findings = metamath_audit.audit(verifier, tasks, search_time, progress)
    else:
        findings = _of_lean(tasks, _texts(*answers) if answers else {}, search_time, options)
    if output:
        write_rows(output, findings)
    counts = Counter(finding.kind for finding in findings)
    if as_json:
        print(
            msgspec.json.encode(
                {"tasks": len(tasks), "counts": counts, "findings": findings}
            ).decode()
        )
    else:
        rows = [
            [
                f.task_id,
                f.kind,
                " ".join(f"{f.detail}{f': {f.proof}' if f.proof else ''}".split())[:300],
            ]
            for f in findings
        ]
        summary = (
            ", ".join(f"{kind} {count}" for kind, count in counts.most_common()) or "no findings"
        )
        Terminal().print(
            render(
                [Sheet(counted(len(tasks), "task"), ["task", "finding", "why"], rows, [summary])]
            )
        )
    return counts["unchecked"]
