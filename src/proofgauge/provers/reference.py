from proofgauge.core import Attempt, Session, Settings


class ReferenceProver:
    """Answers with the library's own proof, which tests the tasks and the checker."""

    @property
    def settings(self) -> Settings:
        return {"prover": "reference"}

    def attempt(self, session: Session, sample: int) -> Attempt:
        return Attempt(session.task.reference or "")
