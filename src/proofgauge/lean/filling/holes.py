"""The `sorry`s of a file, each a goal of its own. See `worker/src/Worker/Holes.lean`."""

import dataclasses
import threading
from collections.abc import Iterator
from dataclasses import dataclass

import msgspec

from proofgauge.core import Task, Verdict
from proofgauge.lean.checking.backend import WorkerBackend
from proofgauge.lean.checking.retrying import error
from proofgauge.lean.checking.session import LeanSession
from proofgauge.lean.extraction.theorems import read_whole
from proofgauge.lean.filling.fills import tactics_of
from proofgauge.lean.sandbox.limits import Limits
from proofgauge.lean.worker.facts import characters_at
from proofgauge.lean.worker.nodes import Context, ElabOptions
from proofgauge.lean.worker.process import RequestFailed
from proofgauge.lean.worker.protocol import (
    FillHole,
    Policy,
    SurveyHoles,
    VerifyFill,
)
from proofgauge.lean.worker.replies import Hole, Surveyed


class Survey(msgspec.Struct):
    commands: list[Surveyed]


def survey(checker: WorkerBackend, context: Context) -> Survey:
    found = Survey(read_whole(checker, context, SurveyHoles))
    holes = [hole for command in found.commands for hole in command.holes]
    spans: list[Surveyed | Hole] = [*found.commands, *holes]
    pairs = [*((span.start, span.stop) for span in spans), *(p for h in holes for p in h.assumes)]
    place = characters_at(context.text, (at for pair in pairs for at in pair))
    for span in spans:
        span.start, span.stop = place[span.start], place[span.stop]
    for hole in holes:
        hole.assumes = [(place[start], place[stop]) for start, stop in hole.assumes]
    return found


@dataclass(frozen=True)
class HoleTask:
    """Its task's statement is the whole command, in which the hole has the number `index`."""

    task: Task
    hole: Hole
    index: int


def tasks_of(text: str, found: Survey, like: Task) -> Iterator[HoleTask]:
    for command in found.commands:
        header, statement = text[: command.start], text[command.start : command.stop]
        for index, hole in enumerate(command.holes):
            name = f"{hole.start}/{index}"
            task = msgspec.structs.replace(like, id=name, header=header, statement=statement)
            yield HoleTask(task, hole, index)


@dataclass(frozen=True)
class Found:
    script: str = ""
    # The declarations with a `sorry` that it uses.
    leans_on: frozenset[str] = frozenset()
    # The same proof with no `by`.
    term: str | None = None


class HoleSession(LeanSession):
    """The verifier holds a fill to its hole's goal, as it holds an answer to a statement."""

    def __init__(self, checker: WorkerBackend, at: HoleTask, abandoned: threading.Event) -> None:
        task = at.task
        context = Context.of(task.header, task.module, task.options, ElabOptions(tolerant=True))
        super().__init__(
            task,
            context,
            True,
            checker.tree,
            checker.config,
            checker.budget,
            checker.confirmer,
            abandoned,
            at.index,
        )
        self._at = at
        # The first proof that uses a declaration with a `sorry`. The search goes on for a better.
        self.second_best = Found()

    def proof_so_far(self) -> str:
        so_far = self.task.statement[: self._at.hole.start - len(self.task.header)].rstrip()
        return so_far + ("\n" if self._at.hole.is_tactic else " by\n")

    def _check(self, text: str, seconds: float) -> Verdict:
        limits = Limits(seconds, self._config.memory, self._budget, abandoned=self._abandoned)
        task_process = self._processes.hand_over(frozenset())
        try:
            reply = task_process.request(
                FillHole(tactics_of(text)), dataclasses.replace(limits, untrusted=True)
            )
        except RequestFailed as failure:
            return self._verdict(False, "error", error(failure.error), seconds=failure.seconds)
        finally:
            task_process.close()
        request = VerifyFill(Policy(self._config.axioms, allow_native=False))
        ruling = self._processes.ask_verifier(request, reply.data, limits).value
        if not ruling.accepted:
            return self._verdict(False, ruling.reason, error(ruling.detail), seconds=reply.seconds)
        if ruling.unfinished:
            if not self.second_best.script:
                self.second_best = Found(tactics_of(text), frozenset(ruling.unfinished))
            return self._verdict(
                False, "hole", error("it uses an unfinished declaration"), seconds=reply.seconds
            )
        return self._acceptance([], ruling.axioms, reply.seconds)
