"""The commands. Each gives its exit status."""

from datetime import date
from importlib.metadata import version
from pathlib import Path
from typing import Annotated

from cyclopts import App, Group, Parameter

from proofgauge.cli import ma_proofbench as their_flags
from proofgauge.core import InputError
from proofgauge.server import ServerOptions
from proofgauge.workflows import audit as auditing
from proofgauge.workflows import check as checking
from proofgauge.workflows import convert as converting
from proofgauge.workflows import demo as showing
from proofgauge.workflows import doctor as examining
from proofgauge.workflows import extract as extracting
from proofgauge.workflows import generate as generating
from proofgauge.workflows import prove as proving
from proofgauge.workflows import report as reporting
from proofgauge.workflows import run as running
from proofgauge.workflows import train as training
from proofgauge.workflows.convert import TaskFormat
from proofgauge.workflows.extract import ExtractOptions
from proofgauge.workflows.model_options import ModelOptions, prices_of
from proofgauge.workflows.options import Backend, CheckerOptions, LocalOptions, require_positive
from proofgauge.workflows.searching import SearchOptions
from proofgauge.workflows.train import TrainOptions

DONE, NEGATIVE, BAD_INPUT, INCOMPLETE = range(4)

app = App(
    name="proofgauge",
    help="Turn Lean libraries into benchmarks, run provers on them, and check every answer.",
    version=lambda: version("proofgauge"),
    default_parameter=Parameter(negative=()),
    suppress_keyboard_interrupt=False,
    result_action="return_value",
)
setup = App(name="setup", help="Install what proofgauge needs into your cache.")
app.command(setup)

Output = Annotated[Path, Parameter(name=["--output", "-o"])]
Checking = Annotated[CheckerOptions, Parameter(name="*", group=Group("Checker"))]
CheckingHere = Annotated[LocalOptions, Parameter(name="*", group=Group("Checker"))]
Listening = Annotated[ServerOptions, Parameter(name="*", group=Group("Server"))]
Asking = Annotated[ModelOptions, Parameter(name="*", group=Group("Model"))]
Wanted = Annotated[ExtractOptions, Parameter(name="*", group=Group("Extraction"))]
Searching = Annotated[SearchOptions, Parameter(name="*", group=Group("Search"))]
Tuning = Annotated[TrainOptions, Parameter(name="*", group=Group("Training"))]
Samples = Annotated[int, Parameter(name=["--samples", "-n"])]
MaybeOutput = Annotated[Path | None, Parameter(name=["--output", "-o"])]
DEFAULTS = CheckerOptions()
EVERYTHING = ExtractOptions()
HERE = LocalOptions()
LOOPBACK = ServerOptions()
TEN_SECONDS = SearchOptions()
ONE_EPOCH = TrainOptions()
NO_MODEL = ModelOptions()


@app.command
def demo(*, jobs: int | None = None, no_sandbox: bool = False) -> int:
    """Extract, prove, check and score real theorems, and reject forged proofs.

    Parameters
    ----------
    jobs
        Checks at a time. Default: all cores.
    no_sandbox
        For a system that has no sandbox.
    """
    return DONE if showing.demo(CheckerOptions(jobs=jobs, no_sandbox=no_sandbox)) else NEGATIVE


@app.command
def doctor(
    *, project: Path | None = None, backend: Backend = "auto", allow_weak: bool = False
) -> int:
    """Show the toolchain and the sandbox, and try known good and forged proofs on them.

    Parameters
    ----------
    project
        A Lake project, to examine its toolchain.
    backend
        Try this back end, and not the first that works.
    allow_weak
        Also try `lean` alone, with no replay.
    """
    options = LocalOptions(project=project, backend=backend, allow_weak=allow_weak)
    return DONE if examining.doctor(options) else NEGATIVE


@setup.command
def lean() -> int:
    """Install Lean from conda-forge, unless there is one, and build the worker."""
    print(examining.setup_lean())
    return DONE


