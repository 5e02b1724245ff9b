"""`generate` and `convert`, which need no Lean."""

import logging
from collections.abc import Collection
from contextlib import closing
from pathlib import Path

import msgspec

from proofgauge.core import Attempt, Model, ModelProver, Task, Verdict
from proofgauge.core.counting import counted
from proofgauge.core.verdict import Generated
from proofgauge.runs.journal import Key, open_journal
from proofgauge.runs.resume import refusal
from proofgauge.runs.rows import generated_of
from proofgauge.runs.sampling import Sampler
from proofgauge.workflows.model_options import ModelOptions
from proofgauge.workflows.options import LocalOptions, header_reader, require_positive
from proofgauge.workflows.progress import FAULTS_SHOWN, progress

log = logging.getLogger("proofgauge")


def generate(
    tasks: list[Task],
    samples: int,
    output: Path,
    asking: ModelOptions,
    seed: int | None,
    project: Path | None,
) -> int:
    """Gives the number of samples that are still missing."""
    with closing(asking.open_model()) as model:
        if tasks[0].database:
            prover = asking.metamath_prover(model, project, seed)
            return sample_into(output, tasks, samples, model, prover, asking)
        headers = header_reader(tasks, project)
        for task in tasks:
            headers(task)
        premises = asking.retrieve_for(tasks, LocalOptions(project=project))
        prover = (
            asking.patch_prover(model, seed)
            if tasks[0].is_edit
            else asking.prover(model, headers, premises, seed)
        )
        return sample_into(output, tasks, samples, model, prover, asking)


def sample_into(
    output: Path,
    tasks: list[Task],
    samples: int,
    model: Model,
    prover: ModelProver,
    asking: ModelOptions,
    held_elsewhere: Collection[Key] = (),
) -> int:
    require_positive("-n", samples)
    settings = prover.settings | model.settings
    by_id = {task.id: task for task in tasks}
    keys = [(task.id, number) for task in tasks for number in range(samples)]
    whole: dict[str, object] = {"planned_rows": len(keys), "planned_samples": samples}
    whole |= {"prices": asking.prices} if asking.prices else {}
    with open_journal(output, Generated, settings) as journal:
        for (name, number), stored in journal.stored.items():
            if name not in by_id or number >= samples:
                raise refusal(f"sample {number} of task {name!r} is now left out", output)
            if stored.is_done and stored.task_digest != by_id[name].digest:
                raise refusal(f"task {name!r} has changed", output)

        def missing() -> list[Key]:
            done = {key for key, stored in journal.stored.items() if stored.is_done}
            return [key for key in keys if key not in done and key not in held_elsewhere]

        work, allowance = missing(), asking.allowance(journal.spent)
        faults = 0
        with progress("Sampling", len(keys), len(keys) - len(work)) as advance:

            def finish(task: Task, number: int, attempt: Attempt, _: Verdict | None) -> None:
                nonlocal faults
                row = generated_of(task, number, attempt, settings)
                journal.add(msgspec.structs.replace(row, **whole))
                faults += row.error is not None
                if row.error and faults <= FAULTS_SHOWN:
                    log.warning("No reply for %s: %s", task.id, row.error)
                advance(f"{journal.spent.tokens:,} tokens")

            Sampler(
                model=model,
                prover=prover,
                allowance=allowance,
                concurrency=asking.concurrency,
                finish=finish,
            ).run((by_id[name], number) for name, number in work)
        # A sample that was never asked for still needs its row, or it would drop out of the score.
        for name, number in missing():
            if (name, number) not in journal.stored:
                journal.add(
                    Generated(
                        task_id=name,
                        sample=number,
                        text=None,
                        error="the budget was spent",
                        generator=settings,
                    )
                )
        journal.put_in_order(keys, lambda _: whole)
        spent, left = journal.spent, len(missing())
    cost = f", costing {asking.prices.of(spent):,.4f}" if asking.prices else ""
    log.info(
        "%s: %d tokens in and %d out%s.", output, spent.prompt_tokens, spent.completion_tokens, cost
    )
    if left:
        why = "The budget is spent" if allowance.ran_out else "The server failed"
        log.warning("%s. The same command asks for the %s.", why, counted(left, "missing sample"))
    return left
