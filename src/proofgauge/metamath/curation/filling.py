"""Proofs for a database's `?`, which keep to its customs as shorter proofs do."""

from functools import cache

from proofgauge.core import Session, Verdict
from proofgauge.metamath.curation.conventions import Customs
from proofgauge.metamath.curation.guard import is_at_home
from proofgauge.metamath.proving.proof_env import MetamathProofEnv


class Permits:
    """A `?` rests on no axiom yet, so its proof may take any that no `$j usage` avoids."""

    def __init__(self, customs: Customs) -> None:
        self.customs = customs
        database = customs.database
        holes = sorted(database.faults)
        leans_on = database.rests_on(holes)
        # What a theorem avoids, the holes that it rests on must avoid too.
        self._avoided = {
            hole: frozenset(ground for user, ground in customs.avoided if leans_on[user] >> bit & 1)
            for bit, hole in enumerate(holes)
        }
        self._barring = cache(
            lambda grounds: customs.barring(dict.fromkeys(grounds, len(database.kinds)))
        )

    def open_env(self, session: Session) -> MetamathProofEnv:
        theorem = self.customs.database.required(session.task.id)
        return self.customs.proof_env(theorem, self._barring(self._avoided[theorem]))


class Filling(Session):
    def __init__(self, session: Session, customs: Customs) -> None:
        self.task, self._session, self._customs = session.task, session, customs
        self._theorem = customs.database.required(self.task.id)

    def check(self, text: str, timeout: float | None = None) -> Verdict:
        verdict = self._session.check(text, timeout)
        if verdict.accepted and not is_at_home(self._customs, self._theorem, text):
            return Verdict(accepted=False, reason="error")
        return verdict

    def close(self) -> None:
        """The session that it wraps is its caller's."""
