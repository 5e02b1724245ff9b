"""The commands that set up Lean and make tasks."""

from pathlib import Path

from proofgauge.api import audit as auditing
from proofgauge.api import convert as converting
from proofgauge.api import demo as showing
from proofgauge.api import doctor as examining
from proofgauge.api import extract as extracting
from proofgauge.api import run as running
from proofgauge.benchmarks import load_tasks
from proofgauge.cli.app import (
    DONE,
    INCOMPLETE,
    NEGATIVE,
    Limit,
    MaybeOutput,
    Output,
    Split,
    Tasks,
    app,
    setup,
)
from proofgauge.cli.flags import (
    AS_PUBLISHED,
    EVERYTHING,
    HERE,
    NO_MODEL,
    ExtractFlags,
    HoleFlags,
    LocalFlags,
)
from proofgauge.core import InputError
from proofgauge.core.options.checking import BackendName, CheckerOptions, Dependents, LocalOptions
from proofgauge.core.options.extraction import TaskFormat
from proofgauge.lean.edits import mining
from proofgauge.metamath.database import extract as metamath_tasks
from proofgauge.models.options import ModelOptions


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
    *, project: Path | None = None, backend: BackendName = "auto", allow_weak: bool = False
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


@setup.command
def tactics(*modules: str, project: Path, jobs: int | None = None) -> int:
    """Compile the tactics of Mathlib and other dependencies now, and not in the background.

    Parameters
    ----------
    modules
        Those that the tasks import. Default: Mathlib.
    project
        The Lake project.
    jobs
        Compilers at a time. Default: all cores.
    """
    print(examining.setup_tactics(project, modules or ["Mathlib"], jobs))
    return DONE


@setup.command
def metamath(*, url: str | None = None) -> int:
    """Download a fixed version of set.mm, and print its path.

    Parameters
    ----------
    url
        A mirror of that file. What it gives must have the same hash.
    """
    print(metamath_tasks.setup_metamath(url))
    return DONE


@app.command
def convert(
    tasks: Tasks,
    /,
    *,
    output: Output,
    to: TaskFormat = "tasks",
    project: Path | None = None,
    rules: HoleFlags = AS_PUBLISHED,
) -> int:
    """Write an outside benchmark as a task file, or tasks as a miniCTX file.

    Parameters
    ----------
    output
        The file to write.
    to
        Its format.
    project
        The Lake project that .lean files import, or whose sources the tasks point to.
    """
    converting.convert(tasks, output, to, project, rules)
    return DONE


@app.command
def extract(
    *sources: str,
    output: Output,
    wanted: ExtractFlags = EVERYTHING,
    model: str | None = None,
    base_url: str | None = None,
    api_key_env: str = NO_MODEL.api_key_env,
    timeout: float = HERE.timeout,
    dependents: Dependents = "always",
    jobs: int | None = None,
    no_sandbox: bool = False,
) -> int:
    """Make a task of each theorem in a library, and training data.

    Parameters
    ----------
    sources
        A Lake project's folder, a Metamath database (DB.mm), or lean:Module.Name for a module of
        the toolchain and all below it.
    output
        The task file to write.
    model
        With --edits, the model that labels them: a name at the endpoint, a folder or hf:owner/name.
    base_url
        Its endpoint.
    api_key_env
        The environment variable that holds the key.
    timeout
        With --edits, the seconds of CPU time for one file of an edit.
    dependents
        With --edits: rebuild the files that import the edited ones always, or only where there
        are several, which is faster.
    jobs
        Files at a time. Default: all cores.
    no_sandbox
        For a system that has no sandbox.
    """
    if not sources:
        raise InputError("name a source: a Lake project's folder, lean:Module.Name or DB.mm")
    if wanted.edits:
        model_options = ModelOptions(model=model, base_url=base_url, api_key_env=api_key_env)
        checking = CheckerOptions(
            jobs=jobs, no_sandbox=no_sandbox, timeout=timeout, dependents=dependents
        )
        return INCOMPLETE if mining.mine(sources, output, wanted, model_options, checking) else DONE
    if model:
        raise InputError("--model is for --edits")
    if any(source.lower().endswith(".mm") and not Path(source).is_dir() for source in sources):
        metamath_tasks.extract(sources, output, wanted)
        return DONE
    counts = extracting.extract(
        sources, output, wanted, LocalOptions(jobs=jobs, no_sandbox=no_sandbox)
    )
    return INCOMPLETE if counts.failed_files else DONE


@app.command
def audit(
    tasks: Tasks,
    /,
    *,
    output: MaybeOutput = None,
    json: bool = False,
    split: Split = None,
    limit: Limit = None,
    search_time: float = 3.0,
    answers: Path | None = None,
    options: LocalFlags = HERE,
) -> int:
    """Find faults in a benchmark's own statements.

    Parameters
    ----------
    output
        A file for the findings, with their proofs.
    json
        Print the findings as JSON.
    search_time
        Seconds of CPU time for each question about a statement.
    answers
        Predictions, results or a run. The statements that they disprove are listed.
    """
    given = (answers, load_tasks(tasks)) if answers else None
    unchecked = auditing.audit(
        running.select(tasks, split, limit), search_time, output, json, options, given
    )
    return INCOMPLETE if unchecked else DONE
