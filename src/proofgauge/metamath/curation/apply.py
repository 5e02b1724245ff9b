"""`mm apply`, and how it, `mm refactor` and `mm shorten` guard and write a changed database."""

import logging
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from proofgauge.core import InputError
from proofgauge.core.counting import some
from proofgauge.core.files.jsonl import write_rows, write_whole
from proofgauge.core.files.outputs import Kind
from proofgauge.metamath.curation.change_report import ChangeReport
from proofgauge.metamath.curation.changes import Change, read_changes
from proofgauge.metamath.curation.conventions import Conventions
from proofgauge.metamath.curation.drafting import refactored, with_proofs
from proofgauge.metamath.curation.guard import breaches
from proofgauge.metamath.curation.lemmas import Lemma, Refactoring
from proofgauge.metamath.curation.naming import CONTRIBUTOR, UNFIT, comment_for, credit_for
from proofgauge.metamath.database.model import Database, open_database
from proofgauge.metamath.database.reading import words_of
from proofgauge.metamath.database.selection import choose, matching, protect
from proofgauge.metamath.database.writing import rewritten

log = logging.getLogger("proofgauge")
CHANGES, REPORT, JOURNAL = ".changes.jsonl", ".report.md", ".journal.jsonl"


@dataclass(frozen=True)
class Revision:
    """A valid database as one file, and what is to become of it."""

    conventions: Conventions
    chosen: Sequence[int]
    output: Path
    scratch: Path

    def beside(self, suffix: str) -> Path:
        return _beside(self.output, suffix)

    def draft(self, name: str, text: bytes) -> Database:
        write_whole(self.scratch / name, [text])
        return Database(self.scratch / name)

    def publish(self, text: bytes, lemmas: Sequence[Lemma], proofs: Sequence[Change]) -> None:
        new = self.draft("output.mm", text)
        for label, cause in breaches(self.conventions, Conventions(new)):
            raise InputError(f"nothing is written, because of {label}: {cause}")
        change_report = ChangeReport(self.conventions.database, new, lemmas, proofs)
        write_whole(self.beside(REPORT), map(str.encode, change_report.markdown()))
        write_whole(self.output, [text])
        print(change_report.summary)
        if unused := change_report.newly_unused:
            print(f"These lose their last use: {some(unused)}.")
        log.info("Wrote %s, and its report %s.", self.output, self.beside(REPORT))

    def proofs_in(self, changes: Sequence[Change]) -> dict[int, Change]:
        """They come from the journal, which anyone may have edited."""
        try:
            return {_theorem_of(self.conventions.database, one): one for one in changes}
        except InputError as error:
            raise InputError(str(error), self.beside(JOURNAL)) from None

    def keep(self, changes: Sequence[Change]) -> None:
        write_rows(self.beside(CHANGES), changes)


def _beside(output: Path, suffix: str) -> Path:
    return output.with_name(output.name.removesuffix(".mm") + suffix)


@contextmanager
def revision_of(
    source: Path, patterns: Sequence[str], output: Path, written: Sequence[str], *read: Path
) -> Iterator[Revision]:
    """`written` has the suffixes of the files that go beside the output."""
    database, chosen = choose(source, patterns)
    if output.exists() and not output.is_file():
        raise InputError("the output must be an ordinary file", output)
    protect(output, database, source, *read)
    protect(_beside(output, REPORT), database, source, *read, kind=Kind.ACCOUNT)
    if CHANGES in written:
        protect(_beside(output, CHANGES), database, source, *read, kind=Kind.CHANGES)
    database.prepare_for_search()
    with tempfile.TemporaryDirectory() as folder:
        if (whole := b"".join(rewritten(database, {}))) != database.native.text(0):
            write_whole(joined := Path(folder) / database.path.name, [whole])
            database = open_database(joined)
        (scratch := Path(folder) / "drafts").mkdir()
        yield Revision(Conventions(database), list(chosen), output, scratch)


def apply(source: Path, changes: Path, patterns: Sequence[str], output: Path) -> None:
    rows = list(read_changes(changes))
    wanted = set(matching([change.label for _, change in rows], patterns, changes))
    rows = [(line, change) for line, change in rows if change.label in wanted]
    with revision_of(source, (), output, (), changes) as revision:
        conventions, database = revision.conventions, revision.conventions.database
        proofs = {}
        for line, change in rows:
            if change.proof is not None:
                with _blaming(changes, line):
                    proofs[_theorem_of(database, change)] = change
        text, lemmas = with_proofs(database, proofs), []
        if len(proofs) < len(rows):
            base = Conventions(revision.draft("base.mm", text)) if proofs else conventions
            refactoring = Refactoring(base, revision.chosen)
            for line, change in rows:
                if change.term is not None:
                    with _blaming(changes, line):
                        _add(refactoring, change, may_be_idle=bool(proofs))
            text, lemmas = (
                refactored(refactoring, revision.scratch / "draft.mm"),
                refactoring.lemmas,
            )
        revision.publish(text, lemmas, [change for _, change in rows if change.proof is not None])


@contextmanager
def _blaming(path: Path, line: int) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(str(error), path, line) from None


def _theorem_of(database: Database, change: Change) -> int:
    theorem = database.required(change.label)
    fault, _, pairs = database.native.check(theorem, change.proof or "")
    if fault:
        raise InputError(f"the proof does not hold: {words_of(fault)}")
    if missing := database.native.undeclared(theorem, pairs):
        raise InputError(f"the proof needs `$d {' '.join(missing[0])} $.`")
    return theorem


def _add(refactoring: Refactoring, change: Change, may_be_idle: bool) -> None:
    """Other proofs may have taken all of a lemma's places."""
    terms, database = refactoring.terms, refactoring.database
    term = terms.native.tidied(terms.read(change.term or ""))
    for cited in refactoring.conventions.discouraged.intersection(terms.labels(term)):
        raise InputError(f"new usage of {database.label(cited)} is discouraged")
    named = {name: database.theorem(name) for name in change.users or ()}
    users = sorted(theorem for theorem in named.values() if theorem is not None)
    if unknown := [name for name, theorem in named.items() if theorem is None]:
        cause = f"its user {unknown[0][:60]!r} is no theorem"
        if not users:
            raise InputError(cause)
        # A newer version of the database may have dropped some.
        log.warning("%s: %s, and is passed over.", change.label, cause)
    if (fit := refactoring.fit(term, None if change.users is None else users)) is None:
        if not may_be_idle:
            raise InputError(f"{change.label} has no place where a proof could use it")
        log.warning("%s is left out, since no proof would use it.", change.label)
        return
    if UNFIT.search(change.label):
        raise InputError(f"`verify markup` would object to the label {change.label}")
    if not refactoring.names.is_free(change.label, len(fit.stated.hypotheses)):
        raise InputError(f"the label {change.label} is taken")
    if "(Contributed by " not in " ".join((change.comment or "").split()):
        credit = credit_for(database, CONTRIBUTOR, None)
        own = change.comment and f"{change.comment.strip()}  {credit}"
        change = replace(change, comment=own or comment_for(terms, term, fit.stated, credit))
    refactoring.take(fit, change)
