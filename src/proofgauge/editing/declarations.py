"""The formal diff: what an edit does to the declarations that the kernel knows."""

import hashlib
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import msgspec

from proofgauge.core.edit import Change, ChangeKind
from proofgauge.lean.process import Reply

# What Lean declares beside each inductive type, and which says no more than that type does.
COMPANION = re.compile(
    r"\.(?:recOn|casesOn|noConfusion(?:Type)?|i?below(?:_\d+)?|brecOn(?:_\d+)?|ctorIdx|toCtorIdx|ctorElim(?:Type)?"
    r"|injEq|inj|sizeOf_spec|elim|formatter|parenthesizer)(?:\.|$)"
)
RESTATED: tuple[ChangeKind, ...] = ("removed", "statement changed", "definition changed")


class _Summary(msgspec.Struct, rename="camel"):
    name: str
    kind: str
    is_private: bool
    is_auxiliary: bool
    axioms: frozenset[str]
    sizes: tuple[int, int]
    proof: int


@dataclass(frozen=True)
class Declared:
    name: str
    module: str
    kind: str
    is_private: bool
    is_auxiliary: bool
    # All but the standard three.
    axioms: frozenset[str]
    statement: bytes
    definition: bytes
    proof: int

    @property
    def key(self) -> tuple[str, str]:
        """A public declaration stays itself when it moves to another module."""
        return self.name, self.module if self.is_private else ""


def declared_in(reply: Reply, module: str) -> list[Declared]:
    found, position = [], 0
    for one in msgspec.convert(reply.fields["declarations"], list[_Summary]):
        middle, end = position + one.sizes[0], position + sum(one.sizes)
        statement, definition = (
            hashlib.sha256(part).digest()
            for part in (reply.data[position:middle], reply.data[middle:end])
        )
        found.append(
            Declared(
                one.name,
                module,
                one.kind,
                one.is_private,
                one.is_auxiliary,
                one.axioms,
                statement,
                definition,
                one.proof,
            )
        )
        position = end
    return found


def _by_key(declarations: Iterable[Declared]) -> dict[tuple[str, str], Declared]:
    return {one.key: one for one in declarations if not one.is_auxiliary}


def _how(old: Declared | None, new: Declared | None) -> ChangeKind | None:
    if old is None or new is None:
        return "added" if new else "removed"
    if old.statement != new.statement:
        return "statement changed"
    if (old.definition, old.kind == "opaque") != (new.definition, new.kind == "opaque"):
        return "definition changed"
    return "proof changed" if old.proof != new.proof else None


@dataclass(frozen=True)
class Difference:
    before: Sequence[Declared]
    after: Sequence[Declared]

    def _pairs(self) -> Iterator[tuple[ChangeKind, Declared]]:
        old, new = _by_key(self.before), _by_key(self.after)
        for key, latest in (old | new).items():
            if how := _how(old.get(key), new.get(key)):
                yield how, latest
        # Unrelated modules may declare one name, and one must not hide the other.
        for one in self.after:
            was = old.get(one.key)
            if (
                was
                and new[one.key] is not one
                and one.module == was.module
                and (how := _how(was, one))
            ):
                yield how, one

    def changes(self) -> list[Change]:
        pairs = list(self._pairs())
        types = {
            one.name for _, one in pairs if one.kind in ("inductive", "constructor", "definition")
        }

        def is_companion(name: str) -> bool:
            return any(name[: found.start()] in types for found in COMPANION.finditer(name))

        return [
            Change(how, one.name, one.kind, one.module)
            for how, one in pairs
            if not is_companion(one.name)
        ]

    def restated(self) -> dict[tuple[str, str], Change]:
        return {
            one.key: Change(how, one.name, one.kind, one.module)
            for how, one in self._pairs()
            if how in RESTATED
        }

    def new_statements(self) -> list[Declared]:
        shown = {
            change.name for change in self.changes() if change.how in ("added", "statement changed")
        }
        return [
            one for one in _by_key(self.after).values() if one.name in shown and not one.is_private
        ]

    def provides(self, wanted: Declared) -> bool:
        """A theorem counts under any name. A definition's type says too little for that."""
        return any(
            one.statement == wanted.statement
            and (wanted.kind == "theorem" or one.name == wanted.name)
            for one in self.after
            if not one.is_auxiliary
        )

    def new_axiom(self, allowed: Collection[str]) -> tuple[str, str] | None:
        """A declaration that newly rests on an axiom or a `sorry`, and that axiom."""
        old: Mapping[tuple[str, str], Declared] = _by_key(self.before)
        spare = Counter(axiom for one in self.before if one.is_auxiliary for axiom in one.axioms)
        for one in sorted(self.after, key=lambda one: one.is_auxiliary):
            was = None if one.is_auxiliary else old.get(one.key)
            kept = was.axioms if was and was.statement == one.statement else frozenset()
            # To allow an axiom is not to allow a new one of that name.
            is_new_axiom = one.kind == "axiom" and not one.is_auxiliary and not kept
            for axiom in sorted(one.axioms - kept - frozenset(() if is_new_axiom else allowed)):
                spare[axiom] -= one.is_auxiliary
                if not one.is_auxiliary or spare[axiom] < 0:
                    return one.name, axiom
        return None
