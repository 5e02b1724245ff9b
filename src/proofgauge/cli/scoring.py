"""The commands that check answers and score them."""

from datetime import date
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from proofgauge.api import check as checking
from proofgauge.api import export as exporting
from proofgauge.api import report as reporting
from proofgauge.cli.app import DONE, INCOMPLETE, MaybeOutput, Output, Tasks, app
from proofgauge.cli.flags import (
    DEFAULTS,
    LOOPBACK,
    SERVED,
    BackendFlags,
    CheckerFlags,
    ServerFlags,
)
from proofgauge.core import InputError
from proofgauge.models.options import prices_of


@app.command
def check(
    tasks: Tasks,
    predictions: Path,
    /,
    *,
    output: Output,
    split: str | None = None,
    answered_only: bool = False,
    first_success: bool = False,
    options: CheckerFlags = DEFAULTS,
) -> int:
    """Check answers that exist already. The same command resumes.

    Parameters
    ----------
    predictions
        Rows with task_id and text, MA-ProofBench's predictions, or a run folder.
    output
        The results file.
    split
        Score only the tasks of this split.
    answered_only
        Score only the tasks that have a prediction.
    first_success
        Stop each task at its first accepted sample. The report then gives pass@k alone.
    """
    is_whole = checking.check(
        tasks, predictions, output, options, split, answered_only, first_success
    )
    return INCOMPLETE if reporting.report([output]) or not is_whole else DONE


@app.command
def serve(
    *,
    strict: bool = False,
    compile_only: bool = False,
    tasks: str | None = None,
    max_timeout: float | None = None,
    exact_imports: bool = False,
    listening: ServerFlags = LOOPBACK,
    options: BackendFlags = SERVED,
) -> int:
    """Check over HTTP, on our own routes and on those of Kimina Lean Server.

    Parameters
    ----------
    strict
        On Kimina's routes, make an error of an open sorry too.
    compile_only
        Kimina's own rule: replay nothing, so that a forged proof that compiles is valid.
    tasks
        Hold each snippet to the task of this file that its theorem names.
    max_timeout
        The longest time limit that a request can ask for. Default: 600.
    exact_imports
        Do not widen `import Mathlib.X` to `import Mathlib`, as Kimina does.
    """
    from proofgauge.api.service import Service
    from proofgauge.server.app import serve as listen

    listen(
        listening,
        lambda: Service(
            options,
            max_timeout=max_timeout,
            strict=strict,
            compile_only=compile_only,
            source=tasks,
            exact_imports=exact_imports,
        ),
    )
    return DONE


@app.command
def export(run: Path, /, *, output: Output) -> int:
    """Write a run's rows as JSON Lines.

    Parameters
    ----------
    run
        A run folder.
    output
        The results file to write.
    """
    return INCOMPLETE if exporting.export(run, output) else DONE


@app.command
def report(
    *runs: Path,
    json: bool = False,
    csv: bool = False,
    markdown: bool = False,
    latex: bool = False,
    html: Path | None = None,
    output: MaybeOutput = None,
    price_in: float | None = None,
    price_out: float | None = None,
    cutoff: date | None = None,
    project: Path | None = None,
    k: Annotated[tuple[int, ...], Parameter(name=["--k", "-k"])] = (),
) -> int:
    """Score a run or a results file. Given several, compare each with the first.

    Parameters
    ----------
    runs
        Run folders or results files.
    json
        Print the figures as JSON.
    csv
        Print them as CSV.
    markdown
        Print the tables as Markdown.
    latex
        Print the tables as LaTeX.
    html
        Also write a self-contained page with every task and answer.
    output
        Write to this file in place of printing.
    price_in
        The price of a million prompt tokens.
    price_out
        The price of a million completion tokens.
    cutoff
        The last day of the model's training data, as YYYY-MM-DD. Later tasks are scored apart.
    project
        Look up the answers' unknown names in the history of this project's Mathlib.
    k
        The k of pass@k. Repeat it for more. Default: 1, 2, 4, … up to the sample count.
    """
    if not runs:
        raise InputError("name a run folder or a results file")
    flags: dict[reporting.Format, bool] = {
        "json": json,
        "csv": csv,
        "markdown": markdown,
        "latex": latex,
    }
    forms = [form for form, is_set in flags.items() if is_set] or ["table"]
    if len(forms) > 1:
        raise InputError(f"choose one of --{', --'.join(forms)}")
    reporting.report(
        runs,
        k,
        forms[0],
        output=output,
        html=html,
        prices=prices_of(price_in, price_out),
        cutoff=cutoff,
        project=project,
    )
    return DONE
