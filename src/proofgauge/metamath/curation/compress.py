"""`mm compress`."""

import sys
from collections.abc import Iterator, Sequence
from decimal import Decimal
from pathlib import Path

import msgspec

from proofgauge.core import InputError
from proofgauge.core.counting import counted
from proofgauge.core.files.jsonl import write_whole
from proofgauge.core.files.outputs import Kind
from proofgauge.core.progress import progress
from proofgauge.core.terminal import Sheet, Terminal, render
from proofgauge.metamath.curation.analysis import Analysis, Compression, Statement, Theorem, analyse
from proofgauge.metamath.curation.terms import Terms
from proofgauge.metamath.database.selection import choose, protect
from proofgauge.metamath.database.writing import disjoint_statements

LONGEST_SHOWN = 400


def compress(
    source: Path, patterns: Sequence[str], from_scratch: bool, shown: int, output: Path | None
) -> None:
    if shown < 0:
        raise InputError(f"--top cannot be {shown}")
    database, chosen = choose(source, patterns)
    if output:
        protect(output, database, source, kind=Kind.ANALYSIS)
    analysis = analyse(database, list(chosen), from_scratch, progress)
    # An expanded size may have any number of digits.
    sys.set_int_max_str_digits(0)
    if output:
        write_whole(output, [msgspec.json.encode(analysis), b"\n"])
    Terminal().print(render(_sheets(analysis, shown)))


def most_general(source: Path, text: str) -> bool:
    """Prints the statement of a proof term, if it has one."""
    database, _ = choose(source, ())
    terms = Terms(database)
    term = terms.read(text)
    statement = Statement.of(terms.stated(term))
    print(_in_words(statement, None) if statement else "Its steps do not fit together.")
    for twin, is_same in terms.native.twins(term):
        print(f"It is {'the statement' if is_same else 'an instance'} of {database.label(twin)}.")
    return statement is not None


def _in_words(statement: Statement | None, longest: int | None = LONGEST_SHOWN) -> str:
    if statement is None:
        return "(too large)"
    conditions = " ".join(disjoint_statements(statement.disjoint))
    given = [f"$e {hypothesis}" for hypothesis in statement.hypotheses]
    text = "\n".join(filter(None, [conditions, *given, f"$p {statement.conclusion}"]))
    return text if longest is None or len(text) <= longest else f"{text[:longest]}..."


def _sheets(analysis: Analysis, shown: int) -> Iterator[Sheet]:
    theorems = analysis.theorems
    sizes = {
        "as DAGs, with each proof's shared steps once": sum(t.distinct for t in theorems),
        "as a grammar, with each proof as a tree": sum(t.tree for t in theorems),
        "fully expanded, down to the axioms": sum(t.expanded for t in theorems),
    }
    yield Sheet(
        f"Logical steps of {counted(len(theorems), 'proof')}",
        ["Size", "Steps"],
        [[name, _figure(size)] for name, size in sizes.items()],
        _count_of(analysis.left_out, "Left out, as syntax or unproved"),
    )
    used = sorted((t for t in theorems if t.uses), key=lambda t: -t.saving)
    unpaid = [t for t in reversed(used) if t.saving <= 0]
    yield _savings(
        f"{len(used) - len(unpaid):,} theorems make the grammar smaller",
        used[: min(shown, len(used) - len(unpaid))],
    )
    yield _savings(
        f"{len(unpaid):,} are used, and do not pay for themselves",
        unpaid[:shown],
        f"{len(theorems) - len(used):,} more are not used at all.",
    )
    special = sorted((t for t in theorems if t.most_general), key=lambda t: -t.uses)
    yield Sheet(
        f"{len(special):,} state less than their proofs prove",
        ["Theorem", "Uses", "Its proof proves"],
        [[t.label, f"{t.uses:,}", _in_words(t.most_general)] for t in special[:shown]],
        _count_of(analysis.not_generalised, "With no single most general statement"),
    )
    yield _proposals(analysis.compression, shown)


def _figure(number: int) -> str:
    return f"{number:,}" if number < 10**24 else f"{Decimal(number):.3e}, which -o gives exactly"


def _count_of(labels: Sequence[str], what: str) -> list[str]:
    return [f"{what}: {len(labels):,}, such as {labels[0]}."] if labels else []


def _savings(title: str, theorems: Sequence[Theorem], *notes: str) -> Sheet:
    rows = [[t.label, *map(_figure, (t.tree, t.uses, t.saving, t.shared_saving))] for t in theorems]
    return Sheet(
        title, ["Theorem", "Size", "Uses", "Saving", "With shared steps once"], rows, list(notes)
    )


def _proposals(made: Compression, shown: int) -> Sheet:
    start = "the expanded proofs as one DAG" if made.from_scratch else "the proofs as DAGs"
    known = sum(bool(proposal.same_as) for proposal in made.proposals)
    return Sheet(
        f"The compressor proposes {counted(len(made.proposals), 'lemma')}",
        ["Saving", "Uses", "Statement", "Same as"],
        [
            [f"{p.saving:,}", f"{p.uses:,}", _in_words(p.statement), " ".join(p.same_as[:3])]
            for p in made.proposals[:shown]
        ],
        [
            f"They take {start} from {made.before:,} steps to {made.after:,}.",
            f"{known:,} of them are theorems of the library. It finds again "
            f"{len(made.found_again):,} of the {made.human_lemmas:,} that these proofs rest on.",
        ],
    )
