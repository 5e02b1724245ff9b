"""Goals and steps of one theorem. `native/search/environment.h` says what they are."""

from collections.abc import Sequence

from proofgauge.core.search import EnvFault, Goal, Proof
from proofgauge.metamath import _native
from proofgauge.metamath.database.model import Database, NoGrammar


class MetamathProofEnv:
    # Its work is done in the search's own thread, whose time is counted anyway.
    seconds = 0.0

    def __init__(self, database: Database, theorem: int) -> None:
        self.database, self.theorem = database, theorem
        try:
            self.native = _native.Environment(database.library, theorem)
        except NoGrammar as cause:
            raise EnvFault(f"no search can run: {cause}") from None
        except _native.Refusal as refusal:
            raise EnvFault(f"no search can run: {refusal.args[0].cause}") from None
        self._goals: dict[int, Goal] = {}
        self._terms: dict[str, int] = {}
        self.root = self.goal_of(self.native.root)

    def goal_of(self, term: int) -> Goal:
        if (goal := self._goals.get(term)) is None:
            goal = self._goals[term] = Goal(self.native.text_of(term))
            self._terms[goal.text] = term
        return goal

    def term_of(self, goal: Goal) -> int:
        return self._terms[goal.text]

    def apply(self, goal: Goal, step: str, seconds: float = 0) -> list[Goal] | None:
        """A step's work has a fixed limit, far below any limit on its time."""
        terms = self.native.apply(self._terms[goal.text], step) if step.isascii() else None
        return None if terms is None else list(map(self.goal_of, terms))

    def apply_all(self, batch: Sequence[tuple[Goal, str]]) -> list[list[Goal] | None]:
        steps = [(self._terms[goal.text], step if step.isascii() else "") for goal, step in batch]
        return [
            None if terms is None else list(map(self.goal_of, terms))
            for terms in self.native.apply_all(steps)
        ]

    def fitting(self, goal: Goal) -> list[str]:
        """The labels that can be applied to its first formula."""
        return list(map(self.database.label, self.native.fitting(self.term_of(goal))))

    def text_of(self, proof: Proof) -> str:
        """A `?` if no dummy variable is left for it. Raises `EnvFault` for any other cause."""
        places: dict[int, int] = {}
        nodes: list[tuple[str, list[int]]] = []
        waiting = [proof]
        while waiting:
            if parts := [part for part in waiting[-1].parts if id(part) not in places]:
                waiting += parts
            elif id(done := waiting.pop()) not in places:
                places[id(done)] = len(nodes)
                nodes.append((done.step, [places[id(part)] for part in done.parts]))
        try:
            return self.native.assemble(nodes)
        except _native.Refusal as refusal:
            if refusal.args[0].kind == "incomplete":
                return "?"
            raise EnvFault(f"a proof was found, but {refusal.args[0].cause}") from None

    def close(self) -> None:
        """Its memory goes with it."""