@setup.command
def mathlib(*, rev: str, repository: str | None = None) -> int:
    """Fetch Mathlib and its build cache as a Lake project, and print its folder.

    Parameters
    ----------
    rev
        A tag or a commit, such as v4.28.0.
    repository
        A fork or a mirror, in place of Mathlib's own.
    """
    print(examining.setup_mathlib(rev, repository))
    return DONE


@app.command
def convert(
    tasks: str, /, *, output: Output, to: TaskFormat = "tasks", project: Path | None = None
) -> int:
    """Write an outside benchmark as a task file, or tasks as a miniCTX file.

    Parameters
    ----------
    tasks
        A task file, a benchmark's file or folder, or hf:owner/name.
    output
        The file to write.
    to
        Its format.
    project
        The folder of the sources that the tasks point to.
    """
    converting.convert(tasks, output, to, project)
    return DONE


@app.command
def extract(
    *sources: str,
    output: Output,
    wanted: Wanted = EVERYTHING,
    jobs: int | None = None,
    no_sandbox: bool = False,
) -> int:
    """Make a task of each theorem in a library, and training data.

    Parameters
    ----------
    sources
        A Lake project's folder, or lean:Module.Name for a module of the toolchain and all below it.
    output
        The task file to write.
    jobs
        Files at a time. Default: all cores.
    no_sandbox
        For a system that has no sandbox.
    """
    if not sources:
        raise InputError("name a source: a Lake project's folder, or lean:Module.Name")
    counts = extracting.extract(
        sources, output, wanted, LocalOptions(jobs=jobs, no_sandbox=no_sandbox)
    )
    return INCOMPLETE if counts.failed_files else DONE


@app.command
def run(
    tasks: str,
    /,
    *,
    prover: str,
    output: Output,
    samples: Samples = 1,
    split: str | None = None,
    limit: int | None = None,
    rounds: int = 2,
    repair_prompt: Path | None = None,
    seed: int | None = None,
    limits: Searching = TEN_SECONDS,
    asking: Asking = NO_MODEL,
    options: Checking = DEFAULTS,
) -> int:
    """Prove and check tasks into a run folder. The same command resumes.

    Parameters
    ----------
    tasks
        A task file, a benchmark's file or folder, or hf:owner/name.
    prover
        whole-proof or repair (a language model), auto (Lean's automation), best-first or htps
        (searches over tactics), or reference (the library's own proofs).
    output
        The run folder.
    samples
        Independent attempts for each task.
    split
        Only the tasks of this split.
    limit
        Only the first so many tasks.
    rounds
        How often repair may send Lean's messages back after the first reply.
    repair_prompt
        A template file for those messages.
    seed
        Each model call's seed is made from it, as is the order of auto's later samples.
    """
    chosen = running.select(tasks, split, limit)
    if prover in running.MODEL_PROVERS:
        require_positive("--rounds", rounds)
        repairs = rounds if prover == "repair" else 0
        running.run_model(
            chosen,
            samples,
            output,
            options,
            asking,
            seed=seed,
            repairs=repairs,
            repair_prompt=repair_prompt,
        )
    elif prover in running.SEARCH_PROVERS:
        running.run_search(chosen, prover, samples, output, options, asking, limits, seed)
    else:
        made = running.make_prover(prover, chosen, limits.search_time, seed)
        if asking.model:
            raise InputError(f"the prover {prover} uses no --model")
        running.run(chosen, made, samples, output, options)
    return INCOMPLETE if reporting.report([output]) else DONE


@app.command
def prove(
    file: Path,
    /,
    *,
    write: bool = False,
    prover: str = "best-first",
    seed: int | None = None,
    limits: Searching = TEN_SECONDS,
    asking: Asking = NO_MODEL,
    options: CheckingHere = HERE,
) -> int:
    """Fill each sorry of a Lean file with a checked proof, and print the diff.

    Parameters
    ----------
    file
        A .lean file. Within a Lake project, it is read as that project builds it.
    write
        Change the file, in place of printing.
    prover
        best-first or htps.
    seed
        Each model call's seed is made from it.
    """
    proved = proving.prove(file, write, prover, limits, asking, seed, options)
    return INCOMPLETE if proved.has_faults else DONE if proved.is_complete else NEGATIVE


