"""The report of a database's changes, in Markdown. Its figures come from the two databases."""

import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from proofgauge.metamath.curation.changes import Change
from proofgauge.metamath.curation.lemmas import Lemma
from proofgauge.metamath.curation.shortening import size_of
from proofgauge.metamath.database.model import Database
from proofgauge.metamath.database.writing import theorem_text, wrapped


@dataclass(frozen=True)
class ChangeReport:
    old: Database
    new: Database
    lemmas: Sequence[Lemma]
    proofs: Sequence[Change]

    @cached_property
    def _changed(self) -> tuple[list[int], list[int]]:
        """The theorems that differ, in each of the databases."""
        old, new = self.old, self.new
        pairs = [(old.theorem(new.label(theorem)), theorem) for theorem in new.of_kinds("p")]
        pairs = [
            (a, b) for a, b in pairs if a is None or old.native.proof(a) != new.native.proof(b)
        ]
        return [a for a, _ in pairs if a is not None], [b for _, b in pairs]

    @cached_property
    def summary(self) -> str:
        before, after = self._changed
        steps = self.old.step_counts(self.old.of_kinds("p"))
        total = sum(steps.values())
        saved = sum(steps.get(t, 0) for t in before) - sum(self.new.step_counts(after).values())
        shed = sum(size_of(self.old, t) for t in before) - sum(size_of(self.new, t) for t in after)
        return (
            f"New lemmas: {len(self.lemmas):,}. Changed proofs: {len(before):,}. "
            f"Logical steps: {total:,} before and {total - saved:,} after, "
            f"{saved / max(1, total):.2%} fewer. Bytes of compressed proof saved: {shed:,}."
        )

    @cached_property
    def newly_unused(self) -> list[str]:
        """A maintainer may want to delete them, or to keep the proofs that show their use."""
        old, new = self.old, self.new
        were = {one for theorem in self._changed[0] for one in old.native.cited(theorem)}
        proved = (theorem for theorem in new.of_kinds("p") if theorem not in new.faults)
        are = set(map(new.label, {one for theorem in proved for one in new.native.cited(theorem)}))
        return [
            old.label(a) for a in sorted(were) if old.label(a) not in are and not old.is_syntax(a)
        ]

    def markdown(self) -> Iterator[str]:
        yield f"# Changes\n\n{self.summary}\n\n"
        yield "To take only some: `proofgauge mm apply DATABASE CHANGES --label LABEL -o OUTPUT`.\n"
        if unused := self.newly_unused:
            yield "\n## Assertions that lose their last use\n\n"
            yield ", ".join(f"`{label}`" for label in unused) + "\n"
        if self.lemmas:
            yield from self._of_lemmas()
        if self.proofs:
            yield from self._of_proofs()

    def _of_lemmas(self) -> Iterator[str]:
        ranked = sorted(self.lemmas, key=lambda lemma: -lemma.fit.saving)
        yield "\n## New lemmas, by net saving\n\n"
        yield _table("Lemma", "Steps saved", "Uses", "Proofs", "Found by")
        for lemma in ranked:
            fit, change = lemma.fit, lemma.change
            uses = len(fit.users), len(set(fit.users))
            yield _row(f"`{change.label}`", fit.saving, *uses, _word(change.found_by))
        for lemma in ranked:
            stated, change = lemma.fit.stated, lemma.change
            place = self.new.required(change.label)
            text = theorem_text(
                change.label,
                stated.hypotheses,
                stated.conclusion,
                stated.disjoint,
                change.comment or "",
                self.new.native.proof(place),
            )
            users = ", ".join(f"`{self.old.label(t)}`" for t in dict.fromkeys(lemma.fit.users))
            yield (
                f"\n### `{change.label}`\n\nOn line {self.new.native.line(place)}.\n\n"
                f"{textwrap.indent(text, '    ')}\n\nUsed in {users}.\n"
            )

    def _of_proofs(self) -> Iterator[str]:
        def gain(change: Change) -> int:
            return self._size(self.old, change) - self._size(self.new, change)

        ranked = sorted(self.proofs, key=gain, reverse=True)
        yield "\n## Other proofs, by bytes saved\n\n"
        yield _table("Theorem", "Bytes saved", "Bytes", "Steps", "Found by")
        for change in ranked:
            sizes = [self._size(side, change) for side in (self.old, self.new)]
            steps = [
                sum(side.step_counts([side.required(change.label)]).values())
                for side in (self.old, self.new)
            ]
            figures = (f"{before} to {after}" for before, after in (sizes, steps))
            yield _row(f"`{change.label}`", gain(change), *figures, _word(change.found_by))
        for change in ranked:
            yield f"\n### `{change.label}`\n\n"
            yield (
                textwrap.indent(self.old.statement(self.old.required(change.label)), "    ") + "\n"
            )
            for title, side, other in (("Old", self.old, self.new), ("New", self.new, self.old)):
                only = sorted(self._cited(side, change) - self._cited(other, change))
                names = ", ".join(f"`{label}`" for label in only)
                proof = wrapped(side.native.proof(side.required(change.label)), 4)
                yield f"\n{title} proof{names and f', which alone cites {names}'}:\n{proof}\n"

    @staticmethod
    def _size(database: Database, change: Change) -> int:
        return size_of(database, database.required(change.label))

    @staticmethod
    def _cited(database: Database, change: Change) -> set[str]:
        cited = database.native.cited(database.required(change.label))
        return {database.label(one) for one in cited if not database.is_syntax(one)}


def _word(text: str) -> str:
    return "".join(c for c in text[:40] if c.isalnum() or c == " ")


def _row(*cells: object) -> str:
    return f"| {' | '.join(map(str, cells))} |\n"


def _table(*headings: str) -> str:
    return _row(*headings) + "|---" * len(headings) + "|\n"
