"""A plugin with a benchmark, whose rows have a `title` and a `puzzle`, and a prover."""

from typing import Any

from proofgauge import Attempt, Generate, ProverSetup, Session, Task, Turn


def recognises(row: dict[str, Any]) -> bool:
    return "puzzle" in row


def load(row: dict[str, Any]) -> Task:
    return Task(id=row["title"], statement=row["puzzle"])


class FirstFit:
    """Tries two tactics, and then asks the model, if there is one."""

    def __init__(self, setup: ProverSetup) -> None:
        self.model = setup.open_model() if setup.model_options.model else None
        self.settings = {"tactics": ("decide", "omega")}

    def attempt(self, session: Session, sample: int, generate: Generate) -> Attempt:
        for tactic in self.settings["tactics"]:
            if session.check(f"by {tactic}"):
                return Attempt(f"by {tactic}")
        if self.model is None:
            return Attempt("")
        return Attempt(generate([Turn("user", f"Prove in Lean 4: {session.task.statement}")]).text)
