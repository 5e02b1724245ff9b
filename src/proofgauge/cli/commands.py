"""The commands. Each gives its exit status."""

from importlib.metadata import version
from pathlib import Path
from typing import Annotated

from cyclopts import App, Group, Parameter

from proofgauge.core import InputError
from proofgauge.workflows import check as checking
from proofgauge.workflows import demo as showing
from proofgauge.workflows import doctor as examining
from proofgauge.workflows import extract as extracting
from proofgauge.workflows import report as reporting
from proofgauge.workflows import run as running
from proofgauge.workflows.options import CheckerOptions

DONE, NEGATIVE, BAD_INPUT, INCOMPLETE = range(4)

app = App(
    name="proofgauge",
    help="Turn Lean libraries into benchmarks, run provers on them, and check every answer.",
    version=lambda: version("proofgauge"),
    default_parameter=Parameter(negative=()),
    result_action="return_value",
)
setup = App(name="setup", help="Install what proofgauge needs into your cache.")
app.command(setup)

Output = Annotated[Path, Parameter(name=["--output", "-o"])]
Checking = Annotated[CheckerOptions, Parameter(name="*", group=Group("Checker"))]
DEFAULTS = CheckerOptions()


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
def doctor(*, project: Path | None = None) -> int:
    """Show the toolchain and the sandbox, and try known good and forged proofs on them.

    Parameters
    ----------
    project
        A Lake project, to examine its toolchain.
    """
    return DONE if examining.doctor(CheckerOptions(project=project)) else NEGATIVE


@setup.command
def lean() -> int:
    """Install Lean from conda-forge, unless there is one, and build the worker."""
    print(examining.setup_lean())
    return DONE


@app.command
def extract(
    *sources: str,
    output: Output,
    inline: bool = False,
    module: tuple[str, ...] = (),
    jobs: int | None = None,
    no_sandbox: bool = False,
) -> int:
    """Make a task of each theorem in a library.

    Parameters
    ----------
    sources
        A Lake project's folder, or lean:Module.Name for a module of the toolchain and all below it.
    output
        The task file to write.
    inline
        Write each task's header in full, in place of a pointer to its file.
    module
        Only this module of the project and those below it. Repeat it for more.
    jobs
        Files at a time. Default: all cores.
    no_sandbox
        For a system that has no sandbox.
    """
    if not sources:
        raise InputError("name a source: a Lake project's folder, or lean:Module.Name")
    options = CheckerOptions(jobs=jobs, no_sandbox=no_sandbox)
    counts = extracting.extract(sources, output, inline, module, options)
    return INCOMPLETE if counts.failed_files else DONE


@app.command
def run(
    tasks: Path,
    /,
    *,
    prover: str,
    output: Output,
    samples: Annotated[int, Parameter(name=["--samples", "-n"])] = 1,
    split: str | None = None,
    limit: int | None = None,
    search_time: float = running.DEFAULT_SEARCH_TIME,
    seed: int = 0,
    options: Checking = DEFAULTS,
) -> int:
    """Prove and check tasks into a run folder. The same command resumes.

    Parameters
    ----------
    tasks
        A task file.
    prover
        auto (Lean's automation) or reference (the library's own proofs).
    output
        The run folder.
    samples
        Independent attempts for each task.
    split
        Only the tasks of this split.
    limit
        Only the first so many tasks.
    search_time
        Seconds of CPU time for one attempt of auto.
    seed
        For the order in which auto's later samples try their tactics.
    """
    chosen = running.select(tasks, split, limit)
    running.run(
        chosen, running.make_prover(prover, chosen, search_time, seed), samples, output, options
    )
    return INCOMPLETE if reporting.report([output]) else DONE


@app.command
def check(
    tasks: Path, predictions: Path, /, *, output: Output, options: Checking = DEFAULTS
) -> int:
    """Check answers that exist already. The same command resumes.

    Parameters
    ----------
    tasks
        A task file.
    predictions
        Rows with task_id and text, or a run folder.
    output
        The results file.
    """
    checking.check(tasks, predictions, output, options)
    return INCOMPLETE if reporting.report([output]) else DONE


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
    k: Annotated[tuple[int, ...], Parameter(name=["--k", "-k"])] = (),
) -> int:
    """Score a run or a results file. Given several, compare each with the first.

    Parameters
    ----------
    runs
        Run folders or results files.
    json
        Print the figures as JSON.
    k
        The k of pass@k. Repeat it for more. Default: 1, 2, 4, … up to the sample count.
    """
    if not runs:
        raise InputError("name a run folder or a results file")
    reporting.report(runs, k, json)
    return DONE
