"""No command overwrites its input, or a file of another kind than it writes."""

import re
from contextlib import suppress
from enum import Enum
from pathlib import Path
from typing import Any

from proofgauge.core.errors import InputError
from proofgauge.core.files.jsonl import Rows, is_device
from proofgauge.core.text import decoded


class Kind(Enum):
    TASKS = "tasks"
    MINICTX = "miniCTX's rows"
    PREDICTIONS = "predictions"
    RESULTS = "results"
    FINDINGS = "an audit's findings"
    MA_PREDICTIONS = "MA-ProofBench's predictions"
    MA_RESULTS = "MA-ProofBench's results"
    MA_SUMMARY = "MA-ProofBench's summary"
    PAGE = "a report's page"
    REPORT = "a report"
    DATABASE = "a Metamath database"
    WORKSHEET = "a worksheet"
    CHANGES = "changes to a database"
    ACCOUNT = "a report of changes"
    ANALYSIS = "the sizes of a database"
    STEPS = "proof steps"
    TPTP = "a TPTP problem"
    DATA = "training data"
    DATASET = "a trainer's data set"


# The fields of a first row. The first entry that fits decides.
FIELDS = (
    (Kind.MA_RESULTS, {"sample_id", "compile_pass"}),
    (Kind.MA_PREDICTIONS, {"id", "raw_outputs"}),
    (Kind.RESULTS, {"task_id", "accepted"}),
    (Kind.PREDICTIONS, {"task_id", "text"}),
    (Kind.FINDINGS, {"task_id", "kind", "detail"}),
    (Kind.MINICTX, {"srcContext", "theoremStatement"}),
    (Kind.TASKS, {"id", "statement"}),
    (Kind.TASKS, {"id", "instruction", "files"}),
    (Kind.TASKS, {"id", "database"}),
    (Kind.CHANGES, {"label", "term"}),
    (Kind.CHANGES, {"label", "proof"}),
    (Kind.STEPS, {"theorem", "step", "assertion"}),
    (Kind.DATA, {"state", "nextTactic"}),
    (Kind.DATA, {"srcUpToDecl", "proof"}),
    (Kind.DATA, {"name", "dependents"}),
    (Kind.DATA, {"name", "typeArgs"}),
    (Kind.DATA, {"name", "isDirect"}),
    (Kind.DATA, {"prompt_name", "completion"}),
    (Kind.DATASET, {"prompt", "task_id", "task"}),
    (Kind.DATASET, {"prompt", "data_source", "reward_model"}),
)
TITLE = (
    r"(?:[^\n]|\n(?!\n)){1,1000}?:\s[\d,]+\stasks?,\s[\d,]+\ssamples?(,\sa\ssubset\sof\s[\d,]+)?"
)
OPENINGS = (
    (Kind.PAGE, r"<!doctype html>.{0,1000}<title>proofgauge report</title>"),
    (Kind.REPORT, r'\{\s*("runs": \[\s*\{\s*)?"name": [^\n]*\s*"tasks": \d+,\s*"samples"'),
    (Kind.MA_SUMMARY, r'\{\s*"compile_complete": \{'),
    (Kind.ANALYSIS, r'\{"format":\d+,"theorems":\['),
    (Kind.DATA, r'\{"format":\d+,"key":"'),
    (Kind.REPORT, r'"run","group","tasks","metric",'),
    (Kind.REPORT, rf"### {TITLE}\n\n\| metric \|"),
    (Kind.REPORT, rf"\\begin\{{table\}}\n\\centering\n\\caption\{{{TITLE}"),
    (Kind.REPORT, rf"{TITLE}\s+metric\s+score\s"),
    (Kind.ACCOUNT, r"# Changes\n\n.{0,2000}`proofgauge mm apply "),
    (Kind.DATASET, r"PAR1.{0,200}(proofgauge|Prove the last theorem)"),
    (Kind.STEPS, r"GOAL \[\["),
    (Kind.TPTP, r"(%[^\n]*\n)*(fof|thf|include)\("),
    (Kind.WORKSHEET, r"\$\( <MM> <PROOF_ASST> "),
    (Kind.DATABASE, r"\s*\$[(\[cv{]\s"),
)
OPENING_BYTES = 1 << 13


def _kind_of(path: Path) -> Kind | None:
    with path.open("rb") as file:
        opening = decoded(file.read(OPENING_BYTES))
    for kind, pattern in OPENINGS:
        if re.match(pattern, opening, re.DOTALL):
            return kind
    if opening.lstrip().startswith("{"):
        with suppress(InputError), Rows(path, dict[str, Any]) as rows:
            for _, row in rows:
                return next((kind for kind, fields in FIELDS if fields <= row.keys()), None)
    return None


def refuse_to_overwrite(output: Path, kind: Kind, *inputs: Path) -> None:
    """To be called before the work, so that none is lost to a refusal."""
    if output.resolve() in (path.resolve() for path in inputs):
        raise InputError("the output would overwrite an input", output)
    if output.is_dir() or any(parent.is_file() for parent in output.parents):
        raise InputError("no file can be written there", output)
    if (output.parent / "run.sqlite").exists() and re.match(r"run\.sqlite|lock\Z", output.name):
        raise InputError("that file is the run itself", output)
    if is_device(output) or not output.exists() or not output.stat().st_size:
        return
    if (found := _kind_of(output)) is not kind:
        holds = found.value if found else "something else"
        cause = f"it holds {holds}, and would be overwritten with {kind.value}"
        raise InputError(f"{cause}. Choose another name, or remove it first.", output)
