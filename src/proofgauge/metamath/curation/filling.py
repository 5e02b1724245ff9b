"""Proofs for a database's `?`, which keep to its conventions as shorter proofs do."""

from functools import cache

from proofgauge.core import Session, Verdict
from proofgauge.metamath.curation.conventions import Conventions
from proofgauge.metamath.curation.guard import respects_mathboxes
from proofgauge.metamath.proving.proof_env import MetamathProofEnv


class HoleEnvs:
    """A `?` rests on no axiom yet, so its proof may take any that no `$j usage` avoids."""

    def __init__(self, conventions: Conventions) -> None:
        self.conventions = conventions
        database = conventions.database
        holes = sorted(database.faults)
        leans_on = database.rests_on(holes)
        # What a theorem avoids, the holes that it rests on must avoid too.
        self._avoided = {
            hole: frozenset(
                barred for user, barred in conventions.avoided if leans_on[user] >> bit & 1
            )
            for bit, hole in enumerate(holes)
        }
        self._barring = cache(
            lambda avoided: conventions.barring(dict.fromkeys(avoided, len(database.kinds)))
        )

    def open_env(self, session: Session) -> MetamathProofEnv:
        theorem = self.conventions.database.required(session.task.id)
        return self.conventions.proof_env(theorem, self._barring(self._avoided[theorem]))


class Filling(Session):
    def __init__(self, session: Session, conventions: Conventions) -> None:
        self.task, self._session, self._conventions = session.task, session, conventions
        self._theorem = conventions.database.required(self.task.id)

    def check(self, text: str, timeout: float | None = None) -> Verdict:
        verdict = self._session.check(text, timeout)
        if verdict.accepted and not respects_mathboxes(self._conventions, self._theorem, text):
            return Verdict(accepted=False, reason="error")
        return verdict

    def close(self) -> None:
        """The session that it wraps is its caller's."""
