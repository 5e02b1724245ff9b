"""The commands that make answers and models."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from proofgauge.cli import ma_proofbench as their_flags
from proofgauge.cli.app import DONE, INCOMPLETE, NEGATIVE, Output, Samples, app
from proofgauge.cli.flags import (
    DEFAULTS,
    HERE,
    NO_MODEL,
    ONE_EPOCH,
    TEN_SECONDS,
    Asking,
    Checking,
    CheckingHere,
    Searching,
    Tuning,
)
from proofgauge.core import InputError
from proofgauge.workflows import edit_runs, metamath_prove
from proofgauge.workflows import generate as generating
from proofgauge.workflows import prove as proving
from proofgauge.workflows import report as reporting
from proofgauge.workflows import run as running
from proofgauge.workflows import train as training
from proofgauge.workflows.options import require_positive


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
    agent_steps: int = 30,
    agent_tokens: int = 500_000,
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
        whole-proof or repair (a language model), auto (with no model), best-first, bandit or
        htps (searches over steps), patch or agent (for edits), or reference (the library's own
        answers).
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
    agent_steps
        The turns of one attempt of agent.
    agent_tokens
        It takes no further turn once it has used so many tokens, in and out.
    seed
        Each model call's seed is made from it, as is the order of auto's later samples.
    """
    chosen = running.select(tasks, split, limit, output)
    running.require_fit(prover, chosen)
    if prover == "agent":
        edit_runs.run_agent(
            chosen,
            samples,
            output,
            options,
            asking,
            seed=seed,
            steps=agent_steps,
            tokens=agent_tokens,
        )
    elif prover in running.MODEL_PROVERS:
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
    elif prover in running.SEARCH_PROVERS or (prover == "auto" and chosen[0].database):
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
    """Fill each sorry of a Lean file, or each ? of a database, and print the diff.

    Parameters
    ----------
    file
        A .mm file or a .lean file. Within a Lake project, it is read as that project builds it.
    write
        Change the file, in place of printing.
    prover
        best-first, bandit or htps.
    seed
        Each model call's seed is made from it.
    """
    fill = metamath_prove.prove if file.suffix.lower() == ".mm" else proving.prove
    proved = fill(file, write, prover, limits, asking, seed, options)
    return INCOMPLETE if proved.has_faults else DONE if proved.is_complete else NEGATIVE


@app.command
def train(
    tasks: str, /, *, output: Output, how: Tuning = ONE_EPOCH, options: CheckingHere = HERE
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
        running.select(tasks, split, limit, output), samples, output, asking, seed, project
    )
    return INCOMPLETE if missing else DONE


@app.command(help_flags=[], version_flags=[])
def ma_proofbench(*arguments: Annotated[str, Parameter(allow_leading_hyphen=True)]) -> int:
    """Run MA-ProofBench with the flags and files of its own evaluation.main."""
    return INCOMPLETE if their_flags.run(arguments) else DONE