@app.command
def train(
    tasks: str, /, *, output: Output, how: Tuning = ONE_EPOCH, options: CheckingHere = HERE
) -> int:
    """Tune a language model on the tactics of the train split. The same command resumes.

    Parameters
    ----------
    tasks
        A task file with splits and reference proofs.
    output
        The model's folder, which then serves as --model.
    """
    training.train(tasks, output, how, options)
    return DONE


@app.command
def generate(
    tasks: str,
    /,
    *,
    output: Output,
    samples: Samples = 1,
    split: str | None = None,
    limit: int | None = None,
    seed: int | None = None,
    project: Path | None = None,
    asking: Asking = NO_MODEL,
) -> int:
    """Sample a model's answers into a file, with no Lean. The same command resumes.

    Parameters
    ----------
    tasks
        A task file, a benchmark's file or folder, or hf:owner/name.
    output
        The predictions file.
    samples
        Replies for each task.
    split
        Only the tasks of this split.
    limit
        Only the first so many tasks.
    seed
        Each model call's seed is made from it.
    project
        The folder of the sources that the tasks point to.
    """
    missing = generating.generate(
        running.select(tasks, split, limit), samples, output, asking, seed, project
    )
    return INCOMPLETE if missing else DONE


@app.command(help_flags=[], version_flags=[])
def ma_proofbench(*arguments: Annotated[str, Parameter(allow_leading_hyphen=True)]) -> int:
    """Run MA-ProofBench with the flags and files of its own evaluation.main."""
    return INCOMPLETE if their_flags.run(arguments) else DONE


@app.command
def audit(
    tasks: str,
    /,
    *,
    output: MaybeOutput = None,
    json: bool = False,
    split: str | None = None,
    limit: int | None = None,
    search_time: float = 3.0,
    options: CheckingHere = HERE,
) -> int:
    """Find faults in a benchmark's own statements.

    Parameters
    ----------
    tasks
        A task file, a benchmark's file or folder, or hf:owner/name.
    output
        A file for the findings, with their proofs.
    json
        Print the findings as JSON.
    split
        Only the tasks of this split.
    limit
        Only the first so many tasks.
    search_time
        Seconds of CPU time for each question about a statement.
    """
    unchecked = auditing.audit(
        running.select(tasks, split, limit), search_time, output, json, options
    )
    return INCOMPLETE if unchecked else DONE


@app.command
def check(tasks: str, predictions: Path, /, *, output: Output, options: Checking = DEFAULTS) -> int:
    """Check answers that exist already. The same command resumes.

    Parameters
    ----------
    tasks
        A task file, a benchmark's file or folder, or hf:owner/name.
    predictions
        Rows with task_id and text, MA-ProofBench's predictions, or a run folder.
    output
        The results file.
    """
    checking.check(tasks, predictions, output, options)
    return INCOMPLETE if reporting.report([output]) else DONE


@app.command
def serve(
    *,
    strict: bool = False,
    tasks: str | None = None,
    max_timeout: float | None = None,
    exact_imports: bool = False,
    listening: Listening = LOOPBACK,
    options: CheckingHere = HERE,
) -> int:
    """Check over HTTP, on our own routes and on those of Kimina Lean Server.

    Parameters
    ----------
    strict
        On Kimina's routes, make an error of a failed replay, a sorry or a forbidden axiom.
    tasks
        Hold each snippet to the task of this file that its theorem names.
    max_timeout
        The longest time limit that a request can ask for. Default: 600.
    exact_imports
        Do not widen `import Mathlib.X` to `import Mathlib`, as Kimina does.
    """
    from proofgauge.server.app import serve as listen
    from proofgauge.workflows.service import Service

    listen(
        listening,
        lambda: Service(
            options,
            max_timeout=max_timeout,
            strict=strict,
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
    return INCOMPLETE if running.export(run, output) else DONE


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
    )
    return DONE
