"""How each hole of a task fared. The decision is in `worker/src/Worker/Completion.lean`."""

from collections.abc import Sequence

from msgspec.structs import replace

from proofgauge.core import HoleVerdict, Task, Verdict
from proofgauge.core.text import normalised
from proofgauge.lean.worker.protocol import Rules
from proofgauge.lean.worker.replies import Elaborated, Fault, HoleRuling, ListedHole


def rules_of(task: Task) -> Rules:
    official = [(name, normalised(text)) for name, text in (task.official_answers or {}).items()]
    return Rules(
        task.definition_rule or ("answer" if official else None), official, task.allow_disproof
    )


def faults_of(outcome: Elaborated, ruling: HoleRuling) -> list[Fault | None]:
    """The verifier alone says which holes are filled. The task process may know better why not."""
    told = outcome.faults if len(outcome.faults) == len(ruling.faults) else []
    if not told and outcome.reason:
        return [fault and Fault(outcome.reason, "") for fault in ruling.faults]
    return [fault and ((told and told[n]) or fault) for n, fault in enumerate(ruling.faults)]


def gravest(faults: Sequence[Fault | None]) -> Fault | None:
    """A hole may be open only because another, which it uses, has a fault of its own."""
    mild = {"hole": 1, "unmatched": 2}
    return min(filter(None, faults), key=lambda fault: mild.get(fault.reason, 0), default=None)


def fared(
    listed: Sequence[ListedHole], faults: Sequence[Fault | None], disproved: Sequence[bool]
) -> tuple[HoleVerdict, ...]:
    def one(hole: ListedHole, fault: Fault | None, is_disproved: bool) -> HoleVerdict:
        if fault is None:
            return HoleVerdict(hole.name, hole.kind, True)
        accepted = None if fault.reason == "unmatched" else False
        return HoleVerdict(
            hole.name, hole.kind, accepted, "disproved" if is_disproved else fault.reason
        )

    return tuple(one(*each) for each in zip(listed, faults, disproved, strict=True))


def overruled(holes: Sequence[HoleVerdict], by: Verdict) -> tuple[HoleVerdict, ...]:
    """What the verifier took falls with the native claim or the second kernel that it needed."""
    return tuple(
        replace(hole, accepted=by.accepted, reason=by.reason)
        if hole.accepted or hole.reason == "disproved"
        else hole
        for hole in holes
    )
