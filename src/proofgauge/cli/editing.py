"""The commands that only edits need."""

from pathlib import Path

from proofgauge.api import calibrate as calibration
from proofgauge.api import judge as judging
from proofgauge.api import report as reporting
from proofgauge.cli.app import DONE, INCOMPLETE, NEGATIVE, MaybeOutput, Seed, app
from proofgauge.cli.flags import DEFAULTS, NO_MODEL, CheckerFlags, ModelFlags
from proofgauge.core import InputError
from proofgauge.lean.edits import commands


@app.command
def patch(file: Path, diff: Path, /) -> int:
    """Print a file with a model's edit applied, however damaged, or refuse it.

    Parameters
    ----------
    file
        The file as it is. It is not changed, and need not exist.
    diff
        A diff, search-and-replace blocks, or a whole reply that holds them. - is standard input.
    """
    return DONE if commands.patch(file, diff) else NEGATIVE


@app.command
def judge(
    run: Path,
    /,
    *,
    votes: int = 4,
    panel: tuple[str, ...] = (),
    seed: Seed = None,
    tasks: str | None = None,
    output: MaybeOutput = None,
    model_options: ModelFlags = NO_MODEL,
) -> int:
    """Have a model judge the edits that pass the formal checks. The same command resumes.

    Parameters
    ----------
    run
        A run folder, or a results file of check.
    votes
        From each judge, for each edit.
    panel
        A further judge, at the same endpoint or local. Repeat it for more.
    tasks
        For a results file, its tasks.
    output
        For a results file, the run folder to make of it.
    """
    if run.is_file():
        if not (tasks and output):
            raise InputError("to judge a results file, give its --tasks, and -o for a run folder")
        judging.as_run(run, tasks, output)
        run = output
    judging.judge(run, model_options, panel, votes, seed)
    return INCOMPLETE if reporting.report([run]) else DONE


@app.command
def calibrate(
    run: Path,
    /,
    *,
    labels: Path | None = None,
    limit: int | None = None,
    model_options: ModelFlags = NO_MODEL,
    options: CheckerFlags = DEFAULTS,
) -> int:
    """Measure how often a run's judge errs, and correct its scores. The same command resumes.

    Parameters
    ----------
    run
        A run folder that has been judged. The same judges are asked in the same way.
    labels
        Your own labels of its answers: rows with task_id, sample and correct.
    limit
        Make controls of only the first so many tasks.
    """
    lacking = calibration.calibrate(run, labels, limit, model_options, options)
    return INCOMPLETE if reporting.report([run]) or lacking else DONE


@app.command
def snapshots(*, clean: bool = False, unused_days: float = 30) -> int:
    """Show how much room the stored builds of commits take.

    Parameters
    ----------
    clean
        Drop old snapshots, failed builds, and what can be made again at once.
    unused_days
        A snapshot is old after so many days without use. 0 drops them all.
    """
    print(commands.snapshots(clean, unused_days))
    return DONE
