"""Synthetic theorems. They stand at the end of a copy of their database."""

import dataclasses
import random
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Literal

from proofgauge.core import InputError
from proofgauge.core.search import EnvFault, Proof
from proofgauge.metamath import _native
from proofgauge.metamath.database.model import Database
from proofgauge.metamath.database.splits import canonical
from proofgauge.metamath.database.writing import rewritten, theorem_text
from proofgauge.metamath.learning.identities import Arithmetic, Identity, Labels, ring_identity
from proofgauge.metamath.learning.training_split import TrainingSplit
from proofgauge.metamath.proving.proof_env import MetamathProofEnv

Kind = Literal["forward", "unfold", "arithmetic", "ring"]
THEOREMS_A_SETTING = 4
# Settings in a row that give nothing, before a generator is taken to be spent.
PATIENCE = 2000
SYNTHETIC_FORMAT = 1
MARK = re.compile(
    rb"\$\( proofgauge synthetic theorems, format (\d+), from training set (\w+) \$\)"
)


@dataclass(frozen=True)
class Theorem:
    kind: Kind
    hypotheses: Sequence[str]
    formula: str
    proof: str = "?"
    disjoint: Sequence[tuple[str, str]] = ()
    # The training theorem in whose setting it was made.
    setting: str | None = None
    # In place of `proof`, until the theorem stands in a database.
    labels: Labels | None = None

    def text(self, label: str) -> str:
        origin = f", in the setting of ~ {self.setting} " if self.setting else ""
        comment = f"Synthetic ({self.kind}){origin}."
        text = theorem_text(
            label, self.hypotheses, self.formula, self.disjoint, comment, self.proof
        )
        return f"\n{text}\n"


def candidates(
    split: TrainingSplit, kind: Kind, network: _native.Network | None, seed: int
) -> Iterator[Theorem]:
    database, rng = split.database, random.Random(f"{seed} {kind}")
    if kind in ("arithmetic", "ring"):
        if missing := [one for one in ("decadd", "adddii") if database.theorem(one) is None]:
            raise InputError(
                f"--kind {kind} needs set.mm's notation, and its {missing[0]}", database.path
            )
        draw: Callable[[random.Random], Identity] = (
            Arithmetic(database).draw if kind == "arithmetic" else ring_identity
        )
        while made := draw(rng):
            yield Theorem(kind, made.hypotheses, made.formula, labels=made.labels)
    barred = bytearray(len(database.kinds))
    for theorem in split.held_out:
        barred[theorem] = 1
    misses = 0
    while (misses := misses + 1) < PATIENCE:
        setting = rng.choice(split.train_theorems)
        with suppress(_native.Refusal):
            environment = _native.Environment(database.library, setting)
            synthesizer = _native.Synthesizer(
                split.usage_stats, network, environment, bytes(barred), rng.getrandbits(32)
            )
            for one in (
                synthesizer.grow(THEOREMS_A_SETTING)
                if kind == "forward"
                else [synthesizer.unfold()]
            ):
                if one:
                    misses = 0
                    hypotheses = list(map(database.formula, one.hypotheses))
                    yield Theorem(
                        kind,
                        hypotheses,
                        one.formula,
                        one.proof,
                        sorted(one.disjoint),
                        database.label(setting),
                    )


class TheoremFilter:
    """Keeps the theorems that are valid, new and not trivial, and that state nothing held out."""

    def __init__(self, split: TrainingSplit, draft: Path) -> None:
        self._split, self._draft = split, draft
        database = split.database
        self._library = b"".join(rewritten(database, {}))
        self._statements = {canonical(database, one) for one in database.of_kinds("ap")}
        self._held_statements = {canonical(database, one) for one in split.held_out}
        self._held_conclusions = {canonical(database, one, False) for one in split.held_out}
        self._unfolded: set[tuple[str, str]] = set()
        self._prefix = "syn"
        while re.search(rb"\s%b\d" % self._prefix.encode(), self._library):
            self._prefix += "x"

    def database_with(self, theorems: Iterable[Theorem]) -> Iterator[bytes]:
        yield self._library
        about = f"format {SYNTHETIC_FORMAT}, from training set {self._split.digest}"
        yield f"\n$( proofgauge synthetic theorems, {about} $)\n".encode()
        for number, theorem in enumerate(theorems, 1):
            yield theorem.text(f"{self._prefix}{number}").encode()

    def keep(self, theorems: Sequence[Theorem]) -> Iterator[Theorem]:
        with self._draft.open("wb") as file:
            file.writelines(self.database_with(theorems))
        database = Database(self._draft)
        places = database.of_kinds("p")[-len(theorems) :]
        for theorem, place in zip(theorems, places, strict=True):
            with suppress(EnvFault):
                env = MetamathProofEnv(database, place)
                theorem = dataclasses.replace(theorem, proof=_proof_of(theorem, env))
                if not database.native.check(place, theorem.proof)[0] and self._is_new(
                    theorem, env
                ):
                    yield theorem

    def _is_new(self, theorem: Theorem, env: MetamathProofEnv) -> bool:
        statement = canonical(env.database, env.theorem)
        if theorem.kind == "unfold":
            is_new = (statement, theorem.proof) not in self._unfolded
            self._unfolded.add((statement, theorem.proof))
            return is_new and statement not in self._held_statements
        is_new = statement not in self._statements
        self._statements.add(statement)
        return (
            is_new
            and theorem.formula not in theorem.hypotheses
            and canonical(env.database, env.theorem, False) not in self._held_conclusions
            and env.native.generalisation() is None
        )


def _proof_of(theorem: Theorem, env: MetamathProofEnv) -> str:
    if theorem.labels is None:
        return theorem.proof
    given = list(map(env.database.label, env.database.essentials(env.theorem)))
    return env.text_of(
        Proof("\n".join(given[x] if isinstance(x, int) else x for x in theorem.labels))
    )


def synthesise(
    theorem_filter: TheoremFilter,
    source: Iterator[Theorem],
    count: int,
    advance: Callable[[str], None],
) -> list[Theorem]:
    """Fewer than `count` only where the source has little left that is new."""
    kept: list[Theorem] = []
    share = 0.7
    while len(kept) < count and share > 0.01:
        batch = list(islice(source, min(int((count - len(kept)) / share * 1.1) + 100, 50_000)))
        before = len(kept)
        for theorem in islice(theorem_filter.keep(batch), count - before) if batch else ():
            kept.append(theorem)
            advance("")
        share = (len(kept) - before) / max(1, len(batch))
    return kept


def synthetic_in(database: Database, split: TrainingSplit) -> dict[int, int]:
    """Its new theorems, each with the place in the library that it stands at in training."""
    *_, found = None, *MARK.finditer(database.native.text(0))
    if found is None:
        raise InputError("`mm synth` did not write it", database.path)
    if int(found[1]) > SYNTHETIC_FORMAT:
        raise InputError(f"format {int(found[1])} needs a newer proofgauge", database.path)
    own = split.database
    if found[2].decode() != split.digest or not (
        database.kinds.startswith(own.kinds)
        and all(database.formula(s) == own.formula(s) for s in range(len(own.kinds)))
    ):
        raise InputError(
            "it was made from another database or split, and could hold what is held out here: "
            "run `mm synth` on these tasks",
            database.path,
        )
    database.require_valid()
    horizons = {}
    for theorem in filter(database.library.is_usable, database.of_kinds("p")):
        if theorem >= len(own.kinds):
            named = re.search(r"~\s+(\S+)", database.native.comment(theorem))
            horizons[theorem] = (named and own.theorem(named[1])) or len(own.kinds)
    return horizons
