"""The commands that make answers and models."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from proofgauge.api import generate as generating
from proofgauge.api import report as reporting
from proofgauge.api import run as running
from proofgauge.api import train as training
from proofgauge.cli import ma_proofbench as their_flags
from proofgauge.cli.app import (
    DONE,
    INCOMPLETE,
    NEGATIVE,
    Limit,
    Output,
    Samples,
    Seed,
    Split,
    Tasks,
    app,
)
from proofgauge.cli.flags import (
    DEFAULTS,
    HERE,
    NO_MODEL,
    ONE_EPOCH,
    TEN_SECONDS,
    THIRTY_TURNS,
    AgentFlags,
    CheckerFlags,
    LocalFlags,
    ModelFlags,
    SearchFlags,
    TrainFlags,
)
from proofgauge.core import InputError
from proofgauge.lean.filling import prove as proving
from proofgauge.metamath.curation import prove as metamath_prove
from proofgauge.provers.setup import ProverSetup


@app.command
def run(
    tasks: Tasks,
    /,
    *,
    prover: str,
    output: Output,
    samples: Samples = 1,
    split: Split = None,
    limit: Limit = None,
    first_success: bool = False,
    rounds: int = 2,
    repair_prompt: Path | None = None,
    seed: int | None = None,
    agent: AgentFlags = THIRTY_TURNS,
    limits: SearchFlags = TEN_SECONDS,
    model_options: ModelFlags = NO_MODEL,
    options: CheckerFlags = DEFAULTS,
) -> int:
    """Prove and check tasks into a run folder. The same command resumes.

    Parameters
    ----------
    prover
        whole-proof, repair, agent or sketch (a language model), auto (with no model), best-first,
        bandit or htps (searches over steps), patch (for edits), reference (the library's own
        answers), or one that a plugin adds.
    output
        The run folder.
    samples
        Independent attempts for each task.
    first_success
        Stop each task at its first accepted sample. The report then gives pass@k alone.
    rounds
        How often repair or sketch may send Lean's messages back after the first reply.
    repair_prompt
        A template file for those messages.
    seed
        Each model call's seed is made from it, as is the order of auto's later samples.
    """
    running.run(
        running.select(tasks, split, limit, output),
        prover,
        samples,
        output,
        options,
        first_success,
        seed=seed,
        search=limits,
        model_options=model_options,
        rounds=rounds,
        repair_prompt=repair_prompt,
        agent=agent,
    )
    return INCOMPLETE if reporting.report([output]) else DONE


@app.command
def prove(
    *files: Path,
    write: bool = False,
    prover: str = "best-first",
    seed: Seed = None,
    limits: SearchFlags = TEN_SECONDS,
    model_options: ModelFlags = NO_MODEL,
    options: LocalFlags = HERE,
) -> int:
    """Fill each sorry of Lean files, or each ? of a database, and print the diff.

    The same command resumes.

    Parameters
    ----------
    files
        One .mm file, or .lean files and folders of them. Within a Lake project, they are read as
        that project builds them, in the order of their imports.
    write
        Change the files, in place of printing.
    prover
        best-first, bandit or htps.
    """
    if not files:
        raise InputError("name a .lean file, a folder or a .mm file")
    is_database = len(files) == 1 and files[0].suffix.lower() == ".mm" and not files[0].is_dir()
    with ProverSetup(
        name=prover,
        tasks=[],
        seed=seed,
        search=limits,
        model_options=model_options,
        options=options,
    ) as setup:
        is_complete, has_faults = (
            metamath_prove.prove(files[0], write, setup)
            if is_database
            else proving.prove(files, write, setup)
        )
    return INCOMPLETE if has_faults else DONE if is_complete else NEGATIVE


@app.command
def train(
    tasks: str, /, *, output: Output, how: TrainFlags = ONE_EPOCH, options: LocalFlags = HERE
) -> int:
    """Train a model on the proof steps of the train split. The same command resumes.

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
    tasks: Tasks,
    /,
    *,
    output: Output,
    samples: Samples = 1,
    split: Split = None,
    limit: Limit = None,
    seed: Seed = None,
    project: Path | None = None,
    model_options: ModelFlags = NO_MODEL,
) -> int:
    """Sample a model's answers into a file, with no Lean. The same command resumes.

    Parameters
    ----------
    output
        The predictions file.
    samples
        Replies for each task.
    project
        The folder of the sources that the tasks point to.
    """
    missing = generating.generate(
        running.select(tasks, split, limit, output), samples, output, model_options, seed, project
    )
    return INCOMPLETE if missing else DONE


@app.command(help_flags=[], version_flags=[])
def ma_proofbench(*arguments: Annotated[str, Parameter(allow_leading_hyphen=True)]) -> int:
    """Run MA-ProofBench with the flags and files of its own evaluation.main."""
    return INCOMPLETE if their_flags.run(arguments) else DONE
