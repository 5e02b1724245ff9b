"""`auto` for a task with holes: plain bodies for its definitions, and tactics for its proofs."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

from proofgauge.core import Attempt, Session, Verdict

Outline = Mapping[str, Sequence[str]]
# By the head of a definition's result type. `default` is tried for every type.
CONSTANTS = {
    "Nat": ("0", "1"),
    "Int": ("0", "1", "-1"),
    "Rat": ("0", "1"),
    "Real": ("0", "1"),
    "Float": ("0", "1"),
    "Bool": ("false", "true"),
    "Prop": ("True", "False"),
    "String": ('""',),
    "List": ("[]",),
    "Array": ("#[]",),
    "Option": ("none",),
    "Set": ("∅", "Set.univ"),
    "Finset": ("∅",),
}
MOST_CANDIDATES = 48
REFUSALS = ("error", "no_program", "restated", "other_statement")


def is_for_holes(outline: Outline) -> bool:
    return list(outline.get("holes", ["proof"])) != ["proof"]


def _facts(outline: Outline, hole: int) -> Outline:
    start = f"{hole}."
    return {kind.removeprefix(start): of for kind, of in outline.items() if kind.startswith(start)}


def _bodies(facts: Outline, is_trivial: bool) -> list[str]:
    constants = CONSTANTS.get(facts["result"][0], ("default",))
    terms = [*(() if is_trivial else facts["specified"]), *constants, *facts["arguments"]]
    if facts["is_arrow"]:
        return [*(f"by intros; exact {term}" for term in terms), "by intros; assumption"]
    return list(dict.fromkeys(terms))


def candidates(outline: Outline, is_trivial: bool = False) -> Iterator[dict[int, str]]:
    """A body for each definition, the likeliest first. Constants and arguments are trivial."""
    holes = [hole for hole, kind in enumerate(outline["holes"]) if kind != "proof"]
    choices = [_bodies(_facts(outline, hole), is_trivial) for hole in holes]
    # With many definitions there are too many ways to list, so each takes its n-th first.
    alike = (tuple(of[min(n, len(of) - 1)] for of in choices) for n in range(MOST_CANDIDATES))
    mixed = itertools.islice(itertools.product(*choices), MOST_CANDIDATES)
    for bodies in itertools.islice(dict.fromkeys([*alike, *mixed]), MOST_CANDIDATES):
        yield dict(zip(holes, bodies, strict=True))


def quick_tactics(facts: Outline) -> Iterator[str]:
    names = ", ".join(facts["definitions"][:16])
    closers = ("intros; rfl", f"simp [{names}]", f"intros; simp_all [{names}] <;> omega", "decide")
    yield "first " + " ".join(f"| ({closer}; done)" for closer in closers)
    yield f"grind [{names}]"


class _Fault(Exception):
    def __init__(self, text: str, verdict: Verdict) -> None:
        self.attempt = Attempt(text, fault=verdict)


class HoleSearch:
    """One check tries a tactic on each open theorem, since its verdict tells how each fared."""

    def __init__(self, session: Session, outline: Outline, seconds: float) -> None:
        self._session, self._outline = session, outline
        self._seconds = self._left = seconds
        self._proofs = [hole for hole, kind in enumerate(outline["holes"]) if kind == "proof"]
        self._is_all_proofs = len(self._proofs) == len(outline["holes"])

    def _text(self, bodies: Mapping[int, str]) -> str:
        stems = self._outline["stems"]
        return "\n\n".join(f"{stems[hole].strip()} :=\n  {bodies[hole]}" for hole in sorted(bodies))

    def _extend(
        self, bodies: dict[int, str], tactics: Callable[[Outline], Iterable[str]]
    ) -> dict[int, str]:
        """With the proofs that are found. Empty if a definition is refused."""
        rest = {hole: iter(tactics(_facts(self._outline, hole))) for hole in self._proofs}
        while self._left > 0:
            offers = {hole: next(rest[hole], None) for hole in rest if hole not in bodies}
            tried = {hole: f"by\n  {tactic}" for hole, tactic in offers.items() if tactic}
            if offers and not tried:
                break
            text = self._text(bodies | tried)
            verdict = self._session.check(text, timeout=min(self._left, self._seconds / 3))
            if verdict.accepted is None and verdict.reason != "unmatched":
                raise _Fault(text, verdict)
            self._left -= verdict.seconds
            taken = {n for n, hole in enumerate(verdict.holes) if hole.accepted is not False}
            # One that is merely open may stand after a tactic that did not parse.
            if any(verdict.holes[n].reason in REFUSALS for n in bodies):
                return {}
            bodies = bodies | {hole: proof for hole, proof in tried.items() if hole in taken}
            if len(bodies) == len(self._outline["holes"]):
                break
        return bodies

    def attempt(
        self,
        definitions: Iterable[dict[int, str]],
        portfolio: Callable[[Outline], Iterable[str]] | None = None,
    ) -> Attempt:
        """The whole, or else the answer with most proofs. Without one it is empty."""
        whole, found = len(self._outline["holes"]), []
        try:
            for bodies in definitions:
                found.append(self._extend(bodies, quick_tactics))
                if len(found[-1]) == whole or self._left <= 0:
                    break
            for bodies in (
                sorted(filter(None, found), key=len, reverse=True) or [{}] * self._is_all_proofs
            ):
                if portfolio and max(map(len, found)) < whole:
                    found.append(self._extend(bodies, portfolio))
        except _Fault as fault:
            return fault.attempt
        best = max(found, key=len, default={})
        is_result = len(best) == whole or any(hole in best for hole in self._proofs)
        return Attempt(self._text(best) if is_result else "")
