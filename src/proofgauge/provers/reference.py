from proofgauge.core import Attempt, Generate, InputError, Session
from proofgauge.provers.setup import ProverSetup


class ReferenceProver:
    """Answers with the library's own proof, which tests the tasks and the checker."""

    def __init__(self, setup: ProverSetup) -> None:
        if task := next((task for task in setup.tasks if task.reference is None), None):
            raise InputError(f"task {task.id!r} has no `reference` for the prover to answer with")
        self.settings = {"prover": "reference"}

    def attempt(self, session: Session, sample: int, generate: Generate) -> Attempt:
        return Attempt(session.task.reference or "")
