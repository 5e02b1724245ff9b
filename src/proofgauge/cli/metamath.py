"""`mm`: the tools for a Metamath database. Each imports its own workflow, to start quickly."""

from pathlib import Path
from typing import Annotated, Literal

from cyclopts import App, Parameter

from proofgauge.cli.app import DONE, NEGATIVE, Labels, MaybeOutput, Moved, Output, Split, app

mm = App(name="mm", help="Verify a Metamath database, make data from it, and improve it.")
app.command(mm)


@mm.command
def verify(database: Path, /, *, jobs: int | None = None) -> int:
    """Verify a database. The exit status is 1 unless it is valid and every proof is complete.

    Parameters
    ----------
    database
        A .mm file.
    jobs
        Threads. Default: all cores.
    """
    from proofgauge.metamath.database import verify as metamath_verify

    return DONE if metamath_verify.verify(database, jobs) else NEGATIVE


@mm.command
def write(
    database: Path,
    /,
    *,
    output: Output,
    to: Literal["compressed", "normal"] = "compressed",
    label: Labels = (),
    answers: Path | None = None,
    project: Moved = None,
) -> int:
    """Write a database as one file, with its proofs in another form, or with a prover's.

    Parameters
    ----------
    database
        A .mm file, which is not changed, or a task file that was extracted from one.
    output
        The database to write.
    to
        The form of the proofs.
    answers
        A run, results or predictions. Each theorem gets its first answer that holds.
    """
    from proofgauge.api import metamath

    metamath.write(database, output, to == "normal", label, answers, project)
    return DONE


@mm.command
def worksheets(
    source: Path,
    /,
    *,
    output: Output,
    label: Labels = (),
    answers: Path | None = None,
    project: Moved = None,
) -> int:
    """Write each proof as a worksheet for mmj2.

    Parameters
    ----------
    source
        A .mm file, or a task file that was extracted from one.
    output
        The folder to write, with LABEL.mmp for each theorem.
    answers
        A run, results or predictions. Each theorem gets its first answer that holds.
    """
    from proofgauge.api import metamath

    metamath.worksheets(source, output, label, answers, project)
    return DONE


@mm.command
def steps(
    source: Path,
    /,
    *,
    output: Output,
    to: Literal["jsonl", "gptf"] = "jsonl",
    split: Split = None,
    label: Labels = (),
    project: Moved = None,
) -> int:
    """Write each proof step as its goal, assertion and substitutions.

    Parameters
    ----------
    source
        A .mm file, or a task file that was extracted from one.
    output
        The file to write.
    to
        JSON Lines, or GPT-f's lines of text.
    """
    from proofgauge.api import metamath
    from proofgauge.metamath import datasets

    datasets.steps(source, metamath.tasks_in(source), output, to == "gptf", split, label, project)
    return DONE


@mm.command
def tptp(
    source: Path,
    /,
    *,
    output: MaybeOutput = None,
    to: Literal["th0", "th0-plain", "fof"] = "th0",
    premises: Literal["proof", "all", "retrieved"] = "proof",
    retrieved: int = 64,
    split: Split = None,
    label: Labels = (),
    project: Moved = None,
) -> int:
    """Write each theorem as a TPTP problem, for provers such as E, cvc5 and Vampire.

    Parameters
    ----------
    source
        A .mm file, or a task file that was extracted from one.
    output
        The folder to write. Default: the source's name and -tptp.
    to
        Higher-order with TPTP's own connectives or with none, or first-order.
    premises
        Those of the known proof, all earlier assertions, or those most like the statement.
    retrieved
        How many are retrieved.
    """
    from proofgauge.api import metamath
    from proofgauge.metamath import datasets

    folder = output or Path(f"{source.stem}-tptp")
    datasets.problems(
        source, metamath.tasks_in(source), folder, to, premises, retrieved, split, label, project
    )
    return DONE


@mm.command
def synth(
    source: Path,
    /,
    *,
    output: Output,
    count: Annotated[int, Parameter(name=["--count", "-n"])] = 1000,
    kind: tuple[Literal["forward", "unfold", "arithmetic", "ring"], ...] = ("forward",),
    model: Path | None = None,
    seed: int = 0,
    project: Moved = None,
) -> int:
    """Write a database with new theorems at its end, for train --synthetic.

    Parameters
    ----------
    source
        A .mm file, which is split as extract does by default, or a task file with its own splits.
    output
        The database to write.
    count
        How many theorems.
    kind
        How they are made. Repeat it for equal shares of several.
    model
        A model of train --method generator, which chooses the forward steps. Default: chance.
    seed
        The same one gives the same theorems.
    """
    from proofgauge.api import metamath
    from proofgauge.metamath.learning import synth as synthesis

    synthesis.synth(source, metamath.tasks_in(source), output, count, kind, model, seed, project)
    return DONE
