"""`generate`: the run loop with no back end."""

import logging
from collections.abc import Collection
from pathlib import Path

import msgspec

from proofgauge.core import Attempt, Prover, Task, Verdict
from proofgauge.core.counting import counted
from proofgauge.core.options import require_positive
from proofgauge.core.options.checking import LocalOptions
from proofgauge.core.progress import FAULTS_SHOWN, progress
from proofgauge.core.verdict import Generated
from proofgauge.domains import domain_of_all
from proofgauge.models.options import ModelOptions
from proofgauge.provers.setup import ProverSetup
from proofgauge.runs.calls import ModelCalls
from proofgauge.runs.journal import Key, open_journal
from proofgauge.runs.loop import Loop
from proofgauge.runs.resume import require_resumable
from proofgauge.runs.rows import generated_of

log = logging.getLogger("proofgauge")


def generate(
    tasks: list[Task],
    samples: int,
    output: Path,
    model_options: ModelOptions,
    seed: int | None,
    project: Path | None,
) -> int:
    """Gives the number of samples that are still missing."""
    name, factory = next(iter(domain_of_all(tasks).provers.items()))
    options = LocalOptions(project=project)
    with ProverSetup(
        name=name, tasks=tasks, seed=seed, model_options=model_options, options=options
    ) as setup:
        return sample_into(output, setup, factory(setup), samples)


def sample_into(
    output: Path,
    setup: ProverSetup,
    prover: Prover,
    samples: int,
    held_elsewhere: Collection[Key] = (),
) -> int:
    require_positive("-n", samples)
    tasks, model_options = setup.tasks, setup.model_options
    settings = prover.settings | setup.open_model().settings
    keys = [(task.id, number) for task in tasks for number in range(samples)]
    whole: dict[str, object] = {"planned_rows": len(keys), "planned_samples": samples}
    whole |= {"prices": model_options.prices} if model_options.prices else {}
    with open_journal(output, Generated, settings) as journal:
        require_resumable(output, journal.earlier(), [(task, samples) for task in tasks])

        def missing() -> list[Key]:
            return [key for key in keys if not (journal.is_done(key) or key in held_elsewhere)]

        work, calls = set(missing()), ModelCalls.of(setup, journal.spent)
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

            Loop(prover=prover, backend=None, keep=finish, calls=calls).run(
                [(task, [n for n in range(samples) if (task.id, n) in work]) for task in tasks]
            )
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
    cost = f", costing {model_options.prices.of(spent):,.4f}" if model_options.prices else ""
    log.info(
        "%s: %d tokens in and %d out%s.", output, spent.prompt_tokens, spent.completion_tokens, cost
    )
    if left:
        why = "The budget is spent" if calls.budget.ran_out else "The server failed"
        log.warning("%s. The same command asks for the %s.", why, counted(left, "missing sample"))
    return left
