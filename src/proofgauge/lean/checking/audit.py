"""Looks for faults in a benchmark's statements. What it says of their truth, it proves."""

import itertools
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial

import msgspec

from proofgauge.core import Backend, Session, Task, Verdict
from proofgauge.core.backend import Progress
from proofgauge.core.finding import Finding, Kind
from proofgauge.lean.checking.specifications import trivial_program
from proofgauge.lean.proving.auto import AutoProver, first_accepted
from proofgauge.lean.syntax.big_operators import escaped_variables

Outline = Mapping[str, Sequence[str]]
EXAMPLES = {
    "List": ("[]", "[0]", "[0, 1]"),
    "Array": ("#[]", "#[0]", "#[0, 1]"),
    "Option": ("none", "(some 0)"),
    "Bool": ("false", "true"),
    "Prop": ("False", "True"),
    "Type": ("Nat",),
    "Int": ("0", "1", "(-1)", "2"),
    "Real": ("0", "1", "(-1)", "2"),
    "instance": ("_",),
    "function": ("(fun _ => 0)", "(fun x => x)"),
}
NUMBERS = ("0", "1", "2", "3")
MOST_EXAMPLES = 32
WITNESS = re.compile(r"^\S+ := (.+)$", re.MULTILINE)
UNKNOWN_NAME = re.compile(r"[Uu]nknown identifier [`'](.+?)[`']")


def audit(
    checker: Backend, tasks: Sequence[Task], search_time: float, progress: Progress
) -> list[Finding]:
    findings: list[Finding] = []
    twins: defaultdict[str, list[str]] = defaultdict(list)
    follow_ups: list[tuple[Task, Callable[[Session], list[Finding]]]] = []
    first_look = partial(_first_look, search_time)
    for task, (found, outline) in zip(
        tasks,
        checker.gather([(t, first_look) for t in tasks], progress, "Examining"),
        strict=True,
    ):
        findings += found
        for identity in outline.get("identity", ()):
            twins[identity].append(task.id)
        for claim in outline.get("contradiction", ()):
            follow_ups.append((_restated(task, claim), partial(_contradict, search_time)))
        # What has been proved cannot be false.
        for claim in () if any(f.kind == "trivial" for f in found) else outline.get("negation", ()):
            follow_ups.append((_restated(task, claim), partial(_refute, search_time, outline)))
    findings += itertools.chain.from_iterable(checker.gather(follow_ups, progress, "Refuting"))
    findings += [
        Finding(name, "duplicate", f"it states the same as {names[0]}")
        for names in twins.values()
        for name in names[1:]
    ]
    order = {task.id: position for position, task in enumerate(tasks)}
    return sorted(findings, key=lambda finding: order[finding.task_id])


def _restated(task: Task, statement: str) -> Task:
    return msgspec.structs.replace(
        task, statement=statement, reference=None, definition_rule=None, allow_disproof=False
    )


def _no_verdict(task: Task, verdict: Verdict, kind: Kind = "unchecked") -> Finding:
    return Finding(
        task.id, kind, verdict.messages[0].text if verdict.messages else str(verdict.reason)
    )


def _first_look(search_time: float, session: Session) -> tuple[list[Finding], Outline]:
    task = session.task
    findings = [
        Finding(task.id, "escaped", f"`{name}` is used after the `+` or `-` that ends its {symbol}")
        for symbol, name in dict.fromkeys(escaped_variables(task.statement))
    ]
    if (verdict := session.check("")).accepted is None:
        kind: Kind = "broken" if verdict.reason == "broken_task" else "unchecked"
        return [_no_verdict(task, verdict, kind), *findings], {}
    outline = session.outline(for_audit=True)
    findings += [Finding(task.id, "truncation", what) for what in outline.get("truncations", ())]
    # A Greek letter for a type is the custom, and no slip.
    unknown = {
        found[1]
        for error in outline.get("strict_errors", ())
        for found in UNKNOWN_NAME.finditer(error)
    }
    if names := sorted(name for name in unknown if not re.fullmatch(r"[α-ω][₀-₉']*", name)):
        detail = f"nothing declares {', '.join(names)}, so Lean takes it for a variable"
        findings.append(Finding(task.id, "auto_bound", detail))
    if (weak := trivial_program(session, outline, search_time)).text and weak.fault is None:
        detail = "a constant, or an argument as it is, satisfies the specification"
        return [*findings, Finding(task.id, "weak", detail, task.statement, weak.text)], outline
    attempt = AutoProver(search_time).attempt(session, 0)
    if attempt.fault is not None:
        findings.append(_no_verdict(task, attempt.fault))
    elif attempt.text and session.check(attempt.text):
        findings.append(
            Finding(task.id, "trivial", "automation proves it", task.statement, attempt.text)
        )
    elif "plausible" in session.outline().get("tactics", ()):
        outline = {**outline, "witness": _witness(session, search_time)}
    return findings, outline


def _witness(session: Session, seconds: float) -> list[str]:
    """The values at which random testing found the statement false. They prove nothing yet."""
    verdict = session.check("by plausible", timeout=seconds)
    found = (m.text for m in verdict.messages if "Found a counter-example" in m.text)
    return [f"({value})" for value in WITNESS.findall(next(found, ""))]


def _proved(
    session: Session, kind: Kind, detail: str, tactics: Iterator[str], seconds: float
) -> list[Finding]:
    attempt = first_accepted(session, (f"by\n  {tactic}" for tactic in tactics), seconds)
    if attempt.fault is not None:
        return [_no_verdict(session.task, attempt.fault)]
    return (
        [Finding(session.task.id, kind, detail, session.task.statement, attempt.text)]
        if attempt.text
        else []
    )


def _unfolding(session: Session) -> str:
    return ", ".join(session.outline().get("definitions", ())[:8])


def _contradict(search_time: float, session: Session) -> list[Finding]:
    names = _unfolding(session)
    closers = (
        "omega",
        "contradiction",
        "simp_all",
        "grind",
        f"simp_all [{names}] <;> omega",
        f"grind [{names}]",
        "linarith",
        "nlinarith",
        "norm_num [Finset.sum_range_succ] at * <;> omega",
        "aesop",
    )
    tactics = (f"intros; {closer}" for closer in closers)
    return _proved(session, "contradictory", "its hypotheses prove False", tactics, search_time)


def _refute(search_time: float, outline: Outline, session: Session) -> list[Finding]:
    names, binders = _unfolding(session), outline["binders"]
    closers = f"first | decide | (simp [{names}]; done) | omega | grind"
    if "norm_num" in session.outline().get("tactics", ()):
        closers += f" | (norm_num [Finset.sum_range_succ{', ' * bool(names)}{names}]; done)"

    def tactics() -> Iterator[str]:
        yield from ("decide", "simp", "omega", "grind")
        choices = [list(enumerate(EXAMPLES.get(binder, NUMBERS))) for binder in binders[:6]]
        smallest_first = sorted(
            itertools.product(*choices), key=lambda picks: sum(n for n, _ in picks)
        )
        examples = [[value for _, value in picks] for picks in smallest_first[:MOST_EXAMPLES]]
        for values in filter(None, [outline.get("witness", ())[: len(binders)], *examples]):
            yield (
                f"intro claim\n  have instance_of := @claim {' '.join(values)}\n"
                f"  clear claim; revert instance_of\n  {closers}"
            )

    return _proved(session, "false", "its negation is provable", tactics(), search_time)
