"""`run` for edit tasks, `patch`, and the care of snapshots."""

import logging
import sys
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from proofgauge.core import InputError, NoReply, Reply, Task, Turn
from proofgauge.core.counting import counted
from proofgauge.core.model import seed_from
from proofgauge.core.source import read_source
from proofgauge.editing.agent import AgentProver
from proofgauge.editing.hunks import Unplaced
from proofgauge.editing.patch import patched_file
from proofgauge.editing.store import Store
from proofgauge.provers.prompts import BUILT_IN, read_template
from proofgauge.runs.store import open_run
from proofgauge.workflows.model_options import ModelOptions
from proofgauge.workflows.options import CheckerOptions, require_positive
from proofgauge.workflows.run import Selection, attempt_all, prices_in, tell_of_budget

log = logging.getLogger("proofgauge")


def run_agent(
    tasks: Selection,
    samples: int,
    folder: Path,
    options: CheckerOptions,
    asking: ModelOptions,
    *,
    seed: int | None,
    steps: int,
    tokens: int,
) -> None:
    for flag, value in (("-n", samples), ("--agent-steps", steps), ("--agent-tokens", tokens)):
        require_positive(flag, value)
    template = read_template(asking.prompt or BUILT_IN / "agent.txt", ("instruction",))
    with (
        closing(asking.open_model()) as model,
        closing(options.start_for_edits(tasks, asking.concurrency)) as checker,
        open_run(folder, write=True) as store,
    ):
        if model.settings["api"] != "chat":
            raise InputError("`agent` is a conversation, and needs the chat API")
        checker.on_close.append(model.close)
        allowance = asking.allowance(store.spent())

        def ask(task: Task, sample: int, turn: int, turns: Sequence[Turn]) -> Reply:
            # The tools give the same again, so a resumed attempt pays for no turn twice.
            if stored := store.reply(task, sample, turn):
                return stored
            if not (
                reply := allowance.complete(model, turns, seed_from(seed, task.id, sample, turn))
            ):
                raise NoReply("the budget is spent")
            store.add_reply(task, sample, turn, reply)
            return reply

        more = {"seed": seed, **model.settings}
        prover = AgentProver(
            ask=ask,
            template=template,
            system=asking.system,
            max_steps=steps,
            max_tokens=tokens,
            more_settings=more,
        )
        attempt_all(tasks, prover, samples, checker, store, **prices_in(asking))
    tell_of_budget(allowance)


def patch(file: Path, diff: Path) -> bool:
    """Prints the patched file. False if the diff cannot be placed."""
    reply = sys.stdin.buffer.read().decode(errors="replace") if str(diff) == "-" else _saved(diff)
    saved = _saved(file) if file.exists() else None
    try:
        sys.stdout.buffer.write(patched_file(reply, saved, str(file.resolve())).encode())
    except Unplaced as cause:
        log.error("%s: %s", diff, cause)
        return False
    return True


def _saved(path: Path) -> str:
    # This names the line of a fault.
    read_source(path)
    return path.read_bytes().decode()


def snapshots(clean: bool, unused_days: float) -> str:
    with closing(Store()) as store:
        if clean:
            store.clean(unused_days)
        sizes = store.sizes()
    return (
        f"{counted(sizes.snapshots, 'snapshot takes', 'snapshots take')} "
        f"{sizes.stored / 1e6:,.0f} MB in {store.root}, "
        f"and would take {sizes.as_copies / 1e6:,.0f} MB as copies."
    )
