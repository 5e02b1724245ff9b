"""Makes the rows that are stored."""

import msgspec

from proofgauge.core import Attempt, Reply, Result, Settings, Task, Verdict
from proofgauge.core.verdict import Generated, no_verdict
from proofgauge.runs.domain import Domain

NO_REPLY = Reply(text="")


class Labels(msgspec.Struct, frozen=True):
    """What a report needs to know of a task."""

    statement: str | None
    file: str | None
    split: str | None
    tags: tuple[str, ...]
    toolchain: str | None
    created: str | None = None

    @staticmethod
    def of(task: Task) -> "Labels":
        return Labels(
            task.instruction or task.statement,
            task.file,
            task.split,
            task.labels,
            task.toolchain,
            task.date,
        )


def result_of(
    domain: Domain,
    checker: Settings,
    task: Task,
    sample: int,
    attempt: Attempt,
    verdict: Verdict | None,
) -> Result:
    assert verdict is not None
    has_reply = attempt.replies and attempt.fault is None
    last = attempt.replies[-1] if has_reply else NO_REPLY
    return Result(
        **msgspec.structs.asdict(verdict),
        **msgspec.structs.asdict(Labels.of(task)),
        task_id=task.id,
        sample=sample,
        text=attempt.text,
        reasoning=last.reasoning,
        finish_reason=last.finish_reason,
        usage=attempt.usage,
        adjusted=last.adjusted,
        earlier_replies=attempt.replies[:-1]
        if has_reply and not attempt.steps
        else attempt.replies,
        truncated=attempt.truncated,
        steps=attempt.steps,
        search_seconds=attempt.search_seconds,
        repeats_reference=domain.repeats_reference(task, attempt.text, verdict),
        task_digest=task.digest,
        checker=checker,
    )


def unchecked(name: str, labels: Labels, sample: int, cause: str) -> Result:
    """Keeps in the count a sample for which there is no answer."""
    verdict = msgspec.structs.asdict(no_verdict("model_fault", cause))
    return Result(**verdict, **msgspec.structs.asdict(labels), task_id=name, sample=sample)


def generated_of(task: Task, sample: int, attempt: Attempt, generator: Settings) -> Generated:
    reply = attempt.replies[-1] if attempt.replies else NO_REPLY
    return Generated(
        task_id=task.id,
        sample=sample,
        text=attempt.text if attempt.fault is None else None,
        reasoning=reply.reasoning,
        finish_reason=reply.finish_reason,
        usage=attempt.usage,
        adjusted=reply.adjusted,
        error=None if attempt.fault is None else attempt.fault.messages[0].text,
        task_digest=task.digest,
        generator=generator,
    )


def in_brief(settings: Settings) -> Settings | None:
    """What a report shows of a prover, small enough to stand in every row."""
    keys = (
        "prover",
        "model",
        "temperature",
        "top_p",
        "max_tokens",
        "rounds",
        "search_time",
        "search_steps",
        "context",
        "transductive",
        "trained_on_tasks",
    )
    return {key: settings[key] for key in keys if settings.get(key) is not None} or None
