"""The `mm` commands that measure a library and change it."""

import datetime
from pathlib import Path
from typing import Annotated

from cyclopts import Group, Parameter

from proofgauge.cli.app import DONE, INCOMPLETE, NEGATIVE, Labels, MaybeOutput, Output, Seed
from proofgauge.cli.flags import NO_MODEL, ModelFlags
from proofgauge.cli.metamath import mm
from proofgauge.core import InputError
from proofgauge.metamath.curation import apply as metamath_changes
from proofgauge.metamath.curation import compress as metamath_compress
from proofgauge.metamath.curation import refactor as metamath_refactor
from proofgauge.metamath.curation import shorten as metamath_shorten
from proofgauge.metamath.curation.refactor import LemmaFilter, Source
from proofgauge.metamath.curation.shorten import ShortenOptions

SHORT_AND_USEFUL, BRIEFLY = LemmaFilter(), ShortenOptions()


@mm.command
def compress(
    database: Path,
    /,
    *,
    output: MaybeOutput = None,
    label: Labels = (),
    from_scratch: bool = False,
    top: int = 10,
    term: str | None = None,
) -> int:
    """Measure a database as a grammar of proof terms, and propose lemmas that compress it.

    Parameters
    ----------
    database
        A .mm file.
    output
        A JSON file for all figures, theorems and proposals.
    from_scratch
        Compress their proofs fully expanded, with none of the library's lemmas.
    top
        The rows to show of each table.
    term
        Only print the most general statement of this proof term, such as 'syl($1, ax-1)'.
    """
    if term is None:
        metamath_compress.compress(database, label, from_scratch, top, output)
        return DONE
    if output or label or from_scratch:
        raise InputError("--term takes no -o, --label or --from-scratch")
    return DONE if metamath_compress.most_general(database, term) else NEGATIVE


@mm.command
def refactor(
    database: Path,
    /,
    *,
    output: Output,
    label: Labels = (),
    model: Path | None = None,
    candidates: Source | None = None,
    contributor: str = metamath_refactor.CONTRIBUTOR,
    date: datetime.date | None = None,
    lemma_filter: Annotated[
        LemmaFilter, Parameter(name="*", group=Group("Lemmas"))
    ] = SHORT_AND_USEFUL,
) -> int:
    """Write a database with new lemmas, and with the proofs that they shorten.

    Parameters
    ----------
    database
        A .mm file, which is not changed.
    output
        The database to write. Its report and its list of changes go beside it.
    model
        A model of train --method refactor.
    candidates
        Where they come from. Default: the compressor, and with --model both.
    contributor
        The name in the lemmas' comments.
    date
        The date there, as 2030-01-31. Default: that of the database's version, or else today's.
    """
    metamath_refactor.refactor(
        database, output, label, lemma_filter, candidates, model, contributor, date
    )
    return DONE


@mm.command
def shorten(
    database: Path,
    /,
    *,
    output: Output,
    label: Labels = (),
    prover: str | None = None,
    seed: Seed = None,
    jobs: int | None = None,
    mathboxes: bool = False,
    contributor: str | None = None,
    date: datetime.date | None = None,
    limits: Annotated[ShortenOptions, Parameter(name="*", group=Group("Search"))] = BRIEFLY,
    model_options: ModelFlags = NO_MODEL,
) -> int:
    """Write a database with shorter proofs. The same command resumes.

    Parameters
    ----------
    database
        A .mm file, which is not changed.
    output
        The database to write. Its report, its list of changes and a journal go beside it.
    prover
        What searches for new proofs: auto, best-first, bandit, htps or none. Default: auto, or
        best-first with --model.
    jobs
        Theorems at a time. Default: all cores.
    mathboxes
        Also change proofs in mathboxes. One whose whole label is given is changed in any case.
    contributor
        Add "Proof shortened by" with this name to each changed theorem's comment.
    date
        The date there, as 2030-01-31. Default: that of the database's version, or else today's.
    """
    search = prover or ("best-first" if model_options.model else "auto")
    faults = metamath_shorten.shorten(
        database,
        output,
        label,
        search,
        limits,
        model_options,
        seed,
        jobs,
        mathboxes,
        contributor,
        date,
    )
    return INCOMPLETE if faults else DONE


@mm.command
def apply(database: Path, changes: Path, /, *, output: Output, label: tuple[str, ...] = ()) -> int:
    """Write a database with some of the changes that refactor or shorten found.

    Parameters
    ----------
    database
        A .mm file, which is not changed. It may be newer than the changes.
    changes
        A .changes.jsonl file.
    output
        The database to write. Its report goes beside it.
    label
        Only these lemmas and proofs, such as 'sqrt*'. Repeat it for more.
    """
    metamath_changes.apply(database, changes, label, output)
    return DONE
