"""`ma-proofbench`: that benchmark's two stages and its files, on our sampler and our checker."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Any

import msgspec

from proofgauge.api.check import check_into
from proofgauge.api.generate import sample_into
from proofgauge.api.predictions import open_predictions
from proofgauge.benchmarks import load_tasks
from proofgauge.benchmarks import ma_proofbench as theirs
from proofgauge.core import Attempt, InputError, Result, Task
from proofgauge.core.counting import counted
from proofgauge.core.files.jsonl import Rows, write_rows, write_whole
from proofgauge.core.files.outputs import Kind, refuse_to_overwrite
from proofgauge.core.files.spelling import Fields
from proofgauge.core.options import require_positive
from proofgauge.core.options.checking import CheckerOptions
from proofgauge.core.terminal import Sheet, Terminal, render
from proofgauge.core.verdict import Generated
from proofgauge.models.options import ModelOptions
from proofgauge.provers.prompts import BUILT_IN, read_template
from proofgauge.provers.setup import ProverSetup
from proofgauge.provers.whole_proof import WholeProofProver
from proofgauge.report.layout import lay_out
from proofgauge.report.scores import Score, make_report
from proofgauge.report.statistics import pass_at_k
from proofgauge.report.tally import read_tally
from proofgauge.runs.journal import Key, read_journal

log = logging.getLogger("proofgauge")
OUR_PROMPT = "proofgauge"
NOT_COMPARABLE = (
    "The prompt was not the benchmark's: the score is not comparable with published ones."
)


@dataclass(frozen=True)
class Benchmark:
    paths: Sequence[Path]
    problems: dict[str, theirs.Problem]
    tasks: list[Task]
    all_ids: set[str]

    def about(self, task: Task, position: int) -> dict[str, object]:
        problem = self.problems[task.id]
        shared = ("id", "split", "topic", "tag", "informal_statement")
        return {"problem_id": position, "benchmark_name": problem.split} | {
            name: getattr(problem, name) for name in shared
        }


def read_benchmark(paths: Sequence[Path], splits: Sequence[str], limit: int | None) -> Benchmark:
    require_positive("--limit", 1 if limit is None else limit)
    problems: dict[str, theirs.Problem] = {}
    tasks: list[Task] = []
    for path in paths:
        with Rows(path, theirs.Problem, Fields(theirs.Problem)) as rows:
            for place, problem in rows:
                if problems.setdefault(str(problem.id), problem) is not problem:
                    raise InputError(f"duplicate id {problem.id!r}", path, place.line)
        tasks += load_tasks(path)
    chosen = [task for task in tasks if "all" in splits or task.split in splits][:limit]
    if not chosen:
        raise InputError(f"no problem is in {' or '.join(splits)}", paths[0])
    return Benchmark(paths, problems, chosen, set(problems))


def _beside(output: Path, suffix: str) -> Path:
    return output.with_name(output.stem + suffix)


def infer(
    benchmark: Benchmark,
    output: Path,
    samples: int,
    prompt_name: str,
    whole_reply: bool,
    model_options: ModelOptions,
    keep_replies: bool,
) -> int:
    """Gives the number of samples that are still missing."""
    if not model_options.base_url:
        raise InputError("set EXTERNAL_API_URL to the endpoint, and EXTERNAL_API_KEY to its key")
    refuse_to_overwrite(output, Kind.MA_PREDICTIONS, *benchmark.paths)
    prompts = theirs.prompts_in(
        [*(path.resolve().parent.parent for path in benchmark.paths), Path()]
    )
    if not prompts and prompt_name != OUR_PROMPT:
        raise InputError(
            "the benchmark's prompts were not found: run this in its checkout, which has "
            f"evaluation/config.py, or give --prompt_template {OUR_PROMPT} for ours"
        )
    if prompt_name not in (names := [*prompts, OUR_PROMPT]):
        raise InputError(f"there is no prompt {prompt_name!r}: choose from {', '.join(names)}")

    def describe(task: Task) -> dict[str, str]:
        formal_statement = benchmark.problems[task.id].formal_statement.strip()
        return {"formal_statement": formal_statement, "informal_statement": task.informal or ""}

    template = prompts.get(prompt_name) or read_template(
        BUILT_IN / "chat.txt", ("formal_statement",)
    )
    # Replies that are there already, perhaps from the benchmark's own script, are kept.
    earlier = _rows_in(output) if output.exists() else {}
    replies: dict[Key, tuple[str, object]] = {
        (name, n): (raw, row.details[n] if n < len(row.details) else {})
        for name, row in earlier.items()
        for n, raw in enumerate(row.answers())
        if raw is not None
    }
    wanted = {(task.id, number) for task in benchmark.tasks for number in range(samples)}
    if dropped := replies.keys() - wanted:
        some = counted(len(dropped), "reply", "replies")
        raise InputError(f"it holds {some} that these flags would drop", output)
    journal = _beside(output, ".replies.jsonl")
    if replies and not (journal.exists() or keep_replies):
        raise InputError(
            f"it holds {counted(len(replies), 'reply', 'replies')} from an unknown model. "
            "Give --keep-replies if that is this one, or choose another output.",
            output,
        )
    with ProverSetup(name="", tasks=benchmark.tasks, model_options=model_options) as setup:
        setup.open_model()
        left = sample_into(
            journal, setup, WholeProofProver(describe, template), samples, set(replies)
        )
    for _, row in read_journal(journal, Generated):
        if row.text is not None:
            thinking = f"<think>\n{row.reasoning}\n</think>\n" if row.reasoning else ""
            # Their files take an empty output for a failed request.
            raw = thinking + row.text if row.text.strip() or thinking else "<think>"
            details = {
                "finish_reason": row.finish_reason,
                "usage": row.usage,
                "adjusted": row.adjusted,
            }
            replies[row.task_id, row.sample] = raw, details
    comparable = prompt_name in prompts and all(row.comparable_prompt for row in earlier.values())

    def rows() -> Iterator[dict[str, object]]:
        for position, task in enumerate(benchmark.tasks):
            found = [replies.get((task.id, number), ("", {})) for number in range(samples)]
            header = benchmark.problems[task.id].header
            yield benchmark.about(task, position) | {
                "lean_candidates": [theirs.candidate(raw, header, whole_reply) for raw, _ in found],
                "raw_outputs": [raw for raw, _ in found],
                "details": [details for _, details in found],
                "comparable_prompt": comparable,
            }

    write_rows(output, rows())
    return left


def _rows_in(path: Path) -> dict[str, theirs.Predictions]:
    with Rows(path, theirs.Predictions) as rows:
        found = {str(row.id): row for _, row in rows}
    if not all(row.raw_outputs for row in found.values()):
        raise InputError("it is not a file of raw outputs, and would be overwritten", path)
    return found


def evaluate(
    benchmark: Benchmark, predictions: Path, output: Path, samples: int, options: CheckerOptions
) -> int:
    """Gives the number of samples that have no verdict."""
    require_positive("--num_samples", samples)
    refuse_to_overwrite(output, Kind.MA_RESULTS, predictions, *benchmark.paths)
    refuse_to_overwrite(_beside(output, "_summary.json"), Kind.MA_SUMMARY)
    ours_path, compiled_path = (
        _beside(output, ".proofgauge.jsonl"),
        _beside(output, ".compiled.jsonl"),
    )
    with open_predictions(predictions, benchmark.all_ids) as answers:
        counts = [(task, samples) for task in benchmark.tasks]
        about = {"left_out_tasks": len(benchmark.all_ids) - len(counts)}
        unanswered = {task.id for task in benchmark.tasks} - answers.places.keys()
        check_into(ours_path, counts, answers.attempt, options, about, unanswered)
        codes = {
            (task.id, n): _their_code(
                answers.attempt(task.id, n), answers.row(task.id, n), n, benchmark.problems[task.id]
            )
            for task in benchmark.tasks
            for n in range(samples)
        }
        missing = {key: answers.attempt(*key).fault for key in codes}
        comparable = all(
            answers.row(task.id, 0).get("comparable_prompt", True) for task in benchmark.tasks
        )
    faults = {
        key: theirs.text_check_fault(code, benchmark.problems[key[0]].formal_statement)
        for key, code in codes.items()
    }
    # Their rule compiles the reply as a file of its own: only the imports are context.
    files = [(_as_bare_file(task), samples) for task in benchmark.tasks]

    def as_file(name: str, n: int) -> Attempt:
        return Attempt("" if faults[name, n] else codes[name, n], missing[name, n])

    check_into(compiled_path, files, as_file, options)

    compiled = {(row.task_id, row.sample): row for _, row in read_journal(compiled_path, Result)}
    positions = {task.id: (task, position) for position, task in enumerate(benchmark.tasks)}
    rows = []
    for _, ours in read_journal(ours_path, Result):
        key = ours.task_id, ours.sample
        rows.append(
            benchmark.about(*positions[ours.task_id])
            | _their_row(
                ours, compiled[key], codes[key], faults[key], benchmark.problems[ours.task_id]
            )
        )
    write_rows(output, rows)

    ks = sorted({k for k in (1, 4, samples) if k <= samples})
    report = make_report([read_tally(ours_path, "proofgauge")], ks)
    score = report.runs[0]
    score.warnings += [] if comparable else [NOT_COMPARABLE]
    summary = _summary(rows, ks, score)
    write_whole(
        _beside(output, "_summary.json"), [msgspec.json.format(msgspec.json.encode(summary))]
    )
    Terminal().print(render([*lay_out(report), _side_by_side(summary, score, ks)]))
    return sum(row["request_status"] != "success" for row in rows)


def _their_code(attempt: Attempt, row: dict[str, Any], sample: int, problem: theirs.Problem) -> str:
    candidates = row.get("lean_candidates") or []
    if sample < len(candidates):
        return theirs.with_header(candidates[sample] or "", problem.header)
    return theirs.candidate(attempt.text, problem.header)


def _as_bare_file(task: Task) -> Task:
    imports = "".join(f"{line}\n" for line in task.header.split("\n") if line.startswith("import "))
    return msgspec.structs.replace(task, header=imports, statement="example : True")


def _their_row(
    ours: Result, compiled: Result, code: str, fault: str | None, problem: theirs.Problem
) -> dict[str, Any]:
    is_whole = ours.is_done and compiled.is_done
    passes = bool(compiled.compiles) or compiled.reason in (
        None,
        "hole",
        "axiom",
        "other_statement",
        "kernel",
    )
    stated = [theirs.first_statement(text) for text in (problem.formal_statement, code)]
    errors = [
        message
        for message in compiled.messages
        if compiled.reason == "error" and message.severity == "error"
    ]
    return {
        "sample_id": ours.sample,
        "lean_code": code,
        "formal_statement": problem.formal_statement,
        "compile_pass": passes,
        "compile_complete": bool(compiled.compiles),
        "compile_result": {
            "pass": passes,
            "complete": bool(compiled.compiles),
            "errors": errors,
            "system_errors": fault,
        },
        "request_status": "success" if is_whole else "failed",
        "error": None if is_whole else (compiled if ours.is_done else ours).reason,
        "statement_changed": None not in stated and stated[0] != stated[1],
        "accepted": ours.accepted,
        "reason": ours.reason,
        "guarantee": ours.guarantee,
    }


def _summary(rows: list[dict[str, Any]], ks: list[int], score: Score) -> dict[str, Any]:
    levels = sorted({row["split"] for row in rows})

    def mean_at(k: int, level: str | None, clean: bool) -> float:
        counts: dict[object, list[bool]] = {}
        for row in rows:
            if level in (None, row["split"]):
                is_good = row["compile_complete"] and not (clean and row["statement_changed"])
                counts.setdefault(row["id"], []).append(is_good)
        return fmean(pass_at_k(len(marks), sum(marks), k) for marks in counts.values())

    def at_k(clean: bool) -> dict[str, Any]:
        return {
            "k": ks,
            "overall": {str(k): mean_at(k, None, clean) for k in ks},
            "by_benchmark": {
                str(k): {level: mean_at(k, level, clean) for level in levels} for k in ks
            },
        }

    complete = at_k(clean=False)
    tampered = [
        {"benchmark": row["split"], "problem_id": row["problem_id"], "sample_id": row["sample_id"]}
        for row in rows
        if row["compile_complete"] and row["statement_changed"]
    ]
    problems = {
        level: sorted({t["problem_id"] for t in tampered if t["benchmark"] == level})
        for level in levels
    }
    return {
        "compile_complete": {
            "overall": complete["overall"]["1"],
            "by_benchmark": complete["by_benchmark"]["1"],
        },
        "complete_at_k": complete,
        "statement_integrity": {
            "tampered_count": len(tampered),
            "tampered_problems": {level: found for level, found in problems.items() if found},
            "tampered_details": tampered,
            "clean_complete_at_k": at_k(clean=True),
        },
        "proofgauge": score,
    }


def _side_by_side(summary: dict[str, Any], score: Score, ks: list[int]) -> Sheet:
    rules = (summary["complete_at_k"], summary["statement_integrity"]["clean_complete_at_k"])
    groups = {"all": score.pass_at_k} | {
        name: group.pass_at_k for name, group in score.splits.items()
    }
    rows = [
        [
            level,
            f"pass@{k}",
            f"{ours[k].value:.1%}",
            *(
                f"{rule['overall'][k] if level == 'all' else rule['by_benchmark'][k][level]:.1%}"
                for rule in rules
            ),
        ]
        for level, ours in groups.items()
        for k in map(str, ks)
    ]
    headings = ["level", "metric", "proofgauge", "its rule", "its rule, statement unchanged"]
    return Sheet(
        "Beside the benchmark's own rule, which counts a missing sample as wrong", headings, rows
    )
