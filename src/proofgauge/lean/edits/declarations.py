"""The formal diff: what an edit does to the declarations that the kernel knows."""

import hashlib
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from proofgauge.core.edit import Change, ChangeKind
from proofgauge.lean.syntax.text import commands
from proofgauge.lean.worker.process import Reply
from proofgauge.lean.worker.replies import ModuleReply

# What Lean declares beside each inductive type, and which says no more than that type does.
COMPANION = re.compile(
    r"\.(?:recOn|casesOn|noConfusion(?:Type)?|i?below(?:_\d+)?|brecOn(?:_\d+)?|ctorIdx|toCtorIdx|ctorElim(?:Type)?"
    r"|injEq|inj|sizeOf_spec|elim|formatter|parenthesizer)(?:\.|$)"
)
UNNAMED = re.compile(r"((?:.*\.)?inst[A-Z][^._]*)(?:_\d+)?")
Key = tuple[str, str]
RESTATED: tuple[ChangeKind, ...] = ("removed", "statement changed", "definition changed")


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
    def key(self) -> Key:
        """It stays the same if a public declaration moves, or an instance is renumbered."""
        unnamed = UNNAMED.fullmatch(self.name)
        name = f"{unnamed[1]} {self.statement.hex()}" if unnamed else self.name
        return name, self.module if self.is_private else ""


def written_in(text: str) -> list[str]:
    return [command.full_name for command in commands(text) if command.name]


def declared_in(reply: Reply[ModuleReply], module: str) -> list[Declared]:
    found, position = [], 0
    for one in reply.value.declarations:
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


def _by_key(declarations: Iterable[Declared]) -> dict[Key, list[Declared]]:
    """Modules that do not import each other may declare one name."""
    found: dict[Key, list[Declared]] = {}
    for one in declarations:
        if not one.is_auxiliary:
            found.setdefault(one.key, []).append(one)
    return found


def _how(old: Declared, new: Declared) -> ChangeKind | None:
    if old.statement != new.statement:
        return "statement changed"
    if (old.definition, old.kind == "opaque") != (new.definition, new.kind == "opaque"):
        return "definition changed"
    return (
        "moved" if old.module != new.module else "proof changed" if old.proof != new.proof else None
    )


@dataclass(frozen=True)
class Difference:
    before: Sequence[Declared]
    after: Sequence[Declared]
    # For each rebuilt module, the rebuilt ones that it imports.
    imports: Mapping[str, Collection[str]] = field(default_factory=dict)

    @cached_property
    def _pairs(self) -> list[tuple[Declared | None, Declared | None]]:
        """One that has left its module is held to every declaration of its name."""
        old, new = _by_key(self.before), _by_key(self.after)
        pairs: list[tuple[Declared | None, Declared | None]] = []
        for key in old | new:
            heirs: list[Declared] = []
            for was in old.get(key, ()):
                found = [one for one in new.get(key, ()) if one.module == was.module] or new.get(
                    key, []
                )
                pairs += [(was, one) for one in found] or [(was, None)]
                heirs += found
            pairs += [(None, one) for one in new.get(key, ()) if one not in heirs]
        return pairs

    def _changed(self) -> Iterator[tuple[ChangeKind, Declared]]:
        for old, new in self._pairs:
            how = _how(old, new) if old and new else "added" if new else "removed"
            if how and (latest := new or old):
                yield how, latest

    def changes(self) -> list[Change]:
        changed = list(self._changed())
        types = {
            one.name for _, one in changed if one.kind in ("inductive", "constructor", "definition")
        }

        def is_companion(name: str) -> bool:
            return any(name[: found.start()] in types for found in COMPANION.finditer(name))

        return [
            Change(how, one.name, one.kind, one.module)
            for how, one in changed
            if not is_companion(one.name)
        ]

    def harm_beyond(self, reference: "Difference") -> Iterator[Change]:
        """A move does no harm while the old module imports the new one."""
        restated = {one.key for how, one in reference._changed() if how in RESTATED}
        moved = {one.key for how, one in reference._changed() if how == "moved"}
        for old, new in self._pairs:
            how = old and (_how(old, new) if new else "removed")
            if not (old and how) or old.key in restated:
                continue
            is_in_sight = new and new.module in self.imports.get(old.module, ())
            if how in RESTATED or (how == "moved" and old.key not in moved and not is_in_sight):
                yield Change(how, old.name, old.kind, old.module)

    def new_statements(self) -> list[Declared]:
        shown = {
            change.name for change in self.changes() if change.how in ("added", "statement changed")
        }
        return [one for one in self.after if one.name in shown and not one.is_private]

    def provides(self, wanted: Declared) -> bool:
        """A theorem counts under any name. A definition's type says too little for that."""
        return any(
            one.statement == wanted.statement
            and (wanted.kind == "theorem" or one.key == wanted.key)
            for one in self.after
            if not one.is_auxiliary
        )

    def _unchanged_claims(self) -> set[tuple[str, bytes]]:
        """The axioms that `native_decide` had left. No one evaluates them again."""
        if any(how in RESTATED and one.kind != "theorem" for how, one in self._changed()):
            return set()
        return {(one.name, one.statement) for one in self.before if one.kind == "axiom"}

    def new_axiom(self, allowed: Collection[str]) -> tuple[str, str] | None:
        """A declaration that newly rests on an axiom or a `sorry`, and that axiom."""
        for old, new in self._pairs:
            if new:
                kept = old.axioms if old and old.statement == new.statement else frozenset()
                # To allow an axiom is not to allow a new one of that name.
                excused = (
                    kept if new.kind == "axiom" and new.name not in kept else kept.union(allowed)
                )
                if fresh := new.axioms - excused:
                    return new.name, min(fresh)
        claims = self._unchanged_claims()
        spare = Counter(axiom for one in self.before if one.is_auxiliary for axiom in one.axioms)
        for one in (one for one in self.after if one.is_auxiliary):
            if one.kind == "axiom" and (one.name, one.statement) not in claims:
                return one.name, one.name
            spare.subtract(used := one.axioms.difference(allowed))
            if fresh := frozenset(axiom for axiom in used if spare[axiom] < 0):
                return one.name, min(fresh)
        return None
