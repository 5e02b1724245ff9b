"""`run`."""

import logging
from collections.abc import Sequence
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import msgspec

from proofgauge.api.backends import open_backend
from proofgauge.benchmarks import load_tasks
from proofgauge.core import InputError, Prover, Settings, SetupError, Task, plugins
from proofgauge.core.options import require_positive
from proofgauge.core.options.checking import CheckerOptions
from proofgauge.core.progress import recording
from proofgauge.core.splits import in_split
from proofgauge.domains import DOMAINS, domain_of_all
from proofgauge.provers.setup import ProverFactory, ProverSetup
from proofgauge.runs.calls import ModelCalls
from proofgauge.runs.domain import Domain
from proofgauge.runs.loop import Loop
from proofgauge.runs.names import as_stored
from proofgauge.runs.rows import result_of
from proofgauge.runs.store import open_run

log = logging.getLogger("proofgauge")


class Selection(list[Task]):
    """With the number of their source's tasks that a flag left out."""

    def __init__(self, tasks: Sequence[Task], left_out: int = 0) -> None:
        super().__init__(tasks)
        self.left_out = left_out


def select(
    source: str, split: str | None, limit: int | None, output: Path | None = None
) -> Selection:
    """They keep the names that they have in `output`."""
    if limit is not None and limit < 1:
        raise InputError(f"--limit must be at least 1, not {limit}")
    tasks = load_tasks(source)
    chosen = in_split(tasks, split, source)
    domain_of_all(chosen, source=source)
    chosen = chosen[:limit]
    return Selection(as_stored(chosen, output) if output else chosen, len(tasks) - len(chosen))


def _factory(domain: Domain, name: str) -> ProverFactory:
    """A plugin cannot take a built-in name, so that a score means the same everywhere."""
    if name in domain.provers:
        return domain.provers[name]
    built_in = {taken for other in DOMAINS for taken in other.provers}
    added = [point for point in plugins.installed("provers") if point.name not in built_in]
    match [point for point in added if point.name == name]:
        case [point]:
            factory: ProverFactory = plugins.load(point, ["__call__"])
            return factory
        case [first, second, *_]:
            raise InputError(f"both {first.value} and {second.value} are the prover {name}")
    cause = (
        f"the prover {name} cannot take" if name in built_in else f"there is no prover {name!r} for"
    )
    known = ", ".join([*domain.provers, *(point.name for point in added)])
    raise InputError(f"{cause} {domain.name} tasks: choose one of {known}")


def _settings_of(name: str, prover: Prover) -> Settings:
    """As they are stored, or a plugin's tuple would differ from itself on resuming."""
    if not callable(getattr(prover, "attempt", None)):
        raise SetupError(f"the prover {name} has no `attempt`")
    try:
        encoded = msgspec.json.encode(getattr(prover, "settings", None))
        return {"prover": name} | msgspec.json.decode(encoded, type=Settings)
    except (TypeError, msgspec.ValidationError) as error:
        cause = f"the prover {name} needs `settings`, a dictionary of JSON values"
        raise SetupError(f"{cause}: {error}") from None


def _together(name: str, own: Settings, added: Settings) -> Settings:
    """A setting that another hid could change unseen between two parts of a run."""
    stored = msgspec.json.decode(msgspec.json.encode(added))
    if hidden := [key for key in own if stored.get(key, own[key]) != own[key]]:
        raise SetupError(f"the prover {name} has a setting {hidden[0]!r}, whose name is taken")
    return own | added


def run(
    tasks: Selection,
    name: str,
    samples: int,
    folder: Path,
    options: CheckerOptions,
    first_success: bool = False,
    **flags: Any,
) -> None:
    """`flags` are the other fields of a `ProverSetup`."""
    require_positive("-n", samples)
    domain = domain_of_all(tasks)
    if first_success:
        domain.require_final_verdicts()
    with ProverSetup(
        name=name,
        tasks=tasks,
        options=options,
        open_backend=partial(open_backend, options, tasks),
        **flags,
    ) as setup:
        prover: Prover = _factory(domain, name)(setup)
        settings = _settings_of(name, prover)
        if setup.model:
            settings = {"seed": setup.seed, **_together(name, settings, setup.model.settings)}
        elif setup.model_options.model and "model" not in settings:
            raise InputError(f"the prover {name} uses no --model")
        backend = setup.backend
        assert backend
        settings = _together(name, settings, {"prover": name} | backend.settings)
        about = {"version": version("proofgauge"), "left_out_tasks": tasks.left_out}
        about |= {"edits": tasks} if domain.is_judged else {}
        about |= {"prices": prices} if (prices := setup.model_options.prices) else {}
        with open_run(folder, write=True) as store:
            store.plan(tasks, samples, settings, **about)
            finished, calls = store.finished(), ModelCalls.of(setup, store.spent(), store)
            row_of = partial(result_of, domain, backend.settings)
            with recording(store.add, len(tasks) * samples, len(finished)) as keep:
                Loop(
                    prover=prover,
                    backend=backend,
                    keep=lambda *sample: keep(row_of(*sample)),
                    calls=calls,
                    at_once=setup.at_once,
                    successes=store.successes() if first_success else None,
                ).run(
                    [(t, [n for n in range(samples) if (t.id, n) not in finished]) for t in tasks]
                )
    if calls.budget.ran_out:
        log.warning("The budget is spent. With a larger one, the same command goes on.")
